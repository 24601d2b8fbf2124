/* A task knows who awaits it: `m_continuationObject` is that one's task, or leads to it. */
#include "model/heap/awaits.h"

#include "base/need.h"
#include "base/text.h"
#include "model/heap/folds.h"
#include "model/heap/layout.h"
#include "model/heap/totals.h"

enum { TASK_IS_COMPLETED = 0x1600000 };

struct task {
    uint32_t object;
    int32_t state;
    uint32_t caller, awaited; /* places in `tasks`, or 0 */
    uint32_t link;
    bool is_method, has_inner_method, on_trail;
};

struct finder {
    struct heap *heap;
    ARRAY(struct task) tasks; /* the pending ones, by object; 0 is none */
    ARRAY(uint32_t) trail;
    struct await_links links;
    struct map kinds, link_numbers;
};

static uint32_t task_of(const struct finder *finder, uint32_t object)
{
    size_t low = 0, high = finder->tasks.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(finder->tasks.items[middle].object <= object ? &low : &high) = middle;
    }
    return finder->tasks.items[low].object == object ? (uint32_t)low : 0;
}

static void find_tasks(struct finder *finder)
{
    struct heap *heap = finder->heap;
    uint8_t *live = heap_fates(heap), *is_method = need_zeroed(heap->types.count, 1);
    for (size_t type = 0; type < heap->types.count; type++) {
        const struct fold *fold = fold_of(&heap->types.items[type]);
        is_method[type] = fold && fold->style == FOLD_ASYNC;
    }
    struct map states = {0}; /* of the state machines that are objects, as in a debug build */
    struct heap_scan scan = {heap};
    need(ARRAY_EXTEND(finder->tasks, 1));
    for (struct heap_object object; heap_scan_next(&scan, &object);) {
        struct task task = {scan.number, -1, .is_method = is_method[object.type]};
        int32_t flags;
        if (!live[scan.number] || !heap->types.items[object.type].note_count)
            continue;
        heap_note(heap, &object, "<>1__state", &task.state);
        if (heap_note(heap, &object, "m_stateFlags", &flags))
            need(flags & TASK_IS_COMPLETED || ARRAY_PUSH(finder->tasks, task));
        else if (task.state >= 0)
            need(map_put(&states, scan.number, (uint64_t)task.state + 1));
    }
    ARRAY_EACH (task, finder->tasks) {
        if (!task->is_method || task->state >= 0)
            continue;
        const struct heap_field_record *field =
            layout_field(heap, heap->type_of[task->object], "StateMachine");
        task->state = (int32_t)(map_get(&states, layout_follow(heap, task->object, field)) - 1);
    }
    map_free(&states);
    free(is_method);
    free(live);
}

static uint32_t follow(const struct heap *heap, uint32_t object, const char *field)
{
    return object ? layout_follow(heap, object, layout_field(heap, heap->type_of[object], field))
                  : 0;
}

/* Through the wrappers of a synchronization context, and a delegate. */
static void add_waiter(struct finder *finder, uint32_t task, uint32_t waiter)
{
    static const char *const fields[] = {"m_action", "_continuation", "_target", "m_task"};
    enum { MOST_WRAPPERS = 5 };
    for (int depth = 0; waiter && depth < MOST_WRAPPERS; depth++) {
        uint32_t caller = task_of(finder, waiter), inner = 0;
        if (caller) {
            struct task *tasks = finder->tasks.items;
            tasks[caller].awaited = task;
            tasks[task].caller = tasks[task].caller ? tasks[task].caller : caller;
            return;
        }
        for (size_t i = 0; i < COUNT_OF(fields) && !inner; i++)
            inner = follow(finder->heap, waiter, fields[i]);
        waiter = inner;
    }
}

static void connect(struct finder *finder)
{
    const struct heap *heap = finder->heap;
    for (uint32_t task = 1; task < finder->tasks.count; task++) {
        uint32_t waiter = follow(heap, finder->tasks.items[task].object, "m_continuationObject");
        bool many = text_equal(heap_type_name(heap, waiter),
                               "System.Collections.Generic.List<System.Object>");
        uint32_t list = many ? follow(heap, waiter, "_items") : 0;
        if (!list) {
            add_waiter(finder, task, waiter);
            continue;
        }
        GRAPH_EACH_EDGE (edge, &heap->graph, list)
            add_waiter(finder, task, heap->graph.targets[edge]);
    }
    struct task *tasks = finder->tasks.items;
    for (uint32_t task = 1; task < finder->tasks.count; task++) {
        for (uint32_t at = tasks[task].caller;
             tasks[task].is_method && at && !tasks[at].has_inner_method; at = tasks[at].caller)
            tasks[at].has_inner_method = true;
    }
}

static uint32_t link_of(struct finder *finder, const struct task *task, uint32_t caller)
{
    struct await_link link = {caller, finder->heap->type_of[task->object], task->state};
    uint64_t key = map_pair(link.type, (uint32_t)link.state), kind = map_get(&finder->kinds, key);
    if (!kind)
        need(map_put(&finder->kinds, key, kind = finder->kinds.count + 1));
    key = map_pair((uint32_t)kind, caller);
    uint64_t number = map_get(&finder->link_numbers, key);
    if (!number) {
        need(map_put(&finder->link_numbers, key, number = finder->links.count));
        need(ARRAY_PUSH(finder->links, link));
    }
    return (uint32_t)number;
}

/* A ring of tasks that await one another is cut where it closes. */
static void add_chain(struct finder *finder, uint32_t innermost)
{
    struct task *tasks = finder->tasks.items;
    uint32_t at = innermost;
    for (; at && !tasks[at].on_trail; at = tasks[at].caller) {
        tasks[at].on_trail = true;
        need(ARRAY_PUSH(finder->trail, at));
    }
    uint32_t link = tasks[at].link;
    while (finder->trail.count) {
        struct task *task = &tasks[finder->trail.items[--finder->trail.count]];
        link = task->link = link_of(finder, task, link);
    }
    if (tasks[innermost].awaited)
        link = link_of(finder, &tasks[tasks[innermost].awaited], link);
    finder->links.items[link].count++;
}

struct await_links awaits_find(struct heap *heap)
{
    struct finder finder = {heap};
    need(ARRAY_EXTEND(finder.links, 1));
    find_tasks(&finder);
    connect(&finder);
    for (int rings = 0; rings < 2; rings++) {
        for (uint32_t place = 1; place < finder.tasks.count; place++) {
            const struct task *task = &finder.tasks.items[place];
            if (task->is_method && !task->on_trail && (rings || !task->has_inner_method))
                add_chain(&finder, place);
        }
    }
    ARRAY_FREE(finder.tasks);
    ARRAY_FREE(finder.trail);
    map_free(&finder.kinds);
    map_free(&finder.link_numbers);
    return finder.links;
}
