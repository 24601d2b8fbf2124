#include "agent/census.h"

#include "agent/runtime.h"

struct roll {
    ARRAY(struct thread_facts) threads;
    bool workers_only;
};

static void enrol(void *context, struct thread_facts thread, UNUSED const char *name)
{
    struct roll *roll = context;
    if (thread.os_id && (thread.pool_worker || !roll->workers_only))
        (void)ARRAY_PUSH(roll->threads, thread);
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(((const struct thread_facts *)a)->number,
                   ((const struct thread_facts *)b)->number);
}

static void report(const struct census *census, const struct counted_thread *counted,
                   uint64_t ticks)
{
    struct thread_state_record record = {ticks, counted->thread.number, counted->state,
                                         counted->stack.number};
    if (census->reports)
        capture_report(census->capture,
                       (struct record){RECORD_THREAD_STATE, .thread_state = record});
}

static void set_state(const struct census *census, struct counted_thread *counted,
                      enum thread_state state, struct stack stack, uint64_t ticks)
{
    bool changed = state != counted->state || stack.number != counted->stack.number;
    counted->state = state;
    counted->stack = stack;
    if (changed)
        report(census, counted, ticks);
}

/* Merges the threads that there are now into those that are known. */
static void call_roll(struct census *census, uint64_t ticks)
{
    struct roll roll = {.workers_only = census->scope == CENSUS_POOL_WORKERS};
    threads_each(enrol, &roll);
    ARRAY_SORT(roll.threads, by_number);
    size_t kept = 0;
    ARRAY_EACH (counted, census->threads) {
        struct thread_facts *now = roll.threads.count
                                       ? bsearch(&counted->thread, roll.threads.items,
                                                 roll.threads.count, sizeof *now, by_number)
                                       : NULL;
        if (now) {
            now->os_id = 0; /* it is not new */
            census->threads.items[kept++] = *counted;
        } else {
            set_state(census, counted, THREAD_UNWATCHED, (struct stack){0}, ticks);
        }
    }
    census->threads.count = kept;
    ARRAY_EACH (thread, roll.threads) {
        if (thread->os_id)
            (void)ARRAY_PUSH(census->threads, (struct counted_thread){*thread});
    }
    ARRAY_FREE(roll.threads);
}

static void look_at(const struct census *census, struct counted_thread *counted, uint64_t ticks)
{
    static const enum thread_state states[] = {
        [OS_RUNNING] = THREAD_RUNNING,
        [OS_WAITING] = THREAD_BLOCKED,
        [OS_WAITING_A_TIME] = THREAD_BLOCKED_A_TIME,
        [OS_IN_IO] = THREAD_IN_IO,
        [OS_ASLEEP] = THREAD_ASLEEP,
    };
    uint64_t mark = os_thread_mark(counted->thread.os_id);
    if (mark == counted->mark && counted->seen != THREAD_RUNNING) {
        counted->looks++;
        return;
    }
    if (counted->stack_is_sure && !counted->looks) {
        counted->brief_state = counted->state;
        counted->brief_stack = counted->stack;
    }
    counted->stack_is_sure = false;
    counted->looks = 0;
    counted->mark = mark;
    counted->seen_phase = runtime.gc_phase;
    counted->seen = mark ? states[os_thread_activity(counted->thread.os_id)] : THREAD_UNWATCHED;
    counted->seen_ticks = ticks;
    counted->needs_stack =
        counted->seen && (counted->seen != THREAD_RUNNING || census->scope == CENSUS_ALL_STACKS);
    if (!counted->needs_stack)
        set_state(census, counted,
                  counted->seen && runtime_is_in_gc(counted->seen_phase) ? THREAD_IN_GC_PAUSE
                                                                         : counted->seen,
                  (struct stack){0}, ticks);
}

/* One that was waiting during a GC was waiting for that, unless it still stands when the GC is
 * over. On a busy machine one GC can follow another before a thread that was let go has run. */
static bool was_held_by_gc(const struct counted_thread *counted, bool walked)
{
    return runtime_is_in_gc(counted->seen_phase) &&
           (counted->seen == THREAD_BLOCKED || counted->seen == THREAD_BLOCKED_A_TIME) &&
           ((!walked && runtime_is_in_gc(runtime.gc_phase)) ||
            os_thread_mark(counted->thread.os_id) != counted->mark ||
            os_thread_activity(counted->thread.os_id) == OS_RUNNING);
}

/* Without a stack, this is as much as is known. A later report of the same time replaces it. */
static void conclude(const struct census *census, struct counted_thread *counted,
                     const struct stack_request *taken)
{
    enum thread_state state = counted->seen;
    struct stack stack = taken ? taken->stack : (struct stack){0};
    if (was_held_by_gc(counted, taken))
        state = THREAD_IN_GC_PAUSE;
    else if (taken && taken->mark == counted->mark)
        counted->stack_is_sure = true;
    else if (taken && census->scope == CENSUS_ALL_STACKS)
        state = THREAD_RUNNING;
    else if (taken && counted->brief_state == state)
        stack = counted->brief_stack;
    else
        stack = stacks_unknown(census->capture->stacks);
    set_state(census, counted, state, stack, counted->seen_ticks);
    counted->needs_stack = !taken;
}

void census_hear(struct census *census, const struct happening *happening)
{
    if ((happening->kind != ON_SUSPENDING && happening->kind != ON_RESUMING) || !census->waiting)
        return;
    enum thread_state state =
        runtime_is_in_gc(runtime.gc_phase) ? THREAD_IN_GC_PAUSE : THREAD_RUNNING;
    os_lock(&census->lock);
    for (size_t i = 0; census->waiting && i < census->threads.count; i++) {
        struct counted_thread *counted = &census->threads.items[i];
        if (counted->seen == THREAD_RUNNING && !counted->needs_stack)
            set_state(census, counted, state, (struct stack){0}, happening->ticks);
    }
    os_unlock(&census->lock);
}

static bool take_stacks(struct census *census, struct stack_request *requests, size_t count)
{
    census->waiting = true;
    bool walked = stacks_of_threads(census->capture->stacks, requests, count);
    os_lock(&census->lock);
    census->waiting = false;
    os_unlock(&census->lock);
    return walked;
}

bool census_take(struct census *census)
{
    ARRAY(struct stack_request) requests = {0};
    uint64_t ticks = capture_ticks(census->capture);
    call_roll(census, ticks);
    if (!ARRAY_RESERVE(requests, census->threads.count + 1) || !requests.items)
        return false;
    ARRAY_EACH (counted, census->threads) {
        look_at(census, counted, ticks);
        if (counted->needs_stack)
            requests.items[requests.count++].os_id = counted->thread.os_id;
    }
    uint64_t start_ns = os_monotonic_ns();
    bool walked = !requests.count || take_stacks(census, requests.items, requests.count);
    census->suspended_ns = os_monotonic_ns() - start_ns;
    const struct stack_request *request = requests.items;
    ARRAY_EACH (counted, census->threads) {
        if (counted->needs_stack)
            conclude(census, counted, walked ? request++ : NULL);
    }
    ARRAY_FREE(requests);
    return walked;
}

void census_repeat(struct census *census)
{
    uint64_t ticks = capture_ticks(census->capture);
    ARRAY_EACH (counted, census->threads) {
        if (counted->state)
            report(census, counted, ticks);
    }
}

void census_clear(struct census *census)
{
    uint64_t ticks = capture_ticks(census->capture);
    ARRAY_EACH (counted, census->threads)
        set_state(census, counted, THREAD_UNWATCHED, (struct stack){0}, ticks);
    ARRAY_FREE(census->threads);
}
