/* Works out how to read a type, and defines it in the recording. */
#include "agent/capture.h"
#include "agent/il/signature.h"
#include "agent/objects.h"
#include "agent/probes/heap/layout.h"
#include "agent/runtime.h"
#include "agent/values/learner.h"
#include "agent/values/secrets.h"
#include "base/text.h"

enum { MAX_DEPTH = 32, MAX_ANCESTORS = 256 };

struct named_field {
    const char *name;
    struct value_field field;
};

struct work {
    struct learner *learner;
    clr_id class_id;
    struct class_facts facts;
    struct value_type *type;
    ARRAY(struct named_field) fields;
    struct buffer name;
    bool failed;
};

static const struct value_type *slot_of_class(struct learner *learner, clr_id class_id)
{
    if (!class_id)
        return &unknown_type;
    return facts_is_struct(class_id) ? learner_describe(learner, class_id) : &reference_type;
}

static const struct value_type *indirection(struct learner *learner, enum shape shape,
                                            uint32_t stars, const struct value_type *target)
{
    struct value_type *type = learner_new_type(learner);
    if (!type)
        return &unknown_type;
    *type = (struct value_type){.size = sizeof(void *), shape, .rank = stars, .item = target};
    return type;
}

const struct value_type *learner_target(struct learner *learner, const struct class_facts *owner,
                                        struct reader type)
{
    struct reader bare = type;
    return sig_skip_pointers(&bare) || sig_is_reference(bare) ||
                   learner_has_assemblies_of(learner, owner->module, bare)
               ? learner_slot(learner, owner, type)
               : &unknown_type;
}

const struct value_type *learner_slot(struct learner *learner, const struct class_facts *owner,
                                      struct reader signature)
{
    uint32_t stars = sig_skip_pointers(&signature);
    struct reader inner = signature;
    uint8_t element = reader_byte(&inner);
    if (element == SIG_VOID || element == SIG_FUNCTION_POINTER)
        return indirection(learner, SHAPE_POINTER, stars + (element != SIG_VOID), NULL);
    if (stars)
        return indirection(learner, SHAPE_POINTER, stars,
                           learner_target(learner, owner, signature));
    if (element == SIG_BYREF)
        return indirection(learner, SHAPE_BYREF, 0, learner_target(learner, owner, inner));
    if (primitive_type(element))
        return primitive_type(element);
    return sig_is_reference(signature)
               ? &reference_type
               : slot_of_class(learner, learner_resolve(learner, owner, signature));
}

static int by_token(const void *a, const void *b)
{
    return COMPARE(((const struct clr_field_offset *)a)->field,
                   ((const struct clr_field_offset *)b)->field);
}

static void add_own_fields(struct work *work, clr_id class_id, const struct class_facts *facts)
{
    ARRAY(struct clr_field_offset) layout = {0};
    uint32_t count = 0, size = 0;
    work->failed |=
        !COM_SUCCEEDS(runtime.info, GetClassLayout, class_id, NULL, 0, &count, &size) ||
        !ARRAY_EXTEND(layout, count) ||
        !COM_SUCCEEDS(runtime.info, GetClassLayout, class_id, layout.items, count, &count, &size);
    ARRAY_SORT(layout, by_token);
    if (!work->type->is_class)
        work->type->size = size;
    else /* the head of its method table must be as expected */
        work->failed |= class_id == work->class_id && size != layout_of(class_id)->base_size;
    for (size_t i = 0; i < layout.count && !work->failed; i++) {
        struct learnt_field field;
        if (!facts_of_field(facts->module, layout.items[i].field, &field)) {
            work->failed = true;
            break;
        }
        struct named_field named = {
            field.name, {learner_slot(work->learner, facts, field.type), layout.items[i].offset}};
        if ((uint64_t)named.field.offset + named.field.type->size > work->type->size)
            named.field.type = &unknown_type;
        work->failed |= !ARRAY_PUSH(work->fields, named);
    }
    ARRAY_FREE(layout);
}

/* Inherited ones first. A struct inherits none. */
static void add_fields(struct work *work)
{
    clr_id line[MAX_ANCESTORS] = {work->class_id};
    size_t count = 1;
    struct class_facts facts = work->facts;
    for (; work->type->is_class && facts.parent && !work->failed; count++) {
        work->failed = count == MAX_ANCESTORS;
        if (!work->failed)
            work->failed = !facts_of_class(line[count] = facts.parent, &facts);
    }
    while (!work->failed && count--) {
        work->failed = !facts_of_class(line[count], &facts);
        if (!work->failed)
            add_own_fields(work, line[count], &facts);
    }
}

static struct value_field field_named(const struct work *work, const char *name)
{
    ARRAY_EACH (named, work->fields) {
        if (text_matches(name, named->name))
            return named->field;
    }
    return (struct value_field){0};
}

/* Values of other types carry their own tag. */
static uint64_t static_tag(const struct value_type *type)
{
    return type && type->shape == SHAPE_PLAIN ? type->id : 0;
}

static void define(struct work *work, enum value_form form, uint64_t item, size_t members)
{
    struct value_type *type = work->type;
    type->id = work->learner->next_id++;
    struct value_type_record record = {type->id,           form,    item,
                                       MAX(type->rank, 1), members, buffer_text(&work->name)};
    capture_define(work->learner->capture,
                   (struct record){RECORD_VALUE_TYPE, .value_type = record});
}

static void define_member(struct work *work, uint64_t number, const char *name)
{
    struct value_member_record record = {work->type->id, number, name};
    capture_define(work->learner->capture,
                   (struct record){RECORD_VALUE_MEMBER, .value_member = record});
}

static void describe_array(struct work *work, uint32_t kind, clr_id item, uint32_t rank)
{
    struct value_type *type = work->type;
    struct learner *learner = work->learner;
    type->item = kind == SIG_POINTER || kind == SIG_FUNCTION_POINTER
                     ? indirection(learner, SHAPE_POINTER, 1, NULL)
                     : slot_of_class(learner, item);
    type->shape = SHAPE_ARRAY;
    type->rank = rank;
    if (type->item->size != layout_item_bytes(work->class_id))
        type->item = &unknown_type;
    define(work, FORM_ITEMS, static_tag(type->item), 0);
}

static void describe_enum(struct work *work)
{
    const struct value_type *number = work->fields.items[0].field.type;
    struct module *module = work->facts.module;
    struct tokens fields = {0};
    size_t count = 0;
    facts_list_fields(module, work->facts.token, &fields);
    ARRAY_EACH (token, fields) {
        struct learnt_field field;
        if (facts_of_field(module, *token, &field) && facts_constant(module, *token, number->size))
            fields.items[count++] = *token;
    }
    work->type->shape = SHAPE_PLAIN;
    define(work, FORM_ENUM, number->id, count);
    for (size_t i = 0; i < count; i++) {
        struct learnt_field field;
        const uint8_t *bytes = facts_constant(module, fields.items[i], number->size);
        if (bytes && facts_of_field(module, fields.items[i], &field))
            define_member(work, load_fixed(bytes, number->size), field.name);
    }
    ARRAY_FREE(fields);
}

static bool is_enum(const struct work *work)
{
    struct class_facts parent;
    return !work->type->is_class && work->fields.count == 1 &&
           static_tag(work->fields.items[0].field.type) &&
           work->fields.items[0].field.type->size == work->type->size &&
           facts_of_class(work->facts.parent, &parent) && module_is_core_library(parent.module) &&
           text_equal(tables_type(&parent.module->tables, parent.token).name, "Enum");
}

/* A fixed buffer, or a struct with InlineArrayAttribute. */
static bool is_inline_array(struct work *work)
{
    uint32_t item_bytes = work->fields.count == 1 ? work->fields.items[0].field.type->size : 0;
    return !work->type->is_class && item_bytes && work->type->size >= 2 * item_bytes &&
           !work->fields.items[0].field.offset &&
           (!facts_has_own_size(&work->facts) ||
            strstr(buffer_text(&work->name), "e__FixedBuffer"));
}

static bool describe_plain(struct work *work, const char *name)
{
    static const struct {
        const char *name;
        enum value_tag tag;
    } known[] = {{"Decimal", TAG_DECIMAL}, {"DateTime", TAG_DATE_TIME}, {"TimeSpan", TAG_TIME_SPAN},
                 {"Guid", TAG_GUID},       {"DateOnly", TAG_DATE},      {"TimeOnly", TAG_TIME}};
    for (unsigned element = SIG_BOOLEAN; element <= SIG_NATIVE_UINT; element++) {
        if (primitive_type((uint8_t)element) &&
            text_equal(name, sig_primitive_name((uint8_t)element)))
            work->type->id = primitive_type((uint8_t)element)->id;
    }
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (text_equal(name, known[i].name) && value_tag_bytes(known[i].tag) == work->type->size)
            work->type->id = known[i].tag;
    }
    if (work->type->id)
        work->type->shape = SHAPE_PLAIN;
    return work->type->id;
}

/* The parts are looked for by name, so a type that has changed is read as any other. */
static const struct special {
    const char *name; /* a pattern */
    enum shape shape;
    enum value_form form;
    const char *parts[PARTS];
} specials[] = {
    {"System.Nullable<*>", SHAPE_NULLABLE, FORM_OBJECT, {"value", "hasValue"}},
    {"System.DateTimeOffset", SHAPE_DATE_TIME_OFFSET, FORM_OBJECT, {"_dateTime", "_offsetMinutes"}},
    {"System.Span<*>", SHAPE_SPAN, FORM_ITEMS, {"_reference", "_length"}},
    {"System.ReadOnlySpan<*>", SHAPE_SPAN, FORM_ITEMS, {"_reference", "_length"}},
    {"System.Collections.Generic.List<*>", SHAPE_LIST, FORM_ITEMS, {"_items", "_size"}},
    {"System.Collections.Generic.Dictionary<*>",
     SHAPE_HASHED,
     FORM_ENTRIES,
     {"_entries", "_count", "_freeCount"}},
    {"System.Collections.Generic.HashSet<*>",
     SHAPE_HASHED,
     FORM_SET,
     {"_entries", "_count", "_freeCount"}},
    {"System.Collections.Generic.Dictionary<*>+Entry",
     SHAPE_OBJECT,
     FORM_OBJECT,
     {"value", "next", NULL, "key"}},
    {"System.Collections.Generic.HashSet<*>+Entry", SHAPE_OBJECT, FORM_OBJECT, {"value", "next"}},
};

static bool describe_special(struct work *work)
{
    struct value_type *type = work->type;
    const struct special *special = specials;
    while (!text_matches(special->name, buffer_text(&work->name))) {
        if (++special == specials + COUNT_OF(specials))
            return false;
    }
    for (size_t part = 0; part < PARTS; part++) {
        if (!special->parts[part])
            continue;
        type->parts[part] = field_named(work, special->parts[part]);
        if (!type->parts[part].type && special->shape == SHAPE_SPAN && part == PART_DATA)
            type->parts[part] = field_named(work, "_pointer"); /* before .NET 7 */
        if (!type->parts[part].type)
            return false;
    }
    type->shape = special->shape;
    type->is_entry = special->shape == SHAPE_OBJECT;
    if (special->form == FORM_ITEMS)
        type->item = slot_of_class(work->learner, work->facts.arguments[0]);
    if (special->form != FORM_OBJECT)
        define(work, special->form, static_tag(type->item), 0);
    return !type->is_entry;
}

/* Builders keep their task in `m_task`, or in another builder. */
static void find_async_parts(struct work *work)
{
    struct value_type *type = work->type;
    ARRAY_EACH (named, work->fields) {
        struct value_field field = named->field;
        if (text_equal(named->name, "<>1__state") && field.type->id == TAG_INT32)
            type->state = field;
        else if (text_equal(named->name, "m_task") && field.type == &reference_type &&
                 text_matches("System.Runtime.CompilerServices.*Builder*",
                              buffer_text(&work->name)))
            type->task = field;
        else if (text_matches("*_*builder", named->name) && field.type->task.type)
            type->task =
                (struct value_field){&reference_type, field.offset + field.type->task.offset};
    }
}

/* A pair, or the entry or node of any kind of dictionary. */
static void find_keyed(struct work *work)
{
    static const char *const keys[] = {"key", "_key", "m_key", NULL};
    static const char *const values[] = {"value", "_value", "m_value", "val", NULL};
    struct buffer storage = {0};
    struct value_type *type = work->type;
    for (size_t i = 0; i < work->fields.count; i++) {
        const char *name = field_name_for_user(work->fields.items[i].name, &storage);
        if (text_matches_any(keys, name) && work->fields.items[i].field.type == &reference_type)
            type->key = &type->fields.items[i];
        else if (text_matches_any(values, name))
            type->keyed = &type->fields.items[i];
    }
    if (!type->key)
        type->keyed = NULL;
    buffer_free(&storage);
}

static void describe_object(struct work *work)
{
    struct buffer storage = {0};
    struct value_type *type = work->type;
    bool is_flat = true;
    find_async_parts(work);
    if (!ARRAY_EXTEND(type->fields, work->fields.count)) {
        type->shape = SHAPE_UNKNOWN;
        return;
    }
    type->shape = SHAPE_OBJECT;
    find_keyed(work);
    define(work, FORM_OBJECT, !type->is_class, work->fields.count);
    for (size_t i = 0; i < work->fields.count; i++) {
        const char *name = field_name_for_user(work->fields.items[i].name, &storage);
        struct value_field *field = &type->fields.items[i];
        *field = work->fields.items[i].field;
        if (is_secret(&work->learner->capture->options.values, name))
            field->type = &redacted_type;
        define_member(work, field == type->keyed ? 0 : static_tag(field->type), name);
        is_flat &= field->type->shape == SHAPE_PLAIN;
        type->flat_bytes += field->type->size;
    }
    if (!is_flat)
        type->flat_bytes = 0;
    buffer_free(&storage);
}

static void describe_class(struct work *work)
{
    struct value_type *type = work->type;
    bool is_core = module_is_core_library(work->facts.module);
    const char *name = buffer_text(&work->name);
    if (is_core && text_equal(name, "System.String")) {
        type->shape = SHAPE_STRING;
        return;
    }
    add_fields(work);
    if (work->failed) {
        define(work, FORM_OBJECT, 0, 0); /* for its name */
    } else if (is_core && text_starts(name, "System.") &&
               (describe_plain(work, name + strlen("System.")) || describe_special(work))) {
        return;
    } else if (is_enum(work)) {
        describe_enum(work);
    } else if (is_inline_array(work)) {
        type->shape = SHAPE_INLINE_ARRAY;
        type->item = work->fields.items[0].field.type;
        define(work, FORM_ITEMS, static_tag(type->item), 0);
    } else {
        describe_object(work);
    }
}

static void describe(struct work *work)
{
    uint32_t kind, rank;
    clr_id item;
    struct value_type *type = work->type;
    bool is_array =
        COM_CALL(runtime.info, IsArrayClass, work->class_id, &kind, &item, &rank) == COM_OK;
    if (!is_array && !facts_of_class(work->class_id, &work->facts))
        return;
    type->is_class = !facts_is_struct(work->class_id);
    if (type->is_class)
        type->size = layout_of(work->class_id)->base_size - sizeof(void *);
    type_add_name(work->class_id, &work->name);
    if (is_array)
        describe_array(work, kind, item, rank);
    else
        describe_class(work);
}

const struct value_type *learner_describe(struct learner *learner, clr_id class_id)
{
    const struct value_type *known = types_find(learner->types, class_id);
    for (size_t i = 0; !known && i < learner->drafts.count; i++) {
        if (learner->drafts.items[i].class_id == class_id)
            known = learner->drafts.items[i].type;
    }
    if (known || learner->depth == MAX_DEPTH)
        return known ? known : &unknown_type;
    struct work work = {learner, class_id, .type = learner_new_type(learner)};
    if (!ARRAY_PUSH(learner->drafts,
                    (struct draft){class_id, work.type ? work.type : &unknown_type}) ||
        !work.type)
        return &unknown_type;
    work.type->shape = SHAPE_UNKNOWN;
    learner->has_collectible |= work.type->collectible = facts_is_collectible(class_id);
    learner->depth++;
    describe(&work);
    learner->depth--;
    ARRAY_FREE(work.fields);
    buffer_free(&work.name);
    return work.type;
}
