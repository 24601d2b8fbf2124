/* Adds up each interval of a span once, however often it was sent. */
#include "base/need.h"
#include "fleet/clickhouse/puller.h"
#include "fleet/clickhouse/schema.h"

enum { LARGE_KIN_ROWS = 500, MAX_LARGE_KINS = 100, MAX_REPEATS = STORE_IDS_AT_ONCE / 2 };

#define SUMS "s, sum(v), sum(e), sum(x), max(x)"

/* Up to `most` values of the column that at least `count` rows have. */
static bool find(struct puller *puller, const char *column, int count, int most, struct ids *found)
{
    buffer_printf(&puller->statement, "SELECT %s FROM `%s`.intervals", column,
                  puller->store->database);
    puller_add_filter(puller);
    buffer_printf(&puller->statement,
                  " GROUP BY %s HAVING count() >= %d ORDER BY count() DESC LIMIT %d", column, count,
                  most);
    if (!puller_ask(puller))
        return false;
    struct reader row = puller_rows(puller);
    for (found->count = 0; row.left;)
        need(ARRAY_PUSH(*found, reader_fixed(&row, 8)));
    return puller_has_read(puller, &row);
}

static void add_repeats_test(struct puller *puller, const char *test)
{
    if (puller->repeats.count)
        sql_add_id_test(&puller->statement, test, puller->repeats.items, puller->repeats.count);
}

/* The defaults are for narrow rows: they would leave up to 163,840 of these to one thread. */
static bool ask_sums(struct puller *puller)
{
    buffer_add_text(&puller->statement, " SETTINGS max_block_size = 128, "
                                        "merge_tree_min_rows_for_concurrent_read = 256");
    bool answered = puller_ask(puller);
    buffer_add(&puller->sums, puller->rows.bytes, puller->rows.size);
    need(!puller->sums.failed);
    return answered;
}

/* Of one large kin, or with NULL of all others. Adding up by site alone takes about half the time
 * of adding up by kin and site, and is worth a statement where there are many rows. */
static bool ask_sums_of(struct puller *puller, const uint64_t *kin)
{
    struct buffer *statement = &puller->statement;
    if (kin)
        buffer_printf(statement, "SELECT toUInt64(%" PRIu64 ")", *kin);
    else
        buffer_add_text(statement, "SELECT kin");
    buffer_printf(statement,
                  ", " SUMS " FROM `%s`.intervals ARRAY JOIN sums.site AS s, sums.value AS v, "
                  "sums.events AS e, sums.extra AS x",
                  puller->store->database);
    puller_add_filter(puller);
    add_repeats_test(puller, "NOT IN");
    if (kin) {
        buffer_printf(statement, " AND kin = %" PRIu64 " GROUP BY s", *kin);
    } else {
        ARRAY_EACH (large, puller->large_kins)
            buffer_printf(statement, " AND kin != %" PRIu64, *large);
        buffer_add_text(statement, " GROUP BY kin, s");
    }
    return ask_sums(puller);
}

/* Of the repeats, or of all if none are listed. It keeps the longest copy of each, from whichever
 * shard, and so moves whole rows to one server. */
static bool ask_sums_with_care(struct puller *puller)
{
    struct buffer *statement = &puller->statement;
    const char *database = puller->store->database;
    buffer_printf(statement,
                  "SELECT kin, " SUMS " FROM (SELECT id, kin, sums.site AS ss, sums.value AS vs, "
                  "sums.events AS es, sums.extra AS xs FROM `%s`.intervals",
                  database);
    puller_add_filter(puller);
    add_repeats_test(puller, "IN");
    buffer_printf(statement,
                  " WHERE (id, duration_ns) GLOBAL IN (SELECT id, max(duration_ns) FROM "
                  "`%s`.intervals",
                  database);
    puller_add_filter(puller);
    add_repeats_test(puller, "IN");
    buffer_add_text(statement, " GROUP BY id) LIMIT 1 BY id) "
                               "ARRAY JOIN ss AS s, vs AS v, es AS e, xs AS x GROUP BY kin, s");
    return ask_sums(puller);
}

static bool ask_sums_apart(struct puller *puller)
{
    if (!find(puller, "kin", LARGE_KIN_ROWS, MAX_LARGE_KINS, &puller->large_kins))
        return false;
    ARRAY_EACH (kin, puller->large_kins) {
        if (!ask_sums_of(puller, kin))
            return false;
    }
    return ask_sums_of(puller, NULL) && (!puller->repeats.count || ask_sums_with_care(puller));
}

/* Within one kin, or in two. */
static bool has_repeats(const struct puller *puller)
{
    struct map seen = {0};
    bool repeats = false;
    for (struct reader row = reader_of(puller->sums.bytes, puller->sums.size);
         row.left && !repeats;) {
        const uint8_t *sum = reader_take(&row, 6 * sizeof(uint64_t));
        if (!sum || load_fixed(sum + 8, 8) % SITE_KINDS != SITE_INTERVAL)
            continue;
        uint64_t id = load_fixed(sum + 8, 8);
        repeats = load_fixed(sum + 24, 8) > 1 || map_get(&seen, id);
        need(map_put(&seen, id, 1));
    }
    map_free(&seen);
    return repeats;
}

/* Merges remove a row that was sent again, but in their own time, so such repeats are found first
 * and read apart. Pushes go on meanwhile: the statement that adds up an interval settles that it
 * counts, and shows if it was repeated since. Later statements follow that. */
bool pull_sums(struct puller *puller)
{
    if (!find(puller, "id", 2, MAX_REPEATS + 1, &puller->repeats))
        return false;
    bool few = puller->repeats.count <= MAX_REPEATS;
    if (few && !ask_sums_apart(puller))
        return false;
    if (!few || has_repeats(puller)) {
        puller->repeats.count = 0;
        buffer_clear(&puller->sums);
        if (!ask_sums_with_care(puller))
            return false;
        if (has_repeats(puller))
            return store_misread(puller->store, puller->err);
    }
    struct reader row = reader_of(puller->sums.bytes, puller->sums.size);
    while (row.left) {
        uint64_t columns[6];
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            columns[i] = reader_fixed(&row, 8);
        struct kin *kin = pulled_kin(puller->pulled, columns[0]);
        uint64_t kind = columns[1] % SITE_KINDS;
        struct pulled_sum sum = {columns[1], columns[2], columns[3],
                                 columns[kind == SUM_ALLOC ? 4 : 5]};
        need(kind == SITE_INTERVAL
                 ? map_put(&puller->counted, sum.site ^ columns[0], MAX(sum.value + 1, 1))
                 : ARRAY_PUSH(kin->sums, sum));
    }
    return puller_has_read(puller, &row);
}
