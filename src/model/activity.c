#include "model/activity.h"

#include "base/need.h"
#include "model/test_choice.h"

enum { MAX_SHOWN_FRAMES = 100 * 1000 };

struct activity activity_open(struct recording *recording, struct process *process,
                              const struct selection *selection, struct caveats *caveats)
{
    struct time_range range = selection_range(selection, recording, process);
    return (struct activity){recording,
                             process,
                             selection,
                             caveats,
                             recording_timeline(recording, process),
                             range.from_ns,
                             range.to_ns,
                             .rest = reader_of(process->held.bytes, process->held.size)};
}

static uint64_t stack_of(const struct record *record)
{
    switch (record->kind) {
    case RECORD_SAMPLE:
        return record->sample.stack + 1;
    case RECORD_THROW:
        return record->thrown.stack + 1;
    case RECORD_ALLOCATION:
        return record->allocation.stack + 1;
    case RECORD_ALLOCATION_SUM:
        return record->allocation_sum.stack + 1;
    default:
        return 0;
    }
}

bool activity_next(struct activity *activity, struct record *record)
{
    struct recording *recording = activity->recording;
    while (!record_decode(&activity->rest, record)) {
        bool damaged = activity->rest.failed,
             more = activity->next_chunk < activity->process->activity.count;
        activity->rest = (struct reader){0};
        if (more) {
            struct chunk_place place = activity->process->activity.items[activity->next_chunk++];
            if (recording->progress)
                recording->progress("reading", place.offset, recording->input.size);
            if (!recording_read_chunk(recording, place, &activity->storage, &activity->rest))
                reader_fail(&activity->rest);
        }
        if (damaged)
            caveats_lack(activity->caveats,
                         "some records cannot be read: the file is damaged, or has changed");
        if (!more) {
            buffer_free(&activity->storage);
            return false;
        }
    }
    activity->last_stack = stack_of(record);
    return true;
}

bool activity_selects(const struct activity *activity, uint64_t ticks, uint64_t thread)
{
    uint64_t ns = activity_ns(activity, ticks);
    const struct selection *selection = activity->selection;
    uint32_t number = (uint32_t)map_get(&activity->process->threads, thread);
    if (ns < activity->from_ns || ns > activity->to_ns ||
        !selects_thread(selection, activity->recording, number))
        return false;
    if (!selection->tests)
        return true;
    if (!activity->last_stack)
        return test_choice_runs_at(selection->tests, activity->process, ns);
    enum claim claim =
        test_claim_of_stack(selection->tests, activity_stack(activity, activity->last_stack - 1));
    return test_selects(selection, test_ownership(selection->tests, number, ns, claim, NULL),
                        activity->caveats);
}

uint64_t activity_overlap_ns(const struct activity *activity, uint64_t start_ns, uint64_t end_ns)
{
    start_ns = MAX(start_ns, activity->from_ns);
    end_ns = MIN(end_ns, activity->to_ns);
    return end_ns - MIN(start_ns, end_ns);
}

uint64_t activity_thread_overlap_ns(const struct activity *activity, uint32_t thread,
                                    uint32_t stack, uint64_t start_ns, uint64_t end_ns)
{
    const struct selection *selection = activity->selection;
    if (!selection->tests)
        return activity_overlap_ns(activity, start_ns, end_ns);
    return test_overlap_ns(selection, thread, MAX(start_ns, activity->from_ns),
                           MIN(end_ns, activity->to_ns),
                           test_claim_of_stack(selection->tests, stack), activity->caveats);
}

uint32_t activity_stack(const struct activity *activity, uint64_t number)
{
    return (uint32_t)map_get(&activity->process->numbers.nodes, number);
}

uint32_t activity_function(const struct activity *activity, uint64_t number)
{
    return (uint32_t)map_get(&activity->process->numbers.functions, number);
}

const char *activity_type_name(const struct activity *activity, uint64_t number)
{
    uint64_t place = map_get(&activity->process->numbers.types, number);
    return place ? activity->recording->strings.all.items[place - 1] : "(unknown)";
}

void stack_show(struct recording *recording, uint32_t stack, struct shown_stack *out)
{
    const struct stack_table *table = &recording->stacks;
    out->count = 0;
    for (size_t depth = 0; stack && depth < MAX_SHOWN_FRAMES;
         depth++, stack = table->nodes.items[stack].parent) {
        uint32_t place = table->nodes.items[stack].frame;
        struct code_frame frame = place ? table->frames.items[place] : (struct code_frame){0};
        struct shown_frame shown = {method_of_function(recording, frame.function), false,
                                    frame.line, frame.file};
        shown.is_users = frame.function && table->functions.items[frame.function].is_users;
        const char *name = frame_name(recording, &shown);
        if (!out->count || ARRAY_LAST(*out).method != shown.method ||
            !(text_equal(name, METHOD_RUNTIME) || text_equal(name, METHOD_LIBC)))
            need(ARRAY_PUSH(*out, shown));
    }
}

void stack_show_filled(struct recording *recording, uint32_t stack, struct shown_stack *out)
{
    stack_show(recording, stack, out);
    if (!out->count)
        need(ARRAY_PUSH(*out, (struct shown_frame){method_made_up(recording, METHOD_NO_STACK)}));
}

const struct shown_frame *stack_users_frame(const struct shown_stack *stack)
{
    ARRAY_EACH (frame, *stack) {
        if (frame->is_users)
            return frame;
    }
    return stack->count ? stack->items : NULL;
}
