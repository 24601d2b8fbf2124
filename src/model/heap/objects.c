/* Reads a snapshot's objects twice: to number them, and then to turn references into edges. That is
 * quicker than it would be to keep every reference's address, and takes a third of the memory. */
#include "base/need.h"
#include "base/units.h"
#include "model/heap/heap.h"

enum { SMALLEST_ENTRY_BYTES = 3 };

#define LARGEST_OBJECT_BYTES (UINT64_C(1) << 47)

/* It takes no scan, so that the compiler can keep a scan's cursor in registers. */
static bool read_chunk(struct heap *heap, size_t index, bool failed, struct reader *from)
{
    const struct snapshot_chunks *chunks = heap->snapshot->chunks;
    if (!failed && index < chunks->objects.count) {
        if (heap->recording->progress)
            heap->recording->progress("reading", index, chunks->objects.count);
        if (recording_read_chunk(heap->recording, chunks->objects.items[index], &heap->chunk, from))
            return true;
        failed = true;
        caveats_lack(heap->caveats, "the file has changed while it was read");
    }
    heap->damaged |= failed;
    return false;
}

static ALWAYS_INLINE bool next_chunk(struct heap_scan *scan)
{
    struct reader from = {0};
    bool read = read_chunk(scan->heap, scan->next_chunk++, scan->cursor.from.failed, &from);
    scan->cursor = (struct heap_cursor){.from = from, .word = scan->heap->word};
    return read;
}

static ALWAYS_INLINE bool next_reference(struct heap_scan *scan, struct heap_reference *reference)
{
    return scan->in_references = heap_next_reference(&scan->cursor, reference);
}

/* An object, which `scan->number` then counts; or with type 0, more references of the last one. */
static ALWAYS_INLINE bool next_piece(struct heap_scan *scan, struct heap_object *object,
                                     uint32_t room)
{
    for (;;) {
        for (struct heap_reference skipped; scan->in_references;)
            next_reference(scan, &skipped);
        while (UNLIKELY(!heap_next_object(&scan->cursor, object))) {
            if (!next_chunk(scan))
                return false;
        }
        scan->in_references = true;
        if (LIKELY(object->type && scan->number + 1 < room)) {
            scan->number++;
            scan->address = object->address;
            return true;
        }
        if (!object->type && scan->number && object->address == scan->address)
            return true;
        scan->heap->damaged = true;
    }
}

static ALWAYS_INLINE bool next_object(struct heap_scan *scan, struct heap_object *object,
                                      bool noted)
{
    struct heap_scan own = *scan; /* so that it can be in registers */
    struct heap_object next = {0};
    bool found = false;
    while (!found && next_piece(&own, &next, own.heap->graph.count))
        found = next.type && (next.note_bytes || !noted);
    next.type = own.heap->type_of[own.number];
    *scan = own;
    *object = next;
    return found;
}

bool heap_scan_next(struct heap_scan *scan, struct heap_object *object)
{
    return next_object(scan, object, false);
}

bool heap_scan_next_noted(struct heap_scan *scan, struct heap_object *object)
{
    return next_object(scan, object, true);
}

/* Returns how many edges there can be. */
static uint64_t number_objects(struct heap *heap, uint32_t room)
{
    struct heap_scan scan = {heap};
    uint64_t edges = heap->roots.count + heap->dependents.count;
    heap->type_of = graph_array(room, sizeof *heap->type_of);
    heap->small_size = graph_array(room, sizeof *heap->small_size);
    heap->addresses.low = graph_array(room, sizeof *heap->addresses.low);
    heap->graph.count = 1;
    for (struct heap_object object; next_piece(&scan, &object, room);) {
        if (object.type) {
            if (object.size > LARGEST_OBJECT_BYTES ||
                !addresses_add(&heap->addresses, scan.number, object.address)) {
                heap->damaged = true;
                break;
            }
            uint32_t type = object.type < heap->types.count ? (uint32_t)object.type : 0;
            heap->damaged |= !type;
            heap->type_of[scan.number] = type;
            heap->small_size[scan.number] = (uint32_t)MIN(object.size, UINT32_MAX);
            need(object.size < UINT32_MAX || map_put(&heap->large_sizes, scan.number, object.size));
            heap->graph.count++;
            edges += heap->types.items[type].record.keeps != 0;
        }
        for (struct heap_reference reference; next_reference(&scan, &reference);)
            edges++;
    }
    heap->damaged |= heap->graph.count - 1 != heap->snapshot->record.objects;
    return edges;
}

struct linker {
    struct heap *heap;
    uint32_t edges, room;
    size_t next_dependent;
    struct map named_slots; /* by address, to a place plus 1 */
};

static ALWAYS_INLINE void add_edge(struct linker *linker, uint32_t target, uint32_t slot)
{
    if (!target || linker->edges == linker->room)
        return;
    if (linker->heap->slots)
        linker->heap->slots[linker->edges] = slot;
    linker->heap->graph.targets[linker->edges++] = target;
}

static int by_key(const void *left, const void *right)
{
    const struct heap_root_record *a = left, *b = right;
    return a->holder != b->holder ? COMPARE(a->holder, b->holder) : COMPARE(a->object, b->object);
}

/* Turns the addresses in the records into objects. */
static void link_records(struct linker *linker)
{
    struct heap *heap = linker->heap;
    size_t kept = 0;
    ARRAY_EACH (root, heap->roots) {
        root->object = addresses_find(&heap->addresses, root->address);
        add_edge(linker, root->object, 0);
        if (root->object)
            heap->roots.items[kept++] = *root;
    }
    heap->roots.count = kept;
    ARRAY_EACH (dependent, heap->dependents) {
        dependent->holder = addresses_find(&heap->addresses, dependent->holder);
        dependent->object = addresses_find(&heap->addresses, dependent->object);
    }
    ARRAY_SORT(heap->dependents, by_key);
    while (linker->next_dependent < heap->dependents.count &&
           !heap->dependents.items[linker->next_dependent].holder)
        linker->next_dependent++;
    ARRAY_EACH (type, heap->types)
        type->keeps = type->record.keeps ? addresses_find(&heap->addresses, type->record.keeps) : 0;
    for (size_t i = 0; heap->slots && i < MIN(heap->named_slots.count, SLOT_DEPENDENT - SLOT_NAMED);
         i++)
        need(map_put(&linker->named_slots, heap->named_slots.items[i].address, i + 1));
}

static ALWAYS_INLINE void add_implied_edges(struct linker *linker, uint32_t object)
{
    const struct heap *heap = linker->heap;
    while (linker->next_dependent < heap->dependents.count &&
           heap->dependents.items[linker->next_dependent].holder == object)
        add_edge(linker, (uint32_t)heap->dependents.items[linker->next_dependent++].object,
                 SLOT_DEPENDENT);
    add_edge(linker, heap_type_of(heap, object)->keeps, SLOT_KEEPS);
}

static void link_objects(struct linker *linker)
{
    struct heap *heap = linker->heap;
    struct heap_scan scan = {heap};
    int word_bits = __builtin_ctzll(heap->word);
    for (struct heap_object object; next_piece(&scan, &object, heap->graph.count);) {
        if (object.type) {
            heap->graph.first[scan.number] = linker->edges;
            add_implied_edges(linker, scan.number);
        }
        for (struct heap_reference reference; next_reference(&scan, &reference);) {
            uint64_t named = linker->named_slots.count
                                 ? map_get(&linker->named_slots, object.address + reference.offset)
                                 : 0;
            add_edge(linker, addresses_find(&heap->addresses, reference.target),
                     (uint32_t)(named ? SLOT_NAMED + named - 1
                                      : MIN(reference.offset >> word_bits, SLOT_NAMED - 1)));
        }
    }
    for (uint32_t object = scan.number + 1; object <= heap->graph.count; object++)
        heap->graph.first[object] = linker->edges;
}

static bool refuse(const struct heap *heap, struct error *err)
{
    return error_set(err, "Take the snapshot earlier, while the heap is smaller.",
                     "snapshot %" PRIu32 " has more than %s objects or references, which is the "
                     "most that can be analysed",
                     heap->snapshot->number, units_count(HEAP_MAX_EDGES).text);
}

bool heap_load_objects(struct heap *heap, enum heap_detail detail, struct error *err)
{
    const struct snapshot_record *record = &heap->snapshot->record;
    uint64_t bytes = snapshot_file_bytes(heap->snapshot);
    uint64_t objects = MIN(record->objects, bytes / SMALLEST_ENTRY_BYTES);
    if (objects > HEAP_MAX_EDGES || MIN(record->references, bytes) > HEAP_MAX_EDGES)
        return refuse(heap, err);
    uint64_t edges = number_objects(heap, (uint32_t)objects + 1);
    if (edges > HEAP_MAX_EDGES)
        return refuse(heap, err);
    struct linker linker = {heap, .room = (uint32_t)edges};
    heap->graph.first = graph_array((size_t)heap->graph.count + 1, sizeof *heap->graph.first);
    heap->graph.targets = graph_array((size_t)edges, sizeof *heap->graph.targets);
    if (detail == HEAP_WITH_SLOTS)
        heap->slots = graph_array((size_t)edges, sizeof *heap->slots);
    link_records(&linker);
    link_objects(&linker);
    map_free(&linker.named_slots);
    ARRAY_FREE(heap->dependents);
    return true;
}
