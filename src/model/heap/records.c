/* All of a snapshot but its objects. */
#include "base/need.h"
#include "model/heap/heap.h"
#include "model/heap/names.h"
#include "model/methods.h"

static const char *keep(struct heap *heap, const char *text)
{
    return intern_keep(&heap->recording->strings, text);
}

static void add_type(struct heap *heap, struct heap_type_record record, uint64_t most_types)
{
    if (!record.type || record.type > most_types) {
        heap->damaged = true;
        return;
    }
    record.name = keep(heap, record.name);
    need(ARRAY_EXTEND(heap->types, (size_t)record.type + 1));
    heap->types.items[record.type].record = record;
}

static void add_member_name(const struct heap_root_record *record, const char *type,
                            struct buffer *out)
{
    struct buffer method = {0};
    if (record->kind == HEAP_ROOT_STACK && *type) {
        method_name_for_user(type, record->name, &method);
        buffer_add_text(out, buffer_text(&method));
    } else {
        buffer_printf(out, "%s%s", type, *type ? "." : "");
        heap_name_field(record->name, out);
    }
    buffer_free(&method);
}

static struct heap_root describe_root(struct heap *heap, const struct heap_root_record *record)
{
    static const struct root_kind {
        const char *kind, *alone, *before_name;
        enum root_rank rank;
    } kinds[] = {
        [HEAP_ROOT_OTHER] = {"other", "the runtime", "", RANK_HANDLE},
        [HEAP_ROOT_STATIC] = {"static", "a static", "static ", RANK_STATIC},
        [HEAP_ROOT_THREAD_STATIC] = {"thread_static", "a thread static", "thread static ",
                                     RANK_STATIC},
        [HEAP_ROOT_STACK] = {"stack", "a stack", "stack of ", RANK_STACK},
        [HEAP_ROOT_HANDLE] = {"handle", "strong handle", "handle of ", RANK_HANDLE},
        [HEAP_ROOT_COUNTED_HANDLE] = {"com_handle", "COM handle", "handle of ", RANK_HANDLE},
        [HEAP_ROOT_FINALIZER] = {"finalizer_queue", "finalizer queue", "", RANK_FINALIZER},
    };
    static const struct root_kind pinned = {"pinned_handle", "pinned handle", "handle of ",
                                            RANK_HANDLE};
    bool pins = record->flags & HEAP_ROOT_PINS;
    const struct root_kind *kind = record->kind == HEAP_ROOT_HANDLE && pins ? &pinned
                                   : record->kind == HEAP_ROOT_SLOT_NAME ? &kinds[HEAP_ROOT_STATIC]
                                   : record->kind < COUNT_OF(kinds)      ? &kinds[record->kind]
                                                                         : &kinds[HEAP_ROOT_OTHER];
    struct heap_root root = {kind->kind, kind->alone, kind->alone,    kind->alone,
                             kind->rank, pins,        record->object, .order = heap->roots.count};
    if (!*record->name)
        return root;
    struct buffer text = {0}, type = {0};
    buffer_add_text(&text, kind->before_name);
    add_member_name(record, record->type, &text);
    root.text = keep(heap, buffer_text(&text));
    root.name = root.text + strlen(kind->before_name);
    text.size = strlen(kind->before_name);
    heap_name_shorten(record->type, &type);
    add_member_name(record, buffer_text(&type), &text);
    root.short_text = keep(heap, buffer_text(&text));
    buffer_free(&text);
    buffer_free(&type);
    return root;
}

static void add_root(struct heap *heap, const struct heap_root_record *record)
{
    if (record->kind == HEAP_ROOT_SUBJECT) {
        heap->subject = (struct heap_root_record){record->kind, 0, record->object, record->holder};
        return;
    }
    if (record->kind == HEAP_ROOT_DEPENDENT) {
        need(ARRAY_PUSH(heap->dependents, (struct heap_root_record){.object = record->object,
                                                                    .holder = record->holder}));
        return;
    }
    struct heap_root root = describe_root(heap, record);
    if (record->kind == HEAP_ROOT_SLOT_NAME) {
        root.address = record->holder;
        need(ARRAY_PUSH(heap->named_slots, root));
    } else {
        need(ARRAY_PUSH(heap->roots, root));
    }
}

static void absorb(struct heap *heap, struct record *record, uint64_t most_types)
{
    switch (record->kind) {
    case RECORD_HEAP_TYPE:
        add_type(heap, record->heap_type, most_types);
        break;
    case RECORD_HEAP_FIELD:
        record->heap_field.name = keep(heap, record->heap_field.name);
        need(ARRAY_PUSH(heap->fields, record->heap_field));
        break;
    case RECORD_HEAP_NOTE:
        record->heap_note.name = keep(heap, record->heap_note.name);
        need(ARRAY_PUSH(heap->notes, record->heap_note));
        break;
    case RECORD_HEAP_ROOT:
        add_root(heap, &record->heap_root);
        break;
    case RECORD_HEAP_REGION:
        need(ARRAY_PUSH(heap->regions, record->heap_region));
        break;
    case RECORD_HEAP_AGE:
        need(ARRAY_PUSH(heap->ages, record->heap_age));
        break;
    case RECORD_HEAP_SAMPLE:
        need(ARRAY_PUSH(heap->samples, record->heap_sample));
        break;
    case RECORD_HEAP_DISPOSED:
        need(ARRAY_PUSH(heap->disposed, record->heap_disposed.object));
        break;
    case RECORD_HEAP_CONTEXT:
        record->heap_context.name = keep(heap, record->heap_context.name);
        need(ARRAY_PUSH(heap->contexts, record->heap_context));
        break;
    default:
        heap->has_newer_records = true;
    }
}

static int by_type_and_offset(const void *left, const void *right)
{
    const struct heap_field_record *a = left, *b = right;
    return a->type != b->type ? COMPARE(a->type, b->type) : COMPARE(a->offset, b->offset);
}

static int by_type(const void *left, const void *right)
{
    const struct heap_note_record *a = left, *b = right;
    return COMPARE(a->type, b->type);
}

/* Stacks are listed from the inside, and an outer frame is the more lasting holder. */
static int by_rank(const void *left, const void *right)
{
    const struct heap_root *a = left, *b = right;
    return a->rank != b->rank      ? COMPARE(a->rank, b->rank)
           : a->rank == RANK_STACK ? COMPARE(b->order, a->order)
                                   : COMPARE(a->order, b->order);
}

/* Of regions and of ages, whose first field it is. */
static int by_start(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint64_t known_type(const struct heap *heap, uint64_t type)
{
    return type < heap->types.count ? type : 0;
}

static void index_members(struct heap *heap)
{
    ARRAY_SORT(heap->fields, by_type_and_offset);
    ARRAY_SORT(heap->notes, by_type);
    for (uint32_t i = (uint32_t)heap->fields.count; i--;) {
        struct heap_field_record *field = &heap->fields.items[i];
        field->inner = known_type(heap, field->inner);
        if (known_type(heap, field->type)) {
            heap->types.items[field->type].first_field = i;
            heap->types.items[field->type].field_count++;
        }
    }
    for (uint32_t i = (uint32_t)heap->notes.count; i--;) {
        uint64_t type = known_type(heap, heap->notes.items[i].type);
        if (type && heap->types.items[type].note_count < HEAP_MAX_NOTES) {
            heap->types.items[type].first_note = i;
            heap->types.items[type].note_count++;
        }
    }
}

static void link_types(struct heap *heap)
{
    struct map users = {0}; /* by module: 1 for the framework's, 2 for the user's */
    ARRAY_EACH (type, heap->types) {
        struct heap_type_record *record = &type->record;
        const struct module *module =
            process_module(heap->recording, heap->snapshot->process, record->module);
        record->name = record->name ? record->name : keep(heap, "(unknown)");
        record->base = known_type(heap, record->base);
        record->item_type = known_type(heap, record->item_type);
        type->module = module ? module->name : "";
        if (module && !map_get(&users, record->module))
            need(map_put(&users, record->module, module_is_framework(module) ? 1 : 2));
        type->is_users =
            module ? map_get(&users, record->module) == 2 : !text_starts(record->name, "System.");
    }
    ARRAY_EACH (type, heap->types)
        type->is_delegate =
            type->record.base && text_equal(heap->types.items[type->record.base].record.name,
                                            "System.MulticastDelegate");
    map_free(&users);
}

void heap_load_records(struct heap *heap)
{
    const struct snapshot_chunks *chunks = heap->snapshot->chunks;
    struct buffer storage = {0};
    uint64_t most_types = 1024; /* and one for each byte, which bounds what a file can ask for */
    ARRAY_EACH (place, chunks->records)
        most_types += place->size;
    need(ARRAY_EXTEND(heap->types, 1));
    ARRAY_EACH (place, chunks->records) {
        struct reader from;
        if (!recording_read_chunk(heap->recording, *place, &storage, &from))
            reader_fail(&from);
        for (struct record record; record_decode(&from, &record);)
            absorb(heap, &record, MIN(most_types, UINT32_MAX - 1));
        heap->damaged |= from.failed;
    }
    buffer_free(&storage);
    link_types(heap);
    index_members(heap);
    ARRAY_SORT(heap->roots, by_rank);
    ARRAY_SORT(heap->regions, by_start);
    ARRAY_SORT(heap->ages, by_start);
}
