#include "model/heap/growth.h"

#include "base/need.h"
#include "model/heap/collections.h"

static void leave_out_unused(struct growth *growth, struct heap *heap, const uint32_t *step_of)
{
    struct collection_gauge gauge = {heap};
    struct heap_scan scan = {heap};
    for (struct heap_object object; heap_scan_next_noted(&scan, &object);) {
        struct collection collection;
        if (!step_of[scan.number] || !collection_measure(&gauge, &scan, &object, &collection))
            continue;
        uint64_t *bytes = &growth->series.items[step_of[collection.items]].bytes[growth->snapshots];
        *bytes -= MIN(*bytes, collection.unused_bytes);
    }
    collection_gauge_free(&gauge);
}

void growth_add(struct growth *growth, struct heap *heap)
{
    struct search search = heap_search(heap, NULL, NULL);
    uint32_t *step_of = paths_trace(&growth->paths, heap, &search, NULL);
    size_t now = growth->snapshots;
    need(ARRAY_EXTEND(growth->series, growth->paths.steps.count));
    ARRAY_EACH (series, growth->series)
        series->example = 0;
    for (uint32_t object = 1; object < heap->graph.count; object++) {
        if (!step_of[object])
            continue;
        struct step_series *series = &growth->series.items[step_of[object]];
        series->count[now]++;
        series->bytes[now] += heap_size_of(heap, object);
        series->example = object;
        growth->live_bytes[now] += heap_size_of(heap, object);
    }
    leave_out_unused(growth, heap, step_of);
    growth->samples.count = 0;
    ARRAY_EACH (record, heap->samples) {
        struct step_sample sample = {
            step_of[addresses_find(&heap->addresses, record->object)],
            (uint32_t)map_get(&heap->snapshot->process->numbers.nodes, record->stack),
            (uint32_t)MIN(MAX(record->bytes, 1), UINT32_MAX)};
        need(!sample.step || !sample.stack || ARRAY_PUSH(growth->samples, sample));
    }
    growth->snapshots++;
    free(step_of);
}

void growth_free(struct growth *growth)
{
    paths_free(&growth->paths);
    ARRAY_FREE(growth->series);
    ARRAY_FREE(growth->samples);
}

/* How well a sample of that step speaks for the leak: not at all; for what the leaked objects hold
 * or are wrapped in; or for those themselves. */
static int closeness(const struct paths *paths, const struct leak *leak, uint32_t step)
{
    const struct path_step *head = &paths->steps.items[leak->head];
    if (step == leak->step)
        return 2;
    if (paths->steps.items[step].inside && paths->steps.items[step].before == head->before)
        return 1;
    while (step > leak->head)
        step = paths->steps.items[step].before;
    return step == leak->head;
}

/* What a leaked object holds is often made by its constructor, whose caller is the one to name. */
static const struct shown_frame *telling_frame(const struct recording *recording,
                                               const struct shown_stack *stack)
{
    ARRAY_EACH (frame, *stack) {
        if (frame->is_users && !text_ends(frame_name(recording, frame), "..ctor"))
            return frame;
    }
    return stack_users_frame(stack);
}

bool leak_origin(const struct growth *growth, const struct leak *leak, struct recording *recording,
                 struct shown_frame *out)
{
    struct map votes = {0};
    struct shown_stack stack = {0};
    uint64_t most = 0;
    for (int wanted = 2; wanted && !most; wanted--) {
        ARRAY_EACH (sample, growth->samples) {
            if (closeness(&growth->paths, leak, sample->step) != wanted)
                continue;
            stack_show(recording, sample->stack, &stack);
            const struct shown_frame *frame =
                wanted == 2 ? stack_users_frame(&stack) : telling_frame(recording, &stack);
            if (!frame)
                continue;
            uint64_t key = map_pair(frame->method, (uint32_t)frame->line);
            uint64_t count = map_get(&votes, key) + sample->bytes;
            need(map_put(&votes, key, count));
            if (count > most)
                *out = *frame;
            most = MAX(most, count);
        }
    }
    map_free(&votes);
    ARRAY_FREE(stack);
    return most;
}
