#include "fleet/clickhouse/pull.h"

#include "base/need.h"
#include "base/text.h"
#include "fleet/clickhouse/puller.h"
#include "fleet/clickhouse/schema.h"
#include "fleet/moments.h"

enum { MAX_LOSSES = 10, VALUES_OF_A_KEY = 8 };

static bool read_intervals(struct puller *puller)
{
    buffer_printf(&puller->statement,
                  "SELECT id, kin, process, start_ns, notEmpty(memory.unknown) FROM `%s`.intervals",
                  puller->store->database);
    puller_add_filter(puller);
    buffer_add_text(&puller->statement, " ORDER BY start_ns DESC");
    if (!puller_ask(puller))
        return false;
    enum { SEEN = 1, HAS_TREE };
    struct map processes = {0};
    struct reader row = puller_rows(puller);
    while (row.left) {
        uint64_t id = reader_fixed(&row, 8), kin_id = reader_fixed(&row, 8),
                 process = reader_fixed(&row, 8) ^ kin_id, start_ns = reader_fixed(&row, 8);
        uint64_t state = reader_byte(&row) ? HAS_TREE : SEEN, before = map_get(&processes, process),
                 length = map_remove(&puller->counted, id ^ kin_id);
        if (!length--)
            continue;
        struct kin *kin = pulled_kin(puller->pulled, kin_id);
        kin->size.intervals++;
        kin->size.watched_ns += length;
        kin->size.processes += !before;
        kin->from_unix_ns = MIN(kin->from_unix_ns, start_ns);
        kin->to_unix_ns = MAX(kin->to_unix_ns, start_ns + length);
        if (state == HAS_TREE && before != HAS_TREE) {
            kin->size.memory_trees++;
            need(ARRAY_PUSH(puller->last_trees, id));
        }
        need(map_put(&processes, process, MAX(state, before)));
    }
    map_free(&processes);
    return puller_has_read(puller, &row) &&
           (!puller->counted.count ||
            error_set(
                puller->err, "Pull again.",
                "intervals vanished while they were read: a day was dropped, or a replica lags"));
}

static bool read_kins(struct puller *puller)
{
    struct pulled *pulled = puller->pulled;
    buffer_printf(&puller->statement,
                  "SELECT kin, any(service), any(version), any(runtime), any(probes), any(options) "
                  "FROM `%s`.intervals",
                  puller->store->database);
    puller_add_filter(puller);
    buffer_add_text(&puller->statement, " GROUP BY kin");
    if (!puller_ask(puller))
        return false;
    struct reader row = puller_rows(puller);
    while (row.left) {
        uint64_t place = map_get(&pulled->kin_places, reader_fixed(&row, 8));
        struct kin later, *kin = place ? &pulled->kins.items[place - 1] : &later;
        const char **texts[] = {&kin->service, &kin->version, &kin->runtime, &kin->probes,
                                &kin->options};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            *texts[i] = intern_keep(&pulled->texts, row_text(&row, &puller->text));
    }
    return puller_has_read(puller, &row);
}

static bool read_memory(struct puller *puller)
{
    struct ids *ids = &puller->last_trees;
    ARRAY_SORT(*ids, store_id_order);
    for (size_t at = 0; at < ids->count; at += STORE_IDS_AT_ONCE) {
        buffer_printf(&puller->statement,
                      "SELECT kin, s, sum(r), groupBitOr(u), sum(c) FROM (SELECT id, kin, "
                      "duration_ns, memory.site AS ss, memory.resident AS rs, "
                      "memory.unknown AS us, memory.committed AS cs FROM `%s`.intervals",
                      puller->store->database);
        puller_add_filter(puller);
        sql_add_id_test(&puller->statement, "IN", ids->items + at,
                        MIN(ids->count - at, STORE_IDS_AT_ONCE));
        buffer_add_text(&puller->statement, " ORDER BY duration_ns DESC LIMIT 1 BY id) ARRAY JOIN "
                                            "ss AS s, rs AS r, us AS u, cs AS c GROUP BY kin, s");
        if (!puller_ask(puller))
            return false;
        struct reader row = puller_rows(puller);
        while (row.left) {
            struct kin *kin = pulled_kin(puller->pulled, reader_fixed(&row, 8));
            struct pulled_sum sum = {reader_fixed(&row, 8)};
            sum.value = reader_fixed(&row, 8);
            sum.events = reader_byte(&row);
            sum.extra = reader_fixed(&row, 8);
            need(ARRAY_PUSH(kin->sums, sum));
        }
        if (!puller_has_read(puller, &row))
            return false;
    }
    return true;
}

static bool read_losses(struct puller *puller)
{
    struct buffer *statement = &puller->statement, line = {0};
    buffer_printf(statement,
                  "SELECT sum(parcels), uniqExact(labels), min(since), max(until), why FROM "
                  "`%s`.losses FINAL "
                  "WHERE until >= toDateTime(%" PRIu64 ") AND since < toDateTime(%" PRIu64 ")",
                  puller->store->database, puller->span.since, puller->span.until);
    sql_add_label_tests(statement, &puller->span.labels);
    buffer_printf(statement, " GROUP BY why ORDER BY sum(parcels) DESC LIMIT %d", MAX_LOSSES);
    if (!puller_ask(puller))
        return false;
    struct reader row = puller_rows(puller);
    while (row.left) {
        uint64_t parcels = reader_fixed(&row, 8), sources = reader_fixed(&row, 8),
                 since = reader_fixed(&row, 4), until = reader_fixed(&row, 4);
        buffer_clear(&line);
        buffer_printf(&line, "`push` dropped %s parcel%s of %s source%s, from %s to %s: %s",
                      units_count(parcels).text, units_plural(parcels), units_count(sources).text,
                      units_plural(sources), moment_text(since).text, moment_text(until).text,
                      row_text(&row, &puller->text));
        need(words_add(&puller->pulled->losses, buffer_text(&line)));
    }
    buffer_free(&line);
    return puller_has_read(puller, &row);
}

static bool read_settings(struct puller *puller)
{
    struct store *store = puller->store;
    struct settings settings;
    enum outcome outcome = schema_read(store, &settings, puller->err);
    if (outcome == OUTCOME_DONE ? !settings.schema : store->status == 404)
        return error_set(puller->err, "`clrsight push` makes them. Check --url and --database.",
                         "%s has no tables of clrsight's in database %s", store->client->url.shown,
                         store->database);
    uint64_t kept_since = MIN(settings.dropped_before_day, UINT16_MAX) * SECONDS_PER_DAY;
    if (puller->span.since < kept_since)
        puller->span.since = puller->pulled->kept_since = kept_since;
    return outcome == OUTCOME_DONE;
}

static int by_name(const void *left, const void *right)
{
    const struct kin *a = left, *b = right;
    int order = strcmp(a->service, b->service);
    order = order ? order : strcmp(a->version, b->version);
    return order ? order : COMPARE(a->from_unix_ns, b->from_unix_ns);
}

bool pull_span(struct store *store, const struct span *span, struct pulled *pulled,
               struct error *err)
{
    struct puller puller = {store, pulled, *span, .err = err};
    bool done = read_settings(&puller) && pull_sums(&puller) && read_intervals(&puller) &&
                read_kins(&puller) && read_memory(&puller) && pull_names(&puller) &&
                read_losses(&puller);
    ARRAY_SORT(pulled->kins, by_name);
    map_free(&pulled->kin_places);
    ARRAY_EACH (kin, pulled->kins)
        ARRAY_SORT(kin->sums, store_id_order);
    puller_free(&puller);
    return done;
}

void pulled_free(struct pulled *pulled)
{
    ARRAY_EACH (kin, pulled->kins)
        ARRAY_FREE(kin->sums);
    ARRAY_FREE(pulled->kins);
    buffer_free(&pulled->sites);
    buffer_free(&pulled->frames);
    map_free(&pulled->site_rows);
    map_free(&pulled->frame_rows);
    words_free(&pulled->losses);
    intern_free(&pulled->texts);
}

static bool list_times(struct puller *puller, struct words *lines)
{
    struct buffer line = {0};
    if (!puller_ask(puller))
        return false;
    struct reader row = puller_rows(puller);
    while (row.left) {
        uint64_t first = reader_fixed(&row, 4), last = reader_fixed(&row, 4);
        buffer_clear(&line);
        buffer_printf(&line, "from %s to %s: %s", moment_text(first).text, moment_text(last).text,
                      row_text(&row, &puller->text));
        need(words_add(lines, buffer_text(&line)));
    }
    buffer_free(&line);
    return puller_has_read(puller, &row);
}

bool pull_describe_store(struct store *store, const struct span *span, struct words *lines,
                         struct error *err)
{
    struct puller puller = {store, .err = err};
    struct buffer *statement = &puller.statement;
    bool done = true;
    if (span->labels.count) {
        buffer_printf(statement,
                      "SELECT min(time), max(time), 'all the labels that were asked for' FROM "
                      "`%s`.intervals WHERE 1",
                      store->database);
        sql_add_label_tests(statement, &span->labels);
        buffer_add_text(statement, " HAVING count() > 0");
        done = list_times(&puller, lines);
    }
    buffer_printf(statement,
                  "SELECT first, last, label FROM (SELECT min(time) AS first, max(time) AS last, "
                  "label, splitByChar('=', label)[1] AS k FROM `%s`.intervals "
                  "ARRAY JOIN labels AS label GROUP BY label) ORDER BY k, last DESC, label LIMIT "
                  "%d BY k LIMIT %d",
                  store->database, VALUES_OF_A_KEY, VALUES_OF_A_KEY * LABELS_MAX);
    done = done && list_times(&puller, lines);
    puller_free(&puller);
    return done;
}
