#include "fleet/intervals.h"

#include "base/need.h"

static struct process *process_of(const struct intervals *intervals)
{
    return intervals->recording.processes.items[0];
}

static void forget_interval(struct intervals *intervals)
{
    struct recording *recording = &intervals->recording;
    if (!recording->closed)
        return;
    struct process *process = process_of(intervals);
    recording->closed = false;
    process->events.count = 0;
    process->notices.count -= intervals->own_notices;
    intervals->own_notices = 0;
    buffer_free(&process->held);
    buffer_free(&process->surveyed);
}

void intervals_add(struct intervals *intervals, const struct chunk *chunk, const uint8_t *payload)
{
    forget_interval(intervals);
    intervals->recording.keeps_stacks = true;
    if (chunk->kind == CHUNK_ACTIVITY)
        buffer_add(&intervals->waiting, payload, chunk->size);
    else
        recording_absorb(&intervals->recording, chunk, payload, 0);
    need(!intervals->waiting.failed);
}

/* NULL for a record that no interval has a use for. */
static uint64_t *ticks_of(struct record *record)
{
    switch (record->kind) {
    case RECORD_SAMPLE:
    case RECORD_USAGE:
    case RECORD_ALLOCATION:
    case RECORD_THROW:
    case RECORD_CATCH:
    case RECORD_LOCK_WAIT:
    case RECORD_LOCK_HOLDER:
    case RECORD_LOCK_TAKEN:
    case RECORD_THREAD_POOL:
    case RECORD_MEMORY_SAMPLE:
        return &record->sample.ticks; /* the first field of them all */
    default:
        return NULL;
    }
}

static void follow_lock(struct intervals *intervals, const struct record *record)
{
    if (record->kind != RECORD_LOCK_WAIT && record->kind != RECORD_LOCK_HOLDER &&
        record->kind != RECORD_LOCK_TAKEN)
        return;
    uint64_t thread = record->lock_wait.thread; /* the second field of them all */
    struct open_lock_wait *open = NULL;
    ARRAY_EACH (wait, intervals->open_waits)
        open = wait->thread == thread ? wait : open;
    if (open && record->kind != RECORD_LOCK_HOLDER) {
        buffer_free(&open->records);
        *open = intervals->open_waits.items[--intervals->open_waits.count];
        open = NULL;
    }
    if (record->kind == RECORD_LOCK_WAIT) {
        need(ARRAY_PUSH(intervals->open_waits, (struct open_lock_wait){thread}));
        open = &ARRAY_LAST(intervals->open_waits);
    }
    if (open)
        record_encode(record, &open->records);
}

static void divide_activity(struct intervals *intervals, const struct cut *cut)
{
    struct process *process = process_of(intervals);
    struct buffer all = intervals->waiting, *held = &process->held;
    intervals->waiting = (struct buffer){0};
    ARRAY_EACH (wait, intervals->open_waits)
        buffer_add(held, wait->records.bytes, wait->records.size);
    /* The first is partly of the interval before, and this one's samples would seem to miss that.
     */
    bool skips_usage = intervals->last_end.ticks;
    struct reader from = reader_of(all.bytes, all.size);
    for (struct record record; record_decode(&from, &record);) {
        uint64_t *ticks = ticks_of(&record);
        if (!ticks || *ticks < intervals->overlap_ticks)
            continue;
        if (*ticks >= cut->end.ticks && !cut->is_last) {
            record_encode(&record, &intervals->waiting);
        } else if (record.kind == RECORD_USAGE && skips_usage) {
            skips_usage = false;
        } else {
            *ticks = MAX(MIN(*ticks, cut->end.ticks), process->start_ticks);
            record_encode(&record, held);
            follow_lock(intervals, &record);
        }
    }
    intervals->recording.bad_records += from.failed;
    for (size_t i = 0; i < intervals->open_waits.count && !cut->is_last; i++) {
        struct lock_taken_record taken = {cut->end.ticks, intervals->open_waits.items[i].thread};
        record_encode(&(struct record){RECORD_LOCK_TAKEN, .lock_taken = taken}, held);
    }
    need(!held->failed && !intervals->waiting.failed);
    buffer_free(&all);
}

static void divide_events(struct intervals *intervals, const struct cut *cut)
{
    struct process *process = process_of(intervals);
    ARRAY_EACH (event, intervals->later_events)
        need(ARRAY_PUSH(process->events, *event));
    size_t count = process->events.count;
    process->events.count = intervals->later_events.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct event event = process->events.items[i];
        if (event.ticks >= cut->end.ticks && !cut->is_last) {
            need(ARRAY_PUSH(intervals->later_events, event));
        } else if (event.ticks >= intervals->overlap_ticks) {
            event.ticks = MAX(MIN(event.ticks, cut->end.ticks), process->start_ticks);
            process->events.items[process->events.count++] = event;
        }
    }
}

struct process *intervals_cut(struct intervals *intervals, const struct cut *cut)
{
    forget_interval(intervals);
    struct process *process = process_of(intervals);
    const struct process_end_record *last = &intervals->last_end;
    process->start_ticks = MIN(last->ticks ? last->ticks : process->start_ticks, cut->end.ticks);
    process->clock = cut->clock;
    process->end = cut->end;
    process->end.lost_records -= MIN(last->lost_records, cut->end.lost_records);
    process->end.lost_samples -= MIN(last->lost_samples, cut->end.lost_samples);
    divide_activity(intervals, cut);
    divide_events(intervals, cut);
    intervals->last_end = cut->end;
    if (cut->is_overlap)
        intervals->overlap_ticks = cut->end.ticks;
    intervals->recording.closed = true;
    return process;
}

void intervals_add_notice(struct intervals *intervals, enum notice_subject subject,
                          const char *text)
{
    struct notice_record notice = {subject, intern_keep(&intervals->recording.strings, text)};
    need(ARRAY_PUSH(process_of(intervals)->notices, notice));
    intervals->own_notices++;
}

size_t intervals_names(const struct intervals *intervals)
{
    const struct recording *recording = &intervals->recording;
    return recording->strings.all.count + recording->threads.count + recording->modules.count +
           recording->stacks.functions.count + recording->stacks.frames.count +
           recording->stacks.nodes.count + process_of(intervals)->numbers.types.count +
           process_of(intervals)->notices.count;
}

void intervals_free(struct intervals *intervals)
{
    recording_free(&intervals->recording);
    buffer_free(&intervals->waiting);
    ARRAY_FREE(intervals->later_events);
    ARRAY_EACH (wait, intervals->open_waits)
        buffer_free(&wait->records);
    ARRAY_FREE(intervals->open_waits);
    *intervals = (struct intervals){0};
}
