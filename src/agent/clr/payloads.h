/* The payloads of the runtime's events. A later version of an event only adds fields at its end. */
#ifndef AGENT_CLR_PAYLOADS_H
#define AGENT_CLR_PAYLOADS_H

#include "base/reader.h"

struct allocation_payload {
    uintptr_t type, object;
    uint64_t size;
    uint64_t bytes; /* of a tick: since the one before */
};

/* Of AllocationTick, or else of AllocationSampled. False if it is too short. */
bool payload_allocation(struct reader data, bool tick, struct allocation_payload *out);

/* Of ContentionStart. All is 0 before .NET 8. */
struct contention_payload {
    uintptr_t lock, object;
    uint64_t holder; /* its OS id; from .NET 11 on, its ManagedThreadId */
};

struct contention_payload payload_contention(struct reader data);

/* The GC's events that are lists. `items` fails before the first if they do not fill it exactly, as
 * they would not once each had another field. */
struct payload_list {
    struct reader items;
    uint32_t left;
};

struct root_payload {
    uintptr_t object, id;
    uint32_t place, flags;
};

struct dependent_payload {
    uintptr_t key, value;
};

struct move_payload {
    uintptr_t from, to;
    uint64_t size;
};

struct payload_list payload_list(struct reader data);
bool payload_next_root(struct payload_list *list, struct root_payload *out);
bool payload_next_dependent(struct payload_list *list, struct dependent_payload *out);
bool payload_next_move(struct payload_list *list, struct move_payload *out);

/* From the metadata that comes with each event. */
struct event_class {
    uint64_t keywords;
    uint32_t level;
};

bool payload_class(struct reader metadata, struct event_class *out);

#endif
