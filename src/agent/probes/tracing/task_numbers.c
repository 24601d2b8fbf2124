#include "agent/probes/tracing/task_numbers.h"

#include "agent/handles.h"
#include "agent/objects.h"
#include "agent/runtime.h"
#include "os/errors.h"

static _Atomic uint32_t last_number;

bool task_numbers_work(void)
{
    return IS_32_BIT ? RUNTIME_HAS(CreateHandle) : runtime.known;
}

/* On a 64-bit runtime an object's header starts with four bytes of padding, which nothing reads,
 * which start as 0, and which move with the object. No check can show that of a later runtime. */
static uint32_t number_in_header(uintptr_t task)
{
    _Atomic uint32_t *padding = (_Atomic uint32_t *)(task - OBJECT_WORD);
    uint32_t number = atomic_load(padding);
    while (!number) {
        uint32_t next = atomic_fetch_add(&last_number, 1) + 1;
        if (atomic_compare_exchange_strong(padding, &number, next))
            number = next;
    }
    return number;
}

static uint32_t number_by_address(struct task_numbers *numbers, uintptr_t task)
{
    uint32_t number = (uint32_t)map_get(&numbers->by_address, task);
    if (number)
        return number;
    number = atomic_fetch_add(&last_number, 1) + 1;
    return ARRAY_PUSH(numbers->tasks, (struct numbered_task){task, number}) &&
                   map_put(&numbers->by_address, task, number)
               ? number
               : 0;
}

uint32_t task_numbers_get(struct task_numbers *numbers, uintptr_t task)
{
    if (!IS_32_BIT)
        return number_in_header(task);
    struct os_errors errors = os_errors_save();
    os_lock(&numbers->lock);
    uint32_t number = number_by_address(numbers, task);
    os_unlock(&numbers->lock);
    os_errors_restore(errors);
    return number;
}

/* The runtime makes no handle for a hook. */
bool task_numbers_before_gc(struct task_numbers *numbers)
{
    size_t count = numbers->tasks.count;
    for (size_t i = numbers->held_count; i < count; i++) {
        struct numbered_task task = numbers->tasks.items[i];
        if (handles_create(task.place, &task.place))
            numbers->tasks.items[numbers->held_count++] = task;
    }
    numbers->tasks.count = numbers->held_count;
    numbers->in_gc = count;
    return numbers->held_count == count;
}

bool task_numbers_after_gc(struct task_numbers *numbers)
{
    size_t kept = 0;
    bool whole = true;
    if (!numbers->in_gc)
        return true;
    numbers->in_gc = false;
    map_free(&numbers->by_address);
    ARRAY_EACH (task, numbers->tasks) {
        uintptr_t address = handles_target(task->place);
        if (!address) {
            handles_destroy(task->place);
            continue;
        }
        whole &= map_put(&numbers->by_address, address, task->number);
        numbers->tasks.items[kept++] = *task;
    }
    numbers->tasks.count = numbers->held_count = kept;
    return whole;
}

void task_numbers_free(struct task_numbers *numbers)
{
    for (size_t i = 0; i < numbers->held_count; i++)
        handles_destroy(numbers->tasks.items[i].place);
    ARRAY_FREE(numbers->tasks);
    map_free(&numbers->by_address);
}
