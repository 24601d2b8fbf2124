#include "model/heap/totals.h"

#include "base/need.h"

uint64_t *heap_retained(const struct heap *heap, const struct dominators *tree)
{
    uint64_t *retained = graph_array(tree->count, sizeof *retained);
    for (uint32_t place = tree->count; --place;) {
        retained[place] += heap_size_of(heap, tree->node[place]);
        retained[tree->parent[place]] += retained[place];
    }
    return retained;
}

uint8_t *heap_fates(const struct heap *heap)
{
    const struct graph *graph = &heap->graph;
    uint8_t *fates = need_zeroed(graph->count, 1);
    uint32_t *waiting = need_zeroed(graph->count, sizeof *waiting);
    /* Roots are in order of rank, so those of the finalizer queue come last. */
    ARRAY_EACH (root, heap->roots) {
        uint8_t fate = root->rank == RANK_FINALIZER ? HEAP_DYING : HEAP_HELD;
        if (fates[root->object])
            continue;
        fates[root->object] = fate;
        waiting[0] = root->object;
        for (uint32_t count = 1; count;) {
            uint32_t node = waiting[--count];
            GRAPH_EACH_EDGE (edge, graph, node) {
                uint32_t target = graph->targets[edge];
                if (fates[target])
                    continue;
                waiting[count++] = target;
                fates[target] = fate;
            }
        }
    }
    free(waiting);
    return fates;
}

void heap_add_up_generations(const struct heap *heap, const uint8_t *fates,
                             uint64_t bytes[HEAP_FROZEN])
{
    const struct heap_region_record *region = NULL;
    ARRAY_EACH (block, heap->addresses.blocks) {
        for (uint32_t object = block->first; object < block->first + block->count; object++) {
            uint64_t address = addresses_in(&heap->addresses, block, object);
            if (!region || address - region->start >= region->used)
                region = heap_region_at(heap, address);
            if ((!fates || fates[object]) && region && region->generation < HEAP_FROZEN)
                bytes[region->generation] += heap_aligned(heap_size_of(heap, object), heap->word);
        }
    }
}

/* By type: its place in `totals`, plus 1; 0 until it is asked for. */
struct rows {
    struct type_totals *totals;
    const struct heap *heap;
    uint32_t *by_type;
};

static struct rows rows_of(struct type_totals *totals, const struct heap *heap)
{
    return (struct rows){totals, heap, need_zeroed(heap->types.count, sizeof(uint32_t))};
}

static uint32_t row_of(struct rows *rows, uint32_t type)
{
    if (LIKELY(rows->by_type[type]))
        return rows->by_type[type] - 1;
    struct type_totals *totals = rows->totals;
    const struct heap_type *named = &rows->heap->types.items[type];
    uint32_t row = intern_number(&totals->names, named->record.name);
    if (row == totals->all.count)
        need(ARRAY_PUSH(totals->all, (struct type_total){named->record.name, named->module}));
    rows->by_type[type] = row + 1;
    return row;
}

void totals_add_retained(struct type_totals *totals, const struct heap *heap)
{
    struct dominators tree = dominators_find(&heap->graph);
    uint64_t *retained = heap_retained(heap, &tree);
    struct rows rows = rows_of(totals, heap);
    for (uint32_t type = 1; type < heap->types.count; type++) {
        if (!(heap->types.items[type].record.flags & (HEAP_TYPE_INTERFACE | HEAP_TYPE_OPEN)))
            row_of(&rows, type);
    }
    /* By row: the place at which the last instance that was counted ceases to dominate. */
    uint32_t *counted_to = need_zeroed(totals->all.count + heap->types.count, sizeof *counted_to);
    for (uint32_t place = 1; place < tree.count; place++) {
        uint32_t object = tree.node[place], row = row_of(&rows, heap->type_of[object]);
        struct type_total *total = &totals->all.items[row];
        total->count++;
        total->bytes += heap_size_of(heap, object);
        if (place >= counted_to[row]) {
            total->retained_bytes += retained[place];
            counted_to[row] = place + tree.span[place];
        }
    }
    free(counted_to);
    free(rows.by_type);
    free(retained);
    dominators_free(&tree);
}

void totals_add_before(struct type_totals *totals, const struct heap *heap)
{
    uint8_t *live = heap_fates(heap);
    struct rows rows = rows_of(totals, heap);
    ARRAY_EACH (region, heap->regions)
        need(region->generation != HEAP_FROZEN || !region->used ||
             map_put(&totals->frozen, region->start, region->used));
    for (uint32_t object = 1; object < heap->graph.count; object++) {
        if (!live[object])
            continue;
        uint32_t row = row_of(&rows, heap->type_of[object]);
        totals->all.items[row].count_before++;
        totals->all.items[row].bytes_before += heap_size_of(heap, object);
    }
    free(rows.by_type);
    free(live);
}

/* `near` is where the last answer was. */
static bool was_there(const struct heap *heap, uint64_t address, uint64_t since, size_t *near)
{
    const struct heap_age_record *ages = heap->ages.items;
    if (!heap->ages.count)
        return false;
    if (address - ages[*near].start >= ages[*near].size) {
        size_t low = 0, high = heap->ages.count;
        while (high - low > 1) {
            size_t middle = low + (high - low) / 2;
            *(ages[middle].start <= address ? &low : &high) = middle;
        }
        *near = low;
    }
    return address - ages[*near].start < ages[*near].size && ages[*near].stream <= since;
}

/* These never move or die, and have no ages. */
static bool was_frozen(const struct type_totals *totals, const struct heap *heap, uint64_t address)
{
    const struct heap_region_record *region = heap_region_at(heap, address);
    return region && region->generation == HEAP_FROZEN &&
           address - region->start < map_get(&totals->frozen, region->start);
}

void totals_add_after(struct type_totals *totals, const struct heap *heap, uint64_t since)
{
    uint8_t *live = heap_fates(heap);
    struct rows rows = rows_of(totals, heap);
    size_t near = 0;
    ARRAY_EACH (block, heap->addresses.blocks) {
        for (uint32_t object = block->first; object < block->first + block->count; object++) {
            if (!live[object])
                continue;
            uint32_t row = row_of(&rows, heap->type_of[object]);
            struct type_total *total = &totals->all.items[row];
            total->count++;
            total->bytes += heap_size_of(heap, object);
            uint64_t address = addresses_in(&heap->addresses, block, object);
            total->survived += since && (was_there(heap, address, since, &near) ||
                                         was_frozen(totals, heap, address));
        }
    }
    free(rows.by_type);
    free(live);
}

void totals_free(struct type_totals *totals)
{
    ARRAY_FREE(totals->all);
    intern_free(&totals->names);
    map_free(&totals->frozen);
}
