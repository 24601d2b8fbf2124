#include "fleet/clickhouse/store.h"

#include "base/need.h"
#include "base/text.h"
#include "base/unicode.h"
#include "fleet/moments.h"

enum { MAX_ANSWER_BYTES = 1 << 30 };

/* The user's profile on the server may say otherwise, and then give a part as if it were all. */
#define WHOLE_ANSWERS                                                                   \
    "wait_end_of_query=1&skip_unavailable_shards=0"                                     \
    "&fallback_to_stale_replicas_for_distributed_queries=0"                             \
    "&group_by_overflow_mode=throw&read_overflow_mode=throw&result_overflow_mode=throw" \
    "&timeout_overflow_mode=throw&sort_overflow_mode=throw&set_overflow_mode=throw"     \
    "&distinct_overflow_mode=throw&transfer_overflow_mode=throw"

bool store_is_name(const char *text, const char *also)
{
    for (const char *at = text; *at; at++) {
        if (!strchr(also, *at) && (*at < '0' || *at > '9') &&
            ((*at | ' ') < 'a' || (*at | ' ') > 'z'))
            return false;
    }
    return *text && strlen(text) <= STORE_MAX_NAME_BYTES;
}

bool store_open(struct store *store, const struct client *client, const struct arguments *arguments,
                struct error *err)
{
    const char *name = flags_value(arguments, "--database");
    name = name ? name : "clrsight";
    *store = (struct store){client};
    if (!store_is_name(name, "_") || (*name >= '0' && *name <= '9'))
        return error_usage(err, "Use up to 64 letters, digits and underscores, and no digit first.",
                           "--database: '%s' is not a name", name);
    memcpy(store->database, name, strlen(name) + 1);
    return true;
}

static bool keep(void *context, const uint8_t *bytes, size_t size)
{
    struct buffer *rows = context;
    buffer_add(rows, bytes, size);
    need(!rows->failed);
    return rows->size <= MAX_ANSWER_BYTES;
}

static enum outcome send(struct store *store, const struct client_request *request, bool inserts,
                         struct error *err)
{
    struct client_answer answer = {0};
    enum outcome outcome = client_send(store->client, request, &answer, err);
    const char *said = buffer_text(&answer.body);
    store->status = answer.status;
    store->retry_after_ns = answer.retry_after_ns;
    /* As a proxy's sign-in, or an error that came after the headers had gone. */
    if (outcome == OUTCOME_DONE && inserts && said[strspn(said, " \t\r\n")]) {
        error_set(err, "Check what answers at --url, and ClickHouse's own log.",
                  "%s answered an INSERT with a page or a text, so it may not have kept the rows",
                  store->client->url.shown);
        outcome = OUTCOME_BLOCKED;
    }
    if (outcome != OUTCOME_DONE &&
        (strstr(said, "All connection tries failed") || strstr(said, "Connection refused")))
        error_hint(err,
                   "A shard of the cluster is down, and the others have only a part. Start it.");
    buffer_free(&answer.body);
    return outcome;
}

enum outcome store_ask(struct store *store, struct buffer *statement, struct buffer *rows,
                       struct error *err)
{
    if (rows) {
        buffer_add_text(statement, " FORMAT RowBinary");
        buffer_clear(rows);
    }
    need(!statement->failed);
    const char *compressed = WHOLE_ANSWERS "&enable_http_compression=1";
    struct client_request request = {.query = url_is_loopback(&store->client->url) ? WHOLE_ANSWERS
                                                                                   : compressed,
                                     .content_type = "text/plain",
                                     .body = statement->bytes,
                                     .size = statement->size,
                                     .limit_ns = store->limit_ns,
                                     .receive = rows ? keep : NULL,
                                     .context = rows};
    enum outcome outcome = send(store, &request, false, err);
    buffer_clear(statement);
    if (rows && rows->size > MAX_ANSWER_BYTES)
        error_set(err, "Ask for less time, or add a --label.", "the answer of %s passes 1 GiB",
                  store->client->url.shown);
    /* No parcel is at fault. */
    return outcome == OUTCOME_NEVER ? OUTCOME_BLOCKED : outcome;
}

enum outcome store_insert(struct store *store, const char *table, const char *columns,
                          const struct buffer *rows, struct error *err)
{
    if (!rows->size)
        return OUTCOME_DONE;
    struct buffer statement = {0}, query = {0};
    buffer_printf(&statement, "INSERT INTO `%s`.%s (%s) FORMAT RowBinary", store->database, table,
                  columns);
    url_add_parameter(&query, "query", buffer_text(&statement));
    url_add_parameter(&query, "insert_distributed_sync", "1");
    need(!rows->failed && !statement.failed && !query.failed);
    struct client_request request = {
        .query = buffer_text(&query),
        .content_type = "application/octet-stream",
        .body = rows->bytes,
        .size = rows->size,
        .encoding = url_is_loopback(&store->client->url) ? BODY_PLAIN : BODY_TO_GZIP,
        .limit_ns = store->limit_ns};
    enum outcome outcome = send(store, &request, true, err);
    buffer_free(&statement);
    buffer_free(&query);
    return outcome;
}

bool store_misread(const struct store *store, struct error *err)
{
    return error_set(err,
                     "--url names ClickHouse's HTTP port, which is 8123 unless it was changed.",
                     "the answer of %s is not what ClickHouse gives for clrsight's tables",
                     store->client->url.shown);
}

void sql_add_text(struct buffer *statement, const char *text)
{
    buffer_add_byte(statement, '\'');
    for (; *text; text++)
        buffer_printf(statement, store_is_name((char[]){*text, 0}, "_=.- ") ? "%c" : "\\x%02X",
                      (uint8_t)*text);
    buffer_add_byte(statement, '\'');
}

void sql_add_day(struct buffer *statement, uint64_t day)
{
    buffer_printf(statement, "'%.10s'", moment_text(day * SECONDS_PER_DAY).text);
}

/* As one text, since 18.16 takes five times as long over a list of numbers. */
void sql_add_id_test(struct buffer *statement, const char *test, const uint64_t *ids, size_t count)
{
    buffer_printf(statement, " AND id %s (SELECT toUInt64(arrayJoin(splitByChar(',', ", test);
    for (size_t i = 0; i < count; i++)
        buffer_printf(statement, "%c%" PRIu64, i ? ',' : '\'', ids[i]);
    buffer_add_text(statement, "'))))");
}

int store_id_order(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    return COMPARE(*a, *b);
}

struct reader row_block(struct reader *row)
{
    uint64_t size = reader_varint(row);
    const uint8_t *bytes = reader_take(row, size);
    return reader_of(bytes, bytes ? (size_t)size : 0);
}

void row_add_text(struct buffer *row, const char *text)
{
    text = text ? text : "";
    buffer_add_varint(row, strlen(text));
    buffer_add_text(row, text);
}

const char *row_text(struct reader *row, struct buffer *text)
{
    enum { SYMBOL_FOR_NUL = 0x2400 };
    uint64_t size = reader_varint(row);
    const uint8_t *bytes = reader_take(row, size);
    buffer_clear(text);
    for (size_t at = 0, length; bytes && at < size; at += length + 1) {
        length = strnlen((const char *)bytes + at, (size_t)size - at);
        buffer_add(text, bytes + at, length);
        if (at + length < size)
            utf8_add(text, SYMBOL_FOR_NUL);
    }
    need(!text->failed);
    return buffer_text(text);
}
