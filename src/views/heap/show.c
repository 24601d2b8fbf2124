#include "base/need.h"
#include "model/heap/fields.h"
#include "model/heap/layout.h"
#include "model/heap/totals.h"
#include "views/heap/views.h"

enum { OWN_BYTES = 16 * 1024 * 1024, STRING_BYTES = 412 };

static const struct flag flags[] = {
    {"--object", "ID", .help = "the object, as `heap dominators` or `heap paths` numbers it"},
    SNAPSHOT_FLAG,
    {0},
};

static const struct column columns[] = {
    {"kind", COLUMN_TEXT, 1},  {"name", COLUMN_TEXT, 2}, {"type", COLUMN_TEXT, 4},
    {"value", COLUMN_TEXT, 5}, {"id", COLUMN_ID, 3},     {"bytes", COLUMN_BYTES},
};

struct display {
    struct table *table;
    struct heap *heap;
    uint32_t object;
    struct excerpts excerpts;
    struct buffer type, value;
};

static struct cell string_cell(struct display *display, uint32_t object)
{
    const struct excerpt *excerpt = excerpts_find(&display->excerpts, object);
    bool quoted = display->table->format->for_people;
    if (!excerpt || !(heap_type_of(display->heap, object)->record.flags & HEAP_TYPE_STRING))
        return cell_text(NULL);
    buffer_clear(&display->value);
    buffer_add_text(&display->value, quoted ? "\"" : "");
    excerpt_add_string(display->heap, excerpt, &display->value);
    buffer_add_text(&display->value, quoted ? "\"" : "");
    return cell_text(buffer_text(&display->value));
}

static bool add_object(struct display *display, const char *kind, const char *name, uint32_t object)
{
    const char *type = heap_type_name(display->heap, object);
    return table_row(display->table,
                     (struct cell[]){cell_text(kind), cell_text(name),
                                     brief_type_cell(display->table, type, &display->type),
                                     string_cell(display, object), cell_number(object),
                                     cell_number(heap_size_of(display->heap, object))});
}

static bool add_plain(struct display *display, const char *kind, const char *name, const char *type,
                      const char *value)
{
    return table_row(display->table,
                     (struct cell[]){cell_text(kind), cell_text(name),
                                     brief_type_cell(display->table, type, &display->type),
                                     cell_text(value), cell_text(NULL), cell_text(NULL)});
}

static bool add_field(void *context, const struct field_value *field)
{
    const char *kind = *field->name == '[' ? "item" : "field";
    return field->target ? add_object(context, kind, field->name, field->target)
                         : add_plain(context, kind, field->name, field->type, field->value);
}

static void add_itself(struct display *display, bool alive)
{
    const struct heap *heap = display->heap;
    const struct heap_region_record *region =
        heap_region_at(heap, addresses_of(&heap->addresses, display->object));
    add_object(display, "object",
               !alive   ? "dead"
               : region ? heap_generation_name(region->generation)
                        : "",
               display->object);
}

/* Stops at `most`, and returns whether there were more. */
static bool add_referrers(struct display *display, const uint8_t *live, uint64_t most)
{
    const struct heap *heap = display->heap;
    struct buffer way = {0};
    uint64_t count = 0;
    for (uint32_t edge = 0; edge < heap->graph.first[heap->graph.count] && count <= most; edge++) {
        if (heap->graph.targets[edge] != display->object)
            continue;
        uint32_t holder = graph_source(&heap->graph, edge);
        if ((holder && !live[holder]) || ++count > most)
            continue;
        if (!holder) {
            add_plain(display, "root", heap->roots.items[edge].text, NULL, NULL);
            continue;
        }
        buffer_clear(&way);
        layout_name_slot(heap, heap->type_of[holder], heap->slots[edge], true, &way);
        const char *name = buffer_text(&way);
        add_object(display, "referrer", name + (*name == '.' || *name == ' '), holder);
    }
    buffer_free(&way);
    return count > most;
}

static void read_contents(struct display *display)
{
    struct heap *heap = display->heap;
    uint64_t limit = display->table->limit;
    excerpts_want(&display->excerpts, heap, display->object, OWN_BYTES);
    GRAPH_EACH_EDGE (edge, &heap->graph, display->object) {
        uint32_t target = heap->graph.targets[edge];
        if (limit && edge - heap->graph.first[display->object] > limit)
            break;
        if (heap_type_of(heap, target)->record.flags & HEAP_TYPE_STRING)
            excerpts_want(&display->excerpts, heap, target, STRING_BYTES);
    }
    excerpts_read(&display->excerpts, heap);
}

static void show(struct query *query, struct table *table, struct heap *heap, uint32_t object)
{
    struct display display = {table, heap, object};
    uint8_t *live = heap_fates(heap);
    read_contents(&display);
    const struct excerpt *own = excerpts_find(&display.excerpts, object);
    if (!(heap->snapshot->record.flags & SNAPSHOT_CONTENTS))
        caveats_warn(&query->caveats, "values and strings are recorded only with --contents");
    else if (!own || own->size + heap->word < heap_size_of(heap, object))
        caveats_warn(&query->caveats, "values are shown only for the first %zu bytes of the object",
                     own ? own->size : 0);
    table_begin(table, columns, COUNT_OF(columns));
    add_itself(&display, live[object]);
    /* In a short table, many referrers must not crowd out the fields. */
    bool more = add_referrers(&display, live, table->limit ? table->limit / 3 + 1 : UINT64_MAX);
    fields_visit(heap, object, own, add_field, &display);
    table->cut |= more;
    excerpts_free(&display.excerpts);
    buffer_free(&display.type);
    buffer_free(&display.value);
    free(live);
}

static bool run(struct query *query, struct table *table, struct error *err)
{
    if (!flags_find(query->arguments, "--object"))
        return error_usage(err, "Take an id from `heap dominators` or `heap paths`.",
                           "name an object with --object ID");
    struct heap heap;
    uint32_t object;
    bool found = choose_and_load(query, HEAP_WITH_SLOTS, &heap, err) &&
                 choose_object(query, &heap, &object, err);
    if (found)
        show(query, table, &heap, object);
    heap_free(&heap);
    return found;
}

const struct view heap_show_view = {
    .name = "heap show",
    .summary = "One object: what refers to it, and its fields",
    .examples = "clrsight heap show app.clrs --object 5120\n",
    .flags = flags,
    .rests_on = RESTS_ON(NOTICE_HEAP),
    .run = run,
};
