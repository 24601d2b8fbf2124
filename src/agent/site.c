#include "agent/site.h"

#include "agent/clr/call_site.h"
#include "agent/il/opcodes.h"
#include "agent/il/signature.h"
#include "agent/runtime.h"
#include "base/text.h"

static struct reader read_signature(void *context, uint32_t token)
{
    struct module *module = ((struct site *)context)->module;
    if (module->has_tables && TOKEN_TABLE(token) == TABLE_SIGNATURE &&
        TOKEN_ROW(token) <= module->tables.rows[TABLE_SIGNATURE])
        return tables_blob(&module->tables, TABLE_SIGNATURE, TOKEN_ROW(token), 0);
    struct clr_import *import = module_import(module);
    const uint8_t *bytes;
    uint32_t size;
    if (!import || !COM_CALL(import, IsValidToken, token) ||
        !COM_SUCCEEDS(import, GetSigFromToken, token, &bytes, &size))
        return reader_of(NULL, 0);
    return reader_of(bytes, size);
}

/* Remembers its answers, since the runtime searches all the module's signatures each time. */
static uint32_t define_signature(void *context, const struct buffer *signature)
{
    struct site *site = context;
    if (signature->failed)
        return 0;
    uint64_t hash = text_hash(signature->bytes, signature->size);
    clr_token token = (clr_token)map_get(&site->module->signatures, hash);
    struct reader known = token ? read_signature(site, token) : reader_of(NULL, 0);
    if (known.next && known.left == signature->size &&
        memcmp(known.next, signature->bytes, known.left) == 0)
        return token;
    struct clr_emit *emit = module_emit(site->module);
    if (!emit ||
        !COM_SUCCEEDS(emit, GetTokenFromSig, signature->bytes, (uint32_t)signature->size, &token))
        return 0;
    map_put(&site->module->signatures, hash, token);
    return token;
}

/* The runtime knows a calling convention by its name, whatever assembly it is said to be in. We
 * name one that the module refers to already: a new reference would show in reflection. */
static clr_token convention_scope(struct clr_import *import)
{
    clr_token scope = TOKEN(TABLE_MODULE, 1), reference = TOKEN(TABLE_ASSEMBLY_REF, 1);
    struct clr_assembly_import *assemblies;
    if (!COM_SUCCEEDS(import, QueryInterface, &IID_ASSEMBLY_IMPORT, &assemblies))
        return scope;
    struct buffer name = {0};
    for (; COM_CALL(import, IsValidToken, reference); reference++) {
        com_char wide[64] = {0};
        COM_CALL(assemblies, GetAssemblyRefProps, reference, NULL, NULL, wide, COUNT_OF(wide), NULL,
                 NULL, NULL, NULL, NULL);
        buffer_clear(&name);
        clr_add_name(&name, wide, COUNT_OF(wide));
        if (TOKEN_ROW(reference) == 1 || text_equal(buffer_text(&name), "System.Runtime") ||
            text_equal(buffer_text(&name), "System.Private.CoreLib"))
            scope = reference;
    }
    buffer_free(&name);
    COM_RELEASE(assemblies);
    return scope;
}

enum modifier { NO_TRANSITION, AS_CDECL, AS_THISCALL };

static void add_modifier(struct site *site, enum modifier modifier, struct buffer *signature)
{
    static const com_char *const names[] = {
        COM_TEXT("System.Runtime.CompilerServices.CallConvSuppressGCTransition"),
        COM_TEXT("System.Runtime.CompilerServices.CallConvCdecl"),
        COM_TEXT("System.Runtime.CompilerServices.CallConvThiscall"),
    };
    clr_token *type = &site->module->hook_conventions[modifier];
    struct clr_import *import = module_import(site->module);
    struct clr_emit *emit = module_emit(site->module);
    if (!*type && import && emit)
        COM_CALL(emit, DefineTypeRefByName, convention_scope(import), names[modifier], type);
    signature->failed |= !*type;
    buffer_add_byte(signature, SIG_OPTIONAL_MODIFIER);
    sig_add_token(signature, *type);
}

/* Native calls without a GC transition. */
static bool has_quick_calls(void)
{
    return runtime.major >= 6 && runtime_is_core_3();
}

/* Without a tag, it is of an ADDRESS_HOOK. On x86 the runtime would assume stdcall. */
static clr_token hook_signature(struct site *site, enum hook_use use, bool tagged, uint32_t words,
                                bool answers)
{
    uint8_t plain = !IS_32_BIT && has_quick_calls() ? SIG_UNMANAGED
                    : tagged || !IS_32_BIT          ? SIG_CDECL
                                                    : SIG_THISCALL;
    struct buffer signature = {0};
    buffer_add_byte(&signature, use == HOOK_USUAL             ? SIG_UNMANAGED
                                : use == HOOK_WITH_TRANSITION ? plain
                                                              : 0);
    sig_add_number(&signature, tagged + words);
    if (use == HOOK_USUAL)
        add_modifier(site, NO_TRANSITION, &signature);
    if (use == HOOK_USUAL && IS_32_BIT)
        add_modifier(site, tagged ? AS_CDECL : AS_THISCALL, &signature);
    buffer_add(&signature, (uint8_t[]){answers ? SIG_INT32 : SIG_VOID, SIG_INT64}, 1 + tagged);
    while (words--)
        buffer_add_byte(&signature, SIG_NATIVE_INT);
    clr_token token = define_signature(site, &signature);
    buffer_free(&signature);
    return token;
}

static os_thread_key own_transitions; /* how many of the thread's next reports are of a hook */
static bool reports_transitions;

bool site_expect_transitions(void)
{
    reports_transitions = reports_transitions || os_thread_key_create(&own_transitions, NULL);
    return reports_transitions;
}

bool site_hooks_poll(void)
{
    return !reports_transitions && has_quick_calls();
}

static void announce_transition(UNUSED uint64_t tag)
{
    os_thread_key_set(own_transitions, (void *)2); /* there and back */
}

bool site_made_transition(void)
{
    uintptr_t left = (uintptr_t)os_thread_key_get(own_transitions);
    return left && os_thread_key_set(own_transitions, (void *)(left - 1));
}

void site_add_call(struct site *site, struct buffer *code, enum hook_use use, uintptr_t hook,
                   uint32_t words, bool answers)
{
    if (use == HOOK_USUAL && !site_hooks_poll())
        use = HOOK_IN_HANDLER;
    else if (use == HOOK_WITH_TRANSITION && reports_transitions)
        site_add_hook(site, code, HOOK_IN_HANDLER, announce_transition, 0);
    if (use == HOOK_IN_HANDLER)
        hook = x86_adapt_hook(code, hook, &words);
    clr_token signature = hook_signature(site, use, true, words, answers);
    site->failed |= !signature;
    il_add(code, IL_LDC_I8, hook);
    il_add(code, IL_CONV_I, 0);
    il_add(code, IL_CALLI, signature);
}

static void let_gc_pass(UNUSED uint64_t tag)
{
}

/* The runtime cannot stop a thread that is in a hook, and tries again later. One that is mostly in
 * hooks would hold up every GC for long, so it stops by itself, in an ordinary native call. */
static void add_poll(struct site *site, struct buffer *code)
{
    struct buffer call = {0};
    site_add_hook(site, &call, HOOK_WITH_TRANSITION, let_gc_pass, 0);
    il_add(code, IL_LDC_I8, (uintptr_t)&runtime.stopping);
    il_add(code, IL_CONV_U, 0);
    il_add(code, IL_LDIND_I4, 0);
    il_add(code, IL_BRFALSE_S, call.size);
    buffer_add(code, call.bytes, call.size);
    il_add(code, IL_NOP, 0); /* what follows may be a protected region */
    site->failed |= call.failed;
    buffer_free(&call);
}

void site_add_hook(struct site *site, struct buffer *code, enum hook_use use,
                   void (*hook)(uint64_t), uint64_t tag)
{
    il_add(code, IL_LDC_I8, tag);
    site_add_call(site, code, use, (uintptr_t)hook, 0, false);
    /* The stub of such a call runs code of the core library. */
    if (use == HOOK_USUAL && !has_quick_calls() && !reports_transitions &&
        !module_is_core_library(site->module))
        add_poll(site, code);
}

/* Read once, since later the runtime may answer with our own replacement. */
static struct reader original_body(struct site *site)
{
    if (site->edited.next)
        return site->edited;
    struct reader *original = &site->module->methods.items[site->row].original;
    const uint8_t *body;
    uint32_t size;
    if (!original->next && COM_SUCCEEDS(runtime.info, GetILFunctionBody, site->module->id,
                                        TOKEN(TABLE_METHOD, site->row), &body, &size))
        *original = reader_of(body, size);
    return *original;
}

bool site_body(struct site *site, struct il_body *body)
{
    struct reader original = original_body(site);
    *body = (struct il_body){0};
    return original.next && il_body_parse(original.next, original.left, body);
}

uint32_t site_add_local(struct site *site, struct il_hooks *hooks, struct reader type)
{
    struct il_body body;
    if (!hooks->local_count && site_body(site, &body)) {
        struct reader locals = read_signature(site, body.locals);
        reader_byte(&locals);
        site->own_locals = sig_read_number(&locals);
        ARRAY_FREE(body.clauses);
    }
    buffer_add(&hooks->local_types, type.next, type.left);
    return site->own_locals + hooks->local_count++;
}

clr_token site_type_token(struct site *site, struct reader type)
{
    struct reader named = type;
    uint8_t element = reader_byte(&named);
    if (element == SIG_CLASS || element == SIG_VALUE_TYPE)
        return sig_read_token(&named);
    struct clr_import *import = module_import(site->module);
    uint64_t hash = ~text_hash(type.next, type.left);
    clr_token token = (clr_token)map_get(&site->module->signatures, hash);
    const uint8_t *known;
    uint32_t size;
    if (token && import && COM_SUCCEEDS(import, GetTypeSpecFromToken, token, &known, &size) &&
        size == type.left && memcmp(known, type.next, size) == 0)
        return token;
    struct clr_emit *emit = module_emit(site->module);
    if (emit && COM_SUCCEEDS(emit, GetTokenFromTypeSpec, type.next, (uint32_t)type.left, &token))
        map_put(&site->module->signatures, hash, token);
    else
        site->failed = true;
    return token;
}

static bool call_arguments(void *context, const struct il_call *call, struct buffer *types,
                           uint32_t *count)
{
    return call_site_arguments(module_import(((struct site *)context)->module), call, types, count);
}

enum verdict site_rewrite(struct site *site, const struct il_hooks *hooks, struct il_result *result)
{
    struct method_facts method = {TOKEN(TABLE_METHOD, site->row)};
    struct reader original = original_body(site);
    *result = (struct il_result){0};
    if (il_hooks_need_exits(hooks)) {
        struct namer namer;
        site->failed |= !module_namer(site->module, method.token, &namer) ||
                        !namer_method(&namer, site->row, &method);
    }
    if (site->failed || !original.next)
        return VERDICT_REFUSED;
    struct il_module module = {site, read_signature, define_signature, call_arguments,
                               module_is_unoptimized(site->module)};
    struct il_hooks with_room = *hooks;
    with_room.max_stack += X86_ADAPTER_STACK;
    return il_rewrite(original, method.signature, &with_room, &module, result);
}

static clr_token find_core_signature(const struct module *core)
{
    static const uint8_t parameters[] = {SIG_NATIVE_INT, SIG_POINTER, SIG_BYREF};
    clr_token token = 0;
    for (size_t i = 0; i < COUNT_OF(parameters) && !token && core->has_tables; i++)
        token = tables_find_signature(&core->tables,
                                      reader_of((uint8_t[]){0, 1, SIG_VOID, parameters[i]}, 4));
    return token;
}

bool site_has_core_signature(struct module *module)
{
    if (!module->core_signature && module_is_core_library(module))
        module->core_signature = find_core_signature(module);
    return module->core_signature;
}

clr_token site_core_signature(struct site *site)
{
    if (!site_has_core_signature(site->module))
        site->module->core_signature = hook_signature(site, HOOK_IN_HANDLER, false, 1, false);
    site->failed |= !site->module->core_signature;
    return site->module->core_signature;
}

void site_add_hook_of_this(struct site *site, struct buffer *code, enum hook_use use,
                           ADDRESS_HOOK void (*hook)(const uintptr_t *))
{
    if (!site_hooks_poll())
        use = HOOK_IN_HANDLER;
    clr_token signature = module_is_core_library(site->module)
                              ? site_core_signature(site)
                              : hook_signature(site, use, false, 1, false);
    site->failed |= !signature;
    il_add(code, IL_LDARGA_S, 0);
    il_add(code, IL_CONV_U, 0);
    il_add(code, IL_LDC_I8, (uintptr_t)hook);
    il_add(code, IL_CONV_I, 0);
    il_add(code, IL_CALLI, signature);
}
