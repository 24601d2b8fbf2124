#include "fleet/clickhouse/puller.h"

#include "base/need.h"
#include "fleet/clickhouse/schema.h"
#include "fleet/moments.h"

bool puller_ask(struct puller *puller)
{
    return store_ask(puller->store, &puller->statement, &puller->rows, puller->err) == OUTCOME_DONE;
}

struct reader puller_rows(const struct puller *puller)
{
    return reader_of(puller->rows.bytes, puller->rows.size);
}

bool puller_has_read(const struct puller *puller, const struct reader *row)
{
    return !row->failed || store_misread(puller->store, puller->err);
}

void sql_add_label_tests(struct buffer *statement, const struct labels *labels)
{
    struct buffer text = {0};
    for (const struct label *label = labels->items; label < labels->items + labels->count;
         label++) {
        buffer_clear(&text);
        buffer_printf(&text, "%s=%s", label->key, label->value);
        buffer_add_text(statement, " AND has(labels, ");
        sql_add_text(statement, buffer_text(&text));
        buffer_add_byte(statement, ')');
    }
    buffer_free(&text);
}

void puller_add_days(struct puller *puller)
{
    buffer_add_text(&puller->statement, "day >= ");
    sql_add_day(&puller->statement, puller->span.since / SECONDS_PER_DAY);
    buffer_add_text(&puller->statement, " AND day <= ");
    sql_add_day(&puller->statement, puller->span.until / SECONDS_PER_DAY);
}

/* PREWHERE, since 18.16 would test a WHERE for each item of an ARRAY JOIN. */
void puller_add_filter(struct puller *puller)
{
    struct buffer *statement = &puller->statement;
    const struct span *span = &puller->span;
    const char *service = labels_value(&span->labels, "service");
    buffer_add_text(statement, " PREWHERE ");
    puller_add_days(puller);
    buffer_printf(statement,
                  " AND hour >= toDateTime(%" PRIu64 ") AND hour < toDateTime(%" PRIu64
                  ") AND time >= toDateTime(%" PRIu64 ") AND time < toDateTime(%" PRIu64 ")",
                  span->since - span->since % SECONDS_PER_HOUR, span->until, span->since,
                  span->until);
    if (service) {
        buffer_add_text(statement, " AND service = ");
        sql_add_text(statement, service);
    }
    sql_add_label_tests(statement, &span->labels);
}

struct kin *pulled_kin(struct pulled *pulled, uint64_t id)
{
    uint64_t place = map_get(&pulled->kin_places, id);
    if (!place)
        need(ARRAY_PUSH(pulled->kins,
                        (struct kin){"", "", "", "", "", .from_unix_ns = UINT64_MAX}) &&
             map_put(&pulled->kin_places, id, place = pulled->kins.count));
    return &pulled->kins.items[place - 1];
}

void puller_free(struct puller *puller)
{
    buffer_free(&puller->statement);
    buffer_free(&puller->rows);
    buffer_free(&puller->sums);
    buffer_free(&puller->text);
    map_free(&puller->counted);
    ARRAY_FREE(puller->large_kins);
    ARRAY_FREE(puller->repeats);
    ARRAY_FREE(puller->last_trees);
}
