/* Statements to one ClickHouse server, in SQL that 18.16 and current versions both take. Rows go
 * both ways as RowBinary, so no name is ever part of a statement; a label is, as escaped bytes. */
#ifndef FLEET_CLICKHOUSE_STORE_H
#define FLEET_CLICKHOUSE_STORE_H

#include "base/flags.h"
#include "base/reader.h"
#include "net/client.h"

enum {
    STORE_MAX_NAME_BYTES = 64,
    STORE_IDS_AT_ONCE = 8000, /* a statement may have 256 KiB */
    SECONDS_PER_HOUR = 3600,
    SECONDS_PER_DAY = 86400,
};

/* A site is what a sum is of. The three lowest bits of its id are an enum sum_kind, or one of
 * these.
 *
 *                 value       events   extra
 * SITE_INTERVAL   its length  1                                    each has one, with its own id
 * SITE_CAVEAT                 1        subjects * 2 + partial      as in struct caveat_record */
enum { SITE_INTERVAL = 0, SITE_CAVEAT = 6, SITE_KINDS = 8 };

/* Of `frames.kind`. */
enum frame_kind { FRAME_OTHER = 0, FRAME_MANAGED = 1, FRAME_DYNAMIC = 2 };

#define FRAME_COLUMNS "id, kind, is_user, line, method, module, file, type, name, signature"
#define SITE_COLUMNS "id, frames, other_frames, type, message"

#define DATABASE_FLAG                                                                 \
    {                                                                                 \
        "--database", "NAME", .help = "the ClickHouse database; clrsight unless told" \
    }

struct store {
    const struct client *client;
    char database[STORE_MAX_NAME_BYTES + 1];
    unsigned status;         /* of the last answer; 0 if none came */
    uint64_t retry_after_ns; /* of the last answer, or 0 */
    uint64_t limit_ns;       /* of one statement; 0 for the client's own */
};

bool store_open(struct store *store, const struct client *client, const struct arguments *arguments,
                struct error *err);

/* Letters, digits, and any of `also`. */
bool store_is_name(const char *text, const char *also);

/* Runs the statement, and clears it. `rows` is replaced, and is NULL for one that yields none. It
 * fails rather than answer from some shards only. */
enum outcome store_ask(struct store *store, struct buffer *statement, struct buffer *rows,
                       struct error *err);

/* Returns once every shard has its rows. */
enum outcome store_insert(struct store *store, const char *table, const char *columns,
                          const struct buffer *rows, struct error *err);

/* For an answer that is not rows of the shape that was asked for. Returns false. */
bool store_misread(const struct store *store, struct error *err);

void sql_add_text(struct buffer *statement, const char *text);
void sql_add_day(struct buffer *statement, uint64_t day); /* since 1970, as '2026-01-31' */

/* " AND id IN (...)", where `test` is "IN" or "NOT IN", for one id or more. */
void sql_add_id_test(struct buffer *statement, const char *test, const uint64_t *ids, size_t count);

/* For ARRAY_SORT, of ids or of what starts with one. */
int store_id_order(const void *left, const void *right);

/* A varint size, and that many bytes. */
struct reader row_block(struct reader *row);

void row_add_text(struct buffer *row, const char *text);

/* Into `text`, whose contents it returns. A NUL becomes the symbol for one. */
const char *row_text(struct reader *row, struct buffer *text);

#endif
