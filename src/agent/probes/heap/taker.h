/* Takes one capture's snapshots: asks for a collection, and as that ends, either forks a copy of
 * the process that writes the snapshot, or writes it then and there. */
#ifndef AGENT_PROBES_HEAP_TAKER_H
#define AGENT_PROBES_HEAP_TAKER_H

#include "agent/capture.h"
#include "agent/probes/heap/ages.h"

/* Starts zeroed, but for the first two. */
struct taker {
    struct instance *instance;
    os_mutex lock; /* of all below; its holder never waits for a collection */
    struct attempt *attempt;
    _Atomic bool hears_moves; /* set by the caller; without that, no ages are kept */
    _Atomic bool has_succeeded;
    struct ages ages;
    uint32_t last_stream;
    uint32_t started_phase; /* the runtime's gc_phase as the latest collection started */
    uint32_t generation;
    bool induced, for_background;
    uint64_t suspended_ns;
};

/* The record's note is in `note`, and has the error too. */
struct taken {
    struct snapshot_record record;
    struct buffer note;
    struct error err;
    bool lacks_session; /* as it does once the runtime has begun to exit */
};

/* Fills all of the record but its name and its trigger, and leaves it to the caller to write. The
 * whole process takes one at a time. */
bool taker_take(struct taker *taker, struct taken *taken);

/* Whether roots and moves come by the callbacks of CLR_FULL_GC, and not as events. */
static inline bool taker_uses_callbacks(const struct taker *taker)
{
    return taker->instance->capture->has_gc_walks;
}

/* Give it the suspensions and collections, large allocations, and this event alone. */
enum { EVENT_MOVED_RANGES = 22 };
void taker_hear(struct taker *taker, const struct happening *happening);

#endif
