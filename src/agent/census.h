/* What the runtime's threads are doing. None is signalled: a blocked one's stack is taken with the
 * runtime suspended, and holds for as long as it stays in that wait. Not thread-safe. */
#ifndef AGENT_CENSUS_H
#define AGENT_CENSUS_H

#include "agent/capture.h"
#include "agent/stacks/stacks.h"
#include "agent/threads.h"

struct counted_thread {
    struct thread_facts thread;
    enum thread_state state;
    struct stack stack;

    /* What it was last seen to do, which holds for this os_thread_mark. */
    uint64_t mark, seen_ticks;
    enum thread_state seen;
    uint32_t seen_phase; /* of the GC */
    bool needs_stack;

    /* A wait can end before its stack is taken. The latest other brief one then stands in. */
    enum thread_state brief_state;
    struct stack brief_stack;
    bool stack_is_sure;
    uint32_t looks; /* that have found it in this wait, after the first */
};

enum census_scope {
    CENSUS_BLOCKED,      /* all threads, with the stacks of the blocked ones */
    CENSUS_POOL_WORKERS, /* the same, of these */
    CENSUS_ALL_STACKS,
};

struct census {
    struct capture *capture;
    enum census_scope scope;
    bool reports; /* each change goes into the recording */

    ARRAY(struct counted_thread) threads;
    uint64_t suspended_ns; /* at most how long the latest count held up the program */

    os_mutex lock;        /* of census_hear against the end of a wait */
    _Atomic bool waiting; /* to suspend the runtime; `threads` are left alone meanwhile */
};

/* False if some stacks are missing, since the runtime could not be suspended. */
bool census_take(struct census *census);

/* One GC after another can keep a count waiting for seconds. It hears of those, on any thread. */
void census_hear(struct census *census, const struct happening *happening);

/* Reports each thread's state again. */
void census_repeat(struct census *census);

/* Forgets all threads, which are unwatched from now on. */
void census_clear(struct census *census);

#endif
