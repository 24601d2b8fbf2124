#include "agent/probes/tracing/catalog.h"

#include "agent/capture.h"
#include "agent/clr/names.h"
#include "agent/inliners.h"
#include "agent/probes/tracing/untouchable.h"
#include "agent/rewriter.h"
#include "base/text.h"
#include "format/method_name.h"
#include "format/scope.h"

struct catalog {
    struct instance *tracing;
    struct module *module;
    struct clr_import *import;
    struct namer namer;
    clr_token type;
    struct buffer type_name, scratch;
};

static enum verdict scope_verdict(const struct capture *capture, struct module *module)
{
    enum verdict verdict;
    if (scope_decides_module(&capture->options, module->name, module->path, &verdict))
        return verdict;
    if (scope_is_test_framework(module->name))
        return VERDICT_TEST_MODULE;
    return module_is_runtime(module) ? VERDICT_RUNTIME_MODULE : VERDICT_TRACED;
}

bool catalog_has_module(const struct capture *capture, struct module *module)
{
    return scope_verdict(capture, module) == VERDICT_TRACED;
}

static enum verdict module_verdict(const struct capture *capture, struct module *module)
{
    enum verdict verdict = scope_verdict(capture, module);
    bool too_late = !module_can_rejit(module) && module->number < capture->first_new_module;
    return verdict == VERDICT_TRACED && too_late ? VERDICT_LOADED_EARLIER : verdict;
}

static enum verdict method_verdict(struct catalog *catalog, const struct method_facts *method,
                                   enum method_role role, const char *user_name)
{
    const struct options *options = &catalog->tracing->capture->options;
    if (!scope_wants_method(options, user_name))
        return VERDICT_NOT_MATCHED;
    /* `watch` is for the method itself, without its lambdas and local functions. */
    if (options->values.watching && role == ROLE_ORDINARY && options->methods.count &&
        !method_name_matches(options->methods.items[0], user_name, MATCH_ITSELF))
        return VERDICT_NOT_MATCHED;
    if (method->flags & METHOD_PINVOKE ||
        method->implementation & (IMPL_NOT_IL | IMPL_INTERNAL_CALL) ||
        (!method->has_body && !(catalog->module->flags & CLR_MODULE_DYNAMIC)))
        return VERDICT_NO_IL;
    if (role == ROLE_PLUMBING)
        return VERDICT_PLUMBING;
    /* Such a method is suspended by returning, past every hook. */
    if (method->implementation & IMPL_ASYNC)
        return VERDICT_RUNTIME_ASYNC;
    if (!module_is_core_library(catalog->module))
        return VERDICT_TRACED;
    return untouchable_verdict(catalog->import, method, buffer_text(&catalog->type_name));
}

struct state_machine {
    struct clr_import *import;
    const char *name;
};

static bool starts_state_machine(const struct method_facts *method, const void *context)
{
    static const com_char *const attributes[] = {
        COM_TEXT("System.Runtime.CompilerServices.AsyncStateMachineAttribute"),
        COM_TEXT("System.Runtime.CompilerServices.IteratorStateMachineAttribute"),
        COM_TEXT("System.Runtime.CompilerServices.AsyncIteratorStateMachineAttribute"),
    };
    const struct state_machine *machine = context;
    struct buffer type = {0};
    for (size_t i = 0; i < COUNT_OF(attributes) && !type.size; i++)
        metadata_attribute_text(machine->import, method->token, attributes[i], &type);
    /* The end is enough, and has nothing that the attribute would escape: `>d__3`. */
    const char *end = strrchr(machine->name, '>');
    bool starts = end && text_ends(buffer_text(&type), end);
    buffer_free(&type);
    return starts;
}

/* The method that a state machine was made from. Its attribute tells it from its overloads. */
static uint32_t find_kickoff(struct catalog *catalog)
{
    struct state_machine machine = {.import = catalog->import};
    clr_token outer;
    buffer_clear(&catalog->scratch);
    if (!method_name_of_kickoff(buffer_text(&catalog->type_name), &catalog->scratch) ||
        !COM_SUCCEEDS(machine.import, GetNestedClassProps, catalog->type, &outer) ||
        !COM_SUCCEEDS(machine.import, GetNameFromToken, catalog->type, &machine.name))
        return 0;
    const char *name = buffer_text(&catalog->scratch);
    clr_token found =
        metadata_find_method(machine.import, outer, name, starts_state_machine, &machine);
    return TOKEN_ROW(found ? found : metadata_find_method(machine.import, outer, name, NULL, NULL));
}

static void enter_type(struct catalog *catalog, clr_token type)
{
    if (catalog->type == type)
        return;
    catalog->type = type;
    buffer_clear(&catalog->type_name);
    namer_add_type(&catalog->namer, type, &catalog->type_name);
    struct type_record record = {catalog->module->number, TOKEN_ROW(type),
                                 buffer_text(&catalog->type_name)};
    capture_define(catalog->tracing->capture, (struct record){RECORD_TYPE, .type = record});
}

static void add_method(struct catalog *catalog, uint32_t row)
{
    struct method_facts method;
    if (!namer_method(&catalog->namer, row, &method) || method.flags & METHOD_ABSTRACT)
        return;
    enter_type(catalog, method.type);
    struct buffer *scratch = &catalog->scratch;
    enum method_role role =
        method_name_for_user(buffer_text(&catalog->type_name), method.name, scratch);
    struct method_record record = {catalog->module->number, row, TOKEN_ROW(method.type),
                                   method_verdict(catalog, &method, role, buffer_text(scratch)),
                                   .name = method.name};
    if (record.verdict == VERDICT_TRACED &&
        !rewriter_want(catalog->tracing, catalog->module, row, true))
        record.verdict = VERDICT_NO_MEMORY;
    if (role == ROLE_RESUMED)
        record.kickoff_row = find_kickoff(catalog);
    buffer_clear(scratch);
    namer_add_signature(&catalog->namer, &method, scratch);
    record.signature = buffer_text(scratch);
    capture_define(catalog->tracing->capture, (struct record){RECORD_METHOD, .method = record});
}

static void add_methods(struct instance *tracing, struct module *module, uint32_t first,
                        uint32_t last)
{
    struct catalog catalog = {tracing, module, module_import(module)};
    if (!catalog.import || !module_namer(module, TOKEN(TABLE_METHOD, first), &catalog.namer))
        return;
    for (uint32_t row = first;
         row <= last && COM_CALL(catalog.import, IsValidToken, TOKEN(TABLE_METHOD, row)); row++)
        add_method(&catalog, row);
    namer_free(&catalog.namer);
    buffer_free(&catalog.type_name);
    buffer_free(&catalog.scratch);
}

static void ask_for_events(struct instance *tracing, struct module *module, bool traced)
{
    /* Only when they are needed, since with them on the runtime does not compile ahead on other
     * cores. ReJIT keeps its methods from being inlined without them. */
    bool lists_dynamic_methods = !tracing->capture->options.include.count &&
                                 text_starts(module->name, "System.Reflection.Emit.");
    if ((traced && !module_can_rejit(module)) || lists_dynamic_methods)
        capture_ask_for(tracing, CLR_JIT);
    else if (module->flags & CLR_MODULE_COLLECTIBLE)
        capture_ask_for(tracing, CLR_TYPE_LOADS); /* for ON_COLLECTIBLE_STRUCT */
    /* Code in a composite image can have another module's method inlined, and run before that
     * module loads, if it ever does. So none of it is used. */
    if (inliners_stay_within(module))
        return;
    if (tracing->capture->late)
        capture_notice(tracing->capture, NOTICE_CALLS,
                       "it runs from a composite ReadyToRun image, which hides some inlined calls; "
                       "start it with `clrsight run`, or with DOTNET_ReadyToRun=0");
    else
        capture_ask_for(tracing, CLR_PRECOMPILED_CODE);
}

void catalog_module(struct instance *tracing, struct module *module)
{
    enum verdict verdict = module_verdict(tracing->capture, module);
    struct clr_import *import = verdict == VERDICT_TRACED ? module_import(module) : NULL;
    if (verdict == VERDICT_TRACED && !import)
        verdict = VERDICT_REFUSED;
    if (import && module_allows_hot_reload(module)) {
        verdict = VERDICT_HOT_RELOAD;
        capture_notice(tracing->capture, NOTICE_CALLS,
                       "modules that hot reload may change are not traced; give `dotnet watch` "
                       "--no-hot-reload, or unset DOTNET_MODIFIABLE_ASSEMBLIES");
    }
    struct guid id;
    struct guid_text mvid =
        guid_text(import && COM_SUCCEEDS(import, GetScopeProps, NULL, 0, NULL, &id) ? &id : NULL);
    capture_define(
        tracing->capture,
        (struct record){RECORD_CATALOG, .catalog = {module->number, verdict, mvid.text}});
    ask_for_events(tracing, module, verdict == VERDICT_TRACED);
    if (verdict != VERDICT_TRACED || module->flags & CLR_MODULE_DYNAMIC)
        return;
    /* The image is quicker to read than the runtime's metadata, which may have more. */
    uint32_t in_image = module->has_tables ? module->tables.rows[TABLE_METHOD] : 0;
    add_methods(tracing, module, 1, in_image);
    add_methods(tracing, module, in_image + 1, TOKEN_ROW(UINT32_MAX));
}

void catalog_emitted_method(struct instance *tracing, struct module *module, uint32_t row)
{
    if (module_verdict(tracing->capture, module) == VERDICT_TRACED)
        add_methods(tracing, module, row, row);
}

void catalog_dynamic_method(struct instance *tracing, struct module *module, const char *name)
{
    static const char *const runtimes_own[] = {"IL_STUB_*", "InvokeStub_*", NULL};
    if (text_matches_any(runtimes_own, name) ||
        module_verdict(tracing->capture, module) != VERDICT_TRACED)
        return;
    struct method_record record = {module->number, .verdict = VERDICT_DYNAMIC, .name = name};
    capture_define(tracing->capture, (struct record){RECORD_METHOD, .method = record});
}
