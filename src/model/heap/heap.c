#include "model/heap/heap.h"

#include "base/need.h"
#include "base/text.h"

static void release(struct heap *heap)
{
    graph_free(&heap->graph);
    free(heap->type_of);
    free(heap->small_size);
    free(heap->slots);
    buffer_free(&heap->chunk);
    map_free(&heap->large_sizes);
    addresses_free(&heap->addresses);
    ARRAY_FREE(heap->types);
    ARRAY_FREE(heap->fields);
    ARRAY_FREE(heap->notes);
    ARRAY_FREE(heap->roots);
    ARRAY_FREE(heap->named_slots);
    ARRAY_FREE(heap->dependents);
    ARRAY_FREE(heap->regions);
    ARRAY_FREE(heap->ages);
    ARRAY_FREE(heap->samples);
    ARRAY_FREE(heap->disposed);
    ARRAY_FREE(heap->contexts);
    *heap = (struct heap){0};
}

/* One that is of no use is released, to make room. So are slots that were not asked for. */
static bool take_kept(struct heap *heap, enum heap_detail detail)
{
    struct heap *kept = heap->recording->snapshots.kept;
    if (!kept)
        return false;
    if (kept->snapshot != heap->snapshot || (detail == HEAP_WITH_SLOTS && !kept->slots)) {
        release(kept);
        return false;
    }
    kept->caveats = heap->caveats;
    *heap = *kept;
    *kept = (struct heap){0};
    if (detail == HEAP_SHAPE) {
        free(heap->slots);
        heap->slots = NULL;
    }
    return true;
}

bool heap_load(struct heap *heap, struct recording *recording, const struct snapshot *snapshot,
               enum heap_detail detail, struct caveats *caveats, struct error *err)
{
    *heap = (struct heap){recording, snapshot, caveats, snapshot_word(&snapshot->record)};
    if (!take_kept(heap, detail)) {
        heap->damaged = snapshot->chunks->count != snapshot->record.chunks;
        heap_load_records(heap);
        if (!heap_load_objects(heap, detail, err))
            return false;
    }
    if (heap->has_newer_records)
        caveats_warn(caveats, "a snapshot has records that only a later clrsight knows");
    if (snapshot->record.flags & SNAPSHOT_LACKS_NAMES)
        caveats_lack(caveats,
                     "snapshot %" PRIu32 " lacks the names of statics and of structs' fields, and "
                     "the types that have no instances",
                     snapshot->number);
    if (heap->damaged)
        caveats_lack(caveats,
                     "snapshot %" PRIu32 " is damaged: objects are missing, with all that only "
                     "they hold, and paths and retained sizes may be wrong",
                     snapshot->number);
    return true;
}

void heap_free(struct heap *heap)
{
    struct heap *kept = heap->recording ? heap->recording->snapshots.kept : NULL;
    /* The causes of damage are told only as it is read. */
    if (!kept || heap->damaged || !heap->graph.targets) {
        release(heap);
        return;
    }
    release(kept);
    *kept = *heap;
    *heap = (struct heap){0};
}

bool heap_keep_begin(struct recording *recording)
{
    if (recording->snapshots.kept)
        return false;
    recording->snapshots.kept = need_zeroed(1, sizeof(struct heap));
    return true;
}

void heap_keep_end(struct recording *recording, bool began)
{
    if (!began)
        return;
    release(recording->snapshots.kept);
    free(recording->snapshots.kept);
    recording->snapshots.kept = NULL;
}

const struct heap_region_record *heap_region_at(const struct heap *heap, uint64_t address)
{
    size_t low = 0, high = heap->regions.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (heap->regions.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct heap_region_record *region = low ? &heap->regions.items[low - 1] : NULL;
    return region && address - region->start < region->used ? region : NULL;
}

const char *heap_generation_name(uint64_t generation)
{
    static const char *const names[] = {"gen0", "gen1", "gen2", "large", "pinned", "frozen"};
    return generation < COUNT_OF(names) ? names[generation] : "unknown";
}

struct search heap_search(const struct heap *heap, bool (*passes)(const void *, uint32_t),
                          const void *context)
{
    struct search search = search_begin(&heap->graph);
    for (uint32_t root = 0; root < heap->roots.count;) {
        uint32_t from = search.count;
        for (enum root_rank rank = heap->roots.items[root].rank;
             root < heap->roots.count && heap->roots.items[root].rank == rank; root++)
            search_take(&search, &heap->graph, 0, root);
        search_spread(&search, &heap->graph, from, passes, context);
    }
    return search;
}

bool heap_note(const struct heap *heap, const struct heap_object *object, const char *name,
               int32_t *value)
{
    const struct heap_type *type = &heap->types.items[object->type];
    for (uint32_t i = 0; i < type->note_count; i++) {
        const struct heap_note_record *note = &heap->notes.items[type->first_note + i];
        if (note->place < object->note_bytes / sizeof *value && text_equal(note->name, name)) {
            *value =
                (int32_t)load_fixed(object->notes + note->place * sizeof *value, sizeof *value);
            return true;
        }
    }
    return false;
}
