/* Fetches the sites of the sums, and the frames of those. */
#include "base/need.h"
#include "fleet/clickhouse/puller.h"
#include "fleet/clickhouse/schema.h"

enum { FRAME_NUMBER_BYTES = 6, FRAME_TEXTS = 6 };

/* Appends to `out` the rows of the ids that are the keys of `wanted`. */
static bool fetch(struct puller *puller, const char *table, const char *columns,
                  const struct map *wanted, struct buffer *out)
{
    struct ids ids = {0};
    bool fetched = true;
    for (size_t i = 0; i < wanted->capacity; i++)
        need(!wanted->entries[i].value || ARRAY_PUSH(ids, wanted->entries[i].key));
    ARRAY_SORT(ids, store_id_order);
    for (size_t at = 0; fetched && at < ids.count; at += STORE_IDS_AT_ONCE) {
        buffer_printf(&puller->statement, "SELECT %s FROM `%s`.%s PREWHERE ", columns,
                      puller->store->database, table);
        puller_add_days(puller);
        sql_add_id_test(&puller->statement, "IN", ids.items + at,
                        MIN(ids.count - at, STORE_IDS_AT_ONCE));
        buffer_add_text(&puller->statement, " LIMIT 1 BY id");
        fetched = puller_ask(puller);
        buffer_add(out, puller->rows.bytes, puller->rows.size);
    }
    need(!out->failed);
    ARRAY_FREE(ids);
    return fetched;
}

static void skip_texts(struct reader *row, size_t count)
{
    while (count--)
        row_block(row);
}

struct site_row site_row_take(struct reader *row)
{
    struct site_row site = {0};
    for (size_t i = 0; i < COUNT_OF(site.frames); i++) {
        uint64_t count = reader_varint(row), size = MIN(count, row->left) * 8;
        const uint8_t *ids = reader_take(row, size);
        site.frames[i] = reader_of(ids, ids ? (size_t)size : 0);
    }
    site.texts = *row;
    skip_texts(row, 2);
    return site;
}

bool pull_names(struct puller *puller)
{
    struct pulled *pulled = puller->pulled;
    struct map sites = {0}, frames = {0};
    ARRAY_EACH (kin, pulled->kins) {
        ARRAY_EACH (sum, kin->sums)
            need(map_put(&sites, sum->site, 1));
    }
    bool read = fetch(puller, "sites", SITE_COLUMNS, &sites, &pulled->sites);
    struct reader row = reader_of(pulled->sites.bytes, pulled->sites.size);
    while (read && row.left) {
        uint64_t id = reader_fixed(&row, 8);
        need(map_put(&pulled->site_rows, id, pulled->sites.size - row.left));
        struct site_row site = site_row_take(&row);
        for (size_t i = 0; i < COUNT_OF(site.frames); i++) {
            while (site.frames[i].left)
                need(map_put(&frames, reader_fixed(&site.frames[i], 8), 1));
        }
    }
    read = read && puller_has_read(puller, &row) &&
           fetch(puller, "frames", FRAME_COLUMNS, &frames, &pulled->frames);
    for (row = reader_of(pulled->frames.bytes, pulled->frames.size); read && row.left;) {
        uint64_t id = reader_fixed(&row, 8);
        need(map_put(&pulled->frame_rows, id, pulled->frames.size - row.left));
        reader_take(&row, FRAME_NUMBER_BYTES);
        skip_texts(&row, FRAME_TEXTS);
    }
    map_free(&sites);
    map_free(&frames);
    return read && puller_has_read(puller, &row);
}
