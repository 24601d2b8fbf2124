/* How many work items wait in the thread pool's queues. The runtime tells that only to managed
 * code, so the queues are read where they lie, by the names of their private fields. */
#ifndef AGENT_PROBES_THREAD_POOL_QUEUES_H
#define AGENT_PROBES_THREAD_POOL_QUEUES_H

#include "agent/clr/tables.h"
#include "agent/objects.h"
#include "base/map.h"

/* Starts zeroed. Not thread-safe. */
struct queues {
    struct static_field global, locals;
    struct map offsets;                /* by type and name */
    uint32_t head_offset, tail_offset; /* in the counters of a segment */
    uint32_t gc_phase;
    bool failed; /* the latest reading */
    bool served; /* an item has been taken from one */
};

/* Whether the core library has all the names. Only then may they be counted. */
bool queues_recognise(struct queues *queues, const struct tables *core);

/* False if a GC came between, or they cannot be read. The program runs on, so the count is that of
 * no single moment. */
bool queues_count(struct queues *queues, uint64_t *count);

void queues_free(struct queues *queues);

#endif
