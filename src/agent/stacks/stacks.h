/* One capture's stacks: each distinct function, frame and stack is defined in the recording once,
 * and then goes by its number. Thread-safe; no caller waits for anything that waits for a GC. */
#ifndef AGENT_STACKS_STACKS_H
#define AGENT_STACKS_STACKS_H

#include "agent/probe.h"
#include "base/array.h"
#include "format/activity.h"
#include "os/sampler.h"

enum { STACK_MAX_FRAMES = 2048 };

/* What some frame of a stack shows about it. */
enum stack_trait {
    TRAIT_AWAITS_WORK = 1,  /* the thread pool has nothing for it */
    TRAIT_MANAGED_LOCK = 2, /* it is in System.Threading.Lock */
    TRAIT_MONITOR = 4,      /* it is in System.Threading.Monitor */
    TRAIT_BROKEN = 8,       /* its walk failed, so it may lack the others */
};

struct stack {
    uint32_t number; /* 0 for no frames */
    uint32_t traits;
};

struct stacks *stacks_create(struct capture *capture);
void stacks_destroy(struct stacks *stacks);

/* Hears of unloads, after the probes: those must have handed over their samples by then. */
void stacks_hear(struct stacks *stacks, const struct happening *happening);

/* Adds the IL offsets of new frames. Not in a callback that holds up GCs. */
void stacks_settle(struct stacks *stacks);

/* The number of a function that cannot unload meanwhile; 0 for a stub of the runtime's. */
uint32_t stacks_function(struct stacks *stacks, clr_id function);

/* The number of a type, on the same terms. */
uint32_t stacks_type(struct stacks *stacks, clr_id type);

/* The managed frames of this thread, from a callback. The runtime leaves out dynamic methods. */
struct stack stacks_here(struct stacks *stacks);

/* The same from a native call, where the runtime will walk the stack but not name its frames. So a
 * new one takes a thread of ours, and a wait for it. */
uint32_t stacks_here_unprompted(struct stacks *stacks);

/* The same for other threads, which takes one suspension of the runtime. False if that is refused.
 */
struct stack_request {
    uint32_t os_id;
    struct stack stack;
    uint64_t mark; /* os_thread_mark, as its stack was taken */
};

bool stacks_of_threads(struct stacks *stacks, struct stack_request *requests, size_t count);

/* Stands for one that could not be taken. */
struct stack stacks_unknown(struct stacks *stacks);

/* What the thread was at when it was interrupted. */
enum sample_note { NOTE_SAMPLED = 1, NOTE_IN_GC_PAUSE = 2, NOTE_COMPILING = 4, NOTE_GC_THREAD = 8 };

/* Unwinds a copy of a stack, through managed and native code. Only on the agent's own threads: one
 * that the runtime knows waits for any GC when it looks up precompiled code, and would do so with
 * the lock that a thread which holds up that GC may need. */
uint32_t stacks_of_sample(struct stacks *stacks, const struct os_sample *sample);

/* How to leave a frame that is not a library's. */
struct stack_step {
    uintptr_t ip;
    struct unwind_rule rule;
    bool replaces_caller; /* the next frame is the same call, before on-stack replacement */
    bool replaced;        /* this is that frame */
};

/* The same for a copy that starts at a return address. `learn` gets the steps that it took. */
uint32_t stacks_of_call(struct stacks *stacks, const struct os_sample *sample,
                        void (*learn)(const struct stack_step *step, void *context), void *context);

/* A stack of that one frame. */
uint32_t stacks_label(struct stacks *stacks, enum stack_label label);

/* Whether a stack so far may have had that function in it. For one probe only. */
bool stacks_have_met(struct stacks *stacks, clr_id function);

/* As stacks_here, but several times as fast and with dynamic methods. Only from a callback in which
 * the runtime may be asked about addresses: one that may start a GC, and that GCs wait for. */
uint32_t stacks_unwind_here(struct stacks *stacks);

/* From a hook: the managed callers of the method that it is in. Stacks with the same `hint` are
 * likely to be the same. A new return address makes it wait for a thread that looks that up. */
uint32_t stacks_above_hook(struct stacks *stacks, uintptr_t hint);

/* Whether samples show by their addresses that the JIT is at work. */
bool stacks_can_see_jit(const struct stacks *stacks);

#endif
