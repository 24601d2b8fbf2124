/* The heap graph that PerfView, Visual Studio and dotnet-gcdump read. The file is a GCHeapDump in
 * the FastSerialization format: tagged objects, whose fields have no names. */
#include "base/need.h"
#include "base/unicode.h"
#include "export/export.h"
#include "model/heap/totals.h"
#include "output/console.h"
#include "views/heap/views.h"

enum { NULL_TAG = 1, BEGIN_TAG = 4, END_TAG = 6, BYTE_TAG = 8 };

/* Node 0 is the root. Then come a node for each kind of root, one for each name within that, and
 * the live objects. Those before the objects have no size, and each has a type of its own. */
struct label {
    const char *name;
    ARRAY(uint32_t) labels, objects;
};

struct dump {
    struct exporting *exporting;
    struct buffer *out;
    struct heap heap;
    ARRAY(struct label) labels;
    uint32_t *nodes; /* by object; 0 for a dead one */
    uint32_t node_count;
    struct type_sum {
        uint64_t count, bytes;
    } * sums; /* by type */
    uint64_t total_bytes;
    struct buffer links, text;
    ARRAY(uint32_t) starts; /* by node, in `links` */
};

static void put_int(struct dump *dump, uint64_t number)
{
    buffer_add_fixed(dump->out, number, 4);
}

/* Its length in UTF-16 units, then each unit as UTF-8. `text` is valid. */
static void put_exact(struct dump *dump, const char *text)
{
    size_t place = dump->out->size, count = 0;
    put_int(dump, 0);
    while (*text) {
        uint32_t character = utf8_next(&text), beyond = character - 0x10000;
        count += character > 0xffff ? 2 : 1;
        if (character <= 0xffff) {
            utf8_add(dump->out, character);
            continue;
        }
        uint32_t units[] = {0xd800 | beyond >> 10, 0xdc00 | (beyond & 0x3ff)};
        for (size_t i = 0; i < 2; i++)
            buffer_add(dump->out,
                       (uint8_t[]){(uint8_t)(0xe0 | units[i] >> 12), 0x80 | (units[i] >> 6 & 0x3f),
                                   0x80 | (units[i] & 0x3f)},
                       3);
    }
    need(!dump->out->failed);
    store_fixed(dump->out->bytes + place, count, 4);
}

/* Readers print names to terminals as they are. */
static void put_text(struct dump *dump, const char *text)
{
    buffer_clear(&dump->text);
    console_add_text(&dump->text, text);
    put_exact(dump, buffer_text(&dump->text));
}

/* Its type is an object too, and that one's type is null. */
static void begin_object(struct dump *dump, const char *type, uint32_t version,
                         uint32_t oldest_reader)
{
    buffer_add(dump->out, (uint8_t[]){BEGIN_TAG, BEGIN_TAG, NULL_TAG}, 3);
    put_int(dump, version);
    put_int(dump, oldest_reader);
    put_text(dump, type);
    buffer_add_byte(dump->out, END_TAG);
}

/* Signed, seven bits a byte, the highest first. */
static void add_link(struct dump *dump, int64_t number)
{
    unsigned shift = 0;
    while (number >= (INT64_C(64) << shift) || number < -(INT64_C(64) << shift))
        shift += 7;
    for (; shift; shift -= 7)
        buffer_add_byte(&dump->links, (uint8_t)((uint64_t)number >> shift | 0x80));
    buffer_add_byte(&dump->links, (uint64_t)number & 0x7f);
}

static uint32_t label_of(struct dump *dump, struct intern *keys, uint32_t parent, const char *name)
{
    buffer_clear(&dump->text);
    buffer_printf(&dump->text, "%" PRIu32 " %s", parent, name);
    uint32_t place = intern_number(keys, buffer_text(&dump->text)) + 1;
    if (place == dump->labels.count)
        need(ARRAY_PUSH(dump->labels, (struct label){name}) &&
             ARRAY_PUSH(dump->labels.items[parent].labels, place));
    return place;
}

static void number_nodes(struct dump *dump)
{
    const struct heap *heap = &dump->heap;
    struct intern keys = {0};
    need(ARRAY_PUSH(dump->labels, (struct label){".NET Roots"}));
    GRAPH_EACH_EDGE (edge, &heap->graph, 0) {
        const struct heap_root *root = &heap->roots.items[edge];
        uint32_t label = label_of(dump, &keys, label_of(dump, &keys, 0, root->kind), root->text);
        need(ARRAY_PUSH(dump->labels.items[label].objects, heap->graph.targets[edge]));
    }
    intern_free(&keys);
    uint8_t *live = heap_fates(heap);
    dump->nodes = graph_array(heap->graph.count, sizeof *dump->nodes);
    dump->sums = need_zeroed(heap->types.count, sizeof *dump->sums);
    dump->node_count = (uint32_t)dump->labels.count;
    for (uint32_t object = 1; object < heap->graph.count; object++) {
        if (!live[object])
            continue;
        uint64_t size = MIN(heap_size_of(heap, object), INT32_MAX);
        if (size < heap_size_of(heap, object))
            caveats_lack(heap->caveats,
                         "objects over 2 GiB are given that size, the format's most");
        dump->nodes[object] = dump->node_count++;
        dump->sums[heap->type_of[object]].count++;
        dump->sums[heap->type_of[object]].bytes += size;
        dump->total_bytes += size;
    }
    free(live);
}

/* A node that has its type's size need not say it. Readers show it as that of an instance. */
static uint64_t usual_size(const struct dump *dump, size_t type)
{
    const struct type_sum *sum = &dump->sums[type];
    return sum->count ? (sum->bytes + sum->count / 2) / sum->count : 0;
}

/* A node is its type, perhaps its size, and its targets as distances from itself. */
static void link_nodes(struct dump *dump)
{
    const struct heap *heap = &dump->heap;
    ARRAY_EACH (label, dump->labels) {
        int64_t node = label - dump->labels.items;
        need(ARRAY_PUSH(dump->starts, (uint32_t)dump->links.size));
        add_link(dump, ((int64_t)heap->types.count + node) * 2);
        add_link(dump, (int64_t)(label->labels.count + label->objects.count));
        ARRAY_EACH (target, label->labels)
            add_link(dump, *target - node);
        ARRAY_EACH (target, label->objects)
            add_link(dump, dump->nodes[*target] - node);
    }
    for (uint32_t object = 1; object < heap->graph.count && dump->links.size <= INT32_MAX;
         object++) {
        int64_t node = dump->nodes[object];
        if (!node)
            continue;
        uint64_t size = MIN(heap_size_of(heap, object), INT32_MAX);
        bool has_size = size != usual_size(dump, heap->type_of[object]);
        need(ARRAY_PUSH(dump->starts, (uint32_t)dump->links.size));
        add_link(dump, (int64_t)heap->type_of[object] * 2 + has_size);
        if (has_size)
            add_link(dump, (int64_t)size);
        add_link(dump, heap->graph.first[object + 1] - heap->graph.first[object]);
        GRAPH_EACH_EDGE (edge, &heap->graph, object)
            add_link(dump, dump->nodes[heap->graph.targets[edge]] - node);
    }
    need(!dump->links.failed);
}

static void put_types(struct dump *dump)
{
    const struct heap *heap = &dump->heap;
    struct buffer name = {0};
    put_int(dump, heap->types.count + dump->labels.count);
    for (size_t type = 0; type < heap->types.count && export_drain(dump->exporting); type++) {
        put_text(dump, heap->types.items[type].record.name);
        put_int(dump, usual_size(dump, type));
        put_text(dump, heap->types.items[type].module);
    }
    ARRAY_EACH (label, dump->labels) {
        buffer_clear(&name);
        buffer_printf(&name, "[%s]", label->name);
        put_text(dump, buffer_text(&name));
        put_int(dump, 0);
        put_int(dump, UINT32_MAX); /* no module */
    }
    buffer_free(&name);
}

static void put_graph(struct dump *dump)
{
    enum { PIECE_BYTES = 1 << 20 };
    const struct heap *heap = &dump->heap;
    begin_object(dump, "Graphs.MemoryGraph", 1, 0);
    buffer_add_fixed(dump->out, dump->total_bytes, 8);
    put_int(dump, 0); /* the root */
    put_types(dump);
    put_int(dump, dump->node_count);
    for (size_t i = 0; i < dump->starts.count && export_drain(dump->exporting); i++)
        put_int(dump, dump->starts.items[i]);
    put_int(dump, dump->links.size);
    for (size_t at = 0; at < dump->links.size && export_drain(dump->exporting); at += PIECE_BYTES)
        buffer_add(dump->out, dump->links.bytes + at, MIN(dump->links.size - at, PIECE_BYTES));
    put_int(dump, dump->node_count);
    for (size_t i = 0; i < dump->labels.count; i++)
        buffer_add_fixed(dump->out, 0, 8);
    for (uint32_t object = 1; object < heap->graph.count && export_drain(dump->exporting);
         object++) {
        if (dump->nodes[object])
            buffer_add_fixed(dump->out, addresses_of(&heap->addresses, object), 8);
    }
    buffer_add(dump->out, (uint8_t[]){BYTE_TAG, heap->word == 8, END_TAG}, 3); /* 64 bits? */
}

static void put_file(struct dump *dump)
{
    enum { FLOAT_ONE = 0x3f800000, NS_PER_TICK = 100 };
    static const uint64_t ticks_at_1970 = 621355968000000000;
    const struct snapshot *snapshot = dump->heap.snapshot;
    const struct process *process = snapshot->process;
    struct timeline timeline = recording_timeline(dump->heap.recording, process);
    uint64_t unix_ns = process_start_unix_ns(process) +
                       snapshot_ns(dump->heap.recording, snapshot) -
                       timeline_ns(&timeline, process->start_ticks);
    struct buffer log = {0};
    export_add_caveats(dump->heap.caveats, "; ", &log);

    put_text(dump, "!FastSerialization.1");
    begin_object(dump, "GCHeapDump", 10, 8);
    put_graph(dump);
    buffer_add_byte(dump->out, dump->heap.word == 8); /* 64 bits, once more */
    put_int(dump, FLOAT_ONE);                         /* counts and sizes are not scaled */
    put_int(dump, FLOAT_ONE);
    buffer_add(dump->out, (uint8_t[]){NULL_TAG, NULL_TAG}, 2); /* no JavaScript, no segments */
    put_text(dump, buffer_text(&log));
    buffer_add_fixed(dump->out, ticks_at_1970 + unix_ns / NS_PER_TICK, 8);
    put_text(dump, ""); /* the machine */
    put_text(dump, process->name);
    put_int(dump, process->pid);
    buffer_add_fixed(dump->out, 0, 8); /* committed memory */
    buffer_add_fixed(dump->out, snapshot->record.resident_bytes, 8);
    put_int(dump, 0); /* no type is scaled */
    buffer_add_byte(dump->out, END_TAG);
    buffer_add_byte(dump->out, NULL_TAG); /* no more objects */
    buffer_free(&log);
}

bool export_gcdump(struct exporting *exporting, struct error *err)
{
    struct query *query = exporting->query;
    struct dump dump = {exporting, &exporting->out};
    caveats_of_recording(&query->caveats, query->recording, &query->selection,
                         RESTS_ON(NOTICE_HEAP));
    bool fits = choose_and_load(query, HEAP_SHAPE, &dump.heap, err);
    if (fits) {
        number_nodes(&dump);
        link_nodes(&dump);
        fits = dump.links.size + UINT64_C(12) * dump.node_count <= INT32_MAX ||
               error_set(err, "Use the `heap` views or `sql`.",
                         "the heap is too large for a gcdump, which is limited to 2 GiB");
    }
    if (fits)
        put_file(&dump);
    ARRAY_EACH (label, dump.labels) {
        ARRAY_FREE(label->labels);
        ARRAY_FREE(label->objects);
    }
    ARRAY_FREE(dump.labels);
    ARRAY_FREE(dump.starts);
    free(dump.nodes);
    free(dump.sums);
    buffer_free(&dump.links);
    buffer_free(&dump.text);
    heap_free(&dump.heap);
    return fits;
}
