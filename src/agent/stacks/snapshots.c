/* Stacks that the runtime walks for us. */
#include "agent/modules.h"
#include "agent/runtime.h"
#include "agent/stacks/store.h"
#include "agent/threads.h"
#include "base/text.h"

#define ENOUGH ((hresult)0x80004004)
#define WALK_FAILED ((hresult)0x80004005) /* any other error is a refusal to begin */

enum { MAX_REMEMBERED = 50000 };

/* The frames of one stack or of several, each ended by a frame of no function. */
struct snapshot {
    ARRAY(struct walked {
        clr_id function;
        uintptr_t ip; /* at the end: an enum stack_label, or 0 */
    }) frames;
    size_t depth;
};

static COM_API hresult add_frame(clr_id function, uintptr_t ip, UNUSED uintptr_t frame,
                                 UNUSED uint32_t context_size, UNUSED const uint8_t *context,
                                 void *argument)
{
    struct snapshot *snapshot = argument;
    return !function || (++snapshot->depth <= STACK_MAX_FRAMES &&
                         ARRAY_PUSH(snapshot->frames, (struct walked){function, ip}))
               ? COM_OK
               : ENOUGH;
}

/* Thread 0 is this one. */
static bool walk(struct snapshot *snapshot, clr_id thread)
{
    snapshot->depth = 0;
    hresult result =
        COM_CALL(runtime.info, DoStackSnapshot, thread, add_frame, 0, snapshot, NULL, 0);
    /* It fails, too, on a thread that has no managed frames. */
    uintptr_t label = result >= 0 || (result == WALK_FAILED && !snapshot->depth) ? 0
                      : snapshot->depth > STACK_MAX_FRAMES                       ? LABEL_CUT
                                                                                 : LABEL_BROKEN;
    return ARRAY_PUSH(snapshot->frames, (struct walked){0, label});
}

/* Steps past the stack. */
static struct stack store(struct stacks *stacks, const struct walked **next)
{
    struct stack stack = {0};
    const struct walked *walked = *next;
    os_lock(&stacks->lock);
    for (; walked->function; walked++) {
        struct function function = store_managed_function(stacks, walked->function);
        uint32_t frame = store_managed_frame(stacks, function, walked->ip);
        stack.traits |= function.traits;
        if (frame)
            (void)ARRAY_PUSH(stacks->path, frame);
    }
    stack.traits |= walked->ip == LABEL_BROKEN ? TRAIT_BROKEN : 0;
    if (walked->ip)
        (void)ARRAY_PUSH(stacks->path, store_label_frame(stacks, (enum stack_label)walked->ip));
    stack.number = store_path(stacks);
    os_unlock(&stacks->lock);
    *next = walked + 1;
    return stack;
}

struct stack stacks_here(struct stacks *stacks)
{
    struct snapshot snapshot = {0};
    struct stack stack = {0};
    if (walk(&snapshot, 0))
        stack = store(stacks, &(const struct walked *){snapshot.frames.items});
    ARRAY_FREE(snapshot.frames);
    return stack;
}

struct naming {
    struct stacks *stacks;
    const struct walked *frames;
    uint32_t number;
};

static void *name_frames(void *argument)
{
    struct naming *naming = argument;
    if (runtime_visit()) {
        naming->number = store(naming->stacks, &naming->frames).number;
        stacks_settle(naming->stacks);
        runtime_depart();
    }
    return NULL;
}

uint32_t stacks_here_unprompted(struct stacks *stacks)
{
    struct snapshot snapshot = {0};
    struct naming naming = {stacks};
    if (walk(&snapshot, 0)) {
        naming.frames = snapshot.frames.items;
        /* An id of a module that has gone can be in use again once another has loaded. */
        uint64_t key = text_hash(naming.frames, snapshot.frames.count * sizeof *naming.frames) +
                       modules_next_number();
        os_lock(&stacks->lock);
        naming.number = (uint32_t)map_get(&stacks->walked, key);
        os_unlock(&stacks->lock);
        if (!naming.number && os_thread_run(OS_OWN_THREAD " names", name_frames, &naming) &&
            naming.number) {
            os_lock(&stacks->lock);
            if (stacks->walked.count == MAX_REMEMBERED)
                map_free(&stacks->walked);
            map_put(&stacks->walked, key, naming.number);
            os_unlock(&stacks->lock);
        }
    }
    ARRAY_FREE(snapshot.frames);
    return naming.number;
}

struct stack stacks_unknown(struct stacks *stacks)
{
    return store(stacks, &(const struct walked *){&(struct walked){0, LABEL_BROKEN}});
}

struct round {
    struct stack_request *requests;
    size_t count, walked;
    struct snapshot snapshot;
};

static void walk_all(void *argument)
{
    struct round *round = argument;
    for (; round->walked < round->count; round->walked++) {
        /* First, since a walk may write to the stack. No managed frame can change meanwhile. */
        round->requests[round->walked].mark = os_thread_mark(round->requests[round->walked].os_id);
        clr_id thread = threads_find(round->requests[round->walked].os_id).id;
        if (!(thread ? walk(&round->snapshot, thread)
                     : ARRAY_PUSH(round->snapshot.frames, (struct walked){0})))
            return;
    }
}

bool stacks_of_threads(struct stacks *stacks, struct stack_request *requests, size_t count)
{
    struct round round = {requests, count};
    os_lock(&stacks->pin);
    runtime_try_suspended(walk_all, &round);
    /* Naming takes longer than walking, and need not hold up the program. */
    const struct walked *next = round.snapshot.frames.items;
    for (size_t i = 0; i < round.walked; i++)
        requests[i].stack = store(stacks, &next);
    os_unlock(&stacks->pin);
    ARRAY_FREE(round.snapshot.frames);
    return round.walked == count;
}
