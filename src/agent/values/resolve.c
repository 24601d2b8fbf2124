/* From a signature to the runtime's class. The runtime has no call for that, nor for a TypeRef. */
#include "agent/il/signature.h"
#include "agent/runtime.h"
#include "agent/values/learner.h"
#include "base/text.h"

enum { EXPORTED_TYPES = 0x27, MAX_HOPS = 8 };
enum { TYPE_SCOPE, TYPE_NAME };
enum { ASSEMBLY_NAME = 7, ASSEMBLY_REF_NAME = 6 };
enum { EXPORT_NAME = 2, EXPORT_NAMESPACE = 3, EXPORT_HOME = 4 };
enum { SCOPE_IS_ASSEMBLY = 2, HOME_IS_ASSEMBLY = 1 }; /* in the low two bits */

static bool is_beside(const struct module *a, const struct module *b)
{
    size_t length = (size_t)(text_file_name(a->path) - a->path);
    return length && text_file_name(b->path) == b->path + length &&
           memcmp(a->path, b->path, length) == 0;
}

static bool is_same_build(const struct module *a, const struct module *b)
{
    const uint8_t *first = tables_mvid(&a->tables), *second = tables_mvid(&b->tables);
    return first && second && memcmp(first, second, sizeof(struct guid)) == 0;
}

static const char *assembly_name(const struct module *module, uint32_t reference)
{
    return tables_string(&module->tables, TABLE_ASSEMBLY_REF, reference, ASSEMBLY_REF_NAME);
}

const char *learner_assembly_of(const struct module *module, clr_token type)
{
    if (TOKEN_TABLE(type) != TABLE_TYPE_REF)
        return NULL;
    uint32_t scope = tables_value(&module->tables, TABLE_TYPE_REF, TOKEN_ROW(type), TYPE_SCOPE);
    return scope % 4 == SCOPE_IS_ASSEMBLY ? assembly_name(module, scope / 4) : NULL;
}

/* Load contexts may each have one of that name. A guess could give a struct the wrong layout. */
static struct module *find_assembly(const struct learner *learner, const struct module *from,
                                    const char *name)
{
    for (int only_beside = 0; only_beside < 2; only_beside++) {
        struct module *found = NULL;
        bool ambiguous = false;
        ARRAY_EACH (item, learner->modules) {
            struct module *module = *item;
            if (!module->has_tables || (only_beside && !is_beside(module, from)) ||
                !text_equal(tables_string(&module->tables, TABLE_ASSEMBLY, 1, ASSEMBLY_NAME), name))
                continue;
            ambiguous |= found && !is_same_build(found, module);
            if (!found || found->flags & CLR_MODULE_COLLECTIBLE)
                found = module;
        }
        if (!ambiguous)
            return found;
    }
    return NULL;
}

static clr_token find_in(const struct module *module, struct type_facts wanted, clr_token outer)
{
    const struct tables *tables = &module->tables;
    for (uint32_t row = 1; row <= tables->rows[TABLE_TYPE]; row++) {
        if (!text_equal(tables_string(tables, TABLE_TYPE, row, TYPE_NAME), wanted.name))
            continue;
        struct type_facts facts = tables_type(tables, TOKEN(TABLE_TYPE, row));
        if (facts.outer == outer && text_equal(facts.name_space, wanted.name_space))
            return TOKEN(TABLE_TYPE, row);
    }
    return 0;
}

static struct module *forwarded_to(const struct learner *learner, const struct module *module,
                                   struct type_facts wanted)
{
    const struct tables *tables = &module->tables;
    for (uint32_t row = 1; row <= tables->rows[EXPORTED_TYPES]; row++) {
        uint32_t home = tables_value(tables, EXPORTED_TYPES, row, EXPORT_HOME);
        if (home % 4 == HOME_IS_ASSEMBLY &&
            text_equal(tables_string(tables, EXPORTED_TYPES, row, EXPORT_NAME), wanted.name) &&
            text_equal(tables_string(tables, EXPORTED_TYPES, row, EXPORT_NAMESPACE),
                       wanted.name_space))
            return find_assembly(learner, module, assembly_name(module, home / 4));
    }
    return NULL;
}

static struct module *core_library(const struct learner *learner)
{
    ARRAY_EACH (module, learner->modules) {
        if (module_is_core_library(*module) && (*module)->has_tables)
            return *module;
    }
    return NULL;
}

static struct definition follow(const struct learner *learner, struct module *module,
                                clr_token reference, int depth)
{
    struct type_facts wanted = tables_type(&module->tables, reference);
    if (wanted.outer && depth < SIG_MAX_DEPTH) {
        struct definition outer = follow(learner, module, wanted.outer, depth + 1);
        return (struct definition){outer.module,
                                   outer.token ? find_in(outer.module, wanted, outer.token) : 0};
    }
    const char *assembly = learner_assembly_of(module, reference);
    if (assembly)
        module = find_assembly(learner, module, assembly);
    for (int hop = 0; module && hop < MAX_HOPS; hop++) {
        clr_token token = find_in(module, wanted, 0);
        if (token)
            return (struct definition){module, token};
        module = forwarded_to(learner, module, wanted);
    }
    return (struct definition){0};
}

struct definition learner_definition(struct learner *learner, struct module *module,
                                     clr_token token)
{
    if (TOKEN_TABLE(token) == TABLE_TYPE)
        return (struct definition){module, token};
    if (TOKEN_TABLE(token) != TABLE_TYPE_REF || !module->has_tables)
        return (struct definition){0};
    uint64_t key = map_pair(module->number, token), known = map_get(&learner->definitions, key);
    for (size_t i = 0; known && i < learner->modules.count; i++) {
        if (learner->modules.items[i]->number == known >> 32)
            return (struct definition){learner->modules.items[i], (clr_token)known};
    }
    struct definition found = follow(learner, module, token, 0);
    if (found.token)
        map_put(&learner->definitions, key, map_pair(found.module->number, found.token));
    return found;
}

static clr_id class_of(struct definition definition, uint32_t count, const clr_id *arguments)
{
    clr_id class_id;
    return definition.token &&
                   COM_SUCCEEDS(runtime.info, GetClassFromTokenAndTypeArgs, definition.module->id,
                                definition.token, count, arguments, &class_id)
               ? class_id
               : 0;
}

static clr_id system_class(const struct learner *learner, const char *name)
{
    struct module *core = core_library(learner);
    clr_token token = core ? tables_find_type(&core->tables, "System", name) : 0;
    return class_of((struct definition){core, token}, 0, NULL);
}

static clr_id resolve_instantiation(struct learner *learner, const struct class_facts *owner,
                                    struct reader signature)
{
    clr_id arguments[MAX_TYPE_ARGUMENTS];
    reader_byte(&signature); /* class or struct */
    clr_token generic = sig_read_token(&signature);
    uint32_t count = sig_read_number(&signature);
    for (uint32_t i = 0; i < count && i < MAX_TYPE_ARGUMENTS; i++) {
        struct reader argument = signature;
        sig_skip_type(&signature);
        if (signature.failed)
            return 0;
        arguments[i] = learner_resolve(learner, owner, argument);
        /* The runtime's own stand-in for any class gives the same layout. */
        if (!arguments[i] && sig_is_reference(argument))
            arguments[i] = system_class(learner, "__Canon");
        if (!arguments[i])
            return 0;
    }
    return count <= MAX_TYPE_ARGUMENTS
               ? class_of(learner_definition(learner, owner->module, generic), count, arguments)
               : 0;
}

clr_id learner_resolve(struct learner *learner, const struct class_facts *owner,
                       struct reader signature)
{
    sig_skip_modifiers(&signature);
    uint8_t element = reader_byte(&signature);
    if (element == SIG_CLASS || element == SIG_VALUE_TYPE)
        return class_of(learner_definition(learner, owner->module, sig_read_token(&signature)), 0,
                        NULL);
    if (element == SIG_INSTANTIATION)
        return resolve_instantiation(learner, owner, signature);
    if (element == SIG_TYPE_PARAMETER) {
        uint32_t index = sig_read_number(&signature);
        return index < owner->argument_count ? owner->arguments[index] : 0;
    }
    const char *name = sig_primitive_name(element);
    return name && element != SIG_VOID ? system_class(learner, name) : 0;
}
