/* CPU time or elapsed time, added up by stack and by thread. */
#ifndef MODEL_TIME_SPENT_H
#define MODEL_TIME_SPENT_H

#include "model/waits.h"
#include "model/weights.h"

enum clock_kind { CLOCK_OF_CPU, CLOCK_OF_WALL };

struct split {
    uint64_t ns[TIME_KINDS];
};

struct time_share {
    uint32_t of; /* a place in recording.stacks, or the user's number for a thread */
    struct split split;
};

/* Only those that have some time. They ascend within each process, and each may have stack 0. */
struct time_shares {
    struct time_share *items;
    size_t count, capacity;
    struct map places; /* while a process is added */
};

/* Starts zeroed. Idle time is in `by_thread` in any case. */
struct time_spent {
    bool with_idle;
    struct time_shares by_stack, by_thread;
    struct weight_listener listener;
};

void time_spent_add(struct time_spent *spent, enum clock_kind clock, struct activity *activity);
void time_spent_free(struct time_spent *spent);

/* Without idle time, unless that is wanted. */
uint64_t split_total(const struct split *split, bool with_idle);

#endif
