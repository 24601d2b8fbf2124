#include "agent/handles.h"

#include "agent/probes/heap/layout.h"
#include "agent/runtime.h"
#include "os/thread.h"

enum { BLOCK_CELLS = 4096, OLDEST = 2 };

struct cell {
    volatile uintptr_t target; /* first, since its address is the handle */
    uint32_t generation;       /* the object's is no lower */
    struct cell *next_free;
};

static os_mutex lock = OS_MUTEX_INIT;
static ARRAY(struct cell *) blocks;
static struct cell *first_free;
static size_t used_count;

struct condemned {
    uintptr_t address, survivor; /* the second is 0 until it is known to have survived */
    struct cell *cell;
};

/* By address. It has room for every cell, so that a GC cannot lose one for lack of memory. */
static ARRAY(struct condemned) condemned;

bool handles_work(bool has_gc_walks)
{
    return has_gc_walks || RUNTIME_HAS(CreateHandle);
}

static void add_block(void)
{
    struct cell *block = calloc(BLOCK_CELLS, sizeof *block);
    if (!block || !ARRAY_RESERVE(condemned, (blocks.count + 1) * BLOCK_CELLS) ||
        !ARRAY_PUSH(blocks, block)) {
        free(block);
        return;
    }
    for (struct cell *cell = block + BLOCK_CELLS; cell-- > block; first_free = cell)
        cell->next_free = first_free;
}

bool handles_create(uintptr_t object, uintptr_t *handle)
{
    if (RUNTIME_HAS(CreateHandle))
        return COM_SUCCEEDS(runtime.info, CreateHandle, object, CLR_WEAK_HANDLE, handle);
    os_lock(&lock);
    if (!first_free)
        add_block();
    struct cell *cell = first_free;
    if (cell) {
        first_free = cell->next_free;
        *cell = (struct cell){object};
        used_count++;
    }
    os_unlock(&lock);
    *handle = (uintptr_t)cell;
    return cell;
}

/* Before .NET 7 a GCHandle is the address of a reference, as one of ours is. */
uintptr_t handles_target(uintptr_t handle)
{
    uintptr_t target = 0;
    return COM_SUCCEEDS(runtime.info, GetObjectIDFromHandle, handle, &target)
               ? target
               : *(const volatile uintptr_t *)handle;
}

/* Needs the lock. A GC's threads read the list of the condemned without it. */
static void free_if_unused(void)
{
    if (used_count || condemned.count)
        return;
    ARRAY_EACH (block, blocks)
        free(*block);
    ARRAY_FREE(blocks);
    ARRAY_FREE(condemned);
    first_free = NULL;
}

void handles_destroy(uintptr_t handle)
{
    if (RUNTIME_HAS(CreateHandle)) {
        COM_CALL(runtime.info, DestroyHandle, handle);
        return;
    }
    struct cell *cell = (struct cell *)handle;
    os_lock(&lock);
    *cell = (struct cell){.next_free = first_free};
    first_free = cell;
    used_count--;
    free_if_unused();
    os_unlock(&lock);
}

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct condemned *)a)->address, ((const struct condemned *)b)->address);
}

void handles_gc_started(uint32_t generation)
{
    struct regions regions = {0};
    os_lock(&lock);
    condemned.count = 0;
    if (used_count && generation < OLDEST)
        regions_read(&regions);
    ARRAY_EACH (block, blocks) {
        for (struct cell *cell = *block; cell < *block + BLOCK_CELLS; cell++) {
            if (!cell->target || cell->generation > generation)
                continue;
            const struct clr_generation_range *region = regions_find(&regions, cell->target);
            cell->generation = region ? MIN(region->generation, OLDEST) : 0;
            if (cell->generation > generation)
                continue;
            cell->generation = 0;
            condemned.items[condemned.count++] = (struct condemned){cell->target, 0, cell};
        }
    }
    ARRAY_SORT(condemned, by_address);
    os_unlock(&lock);
    ARRAY_FREE(regions);
}

void handles_survived(uintptr_t from, uintptr_t to, size_t size)
{
    size_t low = 0, high = condemned.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (condemned.items[middle].address < from)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < condemned.count && condemned.items[low].address - from < size; low++)
        condemned.items[low].survivor = condemned.items[low].address - from + to;
}

void handles_gc_finished(void)
{
    os_lock(&lock);
    ARRAY_EACH (one, condemned) {
        if (one->cell->target) /* or it was destroyed meanwhile */
            one->cell->target = one->survivor;
    }
    condemned.count = 0;
    free_if_unused();
    os_unlock(&lock);
}
