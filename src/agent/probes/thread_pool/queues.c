#include "agent/probes/thread_pool/queues.h"

#include "agent/runtime.h"
#include "base/text.h"
#include "os/memory.h"

enum { MAX_QUEUES = 32 * 1024, MAX_SEGMENTS = 4096, FIRST_SEGMENT = 32 };

/* What is read counts only if no GC has begun since: until then, no object has moved. */
static uint64_t load(struct queues *queues, uintptr_t address, size_t size)
{
    uint64_t value = 0;
    queues->failed = queues->failed || os_peek(address, &value, size) != size ||
                     runtime_gc_came_since(queues->gc_phase);
    return queues->failed ? 0 : value;
}

/* 0 if its type has no such field. */
static uintptr_t find_field(struct queues *queues, uintptr_t object, const char *name)
{
    clr_id type = load(queues, object, sizeof type);
    uint64_t key = type ^ text_hash(name, strlen(name)), offset = map_get(&queues->offsets, key);
    if (type && !offset)
        map_put(&queues->offsets, key, offset = type_field_offset(type, name) + 1);
    return offset > 1 ? object + offset - 1 : 0;
}

static uint64_t field(struct queues *queues, uintptr_t object, const char *name, size_t size)
{
    return load(queues, find_field(queues, object, name), size);
}

static uintptr_t reference(struct queues *queues, uintptr_t object, const char *name)
{
    return field(queues, object, name, sizeof(uintptr_t));
}

/* From the metadata, since their type may not have loaded in full. 0 if it does not say. */
static uint32_t counter_offset(const struct tables *tables, const char *name)
{
    enum { FIELD_LAYOUTS = 0x10, OFFSET_COLUMN = 0, FIELD_COLUMN = 1 };
    clr_token type = tables_find_type(tables, "System.Collections.Concurrent", "PaddedHeadAndTail");
    clr_token counter = tables_find_field(tables, type, name);
    uint32_t row = tables_find_row(tables, FIELD_LAYOUTS, FIELD_COLUMN, TOKEN_ROW(counter));
    return tables_value(tables, FIELD_LAYOUTS, row, OFFSET_COLUMN);
}

static const char *name_of_locals(void)
{
    return runtime.major < 9 ? "_queues" : "s_queues";
}

bool queues_recognise(struct queues *queues, const struct tables *core)
{
    const struct {
        const char *name_space, *type, *fields[4];
    } wanted[] = {
        {"System.Threading", "ThreadPool", {"s_workQueue"}},
        {"System.Threading",
         "ThreadPoolWorkQueue",
         {"workItems", runtime.major > 6 ? "highPriorityWorkItems" : NULL,
          "_assignableWorkItemQueues"}},
        {"System.Collections.Concurrent", "ConcurrentQueue`1", {"_head"}},
        {"System.Collections.Concurrent",
         "ConcurrentQueueSegment`1",
         {"_nextSegment", "_headAndTail", "_slotsMask"}},
        {"", "WorkStealingQueueList", {name_of_locals()}},
        {"", "WorkStealingQueue", {"m_headIndex", "m_tailIndex"}},
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        clr_token type = tables_find_type(core, wanted[i].name_space, wanted[i].type);
        for (const char *const *name = wanted[i].fields; *name; name++) {
            if (!tables_find_field(core, type, *name))
                return false;
        }
    }
    /* They lie a cache line apart, whose size differs by processor. */
    queues->head_offset = counter_offset(core, "Head");
    queues->tail_offset = counter_offset(core, "Tail");
    return queues->head_offset && queues->tail_offset && objects_have_known_head();
}

static uint64_t count_concurrent(struct queues *queues, uintptr_t queue)
{
    uint64_t count = 0;
    uintptr_t segment = reference(queues, queue, "_head");
    for (int i = 0; segment && i < MAX_SEGMENTS;
         i++, segment = reference(queues, segment, "_nextSegment")) {
        uintptr_t counters = find_field(queues, segment, "_headAndTail");
        uint32_t size = (uint32_t)field(queues, segment, "_slotsMask", 4) + 1;
        uint32_t head = (uint32_t)load(queues, counters + queues->head_offset, 4);
        uint32_t items = (uint32_t)load(queues, counters + queues->tail_offset, 4) - head;
        queues->served |= head || size > FIRST_SEGMENT;
        /* A segment that takes no more has twice its size added to its tail. */
        count += MIN(items >= 2 * size ? items - 2 * size : items, size);
    }
    return count;
}

static uint64_t count_local(struct queues *queues, uintptr_t queue)
{
    uint32_t head = (uint32_t)field(queues, queue, "m_headIndex", 4);
    int32_t items = (int32_t)((uint32_t)field(queues, queue, "m_tailIndex", 4) - head);
    return (uint64_t)MAX(items, 0);
}

static uint64_t count_each(struct queues *queues, uintptr_t array,
                           uint64_t (*count_one)(struct queues *, uintptr_t))
{
    uint64_t count = 0, length = array ? load(queues, array + OBJECT_LENGTH, 4) : 0;
    for (size_t i = 0; i < MIN(length, MAX_QUEUES) && !queues->failed; i++)
        count +=
            count_one(queues, load(queues, array + ARRAY_ITEMS + i * sizeof array, sizeof array));
    return count;
}

static uintptr_t load_static(struct queues *queues, struct static_field found)
{
    return load(queues, static_field_address(found), sizeof(uintptr_t));
}

/* A worker makes its own queue before it first takes an item. */
static uint64_t count_workers_own(struct queues *queues)
{
    if (!queues->served)
        return 0;
    if (!queues->locals.type)
        queues->locals = static_field_find("", "WorkStealingQueueList", name_of_locals());
    return count_each(queues, load_static(queues, queues->locals), count_local);
}

bool queues_count(struct queues *queues, uint64_t *count)
{
    *count = 0;
    if (!queues->global.type)
        queues->global = static_field_find("System.Threading", "ThreadPool", "s_workQueue");
    if (!queues->global.type)
        return true; /* the program has not used the pool */
    queues->gc_phase = runtime.gc_phase;
    queues->failed = runtime_is_in_gc(queues->gc_phase) || !objects_start_with_type();
    uintptr_t global = load_static(queues, queues->global);
    *count = count_concurrent(queues, reference(queues, global, "workItems"));
    if (runtime.major > 6)
        *count += count_concurrent(queues, reference(queues, global, "highPriorityWorkItems")) +
                  count_each(queues, reference(queues, global, "_assignableWorkItemQueues"),
                             count_concurrent);
    *count += count_workers_own(queues);
    /* From .NET 9 on, one item may have been taken out ahead of time. */
    uintptr_t next = find_field(queues, global, "_nextWorkItemToProcess");
    *count += next && load(queues, next, sizeof next);
    return !queues->failed;
}

void queues_free(struct queues *queues)
{
    map_free(&queues->offsets);
}
