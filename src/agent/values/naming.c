#include "agent/values/naming.h"

#include "agent/il/signature.h"
#include "agent/values/learner.h"
#include "base/text.h"

enum { TYPE_FLAGS = 0, VISIBILITY_BITS = 7 };
enum { INTERNAL, PUBLIC, NESTED_PUBLIC, NESTED_INTERNAL = 5, NESTED_PROTECTED_OR_INTERNAL = 7 };

struct inquiry {
    struct learner learner;
    struct module *module;
    clr_token owner;
    bool loads; /* naming it may load an assembly */
    bool may_be_denied;
    bool has_parameter;
};

static bool is_at_hand(struct inquiry *inquiry, struct module *module, clr_token type)
{
    return (module == inquiry->module && type == inquiry->owner) ||
           learner_has_assemblies_of_token(&inquiry->learner, module, type);
}

/* The runtime loads each type on the way out. */
static bool is_within(struct inquiry *inquiry, clr_token outer)
{
    clr_token type = inquiry->owner;
    for (int depth = 0; type && type != outer && depth < SIG_MAX_DEPTH; depth++) {
        inquiry->loads |= !is_at_hand(inquiry, inquiry->module, type);
        type = tables_type(&inquiry->module->tables, type).outer;
    }
    return type == outer;
}

static bool is_visible(struct inquiry *inquiry, struct definition type, clr_token outer)
{
    uint32_t visibility =
        tables_value(&type.module->tables, TABLE_TYPE, TOKEN_ROW(type.token), TYPE_FLAGS) &
        VISIBILITY_BITS;
    if (visibility == PUBLIC || visibility == NESTED_PUBLIC)
        return true;
    return type.module == inquiry->module &&
           (visibility == INTERNAL || visibility == NESTED_INTERNAL ||
            visibility == NESTED_PROTECTED_OR_INTERNAL || is_within(inquiry, outer));
}

/* Most types are of these, whose public types stay public, and a look-up takes a good part of the
 * time of a compilation. */
static bool is_of_base_library(const struct module *module, clr_token token)
{
    static const char *const names[] = {"System.Runtime", "System.Private.CoreLib", "netstandard",
                                        "mscorlib", NULL};
    const char *assembly = learner_assembly_of(module, token);
    return assembly && text_matches_any(names, assembly);
}

static void judge_token(struct inquiry *inquiry, clr_token token)
{
    if (TOKEN_TABLE(token) == TABLE_TYPE_SPEC || is_of_base_library(inquiry->module, token))
        return;
    struct definition type = learner_definition(&inquiry->learner, inquiry->module, token);
    inquiry->may_be_denied |= !type.token;
    inquiry->loads |= !type.token && tables_type(&inquiry->module->tables, token).outer;
    for (int depth = 0; type.token && depth < SIG_MAX_DEPTH; depth++) {
        clr_token outer = tables_type(&type.module->tables, type.token).outer;
        inquiry->may_be_denied |= !is_visible(inquiry, type, outer);
        inquiry->loads |= outer && !is_at_hand(inquiry, type.module, outer);
        type.token = outer;
    }
}

/* Each type that it is made of is checked. */
static void judge(struct inquiry *inquiry, struct reader type, int depth)
{
    sig_skip_pointers(&type);
    uint8_t element = depth < SIG_MAX_DEPTH ? reader_byte(&type) : 0;
    inquiry->has_parameter |= element == SIG_TYPE_PARAMETER || element == SIG_METHOD_PARAMETER;
    if (element == SIG_CLASS || element == SIG_VALUE_TYPE)
        judge_token(inquiry, sig_read_token(&type));
    if (element == SIG_VECTOR || element == SIG_ARRAY || element == SIG_INSTANTIATION)
        judge(inquiry, type, depth + 1);
    if (element != SIG_INSTANTIATION)
        return;
    sig_skip_type(&type);
    for (uint32_t count = sig_read_number(&type); count && !type.failed; count--) {
        judge(inquiry, type, depth + 1);
        sig_skip_type(&type);
    }
}

static bool is_owner(struct reader type, clr_token owner)
{
    uint8_t element = reader_byte(&type);
    return element == SIG_VALUE_TYPE && sig_read_token(&type) == owner;
}

bool naming_is_harmless(struct module *module, clr_token owner, struct reader type, bool indirect)
{
    if (!module->has_tables) /* it is emitted, from types that its maker had loaded */
        return true;
    struct inquiry inquiry = {.module = module, .owner = owner};
    inquiry.loads = !modules_hold_all(&inquiry.learner.modules) ||
                    (indirect && !is_owner(type, owner) &&
                     !learner_has_assemblies_of(&inquiry.learner, module, type));
    judge(&inquiry, type, 0);
    modules_release(&inquiry.learner.modules);
    map_free(&inquiry.learner.definitions);
    /* Only the JIT knows what a generic parameter stands for, so there a doubt of access is not
     * enough: its compiler has checked that. */
    return !inquiry.loads && (!inquiry.may_be_denied || inquiry.has_parameter);
}
