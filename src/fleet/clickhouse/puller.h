/* What the steps of a pull share. */
#ifndef FLEET_CLICKHOUSE_PULLER_H
#define FLEET_CLICKHOUSE_PULLER_H

#include "fleet/clickhouse/pull.h"

struct ids {
    uint64_t *items;
    size_t count, capacity;
};

struct puller {
    struct store *store;
    struct pulled *pulled;
    struct span span;
    struct buffer statement, rows, sums, text;
    struct map counted; /* the intervals that are in the sums: by id ^ kin, the length plus 1 */
    struct ids large_kins, repeats, last_trees;
    struct error *err;
};

void puller_free(struct puller *puller);

/* Sends the statement, and empties it. The rows of its answer last until the next. */
bool puller_ask(struct puller *puller);
struct reader puller_rows(const struct puller *puller);

/* Fails if they were not what the statement should have given. */
bool puller_has_read(const struct puller *puller, const struct reader *row);

/* These append to a statement: tests for the labels, one for the span's days, and a whole clause
 * for the intervals of the span. */
void sql_add_label_tests(struct buffer *statement, const struct labels *labels);
void puller_add_days(struct puller *puller);
void puller_add_filter(struct puller *puller);

/* Adds it if it is new. */
struct kin *pulled_kin(struct pulled *pulled, uint64_t id);

/* The first step, which settles which intervals count; and the one for all that the sums name. */
bool pull_sums(struct puller *puller);
bool pull_names(struct puller *puller);

#endif
