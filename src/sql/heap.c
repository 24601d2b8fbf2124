/* The tables `objects`, `references` and `roots`, over snapshots loaded as the `heap` views load
 * them. What only some columns need is worked out when a statement first asks for it. */
#include "base/need.h"
#include "model/heap/contents.h"
#include "model/heap/layout.h"
#include "model/heap/totals.h"
#include "sql/tables.h"
#include "views/heap/views.h"

/* With several snapshots, an id is the snapshot's number times this, plus the object's own. */
#define IDS_PER_SNAPSHOT UINT64_C(10000000000)

enum { STRING_BYTES = 4 + 2 * 1000, TERMINATOR_BYTES = 2 };

struct loaded {
    struct heap heap;
    uint64_t base; /* of ids */
    uint8_t *live;

    /* By object. */
    uint64_t *retained;
    uint32_t *dominator, *length;
    struct search search;
    struct graph referrers; /* its targets are edges of the heap's graph */
    struct excerpts strings;
    bool has_strings, warns_of_text;
};

struct heap_state {
    ARRAY(struct loaded) all;
    struct error error;
    struct buffer text;
};

void heap_state_free(struct heap_state *state)
{
    if (!state)
        return;
    ARRAY_EACH (loaded, state->all) {
        heap_free(&loaded->heap);
        free(loaded->live);
        free(loaded->retained);
        free(loaded->dominator);
        free(loaded->length);
        search_free(&loaded->search);
        graph_free(&loaded->referrers);
        excerpts_free(&loaded->strings);
    }
    ARRAY_FREE(state->all);
    buffer_free(&state->text);
    free(state);
}

static bool choose(struct query *query, struct snapshot_list *list, struct error *err)
{
    if (!flags_find(query->arguments, "--snapshot"))
        return choose_named(query, query->recording, NULL, list, err);
    bool found = true;
    ARRAY_EACH (argument, query->arguments->flags) {
        if (!found || !text_equal(argument->flag->name, "--snapshot"))
            continue;
        struct snapshot_list named = {0};
        found = text_equal(argument->value, "all")
                    ? choose_all(query, query->recording, &named, err)
                    : choose_named(query, query->recording, argument->value, &named, err);
        ARRAY_EACH (snapshot, named)
            need(ARRAY_PUSH(*list, *snapshot));
        ARRAY_FREE(named);
    }
    return found;
}

static int by_number(const void *a, const void *b)
{
    return COMPARE((*(const struct snapshot *const *)a)->number,
                   (*(const struct snapshot *const *)b)->number);
}

static void load(struct heap_state *state, struct query *query)
{
    struct snapshot_list list = {0};
    bool fine = choose(query, &list, &state->error);
    ARRAY_SORT(list, by_number);
    for (size_t i = 0; i < list.count && fine; i++) {
        if (i && list.items[i] == list.items[i - 1])
            continue;
        need(ARRAY_EXTEND(state->all, state->all.count + 1));
        struct loaded *loaded = &ARRAY_LAST(state->all);
        loaded->base =
            list.items[0] != ARRAY_LAST(list) ? list.items[i]->number * IDS_PER_SNAPSHOT : 0;
        fine = heap_load(&loaded->heap, query->recording, list.items[i], HEAP_WITH_SLOTS,
                         &query->caveats, &state->error);
        loaded->live = fine ? heap_fates(&loaded->heap) : NULL;
    }
    ARRAY_FREE(list);
}

static bool open_heap(const struct sql_table *table, struct source *source, uint64_t *rows,
                      struct error *err)
{
    if (!source->heap)
        load(source->heap = need_zeroed(1, sizeof *source->heap), source->query);
    *err = source->heap->error;
    if (*err->message)
        return false;
    ARRAY_EACH (loaded, source->heap->all) {
        const struct graph *graph = &loaded->heap.graph;
        *rows += table == &objects_table ? graph->count
                 : table == &roots_table ? loaded->heap.roots.count
                                         : graph->first[graph->count];
    }
    return true;
}

/* The snapshot that has a live object of the scan's key, or NULL. */
static struct loaded *find_key(const struct scan *scan, uint32_t *object)
{
    ARRAY_EACH (loaded, scan->source->heap->all) {
        uint64_t own = (uint64_t)scan->key - loaded->base;
        *object = (uint32_t)own;
        if (own < loaded->heap.graph.count && loaded->live[own])
            return loaded;
    }
    return NULL;
}

/* Counts through each snapshot in turn, up to its `end`. NULL after the last. */
static struct loaded *count_on(struct scan *scan, uint32_t (*end)(const struct heap *heap),
                               uint32_t *number)
{
    struct heap_state *state = scan->source->heap;
    for (; scan->part < state->all.count; scan->part++, scan->position = 0) {
        struct loaded *loaded = &state->all.items[scan->part];
        *number = (uint32_t)scan->position++;
        if (*number < end(&loaded->heap))
            return loaded;
    }
    return NULL;
}

static uint32_t count_objects(const struct heap *heap)
{
    return heap->graph.count;
}

static uint32_t count_roots(const struct heap *heap)
{
    return heap->graph.first[1];
}

static struct datum id_of(const struct loaded *loaded, uint32_t object)
{
    return datum_integer_if(object, loaded->base + object);
}

enum { TYPE = 1, RETAINED = 3, DOMINATOR, HOLDER, LENGTH, TEXT, GENERATION, ADDRESS };

static const struct sql_column object_columns[] = {
    {"id", "INTEGER", "as `heap show --object` takes it", true},
    [TYPE] = {"type", "TEXT", "Namespace.Type"},
    {"bytes", "INTEGER", "its own size"},
    [RETAINED] = {"retained_bytes", "INTEGER", "what would be freed with it"},
    [DOMINATOR] = {"dominator_id", "INTEGER", "the nearest object that all paths to it pass"},
    [HOLDER] = {"holder_id", "INTEGER", "the one before it on a shortest path; NULL at a root"},
    [LENGTH] = {"length", "INTEGER", "of an array or a string"},
    [TEXT] = {"text", "TEXT", "a string's first 1,000 characters; needs --contents"},
    [GENERATION] = {"generation", "TEXT", "gen0, gen1, gen2, large, pinned or frozen"},
    [ADDRESS] = {"address", "INTEGER", "at the time of the snapshot"},
    {"module", "TEXT", "of its type"},
    {"snapshot", "INTEGER", "snapshots.snapshot"},
    {0},
};

static void find_dominators(struct loaded *loaded)
{
    const struct heap *heap = &loaded->heap;
    struct dominators tree = dominators_find(&heap->graph);
    uint64_t *by_place = heap_retained(heap, &tree);
    loaded->retained = graph_array(heap->graph.count, sizeof *loaded->retained);
    loaded->dominator = graph_array(heap->graph.count, sizeof *loaded->dominator);
    for (uint32_t place = 1; place < tree.count; place++) {
        loaded->retained[tree.node[place]] = by_place[place];
        loaded->dominator[tree.node[place]] = tree.node[tree.parent[place]];
    }
    free(by_place);
    dominators_free(&tree);
}

static void read_lengths(struct loaded *loaded)
{
    struct heap_scan scan = {&loaded->heap};
    loaded->length = graph_array(loaded->heap.graph.count, sizeof *loaded->length);
    for (struct heap_object object; heap_scan_next(&scan, &object);)
        loaded->length[scan.number] = (uint32_t)object.length;
}

static void read_strings(struct loaded *loaded)
{
    struct heap *heap = &loaded->heap;
    loaded->has_strings = true;
    for (uint32_t object = 1; object < heap->graph.count; object++) {
        if (loaded->live[object] && heap_is_string(heap, object))
            excerpts_want(&loaded->strings, heap, object, heap->word + STRING_BYTES);
    }
    excerpts_read(&loaded->strings, heap);
}

static void work_out(const struct scan *scan, struct loaded *loaded)
{
    if ((scan_uses(scan, RETAINED) || scan_uses(scan, DOMINATOR)) && !loaded->retained)
        find_dominators(loaded);
    if (scan_uses(scan, HOLDER) && !loaded->search.parent)
        loaded->search = heap_search(&loaded->heap, NULL, NULL);
    if (scan_uses(scan, LENGTH) && !loaded->length)
        read_lengths(loaded);
    if (!scan_uses(scan, TEXT) || loaded->has_strings)
        return;
    read_strings(loaded);
    loaded->warns_of_text = scan_names(scan, TEXT);
    if (loaded->warns_of_text && !(loaded->heap.snapshot->record.flags & SNAPSHOT_CONTENTS))
        caveats_lack(loaded->heap.caveats,
                     "objects.text is NULL: strings are recorded only with --contents");
}

static void add_object(struct scan *scan, struct loaded *loaded, uint32_t object)
{
    const struct heap *heap = &loaded->heap;
    const struct heap_type *type = heap_type_of(heap, object);
    if (scan_rejects(scan, TYPE, datum_name(type->record.name)))
        return;
    work_out(scan, loaded);
    struct buffer *text = &scan->source->heap->text;
    const struct excerpt *string =
        scan_uses(scan, TEXT) ? excerpts_find(&loaded->strings, object) : NULL;
    buffer_clear(text);
    if (string)
        excerpt_add_string(heap, string, text);
    if (string && loaded->warns_of_text &&
        heap_size_of(heap, object) > heap->word + string->size + TERMINATOR_BYTES) {
        caveats_warn(heap->caveats,
                     "objects.text has only the start of some strings, so they may "
                     "look alike or be missed; objects.length is their whole length");
        loaded->warns_of_text = false;
    }
    bool is_placed = scan_uses(scan, ADDRESS) || scan_uses(scan, GENERATION);
    uint64_t address = is_placed ? addresses_of(&heap->addresses, object) : 0;
    const struct heap_region_record *region = is_placed ? heap_region_at(heap, address) : NULL;
    scan_add(scan, loaded->base + object,
             (struct datum[]){
                 id_of(loaded, object),
                 datum_name(type->record.name),
                 datum_integer(heap_size_of(heap, object)),
                 datum_integer(loaded->retained ? loaded->retained[object] : 0),
                 id_of(loaded, loaded->dominator ? loaded->dominator[object] : 0),
                 id_of(loaded, loaded->search.parent ? loaded->search.parent[object] : 0),
                 datum_integer_if(type->record.flags & (HEAP_TYPE_ARRAY | HEAP_TYPE_STRING),
                                  loaded->length ? loaded->length[object] : 0),
                 datum_text(string ? buffer_text(text) : NULL),
                 datum_name(region ? heap_generation_name(region->generation) : NULL),
                 datum_integer(address),
                 datum_name(type->module),
                 datum_integer(heap->snapshot->number),
             });
}

static bool step_objects(struct scan *scan)
{
    uint32_t object;
    struct loaded *loaded =
        scan->key_column ? find_key(scan, &object) : count_on(scan, count_objects, &object);
    if (loaded && loaded->live[object])
        add_object(scan, loaded, object);
    return loaded && !scan->key_column;
}

enum { FROM_ID, TO_ID, FIELD };

static const struct sql_column reference_columns[] = {
    [FROM_ID] = {"from_id", "INTEGER", "the object that has it", true},
    [TO_ID] = {"to_id", "INTEGER", "the object that it refers to", true},
    [FIELD] = {"field", "TEXT", "such as next, [3] or [3].key"},
    {"from_type", "TEXT", "the type of the first"},
    {"to_type", "TEXT", "the type of the second"},
    {"snapshot", "INTEGER", "snapshots.snapshot"},
    {0},
};

static void find_referrers(struct loaded *loaded)
{
    const struct graph *graph = &loaded->heap.graph;
    uint32_t edges = graph->first[graph->count];
    struct graph *back = &loaded->referrers;
    *back = (struct graph){graph->count, graph_array((size_t)graph->count + 1, sizeof(uint32_t)),
                           graph_array((size_t)edges + 1, sizeof(uint32_t))};
    for (uint32_t edge = 0; edge < edges; edge++)
        back->first[graph->targets[edge]]++;
    for (uint32_t node = 0; node < graph->count; node++)
        back->first[node + 1] += back->first[node];
    for (uint32_t edge = edges; edge--;)
        back->targets[--back->first[graph->targets[edge]]] = edge;
}

static void add_reference(struct scan *scan, const struct loaded *loaded, uint32_t from,
                          uint32_t edge)
{
    const struct heap *heap = &loaded->heap;
    uint32_t to = heap->graph.targets[edge];
    if (!loaded->live[from] || !to)
        return;
    struct buffer *text = &scan->source->heap->text;
    buffer_clear(text);
    if (scan_uses(scan, FIELD))
        layout_name_slot(heap, heap->type_of[from], heap->slots[edge], true, text);
    const char *field = buffer_text(text);
    scan_add(scan, loaded->base + edge,
             (struct datum[]){id_of(loaded, from), id_of(loaded, to),
                              datum_text(field + (*field == '.' || *field == ' ')),
                              datum_name(heap_type_name(heap, from)),
                              datum_name(heap_type_name(heap, to)),
                              datum_integer(heap->snapshot->number)});
}

static uint32_t count_edges(const struct heap *heap)
{
    return heap->graph.first[heap->graph.count];
}

static bool step_references(struct scan *scan)
{
    uint32_t object = 0, edge = 0;
    struct loaded *loaded =
        scan->key_column ? find_key(scan, &object) : count_on(scan, count_edges, &edge);
    if (!loaded)
        return false;
    const struct graph *graph = &loaded->heap.graph;
    if (scan->key_column) {
        bool is_back = scan->key_column == &reference_columns[TO_ID];
        if (is_back && !loaded->referrers.first)
            find_referrers(loaded);
        const uint32_t *first = is_back ? loaded->referrers.first : graph->first;
        uint64_t place = first[object] + scan->position++;
        if (place >= first[object + 1])
            return false;
        edge = is_back ? loaded->referrers.targets[place] : (uint32_t)place;
        object = is_back ? graph_source(graph, edge) : object;
    } else {
        object = edge ? scan->last : 0;
        while (edge >= graph->first[object + 1])
            object++;
        scan->last = object;
    }
    add_reference(scan, loaded, object, edge);
    return true;
}

static const struct sql_column root_columns[] = {
    {"object_id", "INTEGER", "what it holds"},
    {"kind", "TEXT", "as root_kind in `heap paths`"},
    {"name", "TEXT", "a static field, or the method of a local"},
    {"snapshot", "INTEGER", "snapshots.snapshot"},
    {0},
};

static bool step_roots(struct scan *scan)
{
    uint32_t edge;
    const struct loaded *loaded = count_on(scan, count_roots, &edge);
    if (!loaded)
        return false;
    const struct heap *heap = &loaded->heap;
    const struct heap_root *root = &heap->roots.items[edge];
    scan_add(scan, loaded->base + edge,
             (struct datum[]){id_of(loaded, heap->graph.targets[edge]), datum_name(root->kind),
                              datum_name(root->name), datum_integer(heap->snapshot->number)});
    return true;
}

const struct sql_table objects_table = {
    "objects",    "every live object (--heap)", object_columns, RESTS_ON(NOTICE_HEAP), open_heap,
    step_objects,
};

const struct sql_table references_table = {
    "references",      "every reference between live objects (--heap)",
    reference_columns, RESTS_ON(NOTICE_HEAP),
    open_heap,         step_references,
};

const struct sql_table roots_table = {
    "roots",      "what holds objects from outside the heap (--heap)",
    root_columns, RESTS_ON(NOTICE_HEAP),
    open_heap,    step_roots,
};
