/* With --locks: the thread pool's workers and its queues, five times a second. */
#include "agent/census.h"
#include "agent/modules.h"
#include "agent/probes/table.h"
#include "agent/probes/thread_pool/queues.h"

/* Where suspending the runtime is slow, it is done less often. */
enum {
    PERIOD_NS = 200 * NS_PER_MS,
    LONGEST_PERIOD_NS = NS_PER_SECOND,
    RUNNING_PER_SUSPENDED = 200
};
enum { MAX_FAILURES = 10 };

struct thread_pool {
    struct census census;
    struct queues queues;
    _Atomic bool recognised;
    bool had_workers;
    uint32_t failures; /* in a row */
    uint64_t due_ns;
};

static bool wanted(const struct options *options)
{
    return options->locks;
}

static bool start(struct instance *self)
{
    ((struct thread_pool *)self->state)->census =
        (struct census){self->capture, CENSUS_POOL_WORKERS, .lock = OS_MUTEX_INIT};
    return true;
}

static void count_blocked(const struct census *census, struct thread_pool_record *record)
{
    struct map counts = {0};
    uint64_t most = 0;
    ARRAY_EACH (worker, census->threads) {
        if (!worker->stack_is_sure || !worker->stack.number ||
            worker->stack.traits & (TRAIT_AWAITS_WORK | TRAIT_BROKEN))
            continue;
        record->blocked++;
        uint64_t count = map_get(&counts, worker->stack.number) + 1;
        map_put(&counts, worker->stack.number, count);
        if (count > most)
            record->stack = worker->stack.number;
        most = MAX(most, count);
    }
    map_free(&counts);
}

static void tell_of_failure(struct instance *self)
{
    capture_notice(self->capture, NOTICE_THREAD_POOL,
                   "its runtime's work queues could not be read");
}

static void hear(struct instance *self, const struct happening *happening)
{
    struct thread_pool *pool = self->state;
    const struct module *core = core_library_of(happening);
    if (!core || pool->recognised)
        return;
    pool->recognised = core->has_tables && queues_recognise(&pool->queues, &core->tables);
    if (!pool->recognised)
        tell_of_failure(self);
}

/* Plus 1, as in the record. */
static uint64_t count_queued(struct instance *self)
{
    struct thread_pool *pool = self->state;
    uint64_t count;
    pool->had_workers |= pool->census.threads.count != 0;
    if (!pool->had_workers)
        return 1; /* the first work item starts a worker */
    if (!pool->recognised)
        return 0;
    for (int attempt = 0; attempt < 2; attempt++) {
        if (queues_count(&pool->queues, &count)) {
            pool->failures = 0;
            return count + 1;
        }
    }
    if (++pool->failures == MAX_FAILURES)
        tell_of_failure(self);
    return 0;
}

static void tick(struct instance *self)
{
    struct thread_pool *pool = self->state;
    uint64_t now_ns = os_monotonic_ns();
    if (now_ns < pool->due_ns || self->capture->paused || !census_take(&pool->census))
        return;
    pool->due_ns = now_ns + MIN(MAX(pool->census.suspended_ns * RUNNING_PER_SUSPENDED, PERIOD_NS),
                                LONGEST_PERIOD_NS);
    struct thread_pool_record record = {capture_ticks(self->capture), pool->census.threads.count,
                                        .queued = count_queued(self)};
    count_blocked(&pool->census, &record);
    capture_report(self->capture, (struct record){RECORD_THREAD_POOL, .thread_pool = record});
}

static void stop(struct instance *self)
{
    struct thread_pool *pool = self->state;
    census_clear(&pool->census);
    queues_free(&pool->queues);
}

const struct probe thread_pool_probe = {
    .wanted = wanted,
    .events = CLR_STACKS,
    .subject = NOTICE_THREAD_POOL,
    .state_bytes = sizeof(struct thread_pool),
    .start = start,
    .hear = hear,
    .tick = tick,
    .stop = stop,
};
