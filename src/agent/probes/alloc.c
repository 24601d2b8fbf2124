/* --alloc. Each source offers objects with the bytes that they stand for, and some of those are
 * kept.
 *
 *   .NET 10     the runtime's sampling, which draws its distances at random
 *   .NET 6-9    its allocation ticks, which are regular
 *   at launch   a callback for every object, for --alloc=all, short distances and older runtimes */
#include "agent/capture.h"
#include "agent/clr/payloads.h"
#include "agent/handles.h"
#include "agent/objects.h"
#include "agent/offer.h"
#include "agent/probes/table.h"
#include "agent/runtime.h"
#include "agent/stacks/stacks.h"
#include "agent/threads.h"
#include "base/map.h"
#include "os/process.h"

#define SAMPLING_KEYWORD UINT64_C(0x80000000000)
enum { GC_KEYWORD = 0x1, SAMPLED_EVENT = 303, TICK_EVENT = 10, RUNTIME_MEAN_BYTES = 100 * 1024 };

/* Unless told a distance, it keeps 2,000 samples a second, after a first 5,000. */
#define SAMPLE_ALLOWANCE_NS (NS_PER_SECOND / 2000)
#define SAVED_ALLOWANCE_NS (5000 * SAMPLE_ALLOWANCE_NS)

struct alloc {
    uint64_t seed;
    _Atomic uint64_t allowed_from_ns;
    _Atomic uint64_t recent_ticks[64];
    _Atomic bool ended; /* nothing is added up any more, since there is no later tick */
    _Atomic bool told_of_form;

    os_mutex lock;
    ARRAY(struct allocation_sum_record) sums;
    struct map sum_places;               /* plus 1 */
    struct sweep_record begun, finished; /* the latest GCs */

    os_mutex sweeping;
    struct sweep_record swept;
};

static bool wanted(const struct options *options)
{
    return options->alloc;
}

static bool start(struct instance *self)
{
    *(struct alloc *)self->state =
        (struct alloc){os_random(), .lock = OS_MUTEX_INIT, .sweeping = OS_MUTEX_INIT};
    if ((options_see_every_object(&self->capture->options) || !offer_has_allocation_ticks()) &&
        !self->capture->late) {
        self->more_events = CLR_SLOW_ALLOCATOR | CLR_ALLOCATIONS;
    } else {
        self->verbose = runtime.major < 10;
        self->keywords = self->verbose ? GC_KEYWORD : SAMPLING_KEYWORD;
    }
    return true;
}

/* Between two GCs no address is given out twice, so this is as good as a draw. */
static uint64_t draw(const struct alloc *alloc, uintptr_t object)
{
    uint64_t value = (object ^ (uint64_t)runtime.gc_phase << 48) + alloc->seed;
    for (int round = 0; round < 2; round++)
        value = (value ^ value >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return value ^ value >> 32;
}

/* It grows while samples come faster than is allowed. Only the past decides it, so no bias comes of
 * that. */
static uint64_t distance_for(const struct instance *self, uint64_t now_ns)
{
    const struct options *options = &self->capture->options;
    if (options->alloc_bytes || options->alloc_all)
        return options->alloc_all ? RUNTIME_SAMPLE_BYTES : options->alloc_bytes;
    if (!self->keywords)
        return RUNTIME_SAMPLE_BYTES;
    uint64_t from_ns = ((const struct alloc *)self->state)->allowed_from_ns;
    return (from_ns - MIN(from_ns, now_ns)) / SAMPLE_ALLOWANCE_NS * RUNTIME_SAMPLE_BYTES;
}

static void offer(struct instance *self, const struct happening *happening, uintptr_t object,
                  clr_id type, uint64_t size, uint64_t bytes)
{
    struct alloc *alloc = self->state;
    struct capture *capture = self->capture;
    uint64_t now_ns = self->keywords ? os_monotonic_ns() : 0, distance = distance_for(self, now_ns);
    if (bytes < distance && draw(alloc, object) % distance >= bytes)
        return;
    uint64_t from_ns = alloc->allowed_from_ns;
    alloc->allowed_from_ns =
        MAX(from_ns, now_ns - MIN(now_ns, SAVED_ALLOWANCE_NS)) + SAMPLE_ALLOWANCE_NS;
    struct allocation_record record = {happening->ticks,
                                       threads_current(),
                                       self->keywords ? stacks_here(capture->stacks).number
                                                      : stacks_unwind_here(capture->stacks),
                                       stacks_type(capture->stacks, type),
                                       size,
                                       MAX(bytes, distance)};
    if (handles_work(capture->has_gc_walks))
        record.sample =
            tracked_add(&capture->tracked, object, record.bytes, (uint32_t)record.stack);
    capture_report(capture, (struct record){RECORD_ALLOCATION, .allocation = record});
}

/* The size, over the chance that a random distance ends within it: 1 - e^(-size / mean). */
static uint64_t bytes_stood_for(uint64_t size)
{
    enum { HALVINGS = 24 };
    double chance =
        (double)MIN(size, (uint64_t)40 * RUNTIME_MEAN_BYTES) / RUNTIME_MEAN_BYTES / (1 << HALVINGS);
    for (int i = 0; i < HALVINGS; i++)
        chance *= 2 - chance;
    return (uint64_t)((double)size / chance);
}

/* The object is not yet initialized, and may not be looked into. */
static void hear_event(struct instance *self, const struct happening *happening)
{
    struct alloc *alloc = self->state;
    struct allocation_payload seen;
    bool tick = self->verbose;
    if (happening->number != (tick ? TICK_EVENT : SAMPLED_EVENT))
        return;
    if (!payload_allocation(happening->data, tick, &seen)) {
        if (!atomic_exchange(&alloc->told_of_form, true))
            capture_notice(self->capture, NOTICE_ALLOCATIONS,
                           "some allocations are missing, since its runtime reports them in a form "
                           "that is not known");
        return;
    }
    /* It comes once for each session that has its keyword, another profiler's too. */
    uint64_t mark = draw(alloc, seen.object);
    if (seen.size && seen.type &&
        atomic_exchange(&alloc->recent_ticks[mark % COUNT_OF(alloc->recent_ticks)], mark) != mark)
        offer(self, happening, seen.object, seen.type, seen.size,
              tick ? seen.bytes : bytes_stood_for(seen.size));
}

static void count(struct instance *self, const struct happening *happening, uint64_t size)
{
    struct alloc *alloc = self->state;
    struct stacks *stacks = self->capture->stacks;
    struct allocation_sum_record one = {happening->ticks,
                                        threads_current(),
                                        stacks_unwind_here(stacks),
                                        stacks_type(stacks, happening->id),
                                        1,
                                        size};
    uint64_t key = map_pair((uint32_t)one.stack, (uint32_t)one.type) ^ one.thread << 20;
    os_lock(&alloc->lock);
    uint64_t place = map_get(&alloc->sum_places, key);
    struct allocation_sum_record *sum = place ? &alloc->sums.items[place - 1] : NULL;
    if (place && sum->thread == one.thread && sum->stack == one.stack && sum->type == one.type) {
        sum->count++;
        sum->bytes += size;
    } else if (alloc->ended || !ARRAY_PUSH(alloc->sums, one)) {
        capture_report(self->capture,
                       (struct record){RECORD_ALLOCATION_SUM, .allocation_sum = one});
    } else {
        map_put(&alloc->sum_places, key, alloc->sums.count);
    }
    os_unlock(&alloc->lock);
}

static void hear_object(struct instance *self, const struct happening *happening)
{
    size_t size = 0;
    COM_CALL(runtime.info, GetObjectSize2, happening->object, &size);
    size = (size + OBJECT_WORD - 1) & ~(size_t)(OBJECT_WORD - 1);
    if (self->capture->options.alloc_all)
        count(self, happening, size);
    offer(self, happening, happening->object, happening->id, size, size);
}

static void report_collected(void *context, uint64_t sample)
{
    struct instance *self = context;
    uint64_t ticks = ((struct alloc *)self->state)->swept.ticks;
    capture_report(self->capture, (struct record){RECORD_COLLECTED, .collected = {ticks, sample}});
}

static void tick(struct instance *self)
{
    struct alloc *alloc = self->state;
    os_lock(&alloc->lock);
    ARRAY_EACH (sum, alloc->sums)
        capture_report(self->capture,
                       (struct record){RECORD_ALLOCATION_SUM, .allocation_sum = *sum});
    alloc->sums.count = 0;
    map_free(&alloc->sum_places);
    struct sweep_record finished = alloc->finished;
    os_unlock(&alloc->lock);

    os_lock(&alloc->sweeping);
    if (finished.ticks > alloc->swept.ticks) {
        alloc->swept = finished;
        tracked_sweep(&self->capture->tracked, report_collected, self);
        capture_report(self->capture, (struct record){RECORD_SWEEP, .sweep = finished});
    }
    os_unlock(&alloc->sweeping);
}

static void hear(struct instance *self, const struct happening *happening)
{
    struct alloc *alloc = self->state;
    bool recording = !self->capture->paused && !self->capture->pool.header->until_ticks;
    if (happening->kind == ON_STREAM_EVENT && self->keywords && recording) {
        hear_event(self, happening);
    } else if (happening->kind == ON_ALLOCATED && !self->keywords && recording) {
        hear_object(self, happening);
    } else if (happening->kind == ON_GC_STARTED || happening->kind == ON_GC_FINISHED) {
        os_lock(&alloc->lock);
        if (happening->kind == ON_GC_STARTED)
            alloc->begun.ticks = happening->ticks;
        else
            alloc->finished = alloc->begun;
        os_unlock(&alloc->lock);
    } else if (happening->kind == ON_TEST_MOVE) {
        os_lock(&alloc->lock);
        map_free(&alloc->sum_places);
        os_unlock(&alloc->lock);
    } else if (happening->kind == ON_SHUTDOWN) {
        alloc->ended = true;
        tick(self);
    }
}

static void stop(struct instance *self)
{
    struct alloc *alloc = self->state;
    ARRAY_FREE(alloc->sums);
    map_free(&alloc->sum_places);
}

const struct probe alloc_probe = {
    .wanted = wanted,
    .events = CLR_STACKS,
    .high_events = CLR_HIGH_BASIC_GC,
    .subject = NOTICE_ALLOCATIONS,
    .state_bytes = sizeof(struct alloc),
    .start = start,
    .hear = hear,
    .tick = tick,
    .stop = stop,
};
