#include "model/allocations.h"

#include "base/need.h"
#include "base/units.h"

/* A sample that has not been collected so far. */
struct living {
    uint64_t sample, ticks, size, bytes;
    uint32_t total;
};

struct survivors {
    ARRAY(struct living) all;
    struct map places; /* by sample, plus 1 */
    uint64_t swept_ticks, unfollowed_bytes;
    bool followed_any;
};

static uint32_t total_of(struct allocations *allocations, const struct activity *activity,
                         const char *type, uint64_t stack)
{
    struct allocation_total total = {type, activity_stack(activity, stack)};
    uint64_t key = map_pair(intern_number(&activity->recording->strings, total.type), total.stack);
    uint64_t place = map_get(&allocations->places, key);
    if (!place)
        need(ARRAY_PUSH(allocations->totals, total) &&
             map_put(&allocations->places, key, place = allocations->totals.count));
    return (uint32_t)place - 1;
}

static double objects_of(const struct living *sample)
{
    return (double)sample->bytes / (double)MAX(sample->size, 1);
}

static void add_sample(struct allocations *allocations, const struct living *sample)
{
    struct allocation_total *total = &allocations->totals.items[sample->total];
    total->count += objects_of(sample);
    total->bytes += sample->bytes;
    total->samples++;
}

static void forget(struct survivors *survivors, uint64_t sample)
{
    uint64_t place = map_remove(&survivors->places, sample);
    if (!place)
        return;
    struct living last = survivors->all.items[--survivors->all.count];
    survivors->all.items[place - 1] = last;
    need(place > survivors->all.count || map_put(&survivors->places, last.sample, place));
}

static void follow(struct survivors *survivors, const struct living *sample)
{
    forget(survivors, sample->sample); /* only a damaged file has it twice */
    survivors->followed_any |= sample->sample != 0;
    if (sample->sample)
        need(ARRAY_PUSH(survivors->all, *sample) &&
             map_put(&survivors->places, sample->sample, survivors->all.count));
    else
        survivors->unfollowed_bytes += sample->bytes;
}

static bool last_gc_was_full(const struct activity *activity)
{
    const struct event *last = NULL;
    ARRAY_EACH (event, activity->process->events) {
        if (event->kind == EVENT_GC && activity_ns(activity, event->ticks) <= activity->to_ns &&
            (!last || event->ticks > last->ticks))
            last = event;
    }
    return !last || last->gc.generation == 2;
}

static void add_survivors(struct allocations *allocations, const struct activity *activity,
                          const struct survivors *survivors)
{
    uint64_t young_bytes = 0;
    ARRAY_EACH (sample, survivors->all) {
        if (sample->ticks < survivors->swept_ticks)
            add_sample(allocations, sample);
        else
            young_bytes += sample->bytes;
    }
    if (young_bytes)
        caveats_warn(activity->caveats,
                     "about %s was allocated after the last GC and is left out, alive or not; "
                     "`clrsight ctl PID gc` before the end settles that",
                     units_bytes(young_bytes).text);
    if (!last_gc_was_full(activity))
        caveats_warn(activity->caveats, "the last GC was not a full one, so old objects that have "
                                        "died since are still counted");
    if (survivors->unfollowed_bytes && process_runtime_major(activity->process) < 7 &&
        !survivors->followed_any)
        caveats_lack(activity->caveats,
                     "what survives is not known: before .NET 7 that takes --alloc with "
                     "--heap=manual, which switches background GC off");
    else if (survivors->unfollowed_bytes)
        caveats_lack(activity->caveats,
                     "about %s was not followed, since too many samples were alive; record with a "
                     "larger --alloc=SIZE",
                     units_bytes(survivors->unfollowed_bytes).text);
}

static void own_up_to_ticks(const struct activity *activity)
{
    const struct process *process = activity->process;
    struct options options;
    struct error ignored;
    unsigned major = process_runtime_major(process);
    if (options_from_text(process->options, &options, &ignored) &&
        !options_see_every_object(&options) && major >= 6 && major < 10)
        caveats_warn(activity->caveats,
                     "before .NET 10 the runtime samples at fixed distances: the sum is right, but "
                     "where a program allocates in a fixed rhythm, "
                     "one type or method can get all of another's share; `run --alloc=64kB` "
                     "samples at random, and --alloc=all counts");
    options_free(&options);
}

static void tell(const struct allocations *allocations, const struct activity *activity,
                 uint32_t total, uint64_t ticks, uint64_t thread, struct weight weight)
{
    if (!allocations->listener.hear)
        return;
    weight.start_ns = weight.end_ns = activity_ns(activity, ticks);
    weight.thread = recording_thread(activity->recording, activity->process, thread);
    weight.stack = allocations->totals.items[total].stack;
    weight.type = allocations->totals.items[total].type;
    allocations->listener.hear(allocations->listener.context, &weight);
}

static void add_merged(struct allocations *allocations, const struct activity *activity,
                       const struct sum_record *sum)
{
    uint32_t place = total_of(allocations, activity,
                              intern_keep(&activity->recording->strings, sum->type), sum->stack);
    struct allocation_total *total = &allocations->totals.items[place];
    struct weight weight = {.stack = total->stack,
                            sum->value,
                            (double)sum->extra / SUM_PARTS_OF_OBJECT,
                            sum->events != 0,
                            total->type,
                            .summed = sum->events};
    total->count += weight.count;
    total->bytes += sum->value;
    total->samples += sum->events;
    if (allocations->listener.hear)
        allocations->listener.hear(allocations->listener.context, &weight);
}

void allocations_add(struct allocations *allocations, struct activity *activity, bool live)
{
    bool exact = !live && process_has_probe(activity->process, "alloc=all");
    struct survivors survivors = {0};
    for (struct record record; activity_next(activity, &record);) {
        const struct allocation_record *one = &record.allocation;
        const struct allocation_sum_record *sum = &record.allocation_sum;
        if (record.kind == RECORD_ALLOCATION_SUM && exact &&
            activity_selects(activity, sum->ticks, sum->thread)) {
            uint32_t place = total_of(allocations, activity,
                                      activity_type_name(activity, sum->type), sum->stack);
            allocations->totals.items[place].count += (double)sum->count;
            allocations->totals.items[place].bytes += sum->bytes;
            tell(allocations, activity, place, sum->ticks, sum->thread,
                 (struct weight){.value = sum->bytes, .count = (double)sum->count});
        } else if (record.kind == RECORD_ALLOCATION && !exact &&
                   activity_selects(activity, one->ticks, one->thread)) {
            struct living sample = {one->sample, one->ticks, one->size, one->bytes,
                                    total_of(allocations, activity,
                                             activity_type_name(activity, one->type), one->stack)};
            if (live) {
                follow(&survivors, &sample);
                continue;
            }
            add_sample(allocations, &sample);
            tell(allocations, activity, sample.total, one->ticks, one->thread,
                 (struct weight){
                     .value = one->bytes, .count = objects_of(&sample), .estimated = true});
        } else if (record_is_sum(&record, SUM_ALLOC)) {
            add_merged(allocations, activity, &record.sum);
        } else if (record.kind == RECORD_COLLECTED &&
                   activity_ns(activity, record.collected.ticks) <= activity->to_ns) {
            forget(&survivors, record.collected.sample);
        } else if (record.kind == RECORD_SWEEP &&
                   activity_ns(activity, record.sweep.ticks) <= activity->to_ns) {
            survivors.swept_ticks = record.sweep.ticks;
        }
    }
    if (live)
        add_survivors(allocations, activity, &survivors);
    if (!activity->recording->merged) /* its caveats came with it */
        own_up_to_ticks(activity);
    ARRAY_FREE(survivors.all);
    map_free(&survivors.places);
}

void allocations_free(struct allocations *allocations)
{
    ARRAY_FREE(allocations->totals);
    map_free(&allocations->places);
}
