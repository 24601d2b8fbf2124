#include "model/heap/collections.h"

#include "base/need.h"
#include "model/heap/layout.h"

struct storage_fields {
    bool sought;
    const struct heap_field_record *items, *buckets;
};

static struct storage_fields find_fields(const struct heap *heap, uint32_t type)
{
    static const char *const names[] = {"_items", "_array", "_entries", "_nodes"};
    struct storage_fields fields = {true, NULL, layout_field(heap, type, "_buckets")};
    for (size_t i = 0; i < COUNT_OF(names) && !fields.items; i++)
        fields.items = layout_field(heap, type, names[i]);
    return fields;
}

static uint64_t length_of(const struct heap *heap, uint32_t array)
{
    const struct heap_type_record *type = &heap_type_of(heap, array)->record;
    uint64_t size = heap_size_of(heap, array);
    size -= MIN(size, heap->word); /* the header, which lies before its address */
    return array && type->flags & HEAP_TYPE_ARRAY && type->item_bytes && size > type->item_offset
               ? (size - type->item_offset) / type->item_bytes
               : 0;
}

static bool measure(const struct heap *heap, const struct heap_object *object,
                    const struct storage_fields *fields, struct collection *out)
{
    int32_t count, vacated = 0;
    if (!fields->items ||
        !(heap_note(heap, object, "_size", &count) || heap_note(heap, object, "_count", &count)))
        return false;
    heap_note(heap, object, "_freeCount", &vacated);
    uint32_t buckets = layout_follow(heap, out->object, fields->buckets);
    out->items = layout_follow(heap, out->object, fields->items);
    out->capacity = length_of(heap, out->items);
    out->count = (uint64_t)((int64_t)count - vacated);
    if (out->count > out->capacity)
        return false;
    out->unused_bytes =
        (out->capacity - out->count) * heap_type_of(heap, out->items)->record.item_bytes;
    /* An array of no items is shared. */
    out->array_bytes = (out->capacity ? heap_size_of(heap, out->items) : 0) +
                       (length_of(heap, buckets) ? heap_size_of(heap, buckets) : 0);
    return true;
}

bool collection_measure(struct collection_gauge *gauge, const struct heap_scan *scan,
                        const struct heap_object *object, struct collection *out)
{
    const struct heap *heap = gauge->heap;
    if (!heap->types.items[object->type].note_count)
        return false;
    if (!gauge->by_type)
        gauge->by_type = need_zeroed(heap->types.count, sizeof *gauge->by_type);
    struct storage_fields *fields = &gauge->by_type[object->type];
    if (!fields->sought)
        *fields = find_fields(heap, (uint32_t)object->type);
    *out = (struct collection){scan->number};
    return measure(heap, object, fields, out);
}

void collection_gauge_free(struct collection_gauge *gauge)
{
    free(gauge->by_type);
}
