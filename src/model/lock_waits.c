#include "model/lock_waits.h"

#include "base/need.h"
#include "base/units.h"

struct open_wait {
    bool open, timed_out;
    struct lock_wait wait;
};

struct reading {
    struct lock_waits *waits;
    struct activity *activity;
    ARRAY(struct open_wait) threads; /* by thread_own_place */
};

static void end_wait(struct reading *reading, struct open_wait *open, uint64_t end_ns)
{
    const struct activity *activity = reading->activity;
    struct lock_wait wait = open->wait;
    bool selected = open->open && wait.start_ns <= activity->to_ns && end_ns >= activity->from_ns &&
                    selects_thread(activity->selection, activity->recording, wait.thread);
    open->open = false;
    if (!selected)
        return;
    wait.ns = activity_thread_overlap_ns(activity, wait.thread, wait.stack, wait.start_ns, end_ns);
    if (!wait.ns && activity->selection->tests)
        return;
    wait.longest_ns += wait.ns;
    wait.end_ns = end_ns;
    wait.start_ns = MAX(wait.start_ns, activity->from_ns);
    reading->waits->unfinished += end_ns == UINT64_MAX;
    reading->waits->timed_out += open->timed_out;
    reading->waits->hear(reading->waits->context, &wait);
}

static uint32_t thread_of(const struct reading *reading, uint64_t number)
{
    return recording_thread(reading->activity->recording, reading->activity->process, number);
}

static struct open_wait *wait_of(struct reading *reading, uint64_t number)
{
    size_t own = thread_own_place(reading->activity->recording, thread_of(reading, number));
    need(ARRAY_EXTEND(reading->threads, own + 1));
    return &reading->threads.items[own];
}

static void add_record(struct reading *reading, const struct record *record)
{
    struct activity *activity = reading->activity;
    if (record->kind == RECORD_LOCK_WAIT) {
        const struct lock_wait_record *begun = &record->lock_wait;
        struct lock_wait wait = {
            activity_ns(activity, begun->ticks),
            .type = *begun->type ? intern_keep(&activity->recording->strings, begun->type) : NULL,
            .stack = activity_stack(activity, begun->stack)};
        wait.count = begun->ticks >= activity->process->start_ticks;
        if (!wait.count) /* it has lasted this long already */
            wait.longest_ns = timeline_duration_ns(&activity->timeline,
                                                   activity->process->start_ticks - begun->ticks);
        wait.holder = begun->holder ? thread_of(reading, begun->holder) : 0;
        wait.thread = thread_of(reading, begun->thread);
        *wait_of(reading, begun->thread) = (struct open_wait){true, false, wait};
    } else if (record_is_sum(record, SUM_LOCKS)) {
        const struct sum_record *sum = &record->sum;
        struct lock_wait wait = {0,
                                 sum->value,
                                 *sum->type ? intern_keep(&activity->recording->strings, sum->type)
                                            : NULL,
                                 .stack = activity_stack(activity, sum->stack),
                                 .holder_stack = activity_stack(activity, sum->other),
                                 sum->events,
                                 sum->extra};
        reading->waits->hear(reading->waits->context, &wait);
    } else if (record->kind == RECORD_LOCK_HOLDER) {
        wait_of(reading, record->lock_holder.thread)->wait.holder_stack =
            activity_stack(activity, record->lock_holder.stack);
    } else if (record->kind == RECORD_LOCK_TAKEN) {
        struct open_wait *open = wait_of(reading, record->lock_taken.thread);
        open->timed_out = record->lock_taken.earlier;
        end_wait(reading, open, activity_ns(activity, record->lock_taken.ticks));
    }
}

void lock_waits_add(struct lock_waits *waits, struct activity *activity)
{
    struct reading reading = {waits, activity};
    for (struct record record; activity_next(activity, &record);)
        add_record(&reading, &record);
    ARRAY_EACH (open, reading.threads)
        end_wait(&reading, open, UINT64_MAX);
    ARRAY_FREE(reading.threads);
    if (activity->process->attached && !activity->recording->merged)
        caveats_warn(activity->caveats, "waits that began before the attach are unseen; "
                                        "`clrsight stacks PID` shows those that still go on");
}

void lock_waits_own_up(const struct lock_waits *waits, struct caveats *caveats)
{
    if (waits->unfinished)
        caveats_warn(caveats,
                     "%s wait%s had not ended when the recording did; times run until then",
                     units_count(waits->unfinished).text, units_plural(waits->unfinished));
    if (waits->timed_out)
        caveats_lack(caveats,
                     "%s wait%s for a System.Threading.Lock gave up, and the runtime does not tell "
                     "when; times run until that was noticed, and so are too long",
                     units_count(waits->timed_out).text, units_plural(waits->timed_out));
}
