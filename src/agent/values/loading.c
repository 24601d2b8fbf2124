/* Whether the runtime can load a type without loading an assembly. */
#include "agent/il/signature.h"
#include "agent/values/learner.h"

enum { TYPE_BASE = 3 };
enum { INTERFACES = 0x09, INTERFACE_OWNER = 0, INTERFACE_TYPE = 1 };

struct survey {
    struct learner *learner;
    struct map seen;
};

static bool is_at_hand(struct survey *survey, struct module *module, struct reader signature,
                       int depth);

static bool is_token_at_hand(struct survey *survey, struct module *module, clr_token token,
                             int depth);

/* For a column that holds a definition, a reference or a specification. */
static bool is_coded_at_hand(struct survey *survey, struct module *module, uint32_t coded,
                             int depth)
{
    static const uint8_t kinds[] = {TABLE_TYPE, TABLE_TYPE_REF, TABLE_TYPE_SPEC, 0};
    return !(coded / 4) ||
           is_token_at_hand(survey, module, TOKEN(kinds[coded % 4], coded / 4), depth);
}

/* Loading a type loads its base, its interfaces, and the structs among its fields. */
static bool is_token_at_hand(struct survey *survey, struct module *module, clr_token token,
                             int depth)
{
    if (!module->has_tables || TOKEN_ROW(token) > module->tables.rows[TOKEN_TABLE(token) % 64])
        return false;
    if (TOKEN_TABLE(token) == TABLE_TYPE_SPEC)
        return is_at_hand(survey, module,
                          tables_blob(&module->tables, TABLE_TYPE_SPEC, TOKEN_ROW(token), 0),
                          depth + 1);
    struct definition type = learner_definition(survey->learner, module, token);
    if (!type.token || depth > SIG_MAX_DEPTH)
        return false;
    uint64_t key = map_pair(type.module->number, type.token);
    if (module_is_core_library(type.module) || map_get(&survey->seen, key))
        return true;
    const struct tables *tables = &type.module->tables;
    uint32_t own = TOKEN_ROW(type.token);
    bool all = map_put(&survey->seen, key, 1) &&
               is_coded_at_hand(survey, type.module,
                                tables_value(tables, TABLE_TYPE, own, TYPE_BASE), depth + 1);
    for (uint32_t row = tables_find_row(tables, INTERFACES, INTERFACE_OWNER, own);
         all && tables_value(tables, INTERFACES, row, INTERFACE_OWNER) == own; row++)
        all = is_coded_at_hand(survey, type.module,
                               tables_value(tables, INTERFACES, row, INTERFACE_TYPE), depth + 1);
    struct row_range fields = tables_fields_of(tables, type.token);
    for (uint32_t row = fields.first; all && row < fields.end; row++) {
        struct field_facts field = tables_field(tables, row);
        reader_byte(&field.signature); /* that it is a field's */
        all = field.flags & FIELD_LITERAL || sig_skip_pointers(&field.signature) ||
              sig_is_reference(field.signature) ||
              (field.signature.left && *field.signature.next == SIG_FUNCTION_POINTER) ||
              is_at_hand(survey, type.module, field.signature, depth + 1);
    }
    return all;
}

static bool is_at_hand(struct survey *survey, struct module *module, struct reader signature,
                       int depth)
{
    sig_skip_pointers(&signature);
    uint8_t element = reader_byte(&signature);
    if (depth > SIG_MAX_DEPTH || signature.failed)
        return false;
    if (element == SIG_BYREF || element == SIG_VECTOR || element == SIG_ARRAY)
        return is_at_hand(survey, module, signature, depth + 1);
    if (element == SIG_CLASS || element == SIG_VALUE_TYPE)
        return is_token_at_hand(survey, module, sig_read_token(&signature), depth);
    if (element != SIG_INSTANTIATION)
        return element != SIG_FUNCTION_POINTER;
    bool all = is_at_hand(survey, module, signature, depth + 1);
    sig_skip_type(&signature);
    for (uint32_t count = sig_read_number(&signature); all && count; count--) {
        all = is_at_hand(survey, module, signature, depth + 1);
        sig_skip_type(&signature);
    }
    return all;
}

bool learner_has_assemblies_of(struct learner *learner, struct module *module, struct reader type)
{
    struct survey survey = {learner};
    bool has = is_at_hand(&survey, module, type, 0);
    map_free(&survey.seen);
    return has;
}

bool learner_has_assemblies_of_token(struct learner *learner, struct module *module, clr_token type)
{
    struct survey survey = {learner};
    bool has = is_token_at_hand(&survey, module, type, 0);
    map_free(&survey.seen);
    return has;
}
