#include "agent/probes/heap/layout.h"

#include "agent/runtime.h"
#include "format/heap.h"
#include "format/snapshot.h"

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool add_run(struct offsets *out, size_t offset, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!ARRAY_PUSH(*out, (uint32_t)(offset + i * sizeof(void *))))
            return false;
    }
    return true;
}

/* The GC's map of a type lies just below it, and is read downward: a count, and then an offset and
 * a size for each run. For an array of structs the count is negative, and one offset is followed by
 * pairs of halves: so many references, then so many bytes without. */
bool layout_add_references(clr_id type, struct offsets *out)
{
    const struct method_table *table = layout_of(type);
    if (!(table->flags & TYPE_HAS_REFERENCES))
        return true;
    const size_t *word = (const size_t *)type - 1;
    intptr_t count = (intptr_t)*word;
    size_t first = out->count;
    bool room = (size_t)(count < 0 ? -count : count) <=
                (table->base_size + layout_item_bytes(type)) / sizeof *word;
    if (count < 0) {
        for (size_t offset = *--word; count++ && room;) {
            enum { HALF_BITS = 4 * sizeof *word };
            size_t references = *--word << HALF_BITS >> HALF_BITS;
            room = add_run(out, offset, references);
            offset += references * sizeof(void *) + (*word >> HALF_BITS);
        }
        return room;
    }
    for (; count-- && room; word -= 2) {
        size_t bytes = word[-2] + table->base_size + layout_item_bytes(type);
        room = add_run(out, word[-1], bytes / sizeof(void *));
    }
    if (out->count > first)
        qsort(out->items + first, out->count - first, sizeof *out->items, by_value);
    return room;
}

/* In an NGEN image the field can lead to a cell that leads to the parent. */
clr_id layout_parent(clr_id type)
{
    enum { INDIRECT_PARENT = 0x800000 };
    clr_id parent = 0;
    if (!runtime.framework || !(layout_of(type)->flags & INDIRECT_PARENT))
        return layout_of(type)->parent;
    COM_CALL(runtime.info, GetClassIDInfo2, type, NULL, NULL, &parent, 0, NULL, NULL);
    return parent;
}

bool layout_agrees(uintptr_t object, uint32_t reference_count)
{
    clr_id type = object_type(object);
    struct offsets offsets = {0};
    size_t size = 0;
    uint64_t count = 0, item_bytes = layout_item_bytes(type);
    bool agrees = COM_SUCCEEDS(runtime.info, GetObjectSize2, object, &size) &&
                  heap_aligned(size, sizeof(uint64_t)) ==
                      heap_aligned(layout_size(object), sizeof(uint64_t)) &&
                  layout_add_references(type, &offsets);
    for (uint64_t item = 0; offsets.count && item < (item_bytes ? layout_length(object) : 1);
         item++) {
        ARRAY_EACH (offset, offsets) {
            uint64_t place = item * item_bytes + *offset;
            count += place < size && *(const uintptr_t *)(object + (uintptr_t)place);
        }
    }
    ARRAY_FREE(offsets);
    /* An object of a collectible type is also said to refer to what keeps that loaded. */
    return agrees && (count == reference_count || count + 1 == reference_count);
}

static com_bool count_reference(UNUSED uintptr_t object, UNUSED uintptr_t *slot, void *count)
{
    ++*(uint32_t *)count;
    return true;
}

static bool array_agrees(uintptr_t array)
{
    enum { MAX_RANK = 32 };
    uint32_t lengths[MAX_RANK], rank = 0, count = 1;
    int32_t lower_bounds[MAX_RANK];
    uintptr_t items;
    COM_CALL(runtime.info, IsArrayClass, object_type(array), NULL, NULL, &rank);
    if (!COM_SUCCEEDS(runtime.info, GetArrayObjectInfo, array, MAX_RANK, lengths, lower_bounds,
                      &items))
        return true;
    while (rank)
        count *= lengths[--rank];
    return count == layout_length(array) &&
           items - array == layout_of(object_type(array))->base_size - OBJECT_WORD;
}

bool layout_check(uintptr_t object)
{
    enum { MAX_BYTES = 1 << 16 };
    clr_id type = 0, parent = 0;
    size_t size = 0;
    uint32_t count = 0;
    /* The headers do not settle how that callback is called on x86. */
    if (IS_32_BIT || !COM_SUCCEEDS(runtime.info, GetObjectSize2, object, &size) ||
        size > MAX_BYTES ||
        COM_CALL(runtime.info, EnumerateObjectReferences, object, count_reference, &count) < 0)
        return true;
    if (!COM_SUCCEEDS(runtime.info, GetClassFromObject, object, &type) ||
        type != object_type(object))
        return false;
    bool is_array = COM_CALL(runtime.info, IsArrayClass, type, NULL, NULL, NULL) == COM_OK;
    if (!is_array &&
        COM_SUCCEEDS(runtime.info, GetClassIDInfo2, type, NULL, NULL, &parent, 0, NULL, NULL) &&
        parent != layout_of(type)->parent)
        return false;
    return is_array == layout_is(type, TYPE_ARRAY) && (!is_array || array_agrees(object)) &&
           layout_agrees(object, count);
}

static int by_start(const void *left, const void *right)
{
    const struct clr_generation_range *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

bool regions_read(struct regions *regions)
{
    uint32_t count = 16;
    regions->count = 0;
    do {
        if (!ARRAY_RESERVE(*regions, count) ||
            !COM_SUCCEEDS(runtime.info, GetGenerationBounds, (uint32_t)regions->capacity, &count,
                          regions->items))
            return false;
    } while (count > regions->capacity);
    regions->count = count;
    ARRAY_SORT(*regions, by_start);
    return true;
}

const struct clr_generation_range *regions_find(const struct regions *regions, uintptr_t address)
{
    const struct clr_generation_range *all = regions->items;
    size_t low = 0, high = regions->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address - all[low - 1].start < all[low - 1].used ? &all[low - 1] : NULL;
}

bool regions_read_frozen(struct regions *regions)
{
    if (!RUNTIME_HAS(GetNonGCHeapBounds))
        return true;
    struct clr_frozen_range ranges[256];
    uint32_t count = 0;
    bool whole = COM_SUCCEEDS(runtime.info, GetNonGCHeapBounds, COUNT_OF(ranges), &count, ranges) &&
                 count <= COUNT_OF(ranges);
    for (uint32_t i = 0; i < count && whole; i++)
        whole =
            ARRAY_PUSH(*regions, (struct clr_generation_range){HEAP_FROZEN, ranges[i].start,
                                                               ranges[i].used, ranges[i].reserved});
    return whole;
}
