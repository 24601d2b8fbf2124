#include "agent/rewriter.h"

#include "agent/capture.h"
#include "agent/domains.h"
#include "agent/inliners.h"
#include "agent/runtime.h"
#include "agent/site.h"
#include "agent/writable.h"
#include "format/calls.h"

_Static_assert(sizeof(struct il_moved) == sizeof(struct clr_il_map), "the map is passed as it is");

/* Methods to name to the runtime in one call. */
struct batch {
    ARRAY(clr_id) modules;
    ARRAY(clr_token) tokens;
};

static _Atomic uint32_t next_id = STEP_FIRST_METHOD;

uint32_t rewriter_new_id(void)
{
    return atomic_fetch_add(&next_id, 1);
}

/* Needs the module's lock. */
static struct method_state *state_of(struct module *module, uint32_t row)
{
    return ARRAY_EXTEND(module->methods, (size_t)row + 1) ? &module->methods.items[row] : NULL;
}

static uint64_t wanted_by(const struct module *module, uint32_t row)
{
    return row < module->methods.count ? module->methods.items[row].wanted_by : 0;
}

static bool is_trusted(struct instance *instance, struct module *module)
{
    if (!runtime.framework || instance->capture->options.full_trust ||
        !domains_may_restrict(module))
        return true;
    if (!atomic_exchange(&instance->told_of_domains, true))
        capture_notice(
            instance->capture, instance->probe->subject,
            "code outside its first AppDomain was left alone, since rewritten code fails "
            "in a sandbox; if it has none, add --full-trust");
    return false;
}

bool rewriter_want(struct instance *instance, struct module *module, uint32_t row,
                   bool may_be_inlined)
{
    if (!is_trusted(instance, module) || !writable_prepare(instance, module)) {
        if (instance->probe->instrumented)
            instance->probe->instrumented(instance, &(struct site){module, row}, VERDICT_REFUSED);
        return true;
    }
    if (may_be_inlined)
        atomic_store(&module->has_inlinees, true);
    os_lock(&module->lock);
    struct method_state *state = state_of(module, row);
    bool ok = state && (!module_can_rejit(module) || ARRAY_PUSH(module->pending, row));
    if (ok)
        state->wanted_by |= instance->bit;
    os_unlock(&module->lock);
    return ok;
}

static void tell_verdict(const struct site *site, uint64_t bits, enum verdict verdict)
{
    EACH_CAPTURE (capture) {
        EACH_PROBE (instance, capture) {
            if (instance->bit & bits && instance->probe->instrumented)
                instance->probe->instrumented(instance, site, verdict);
        }
    }
}

void rewriter_refused(clr_id module_id, clr_token method)
{
    struct site site = {modules_find(module_id), TOKEN_ROW(method)};
    if (!site.module)
        return;
    os_lock(&site.module->lock);
    tell_verdict(&site, wanted_by(site.module, site.row), VERDICT_REFUSED);
    os_unlock(&site.module->lock);
}

static bool batch_add(struct batch *batch, const struct module *module, uint32_t row)
{
    return ARRAY_RESERVE(batch->tokens, batch->tokens.count + 1) &&
           ARRAY_PUSH(batch->modules, module->id) &&
           ARRAY_PUSH(batch->tokens, TOKEN(TABLE_METHOD, row));
}

static void batch_free(struct batch *batch)
{
    ARRAY_FREE(batch->modules);
    ARRAY_FREE(batch->tokens);
}

static void batch_request(struct batch *batch, bool with_inliners)
{
    uint32_t count = (uint32_t)batch->tokens.count;
    const clr_id *modules = batch->modules.items;
    const clr_token *tokens = batch->tokens.items;
    bool refused =
        count &&
        (with_inliners ? COM_CALL(runtime.info, RequestReJITWithInliners,
                                  CLR_BLOCK_INLINING | CLR_REPORT_INLINERS, count, modules, tokens)
                       : COM_CALL(runtime.info, RequestReJIT, count, modules, tokens)) < 0;
    for (size_t i = 0; refused && i < count; i++)
        rewriter_refused(modules[i], tokens[i]);
    batch_free(batch);
}

/* Compiling an inliner anew, from its own IL, is enough: the JIT is not allowed to inline. */
static void add_inliner(void *batch, struct module *module, uint32_t row)
{
    os_lock(&module->lock);
    struct method_state *state = state_of(module, row);
    if (state && !state->requested)
        state->requested = batch_add(batch, module, row);
    os_unlock(&module->lock);
}

static void tell_of_hidden_calls(const struct module *module, uint64_t bits)
{
    struct buffer text = {0};
    buffer_printf(&text,
                  "calls of some methods of %s are unseen where the JIT had inlined them: %s "
                  "cannot safely be asked where that is; start it with `clrsight run`",
                  module->name, runtime.name);
    EACH_CAPTURE (capture) {
        EACH_PROBE (instance, capture) {
            if (instance->bit & bits)
                capture_notice(capture, instance->probe->subject, buffer_text(&text));
        }
    }
    buffer_free(&text);
}

/* Moves to `rest` the methods whose inliners an old runtime must not be asked to search for. */
static void keep_searchable(struct module *module, struct batch *batch, struct batch *rest)
{
    struct inliner_searches searches = {0};
    bool prepared =
        inliners_prepare_search(module, batch->tokens.items, batch->tokens.count, &searches);
    uint64_t hidden_from = 0;
    size_t kept = 0;
    os_lock(&module->lock);
    ARRAY_EACH (token, batch->tokens) {
        uint32_t row = TOKEN_ROW(*token);
        enum inliner_search search = prepared ? searches.items[row] : SEARCH_UNSAFE;
        hidden_from |= search == SEARCH_UNSAFE ? wanted_by(module, row) : 0;
        if (search == SEARCH_SAFE)
            batch->tokens.items[kept++] = *token;
        else if (!batch_add(rest, module, row))
            tell_verdict(&(struct site){module, row}, wanted_by(module, row), VERDICT_NO_MEMORY);
    }
    os_unlock(&module->lock);
    batch->tokens.count = batch->modules.count = kept;
    if (hidden_from)
        tell_of_hidden_calls(module, hidden_from);
    ARRAY_FREE(searches);
}

void rewriter_request(struct module *module, bool running)
{
    struct batch batch = {0}, inliners = {0};
    os_lock(&module->lock);
    ARRAY_EACH (row, module->pending) {
        module->methods.items[*row].requested = true;
        if (!batch_add(&batch, module, *row))
            tell_verdict(&(struct site){module, *row}, wanted_by(module, *row), VERDICT_NO_MEMORY);
    }
    ARRAY_FREE(module->pending);
    os_unlock(&module->lock);
    inliners_find(module, add_inliner, &inliners);
    bool with_inliners = running && atomic_load(&module->has_inlinees);
    if (with_inliners && batch.tokens.count && runtime.major < 8)
        keep_searchable(module, &batch, &inliners);
    if (with_inliners && runtime.major >= 11)
        inliners_find_awaiters(module, batch.tokens.items, batch.tokens.count, add_inliner,
                               &inliners);
    batch_request(&batch, with_inliners);
    batch_request(&inliners, false);
}

/* Needs the module's lock. `deliver` hands the new body to the runtime. */
static bool rewrite(struct module *module, uint32_t row, const struct edited *edited,
                    bool (*deliver)(struct site *, struct il_result *, void *), void *target)
{
    struct method_state *state = &module->methods.items[row];
    if (!state->id)
        state->id = rewriter_new_id();
    struct site site = {module, row, state->id, edited->body};
    struct il_hooks hooks = {0};
    EACH_CAPTURE (capture) {
        EACH_PROBE (instance, capture) {
            if (instance->bit & state->wanted_by)
                instance->probe->instrument(instance, &site, &hooks);
        }
    }
    struct il_result result;
    enum verdict verdict = site_rewrite(&site, &hooks, &result);
    if (verdict == VERDICT_TRACED && !il_map_compose(&result.map, &edited->map))
        verdict = VERDICT_NO_MEMORY;
    if (verdict == VERDICT_TRACED && !deliver(&site, &result, target))
        verdict = VERDICT_REFUSED;
    tell_verdict(&site, state->wanted_by, verdict);
    il_result_free(&result);
    il_hooks_free(&hooks);
    return verdict == VERDICT_TRACED;
}

static bool deliver_to_rejit(UNUSED struct site *site, struct il_result *result, void *target)
{
    struct clr_rejit_control *control = target;
    if (!COM_SUCCEEDS(control, SetILFunctionBody, (uint32_t)result->body.size, result->body.bytes))
        return false;
    COM_CALL(control, SetILInstrumentedCodeMap, (uint32_t)result->map.count,
             (const struct clr_il_map *)result->map.items);
    return true;
}

bool rewriter_has_requested(clr_id module_id, clr_token method)
{
    struct module *module = modules_find(module_id);
    if (!module)
        return false;
    os_lock(&module->lock);
    struct method_state *state = state_of(module, TOKEN_ROW(method));
    bool requested = state && state->requested;
    os_unlock(&module->lock);
    return requested;
}

bool rewriter_give_body(clr_id module_id, clr_token method, const struct edited *edited,
                        struct clr_rejit_control *control)
{
    struct module *module = modules_find(module_id);
    if (!module)
        return false;
    os_lock(&module->lock);
    /* It may be an inliner that the runtime found by itself, and will not revert by itself. */
    struct method_state *state = state_of(module, TOKEN_ROW(method));
    if (state)
        state->requested = true;
    bool given = state && state->wanted_by &&
                 rewrite(module, TOKEN_ROW(method), edited, deliver_to_rejit, control);
    os_unlock(&module->lock);
    return given;
}

static bool deliver_in_place(struct site *site, struct il_result *result, void *function)
{
    struct module *module = site->module;
    if (!ARRAY_PUSH(module->bodies, result->body.bytes))
        return false;
    result->body = (struct buffer){0};
    if (!COM_SUCCEEDS(runtime.info, SetILFunctionBody, module->id, TOKEN(TABLE_METHOD, site->row),
                      ARRAY_LAST(module->bodies)))
        return false;
    COM_CALL(runtime.info, SetILInstrumentedCodeMap, *(clr_id *)function, true,
             (uint32_t)result->map.count, (const struct clr_il_map *)result->map.items);
    return true;
}

/* An emitted module has no methods yet when it loads, so the probes hear of each as it comes. */
static void announce_emitted(struct module *module, uint32_t row)
{
    os_lock(&module->announcing);
    os_lock(&module->lock);
    struct method_state *state = state_of(module, row);
    bool is_new = state && !state->seen;
    if (is_new)
        state->seen = true;
    os_unlock(&module->lock);
    if (is_new)
        captures_tell((struct happening){ON_METHOD_EMITTED, .module = module, .number = row});
    os_unlock(&module->announcing);
}

static struct module *locate(clr_id function, uint32_t *row)
{
    clr_id module_id;
    clr_token token;
    if (!COM_SUCCEEDS(runtime.info, GetFunctionInfo, function, NULL, &module_id, &token) ||
        TOKEN_TABLE(token) != TABLE_METHOD || !TOKEN_ROW(token))
        return NULL;
    *row = TOKEN_ROW(token);
    struct module *module = modules_find(module_id);
    if (module && module->flags & CLR_MODULE_DYNAMIC)
        announce_emitted(module, *row);
    return module;
}

static bool is_generic(struct module *module, uint32_t row)
{
    struct clr_import *import = atomic_load(&module->import); /* open, if any of it is traced */
    struct method_facts method;
    return import && metadata_method(import, TOKEN(TABLE_METHOD, row), &method) &&
           (metadata_is_generic(import, method.token) || metadata_is_generic(import, method.type));
}

/* Needs the module's lock. All tiers and instantiations share the body, so it is done again only
 * when a chained profiler has put another in its place. */
static void replace(struct module *module, uint32_t row, clr_id function)
{
    struct method_state *state = &module->methods.items[row];
    struct edited edited =
        edits_before_replacing((struct clr_method){module->id, TOKEN(TABLE_METHOD, row)});
    if (!state->replaced || state->wrapped != edited.body.next) {
        state->replaced = true;
        state->wrapped = edited.body.next;
        rewrite(module, row, &edited, deliver_in_place, &function);
    }
    ARRAY_FREE(edited.map);
}

void rewriter_before_compiling(clr_id function)
{
    uint32_t row;
    struct module *module = locate(function, &row);
    /* Where ReJIT serves, the original of a wanted method is compiled only for a generic
     * instantiation over a collectible type, which ReJIT skips; or to replace a running frame,
     * whose IL must not change under it. */
    if (!module || (module_can_rejit(module) &&
                    (atomic_load(&module->originals_may_run) || !is_generic(module, row))))
        return;
    os_lock(&module->lock);
    if (wanted_by(module, row))
        replace(module, row, function);
    os_unlock(&module->lock);
}

bool rewriter_may_inline(clr_id function)
{
    uint32_t row;
    struct module *module = locate(function, &row);
    if (!module)
        return true;
    os_lock(&module->lock);
    bool wanted = wanted_by(module, row);
    os_unlock(&module->lock);
    return !wanted;
}

bool rewriter_may_use_precompiled(clr_id function)
{
    uint32_t row;
    struct module *module = locate(function, &row);
    return !module || inliners_stay_within(module);
}

/* Returns whether anything in the module that can be inlined is still wanted. */
static bool release_in(struct module *module, uint64_t bits, struct batch *changes)
{
    bool still_wanted = false;
    os_lock(&module->lock);
    for (uint32_t row = 1; row < module->methods.count; row++) {
        struct method_state *state = &module->methods.items[row];
        bool changed = state->wanted_by & bits && state->requested;
        state->wanted_by &= ~bits;
        still_wanted |= state->wanted_by != 0;
        if (changed)
            batch_add(changes, module, row);
    }
    os_unlock(&module->lock);
    return still_wanted && atomic_load(&module->has_inlinees);
}

static void revert_all(const struct module_list *modules)
{
    struct batch batch = {0};
    ARRAY_EACH (module, *modules) {
        os_lock(&(*module)->lock);
        for (uint32_t row = 1; row < (*module)->methods.count; row++) {
            struct method_state *state = &(*module)->methods.items[row];
            if (state->requested && !state->wanted_by)
                state->requested = !batch_add(&batch, *module, row);
        }
        os_unlock(&(*module)->lock);
    }
    if (batch.tokens.count)
        COM_CALL(runtime.info, RequestRevert, (uint32_t)batch.tokens.count, batch.modules.items,
                 batch.tokens.items, NULL);
    batch_free(&batch);
}

void rewriter_release(uint64_t bits)
{
    struct module_list modules;
    struct batch changes = {0};
    bool still_wanted = false;
    modules_hold_all(&modules);
    ARRAY_EACH (module, modules)
        still_wanted |= release_in(*module, bits, &changes);
    /* The old code may have a method inlined that is still wanted, so it comes back only last; and
     * never once a chained profiler has edited code, which it may lack. */
    if (still_wanted || edits_exist())
        batch_request(&changes, false);
    else
        revert_all(&modules);
    batch_free(&changes);
    modules_release(&modules);
}
