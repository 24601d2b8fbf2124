/* Static fields as roots. The runtime keeps them in arrays, and reports only those. A static that
 * is not found here is therefore still held, through its array, but has no name. */
#include "agent/domains.h"
#include "agent/probes/heap/dump.h"
#include "agent/probes/heap/storage.h"
#include "agent/runtime.h"

enum { FIELD_STATIC = 0x10, FIELD_CONSTANT = 0x40, DETAILS_WORDS = 8 };

/* The runtime's record of a field. A type has one for each but its constants, statics last. */
struct field_record {
    clr_id owner;
    uint32_t row : 17, : 7, is_static : 1, per_thread : 1, in_image : 1, : 5;
    uint32_t offset : 27, kind : 5;
};

struct naming {
    struct dump *dump;
    struct storage storage;
    clr_id domain;

    clr_id type;
    struct type_identity identity;
    bool collectible;
    struct buffer type_name;

    struct field_record field;
    uint32_t row;
};

/* In a type's details, the address of its fields follows that of the type. Generic instances may
 * share them with another. */
static uintptr_t find_field_records(clr_id type)
{
    uintptr_t details = layout_of(type)->details, words[DETAILS_WORDS];
    if (details % 4) {
        type = details & ~(uintptr_t)3;
        details = peek_word(type + offsetof(struct method_table, details));
    }
    size_t count = os_peek(details, words, sizeof words) / sizeof *words;
    for (size_t i = 1; i < count; i++) {
        if (words[i - 1] == type)
            return peek_word(words[i]) == type ? words[i] : 0;
    }
    return 0;
}

/* `slot` is 0 for a struct of which only the box is known. */
static void write_static(struct naming *naming, uintptr_t slot, uintptr_t object, uint32_t thread)
{
    struct dump *dump = naming->dump;
    if (!dump_region_of(dump, object))
        return;
    if (!naming->type_name.size)
        type_add_name(naming->type, &naming->type_name);
    struct heap_root_record root = {
        .kind = naming->collectible ? HEAP_ROOT_SLOT_NAME
                : thread            ? HEAP_ROOT_THREAD_STATIC
                                    : HEAP_ROOT_STATIC,
        .object = object,
        .holder = naming->collectible ? slot : 0,
        .thread = thread,
        .type = buffer_text(&naming->type_name),
        .name = tables_field(&naming->identity.module->tables, naming->row).name,
    };
    dump_record(dump, (struct record){RECORD_HEAP_ROOT, .heap_root = root});
    if (!naming->collectible)
        dump_need(dump, map_put(&dump->named, slot ? slot : object, 1));
}

static void write_slot(struct naming *naming, uintptr_t first_slot, uint32_t thread)
{
    uintptr_t slot = first_slot + naming->field.offset;
    if (first_slot)
        write_static(naming, slot, peek_word(slot), thread);
}

/* For .NET 8. `thread` may be NULL. */
static void ask_runtime(struct naming *naming, const struct thread_facts *thread)
{
    clr_token token = TOKEN(TABLE_FIELD, naming->row);
    clr_id module = naming->identity.module->id;
    void *answer = NULL;
    if (thread)
        COM_CALL(runtime.info, GetThreadStaticAddress2, naming->type, token, naming->domain,
                 thread->id, &answer);
    else
        COM_CALL(runtime.info, GetAppDomainStaticAddress, naming->type, token, naming->domain,
                 &answer);
    uintptr_t address = (uintptr_t)answer, first_slot = address - naming->field.offset;
    uint32_t number = thread ? thread->number : 0;
    if (address <= OBJECT_FIELDS)
        return;
    if (naming->field.kind == HEAP_KIND_STRUCT) {
        write_static(naming, 0, address - OBJECT_FIELDS, number);
        return;
    }
    write_slot(naming, first_slot, number);
    if (thread)
        storage_learn_thread(&naming->storage, module, thread->id, first_slot);
    else
        storage_learn(&naming->storage, module, first_slot);
}

static void write_field(struct naming *naming)
{
    bool ask = runtime.major == 8 && !naming->identity.argument_count;
    if (!naming->field.per_thread) {
        if (ask)
            ask_runtime(naming, NULL);
        else
            write_slot(naming, storage_of_type(&naming->storage, naming->type), 0);
        return;
    }
    ARRAY_EACH (thread, naming->dump->threads) {
        if (ask)
            ask_runtime(naming, thread);
        else
            write_slot(naming, storage_of_thread(&naming->storage, naming->type, thread->id),
                       thread->number);
    }
}

static void write_type(struct naming *naming)
{
    const struct tables *tables = &naming->identity.module->tables;
    struct row_range rows = tables_fields_of(tables, naming->identity.token);
    size_t first = 0, end = 0;
    for (uint32_t row = rows.first; row < rows.end; row++) {
        uint32_t flags = tables_field(tables, row).flags;
        first += !(flags & FIELD_STATIC);
        end += !(flags & FIELD_CONSTANT);
    }
    uintptr_t records = first < end ? find_field_records(naming->type) : 0;
    naming->collectible = records && types_collectible_module(naming->type, 0);
    if (!records || (naming->collectible && runtime.major == 8))
        return;
    buffer_clear(&naming->type_name);
    struct field_record *field = &naming->field;
    for (size_t i = first; i < end; i++) {
        if (os_peek(records + i * sizeof *field, field, sizeof *field) != sizeof *field)
            break;
        naming->row = rows.first + ((field->row - rows.first) & 0x1ffff);
        if (naming->row < rows.end && field->is_static && !field->in_image &&
            (field->kind == HEAP_KIND_REFERENCE || field->kind == HEAP_KIND_STRUCT))
            write_field(naming);
    }
}

void statics_write(struct dump *dump)
{
    struct naming naming = {dump};
    ARRAY_EACH (thread, dump->threads)
        storage_find_thread(&naming.storage, thread->id);
    ARRAY_EACH (thread, dump->threads) {
        uintptr_t store =
            naming.storage.of_thread ? storage_find_thread(&naming.storage, thread->id) : 0;
        dump_need(dump, !store || map_put(&dump->stores, store, 1));
    }
    if (modules_core_library())
        naming.domain = domain_of_module(modules_core_library());
    /* Generic types last, since the others show where to look for theirs. */
    for (int generic = 0; generic < 2; generic++) {
        ARRAY_EACH (type, dump->loaded) {
            naming.type = *type;
            naming.identity = fields_identify(*type);
            if (naming.identity.module && naming.identity.module->has_tables &&
                (naming.identity.argument_count > 0) == generic &&
                !(layout_of(*type)->flags & TYPE_HAS_PARAMETERS))
                write_type(&naming);
        }
    }
    dump->lacks_names |= !dump->named.count; /* the core library always has some */
    buffer_free(&naming.type_name);
}
