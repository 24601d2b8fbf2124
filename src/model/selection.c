#include "model/selection.h"

#include "base/need.h"
#include "base/text.h"
#include "model/test_choice.h"

bool selects_process(const struct selection *selection, const struct process *process)
{
    uint64_t pid;
    if (selection->tests && !test_choice_has_process(selection->tests, process))
        return false;
    if (selection->only)
        return process == selection->only;
    if (!selection->process)
        return true;
    return text_to_number(selection->process, &pid)
               ? pid == process->pid
               : text_matches(selection->process, process->name);
}

struct process *selection_next(const struct selection *selection, const struct recording *recording,
                               const struct process *after)
{
    const struct process *only = selection->only;
    size_t end = MIN(only ? only->place + 1 : SIZE_MAX, recording->processes.count);
    for (size_t i = after ? after->place + 1 : only ? only->place : 0; i < end; i++) {
        if (selects_process(selection, recording->processes.items[i]))
            return recording->processes.items[i];
    }
    return NULL;
}

bool selects_thread(const struct selection *selection, const struct recording *recording,
                    uint32_t number)
{
    if (!selection->thread || !number)
        return !selection->thread;
    const struct thread *thread = &recording->threads.items[number - 1];
    uint64_t wanted;
    if (!text_to_number(selection->thread, &wanted))
        return text_matches(selection->thread, thread->name);
    return wanted == (selection->thread_by_number ? number : thread->os_id);
}

bool selects_time(const struct selection *selection, uint64_t ns)
{
    return ns >= selection->from_ns && ns <= selection->to_ns &&
           (!selection->tests || test_choice_runs_at(selection->tests, NULL, ns));
}

static bool has_thread(const struct selection *selection, const struct recording *recording)
{
    for (uint32_t number = 1; number <= recording->threads.count; number++) {
        if (selects_process(selection, recording->threads.items[number - 1].process) &&
            selects_thread(selection, recording, number))
            return true;
    }
    return false;
}

bool recording_needs_detail(const struct recording *recording, const char *what, struct error *err)
{
    return !recording->merged ||
           error_set(err,
                     "It answers cpu, alloc, exceptions, locks and memory. For another time, pull "
                     "with --since and --until; for more, record one process.",
                     "a pulled recording has sums over a span of time, and no %s", what);
}

struct time_range selection_range(const struct selection *selection,
                                  const struct recording *recording, const struct process *process)
{
    struct timeline timeline = recording_timeline(recording, process);
    uint64_t first_ticks = MAX(process->start_ticks, process->kept_from_ticks);
    return (struct time_range){
        MAX(selection->from_ns, timeline_ns(&timeline, first_ticks)),
        MIN(selection->to_ns, timeline_ns(&timeline, process_last_ticks(process)))};
}

uint64_t process_watched_ns(const struct process *process, struct time_range range)
{
    return process->merged.processes ? process->merged.watched_ns : time_range_ns(range);
}

uint64_t selection_watched_ns(const struct selection *selection, const struct recording *recording,
                              const char *probe)
{
    uint64_t ns = 0;
    EACH_SELECTED (process, selection, recording) {
        if (process_has_probe(process, probe))
            ns += process_watched_ns(process, selection_range(selection, recording, process));
    }
    return ns;
}

bool selection_check(struct selection *selection, const struct recording *recording,
                     struct error *err)
{
    if (!selection_next(selection, recording, NULL))
        return error_set(err, "`clrsight info FILE` lists its processes, with their ids and names.",
                         "the recording has no process '%s'%s", selection->process,
                         selection->tests ? " that ran such a test" : "");
    if (!selects_all_time(selection) &&
        !recording_needs_detail(recording, "times within it, for --from or --to", err))
        return false;
    if (!selection->thread)
        return true;
    if (!recording_needs_detail(recording, "threads", err))
        return false;
    selection->thread_by_number = true;
    selection->thread_by_number = has_thread(selection, recording);
    return has_thread(selection, recording) ||
           error_set(err, "`clrsight events FILE --kind thread_start` lists its threads.",
                     "%s has no thread '%s'", selection->process ? "that process" : "the recording",
                     selection->thread);
}

/* UINT64_MAX if there is none. */
static uint64_t first_mark_ns(const struct selection *selection, const struct recording *recording,
                              const char *name, uint64_t after_ns)
{
    uint64_t first_ns = UINT64_MAX;
    EACH_SELECTED (process, selection, recording) {
        struct timeline timeline = recording_timeline(recording, process);
        ARRAY_EACH (event, process->events) {
            if (event->kind != EVENT_MARK || !text_equal(event->name, name))
                continue;
            uint64_t ns = timeline_ns(&timeline, event->ticks);
            first_ns = ns >= after_ns ? MIN(first_ns, ns) : first_ns;
        }
    }
    return first_ns;
}

bool selection_find_mark(const struct selection *selection, const struct recording *recording,
                         const char *name, uint64_t *ns)
{
    bool is_own = first_mark_ns(selection, recording, name, 0) != UINT64_MAX;
    const struct selection *among = is_own ? selection : &SELECT_ALL;
    uint64_t found_ns = first_mark_ns(among, recording, name, selection->from_ns);
    if (found_ns == UINT64_MAX)
        found_ns = first_mark_ns(among, recording, name, 0);
    if (found_ns != UINT64_MAX)
        *ns = found_ns;
    return found_ns != UINT64_MAX;
}

static int by_time(const void *left, const void *right)
{
    const struct timed_event *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return COMPARE(a->time_ns, b->time_ns);
    size_t of_a = a->event->process->place, of_b = b->event->process->place;
    return of_a != of_b ? COMPARE(of_a, of_b) : COMPARE(a->event, b->event);
}

struct event_list selection_events(const struct selection *selection,
                                   const struct recording *recording)
{
    struct event_list list = {0};
    EACH_SELECTED (process, selection, recording) {
        struct timeline timeline = recording_timeline(recording, process);
        ARRAY_EACH (event, process->events) {
            struct timed_event timed = {timeline_ns(&timeline, event->ticks),
                                        timeline_duration_ns(&timeline, event->duration_ticks),
                                        event};
            if (selects_thread(selection, recording, event->thread) &&
                selects_time(selection, timed.time_ns) &&
                (!selection->tests ||
                 test_choice_runs_at(selection->tests, process, timed.time_ns)))
                need(ARRAY_PUSH(list, timed));
        }
    }
    ARRAY_SORT(list, by_time);
    return list;
}

enum tracing_mode selection_tracing(const struct selection *selection,
                                    const struct recording *recording)
{
    enum tracing_mode mode = TRACING_OFF;
    EACH_SELECTED (process, selection, recording) {
        if (process->tracing && (!mode || process->tracing < mode))
            mode = process->tracing;
    }
    return mode;
}

bool selection_check_call_times(const struct selection *selection,
                                const struct recording *recording, struct error *err)
{
    return selects_all_time(selection) ||
           selection_tracing(selection, recording) == TRACING_CALLS ||
           error_set(err, "Record with --calls, or leave out --from and --to.",
                     "--counts does not record when each call was made");
}

bool selection_has_probe(const struct selection *selection, const struct recording *recording,
                         const char *probe)
{
    EACH_SELECTED (process, selection, recording) {
        if (process_has_probe(process, probe))
            return true;
    }
    return false;
}

bool selection_needs_probe(const struct selection *selection, const struct recording *recording,
                           const char *probe, struct error *err)
{
    if (selection_has_probe(selection, recording, probe))
        return true;
    if (recording->merged)
        return error_set(err,
                         "`push` stores cpu, alloc, exceptions and locks, if they are recorded.",
                         "this pulled recording has nothing of --%s", probe);
    error_set(err, NULL, "this recording was made without --%s", probe);
    return error_hint(err, "Record with --%s: clrsight run --%s -- COMMAND", probe, probe);
}
