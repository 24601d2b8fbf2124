#include "model/heap/findings.h"

#include "base/need.h"
#include "base/text.h"
#include "base/units.h"
#include "model/heap/collections.h"
#include "model/heap/totals.h"

/* Each collection finds a few objects to finalize, and leaves a few gaps. */
enum { LEAST_BACKLOG = 32, LEAST_FREE_BYTES = 1000 * 1000, LEAST_FREE_PERCENT = 20 };

static const char oversized[] = "oversized_collections", empty[] = "empty_collections",
                  backlog[] = "finalizer_backlog", pinned[] = "pinned";

struct finding *inspection_tally(struct inspection *inspection, const char *name, uint32_t object,
                                 uint64_t count, uint64_t bytes)
{
    struct findings *findings = inspection->findings;
    const char *type = heap_type_name(inspection->heap, object);
    const char *both[] = {name, type};
    uint64_t key = text_hash(both, sizeof both), place = map_get(&inspection->tallies, key);
    if (!place) {
        need(ARRAY_PUSH(findings->all, (struct finding){name, type, .detail = ""}));
        need(map_put(&inspection->tallies, key, place = findings->all.count));
    }
    struct finding *finding = &findings->all.items[place - 1];
    finding->count += count;
    finding->wasted_bytes += bytes;
    if (count && (!finding->object || bytes > finding->object_bytes)) {
        finding->object = object;
        finding->object_bytes = bytes;
    }
    return finding;
}

void inspection_report(struct inspection *inspection, struct finding finding, const char *format,
                       ...)
{
    struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    finding.detail = intern_keep(&inspection->findings->texts, buffer_text(&text));
    need(ARRAY_PUSH(inspection->findings->all, finding));
    buffer_free(&text);
}

/* Growth by doubling leaves up to half unused, and a small one starts with a few items' room. */
static void inspect_collection(struct inspection *inspection, const struct collection *collection)
{
    enum { FIRST_CAPACITY = 16 };
    if (!collection->count)
        inspection_tally(inspection, empty, collection->object, 1,
                         heap_size_of(inspection->heap, collection->object) +
                             collection->array_bytes)
            ->detail = "they have no items; make them when they are needed";
    else if (collection->capacity > MAX(collection->count * 5 / 2, FIRST_CAPACITY))
        inspection_tally(inspection, oversized, collection->object, 1, collection->unused_bytes)
            ->detail = "most of their capacity is unused; call TrimExcess";
}

/* One reading of the file serves collections and strings. */
static void inspect_notes(struct inspection *inspection)
{
    struct heap *heap = inspection->heap;
    struct string_census census = string_census_begin(inspection);
    struct collection_gauge gauge = {heap};
    struct heap_scan scan = {heap};
    for (struct heap_object object; heap_scan_next_noted(&scan, &object);) {
        struct collection collection;
        if (!inspection->step_of[scan.number])
            continue;
        if (heap_is_string(heap, scan.number) && object.note_bytes >= sizeof(uint64_t))
            string_census_count(&census, scan.number, load_fixed(object.notes, sizeof(uint64_t)));
        else if (collection_measure(&gauge, &scan, &object, &collection))
            inspect_collection(inspection, &collection);
    }
    collection_gauge_free(&gauge);
    inspect_strings(inspection, &census);
}

/* The search reaches last what only the finalizer queue holds. */
static void inspect_finalizers(struct inspection *inspection, const struct search *search)
{
    const struct heap *heap = inspection->heap;
    uint32_t first = 1, waiting = 0;
    while (first < search->count &&
           (search->parent[search->order[first]] ||
            heap->roots.items[search->edge[search->order[first]]].rank != RANK_FINALIZER))
        first++;
    while (first + waiting < search->count && !search->parent[search->order[first + waiting]])
        waiting++;
    if (waiting < LEAST_BACKLOG)
        return;
    uint32_t *holder = need_zeroed(heap->graph.count, sizeof *holder);
    for (uint32_t i = first; i < search->count; i++) {
        uint32_t object = search->order[i], parent = search->parent[object];
        holder[object] = parent ? holder[parent] : object;
        inspection_tally(inspection, backlog, holder[object], !parent, heap_size_of(heap, object))
            ->detail = "they wait for the finalizer thread; dispose of them, and see `stacks` if "
                       "it is blocked";
    }
    free(holder);
}

/* Only the generations that are compacted suffer from it. The runtime itself pins one plain
 * object. */
static void inspect_pins(struct inspection *inspection)
{
    const struct heap *heap = inspection->heap;
    struct map seen = {0};
    ARRAY_EACH (root, heap->roots) {
        const struct heap_region_record *region = heap_region_at(heap, root->address);
        if (!root->pins || !region || region->generation >= HEAP_LARGE ||
            map_get(&seen, root->object) ||
            text_equal(heap_type_name(heap, root->object), "System.Object"))
            continue;
        need(map_put(&seen, root->object, 1));
        uint32_t before = root->object - 1;
        uint64_t start = before ? addresses_of(&heap->addresses, before) : 0;
        uint64_t end = start >= region->start && start < root->address
                           ? start + heap_aligned(heap_size_of(heap, before), heap->word)
                           : region->start;
        uint64_t gap = root->address - MIN(end, root->address);
        /* Every read that blocks pins its buffer for a while. */
        if (root->rank == RANK_STACK && gap < LEAST_FREE_BYTES)
            continue;
        inspection_tally(inspection, pinned, root->object, 1, gap)->detail =
            "the GC cannot move them, and leaves the space before each free";
    }
    map_free(&seen);
}

static void inspect_fragmentation(struct inspection *inspection)
{
    const struct heap *heap = inspection->heap;
    uint64_t used[HEAP_FROZEN] = {0}, taken[HEAP_FROZEN] = {0};
    ARRAY_EACH (each, heap->regions) {
        if (each->generation < HEAP_FROZEN)
            used[each->generation] += each->used;
    }
    heap_add_up_generations(heap, NULL, taken);
    for (uint64_t generation = 0; generation < HEAP_FROZEN && !heap->damaged; generation++) {
        uint64_t gaps = used[generation] - MIN(used[generation], taken[generation]);
        if (gaps >= LEAST_FREE_BYTES && gaps >= used[generation] / 100 * LEAST_FREE_PERCENT)
            inspection_report(inspection, (struct finding){"fragmentation", NULL, gaps},
                              "%.0f%% of the %s in the %s heap is gaps between objects",
                              100 * (double)gaps / (double)used[generation],
                              units_bytes(used[generation]).text, heap_generation_name(generation));
    }
}

/* By keeper: the bytes of the live instances of its types, plus 1. */
static struct map bytes_by_keeper(const struct inspection *inspection)
{
    const struct heap *heap = inspection->heap;
    struct map bytes = {0};
    for (uint32_t object = 1; object < heap->graph.count; object++) {
        uint32_t keeper = heap_type_of(heap, object)->keeps;
        if (keeper && inspection->step_of[object])
            need(map_put(&bytes, keeper,
                         MAX(map_get(&bytes, keeper), 1) + heap_size_of(heap, object)));
    }
    return bytes;
}

/* Once asked to unload, a context goes as soon as nothing reaches the keeper of its types. */
static void inspect_contexts(struct inspection *inspection)
{
    struct heap *heap = inspection->heap;
    struct map places = {0};
    for (size_t i = 0; i < heap->contexts.count; i++) {
        const struct heap_context_record *context = &heap->contexts.items[i];
        if (context->keeper)
            need(map_put(&places, context->object, i + 1));
    }
    if (!places.count)
        return;
    struct map bytes = bytes_by_keeper(inspection);
    struct heap_scan scan = {heap};
    for (struct heap_object object; heap_scan_next_noted(&scan, &object);) {
        int32_t state;
        uint64_t place = map_get(&places, object.address);
        if (!place || !heap_note(heap, &object, "_state", &state) || !state)
            continue;
        const struct heap_context_record *context = &heap->contexts.items[place - 1];
        uint32_t keeper = addresses_find(&heap->addresses, context->keeper);
        uint32_t step = inspection->step_of[keeper];
        if (step &&
            !text_equal(inspection->findings->paths.steps.items[step].root_kind, "finalizer_queue"))
            inspection_report(
                inspection,
                (struct finding){"context_not_unloaded", heap_type_name(heap, scan.number),
                                 MAX(map_get(&bytes, keeper), 1) - 1, 1, .object = keeper},
                "\"%s\" was asked to unload, and its types are still in use", context->name);
    }
    map_free(&places);
    map_free(&bytes);
}

static bool is_worth_telling(const struct finding *finding)
{
    if (finding->name == empty || finding->name == oversized)
        return finding->wasted_bytes >= FINDING_LEAST_BYTES;
    return finding->name != backlog || finding->count >= LEAST_BACKLOG;
}

void findings_add(struct findings *findings, struct heap *heap)
{
    struct inspection inspection = {findings, heap};
    size_t first = findings->all.count, kept = first;
    inspect_subscribers(&inspection);
    struct search search = heap_search(heap, NULL, NULL);
    inspect_finalizers(&inspection, &search);
    uint32_t *step_of = paths_trace(&findings->paths, heap, &search, NULL);
    inspection.step_of = step_of;
    inspect_pins(&inspection);
    inspect_notes(&inspection);
    inspect_fragmentation(&inspection);
    inspect_contexts(&inspection);
    inspect_disposed(&inspection);
    for (size_t i = first; i < findings->all.count; i++) {
        struct finding finding = findings->all.items[i];
        finding.step = step_of[finding.object];
        finding.pid = heap->snapshot->process->pid;
        if (is_worth_telling(&finding))
            findings->all.items[kept++] = finding;
    }
    findings->all.count = kept;
    map_free(&inspection.tallies);
    free(step_of);
}

static int largest_first(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return a->wasted_bytes != b->wasted_bytes ? COMPARE(b->wasted_bytes, a->wasted_bytes)
                                              : COMPARE(a->object, b->object);
}

void findings_sort(struct findings *findings)
{
    ARRAY_SORT(findings->all, largest_first);
}

void findings_free(struct findings *findings)
{
    ARRAY_FREE(findings->all);
    paths_free(&findings->paths);
    intern_free(&findings->texts);
}
