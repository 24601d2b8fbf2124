/* Pairs the beginning of each wait for a lock with its end. */
#ifndef MODEL_LOCK_WAITS_H
#define MODEL_LOCK_WAITS_H

#include "model/activity.h"

struct lock_wait {
    uint64_t start_ns, ns; /* of its part within the selected time */
    const char *type;      /* or NULL */
    uint32_t thread, stack;
    uint32_t holder, holder_stack; /* each may be 0 */

    /* The count is 1; 0 if it goes on from the interval before; or any, in a merged process. */
    uint64_t count, longest_ns;
    uint64_t end_ns; /* of the whole wait; UINT64_MAX if it has not ended */
};

struct lock_waits {
    void (*hear)(void *context, const struct lock_wait *wait);
    void *context;
    uint64_t unfinished, timed_out;
};

/* Tells of each selected wait. */
void lock_waits_add(struct lock_waits *waits, struct activity *activity);
void lock_waits_own_up(const struct lock_waits *waits, struct caveats *caveats);

#endif
