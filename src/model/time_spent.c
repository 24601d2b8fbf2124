#include "model/time_spent.h"

#include "base/need.h"
#include "base/units.h"

/* Samples may miss this much of the CPU time before that is worth saying. */
enum { MISSED_PERCENT = 10, MISSED_PERIODS = 10, PERIOD_NS = 10 * NS_PER_MS };

static struct split *split_of(struct time_shares *shares, uint32_t of)
{
    uint64_t place = map_get(&shares->places, of);
    if (!place)
        need(ARRAY_PUSH(*shares, (struct time_share){of}) &&
             map_put(&shares->places, of, place = shares->count));
    return &shares->items[place - 1].split;
}

static int ascending(const void *left, const void *right)
{
    const struct time_share *a = left, *b = right;
    return COMPARE(a->of, b->of);
}

static void end_process(struct time_shares *shares)
{
    size_t added = shares->places.count;
    if (added)
        qsort(shares->items + shares->count - added, added, sizeof *shares->items, ascending);
    map_free(&shares->places);
}

static void add(struct time_spent *spent, enum time_kind kind, struct weight weight)
{
    if (!weight.value)
        return;
    split_of(&spent->by_thread, weight.thread)->ns[kind] += weight.value;
    if (kind == TIME_IDLE && !spent->with_idle)
        return;
    split_of(&spent->by_stack, weight.stack)->ns[kind] += weight.value;
    weight.estimated = true;
    weight.state = time_kind_names[kind];
    if (spent->listener.hear)
        spent->listener.hear(spent->listener.context, &weight);
}

static void add_cpu(struct time_spent *spent, struct activity *activity)
{
    uint64_t used_ns = 0, sampled_ns = 0, accounted_ns = 0, shortest_ns = UINT64_MAX;
    for (struct record record; activity_next(activity, &record);) {
        const struct sample_record *sample = &record.sample;
        if (record.kind == RECORD_USAGE) {
            used_ns += record.usage.cpu_ns;
            accounted_ns = sampled_ns;
        } else if (record_is_sum(&record, SUM_CPU)) {
            const struct sum_record *sum = &record.sum;
            add(spent, TIME_RUNNING,
                (struct weight){.stack = activity_stack(activity, sum->stack),
                                sum->value,
                                (double)sum->events,
                                .summed = sum->events});
        } else if (record.kind == RECORD_SAMPLE) {
            sampled_ns += sample->cpu_ns;
            shortest_ns = MIN(shortest_ns, sample->cpu_ns);
            uint32_t thread =
                recording_thread(activity->recording, activity->process, sample->thread);
            uint64_t ns = activity_ns(activity, sample->ticks);
            if (activity_selects(activity, sample->ticks, sample->thread))
                add(spent, TIME_RUNNING,
                    (struct weight){ns, ns, thread, activity_stack(activity, sample->stack),
                                    sample->cpu_ns, 1});
        }
    }
    uint64_t missed_ns = used_ns - MIN(used_ns, accounted_ns),
             period_ns = sampled_ns ? MAX(shortest_ns, PERIOD_NS) : PERIOD_NS;
    if (missed_ns > used_ns / 100 * MISSED_PERCENT && missed_ns / MISSED_PERIODS > period_ns &&
        !activity->process->kept_from_ticks)
        caveats_lack(activity->caveats,
                     "the samples of process %" PRIu64
                     " cover %s of the %s of CPU time that it used; the rest went to threads "
                     "that lived very briefly, or that block signals",
                     activity->process->pid, units_duration(accounted_ns).text,
                     units_duration(used_ns).text);
}

/* A thread that runs, or that a GC holds, has no stack of its own. It gets that of its next CPU
 * sample. */
struct watched {
    uint64_t state, since_ns;
    uint32_t thread, stack, sampled_stack;
    enum time_kind kind;
    struct split unplaced;
    uint64_t unplaced_from_ns, unplaced_to_ns;
};

struct wall {
    struct time_spent *spent;
    struct activity *activity;
    uint32_t main_thread;
    ARRAY(struct watched) threads; /* by thread_own_place */
    struct map kinds;              /* by stack and state, plus 1 */
    struct shown_stack shown;
};

static void advance(struct wall *wall, struct watched *watched, uint64_t ns)
{
    uint32_t thread = watched->thread;
    uint64_t elapsed_ns =
        watched->state
            ? activity_thread_overlap_ns(wall->activity, thread,
                                         watched->stack ? watched->stack : watched->sampled_stack,
                                         watched->since_ns, ns)
            : 0;
    uint64_t start_ns = MAX(watched->since_ns, wall->activity->from_ns);
    watched->since_ns = MAX(watched->since_ns, ns);
    if (watched->stack || (watched->kind != TIME_RUNNING && watched->kind != TIME_GC_PAUSE)) {
        add(wall->spent, watched->kind,
            (struct weight){start_ns, start_ns + elapsed_ns, thread, watched->stack, elapsed_ns});
    } else if (elapsed_ns) {
        if (!split_total(&watched->unplaced, true))
            watched->unplaced_from_ns = start_ns;
        watched->unplaced_to_ns = start_ns + elapsed_ns;
        watched->unplaced.ns[watched->kind] += elapsed_ns;
    }
}

static void place(struct wall *wall, struct watched *watched)
{
    static const enum time_kind kinds[] = {TIME_RUNNING, TIME_GC_PAUSE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        add(wall->spent, kinds[i],
            (struct weight){watched->unplaced_from_ns, watched->unplaced_to_ns, watched->thread,
                            watched->sampled_stack, watched->unplaced.ns[kinds[i]]});
    watched->unplaced = (struct split){0};
}

static enum time_kind kind_of(struct wall *wall, uint32_t thread, uint64_t state, uint32_t stack)
{
    bool is_main = thread == wall->main_thread;
    uint64_t key = map_pair(stack, (uint32_t)state << 1 | is_main),
             kind = map_get(&wall->kinds, key);
    if (!kind) {
        stack_show(wall->activity->recording, stack, &wall->shown);
        need(map_put(&wall->kinds, key,
                     kind = time_kind_of(wall->activity->recording, state, &wall->shown, is_main) +
                            1));
    }
    return (enum time_kind)(kind - 1);
}

static void add_wall_record(struct wall *wall, const struct record *record)
{
    struct activity *activity = wall->activity;
    bool sampled = record->kind == RECORD_SAMPLE;
    uint32_t thread =
        recording_thread(activity->recording, activity->process,
                         sampled ? record->sample.thread : record->thread_state.thread);
    if (!selects_thread(activity->selection, activity->recording, thread))
        return;
    size_t own = thread_own_place(activity->recording, thread);
    need(ARRAY_EXTEND(wall->threads, own + 1));
    struct watched *watched = &wall->threads.items[own];
    watched->thread = thread;
    advance(wall, watched,
            activity_ns(activity, sampled ? record->sample.ticks : record->thread_state.ticks));
    if (sampled) {
        /* A sample from outside the tests says nothing of the time within them. */
        bool telling = !activity->selection->tests ||
                       activity_selects(activity, record->sample.ticks, record->sample.thread);
        if (telling)
            watched->sampled_stack = activity_stack(activity, record->sample.stack);
        place(wall, watched);
        watched->sampled_stack = telling ? watched->sampled_stack : 0;
    } else {
        watched->state = record->thread_state.state;
        watched->stack = activity_stack(activity, record->thread_state.stack);
        watched->kind = kind_of(wall, thread, watched->state, watched->stack);
    }
}

static void add_wall(struct time_spent *spent, struct activity *activity)
{
    struct wall wall = {spent, activity,
                        process_main_thread(activity->recording, activity->process)};
    uint64_t kept_ticks = activity->process->kept_from_ticks;
    uint64_t whole_ns =
        kept_ticks ? activity_ns(activity, kept_ticks) + THREAD_STATE_REPEAT_NS * 21 / 20 : 0;
    if (activity->from_ns < whole_ns) {
        activity->from_ns = whole_ns;
        caveats_lack(activity->caveats,
                     "elapsed time is counted from %s on, when every thread has been seen again",
                     units_duration(whole_ns).text);
    }
    for (struct record record; activity_next(activity, &record);) {
        if (record.kind == RECORD_SAMPLE || record.kind == RECORD_THREAD_STATE)
            add_wall_record(&wall, &record);
    }
    ARRAY_EACH (watched, wall.threads) {
        advance(&wall, watched, activity->to_ns);
        place(&wall, watched);
    }
    ARRAY_FREE(wall.threads);
    ARRAY_FREE(wall.shown);
    map_free(&wall.kinds);
}

void time_spent_add(struct time_spent *spent, enum clock_kind clock, struct activity *activity)
{
    (clock == CLOCK_OF_CPU ? add_cpu : add_wall)(spent, activity);
    end_process(&spent->by_stack);
    end_process(&spent->by_thread);
}

void time_spent_free(struct time_spent *spent)
{
    ARRAY_FREE(spent->by_stack);
    ARRAY_FREE(spent->by_thread);
}

uint64_t split_total(const struct split *split, bool with_idle)
{
    uint64_t ns = 0;
    for (size_t kind = 0; kind < (with_idle ? TIME_KINDS : TIME_IDLE); kind++)
        ns += split->ns[kind];
    return ns;
}
