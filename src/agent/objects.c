#include "agent/objects.h"

#include "agent/domains.h"
#include "agent/modules.h"
#include "agent/probes/heap/layout.h"
#include "agent/runtime.h"
#include "base/text.h"
#include "base/unicode.h"
#include "format/records.h"

enum { MAX_ARGUMENTS = 32, MAX_DEPTH = 8, MAX_FIELDS = 128 };

static void add_name(clr_id type, int depth, struct buffer *out);

static bool add_array_name(clr_id type, int depth, struct buffer *out)
{
    uint32_t kind, rank;
    clr_id item;
    if (COM_CALL(runtime.info, IsArrayClass, type, &kind, &item, &rank) != COM_OK)
        return false;
    add_name(item, depth, out);
    buffer_add_byte(out, '[');
    while (rank-- > 1)
        buffer_add_byte(out, ',');
    buffer_add_byte(out, ']');
    return true;
}

static bool add_class_name(clr_id type, int depth, struct buffer *out)
{
    clr_id module_id, ids[MAX_ARGUMENTS];
    clr_token token;
    uint32_t count;
    struct module *module;
    struct namer namer;
    if (!COM_SUCCEEDS(runtime.info, GetClassIDInfo2, type, &module_id, &token, NULL, MAX_ARGUMENTS,
                      &count, ids) ||
        !(module = modules_find(module_id)) || !module_namer(module, token, &namer))
        return false;
    struct words arguments = {0};
    struct buffer text = {0};
    for (uint32_t i = 0; i < MIN(count, MAX_ARGUMENTS); i++) {
        buffer_clear(&text);
        add_name(ids[i], depth, &text);
        words_add(&arguments, buffer_text(&text));
    }
    namer_add_instance(&namer, token, &arguments, out);
    namer_free(&namer);
    words_free(&arguments);
    buffer_free(&text);
    return true;
}

/* The runtime makes such a type, with no metadata, for the locals of a runtime-async method. */
static bool add_continuation_name(clr_id type, int depth, struct buffer *out)
{
    struct buffer parent = {0};
    bool is = runtime.major >= 11 && runtime.known && layout_is(type, 0) &&
              layout_of(type)->parent && add_class_name(layout_of(type)->parent, depth, &parent) &&
              text_equal(buffer_text(&parent), "System.Runtime.CompilerServices.Continuation");
    buffer_free(&parent);
    if (is)
        buffer_add_text(out, HEAP_SUSPENDED_CALL);
    return is;
}

static void add_name(clr_id type, int depth, struct buffer *out)
{
    if (depth == MAX_DEPTH)
        buffer_add_text(out, UNICODE_ELLIPSIS);
    else if (!type ||
             !(add_array_name(type, depth + 1, out) || add_class_name(type, depth + 1, out) ||
               add_continuation_name(type, depth + 1, out)))
        buffer_add_byte(out, '?');
}

void type_add_name(clr_id type, struct buffer *out)
{
    add_name(type, 0, out);
}

uint32_t type_field_offset(clr_id type, const char *name)
{
    struct clr_field_offset fields[MAX_FIELDS];
    clr_id module_id;
    clr_token token;
    uint32_t count, size;
    if (!COM_SUCCEEDS(runtime.info, GetClassIDInfo2, type, &module_id, &token, NULL, 0, NULL,
                      NULL) ||
        !COM_SUCCEEDS(runtime.info, GetClassLayout, type, fields, MAX_FIELDS, &count, &size))
        return 0;
    const struct module *module = modules_find(module_id);
    clr_token wanted =
        module && module->has_tables ? tables_find_field(&module->tables, token, name) : 0;
    for (uint32_t i = 0; i < MIN(count, MAX_FIELDS); i++) {
        if (fields[i].field == wanted)
            return fields[i].offset;
    }
    return 0;
}

static clr_id parent_of(clr_id type)
{
    clr_id parent = 0;
    COM_CALL(runtime.info, GetClassIDInfo2, type, NULL, NULL, &parent, 0, NULL, NULL);
    return parent;
}

/* The class below System.Object that it derives from, or itself. */
static clr_id type_root(clr_id type)
{
    for (clr_id parent; (parent = parent_of(type)) && parent_of(parent);)
        type = parent;
    return type;
}

clr_id object_ask_type(uintptr_t object)
{
    clr_id type = 0;
    COM_CALL(runtime.info, GetClassFromObject, object, &type);
    return type;
}

/* A type's methods have ids once it has loaded. */
static clr_id type_if_loaded(const struct module *module, clr_token token)
{
    struct row_range rows = tables_methods_of(&module->tables, token);
    clr_id function, type = 0;
    for (uint32_t row = rows.first; row < rows.end && !type; row++) {
        if (COM_SUCCEEDS(runtime.info, GetFunctionFromToken, module->id, TOKEN(TABLE_METHOD, row),
                         &function))
            COM_CALL(runtime.info, GetFunctionInfo, function, &type, NULL, NULL);
    }
    return type;
}

struct static_field static_field_find(const char *name_space, const char *type, const char *name)
{
    const struct module *core = modules_core_library();
    if (!core || !core->has_tables)
        return (struct static_field){0};
    clr_token token = tables_find_type(&core->tables, name_space, type);
    struct static_field found = {type_if_loaded(core, token), domain_of_module(core),
                                 tables_find_field(&core->tables, token, name)};
    return found.type && found.domain && found.field ? found : (struct static_field){0};
}

uintptr_t static_field_address(struct static_field field)
{
    void *address = NULL;
    if (field.type)
        COM_CALL(runtime.info, GetAppDomainStaticAddress, field.type, field.field, field.domain,
                 &address);
    return (uintptr_t)address;
}

bool objects_have_known_head(void)
{
    return runtime.string_length == OBJECT_LENGTH && runtime.string_characters == STRING_UNITS;
}

bool objects_have_messages(const struct module *core)
{
    const struct tables *tables = &core->tables;
    return !core->has_tables ||
           tables_find_field(tables, tables_find_type(tables, "System", "Exception"), "_message");
}

bool object_message(uintptr_t thrown, clr_id type, uintptr_t *string)
{
    static _Atomic clr_id exception; /* System.Exception, once it has been met */
    static _Atomic uint32_t offset;
    clr_id root = type_root(type);
    if (!exception) {
        struct buffer name = {0};
        type_add_name(root, &name);
        if (text_equal(buffer_text(&name), "System.Exception")) {
            offset = type_field_offset(root, "_message");
            exception = root;
        }
        buffer_free(&name);
    }
    bool is_exception = root == exception;
    *string = is_exception && offset ? *(const uintptr_t *)(thrown + offset) : 0;
    return !is_exception || offset;
}

/* From .NET 8 on that string never moves. The runtimes before it no longer change. */
bool objects_start_with_type(void)
{
    static _Atomic int verdict;
    if (!verdict && runtime_is_charted()) {
        struct static_field empty = static_field_find("System", "String", "Empty");
        clr_id first_word = peek_word(peek_word(static_field_address(empty)));
        if (first_word)
            verdict = first_word == empty.type ? 1 : -1;
    }
    return verdict >= 0;
}

void object_add_string(uintptr_t string, struct buffer *out)
{
    if (string)
        utf8_add_utf16(
            out, (const uint16_t *)(string + runtime.string_characters),
            MIN(*(const uint32_t *)(string + runtime.string_length), RECORD_MAX_TEXT + 1));
}
