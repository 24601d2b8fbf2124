/* Writes the IL that hands a method's values to the hooks of values.h. */
#include "agent/capture.h"
#include "agent/clr/names.h"
#include "agent/il/opcodes.h"
#include "agent/il/signature.h"
#include "agent/probes/tracing/values.h"
#include "agent/runtime.h"
#include "agent/values/naming.h"
#include "agent/values/secrets.h"
#include "base/text.h"

enum { PARAMETER_IN = 1, PARAMETER_OUT = 2 };
enum { BRANCH_BYTES = 5 };

#define ELEMENT(element) reader_of((const uint8_t[]){element}, 1)

/* A value that has been put aside in a local. */
struct held {
    struct planned_value value;
    uint32_t local;
};

struct held_list {
    struct held *items;
    size_t count, capacity;
};

struct writing {
    struct values *values;
    const struct value_options *options;
    struct site *site;
    struct il_hooks *hooks;
    uint64_t tag;
    struct clr_import *import;
    struct method_facts method;
    struct held_list at_entry, at_exit;
    uint32_t exception; /* a local */
    bool has_parameters;
};

static void keep(struct writing *w, struct held_list *list, struct held held)
{
    w->site->failed |= !ARRAY_PUSH(*list, held);
}

static struct reader next_type(struct reader *from)
{
    sig_skip_modifiers(from);
    struct reader type = *from;
    sig_skip_type(from);
    type.left -= from->left;
    return type;
}

static uint32_t store_in_local(struct writing *w, struct buffer *code, struct reader type)
{
    uint32_t local = site_add_local(w->site, w->hooks, type);
    il_add(code, IL_STLOC, local);
    return local;
}

/* Takes a value of this type off the stack. Copies, since a parameter whose address is taken could
 * no longer be kept in a register. */
static struct held hold(struct writing *w, struct buffer *code, uint32_t slot, struct reader type)
{
    struct held held = {{slot}};
    struct planned_value *value = &held.value;
    uint8_t element = type.left ? *type.next : 0;
    if (element == SIG_TYPED_REFERENCE) {
        value->typed = value->by_ref = true;
        value->type = &unknown_type; /* if it is empty */
        held.local = store_in_local(w, code, type);
        return held;
    }
    if (primitive_type(element) || sig_is_reference(type)) {
        value->type = primitive_type(element) ? primitive_type(element) : &reference_type;
        held.local = store_in_local(w, code, primitive_type(element) ? type : ELEMENT(SIG_OBJECT));
        return held;
    }
    struct reader target = type;
    value->by_ref = element == SIG_BYREF;
    reader_take(&target, value->by_ref);
    value->stars = sig_skip_pointers(&target);
    element = target.left ? *target.next : 0;
    value->stars += element == SIG_FUNCTION_POINTER;
    bool opaque = element == SIG_VOID || element == SIG_FUNCTION_POINTER;
    bool indirect = value->by_ref || value->stars;
    if (!opaque && !primitive_type(element) && !sig_is_reference(target) &&
        !naming_is_harmless(w->site->module, w->method.type, target, indirect)) {
        opaque = true;
        value->alias = types_alias(w->values->types, w->site->module, target, indirect);
        w->site->failed |= !value->alias;
    }
    if (!value->by_ref)
        il_add(code, IL_LDLOCA,
               store_in_local(w, code, value->stars ? ELEMENT(SIG_NATIVE_INT) : type));
    /* For a pointer, it has the type that the last star leads to. */
    value->typed = true;
    value->opaque = opaque;
    il_add(code, IL_MKREFANY,
           site_type_token(w->site, opaque                     ? ELEMENT(SIG_NATIVE_INT)
                                    : sig_is_reference(target) ? ELEMENT(SIG_OBJECT)
                                                               : target));
    held.local = store_in_local(w, code, ELEMENT(SIG_TYPED_REFERENCE));
    return held;
}

/* Nothing of it is touched; any address will do. */
static struct held redacted(struct writing *w, uint32_t slot)
{
    return (struct held){{slot, .type = &redacted_type}, w->exception};
}

static void add_address(struct buffer *code, uint32_t local)
{
    il_add(code, IL_LDLOCA, local);
    il_add(code, IL_CONV_U, 0);
}

static void add_word(struct buffer *code, uintptr_t word)
{
    il_add(code, IL_LDC_I8, word);
    il_add(code, IL_CONV_U, 0);
}

static void do_nothing(UNUSED uint64_t tag)
{
}

/* Calls the hook until it answers false. */
static void add_repeated(struct writing *w, struct buffer *code, uintptr_t hook, uintptr_t first,
                         const struct held *held, size_t count)
{
    size_t start = code->size;
    il_add(code, IL_LDC_I8, w->tag);
    add_word(code, first);
    for (size_t i = 0; i < count; i++)
        add_address(code, held[i].local);
    site_add_call(w->site, code, HOOK_USUAL, hook, (uint32_t)count + 1, true);
    if (site_hooks_poll()) {
        il_add(code, IL_BRTRUE, start - (code->size + BRANCH_BYTES));
    } else {
        struct buffer poll = {0};
        site_add_hook(w->site, &poll, HOOK_WITH_TRANSITION, do_nothing, 0);
        il_add(code, IL_BRFALSE, poll.size + BRANCH_BYTES);
        buffer_add(code, poll.bytes, poll.size);
        il_add(code, IL_FIRST_LONG_BRANCH, start - (code->size + BRANCH_BYTES));
        w->site->failed |= poll.failed;
        buffer_free(&poll);
    }
    w->hooks->max_stack = MAX(w->hooks->max_stack, (uint32_t)count + 4);
}

static void add_values_hook(struct writing *w, struct buffer *code, enum step_code step,
                            const struct held *held, size_t count)
{
    struct value_plan *plan = malloc(sizeof *plan + count * sizeof *plan->values);
    if (!plan) {
        w->site->failed = true;
        return;
    }
    plan->step = step;
    plan->count = (uint32_t)count;
    plan->may_be_slow = false;
    for (size_t i = 0; i < count; i++) {
        plan->values[i] = held[i].value;
        plan->may_be_slow |= held[i].value.typed || held[i].value.type == &reference_type;
    }
    plan->next = atomic_exchange(&w->values->plans, plan);
    add_repeated(w, code, (uintptr_t)values_hook, (uintptr_t)plan, held, count);
}

static void add_exception_hook(struct writing *w, struct buffer *code, enum hook_use use,
                               enum step_code step)
{
    il_add(code, IL_LDC_I8, w->tag);
    add_word(code, step);
    add_address(code, w->exception);
    site_add_call(w->site, code, use, (uintptr_t)values_exception_hook, 2, false);
}

/* Appends the signature of the method's type, over its own generic parameters. */
static void add_own_type(const struct writing *w, bool of_struct, struct buffer *out)
{
    void *cursor = NULL;
    clr_token parameter;
    uint32_t count = 0, one;
    while (COM_CALL(w->import, EnumGenericParams, &cursor, w->method.type, &parameter, 1, &one) ==
           COM_OK)
        count++;
    COM_CALL(w->import, CloseEnum, cursor);
    if (count)
        buffer_add_byte(out, SIG_INSTANTIATION);
    buffer_add_byte(out, of_struct ? SIG_VALUE_TYPE : SIG_CLASS);
    sig_add_token(out, w->method.type);
    if (count)
        sig_add_number(out, count);
    for (uint32_t i = 0; i < count; i++) {
        buffer_add_byte(out, SIG_TYPE_PARAMETER);
        sig_add_number(out, i);
    }
}

static struct held hold_this(struct writing *w, struct buffer *code)
{
    il_add(code, IL_LDARG, 0);
    if (!names_is_struct(w->import, w->method.type))
        return hold(w, code, SLOT_THIS, ELEMENT(SIG_OBJECT));
    struct buffer type = {0};
    buffer_add_byte(&type, SIG_BYREF);
    add_own_type(w, true, &type);
    w->site->failed |= type.failed;
    struct held held = hold(w, code, SLOT_THIS, reader_of(type.bytes, type.size));
    buffer_free(&type);
    return held;
}

/* In a TypedReference, even if it is a class. The method that made it has run, so naming it
 * loads nothing. */
static struct held hold_state_machine(struct writing *w, struct buffer *code)
{
    struct buffer type = {0};
    bool of_struct = names_is_struct(w->import, w->method.type);
    il_add(code, IL_LDARG, 0);
    add_own_type(w, of_struct, &type);
    w->site->failed |= type.failed;
    if (!of_struct)
        il_add(code, IL_LDLOCA, store_in_local(w, code, ELEMENT(SIG_OBJECT)));
    il_add(code, IL_MKREFANY, site_type_token(w->site, reader_of(type.bytes, type.size)));
    buffer_free(&type);
    return (struct held){{SLOT_THIS, .typed = true, .by_ref = true},
                         store_in_local(w, code, ELEMENT(SIG_TYPED_REFERENCE))};
}

/* `get_Password` returns a secret, and `set_Password` takes one. */
static bool is_secret_accessor(const struct writing *w, const char *prefix)
{
    const char *name = strrchr(w->method.name, '.'); /* after an interface's name */
    name = name ? name + 1 : w->method.name;
    return text_starts(name, prefix) && is_secret(w->options, name + strlen(prefix));
}

static void hold_parameter(struct writing *w, uint32_t index, uint32_t argument, struct reader type)
{
    clr_token token;
    const char *name = "";
    uint32_t flags = 0, slot = SLOT_FIRST_PARAMETER + index;
    if (COM_SUCCEEDS(w->import, GetParamForMethodIndex, w->method.token, index + 1, &token)) {
        COM_CALL(w->import, GetNameFromToken, token, &name);
        COM_CALL(w->import, GetParamProps, token, NULL, NULL, NULL, 0, NULL, &flags, NULL, NULL,
                 NULL);
    }
    flags &= PARAMETER_IN | PARAMETER_OUT;
    enum passing passing = *type.next != SIG_BYREF  ? PASS_VALUE
                           : flags == PARAMETER_OUT ? PASS_OUT
                           : flags == PARAMETER_IN  ? PASS_IN
                                                    : PASS_REF;
    capture_define(
        w->values->capture,
        (struct record){RECORD_PARAMETER, .parameter = {w->site->id, index, passing, name}});
    struct held held = redacted(w, slot);
    if (!is_secret(w->options, name) && !is_secret_accessor(w, "set_")) {
        il_add(&w->hooks->enter, IL_LDARG, argument);
        held = hold(w, &w->hooks->enter, slot, type);
    }
    if (passing != PASS_OUT)
        keep(w, &w->at_entry, held);
    if (passing == PASS_OUT || passing == PASS_REF)
        keep(w, &w->at_exit, held);
}

static void hold_values(struct writing *w, bool with_this)
{
    struct reader signature = w->method.signature;
    struct sig_method method = sig_read_method(&signature);
    struct reader result = next_type(&signature);
    w->has_parameters = method.parameters;
    if (!signature.failed && *result.next != SIG_VOID && is_secret_accessor(w, "get_")) {
        keep(w, &w->at_exit, redacted(w, SLOT_RESULT));
    } else if (!signature.failed && *result.next != SIG_VOID) {
        il_add(&w->hooks->on_result, IL_DUP, 0);
        keep(w, &w->at_exit, hold(w, &w->hooks->on_result, SLOT_RESULT, result));
    }
    if (method.has_hidden_this && with_this)
        keep(w, &w->at_entry, hold_this(w, &w->hooks->enter));
    for (uint32_t i = 0; i < method.parameters; i++) {
        struct reader type = next_type(&signature);
        if (signature.failed)
            break;
        hold_parameter(w, i, i + method.has_hidden_this, type);
    }
}

/* For SetResult or SetException of an async method's builder: true, and the type of the argument,
 * which is empty if there is none. */
static bool is_completion(const struct writing *w, clr_token callee, const char *name,
                          struct buffer *argument)
{
    struct method_facts method = {0};
    const uint8_t *bytes;
    uint32_t size;
    struct reader owner = {0};
    if (TOKEN_TABLE(callee) == TABLE_MEMBER_REF &&
        COM_SUCCEEDS(w->import, GetMemberRefProps, callee, &method.type, NULL, 0, NULL, &bytes,
                     &size))
        method.signature = reader_of(bytes, size);
    else if (TOKEN_TABLE(callee) != TABLE_METHOD || !metadata_method(w->import, callee, &method))
        return false;
    if (!COM_SUCCEEDS(w->import, GetNameFromToken, callee, &method.name) ||
        !text_equal(method.name, name))
        return false;
    if (TOKEN_TABLE(method.type) == TABLE_TYPE_SPEC &&
        COM_SUCCEEDS(w->import, GetTypeSpecFromToken, method.type, &bytes, &size)) {
        owner = reader_of(bytes, size);
        reader_take(&owner, 2); /* an instantiation, of a class or a struct */
        method.type = sig_read_token(&owner);
    }
    const char *type = "";
    if (TOKEN_TABLE(method.type) == TABLE_TYPE || TOKEN_TABLE(method.type) == TABLE_TYPE_REF)
        COM_CALL(w->import, GetNameFromToken, method.type, &type);
    uint32_t count = sig_read_method(&method.signature).parameters;
    sig_skip_type(&method.signature);
    buffer_clear(argument);
    if (count)
        sig_copy_type(&method.signature, &(struct sig_arguments){owner}, argument);
    return strstr(type, "MethodBuilder") && count <= 1 && !method.signature.failed;
}

static void hook_completion(struct writing *w, clr_token callee)
{
    struct buffer type = {0}, code = {0};
    struct held result;
    if (is_completion(w, callee, "SetResult", &type)) {
        if (type.size) {
            il_add(&code, IL_DUP, 0);
            result = hold(w, &code, SLOT_RESULT, reader_of(type.bytes, type.size));
        }
        add_values_hook(w, &code, STEP_COMPLETION, &result, type.size > 0);
    } else if (is_completion(w, callee, "SetException", &type) && type.size) {
        il_add(&code, IL_DUP, 0);
        il_add(&code, IL_STLOC, w->exception);
        add_exception_hook(w, &code, HOOK_USUAL, STEP_COMPLETION);
    }
    if (code.size && !ARRAY_PUSH(w->hooks->on_calls, (struct il_call_hook){callee, code})) {
        w->site->failed = true;
        buffer_free(&code);
    }
    buffer_free(&type);
}

static bool is_state_machine(const struct writing *w)
{
    const char *type = "";
    COM_CALL(w->import, GetNameFromToken, w->method.type, &type);
    return text_equal(w->method.name, "MoveNext") && type[0] == '<';
}

/* Returns whether it is an async method's: whether it completes a task. */
static bool hook_completions(struct writing *w)
{
    struct il_body body;
    struct map seen = {0};
    size_t before = w->hooks->on_calls.count;
    struct reader from =
        site_body(w->site, &body) ? reader_of(body.code, body.code_bytes) : reader_of(NULL, 0);
    for (struct il_instruction instruction; il_read(&from, &instruction);) {
        clr_token callee =
            instruction.opcode == IL_CALL ? (clr_token)load_fixed(instruction.operand, 4) : 0;
        if (callee && !map_get(&seen, callee) && map_put(&seen, callee, 1))
            hook_completion(w, callee);
    }
    map_free(&seen);
    ARRAY_FREE(body.clauses);
    return w->hooks->on_calls.count > before;
}

static void add_stack_hooks(struct writing *w, struct buffer *code)
{
    for (int i = 0; i < 3; i++)
        il_add(code, IL_LDC_I8, w->tag);
    site_add_call(w->site, code, HOOK_USUAL, (uintptr_t)watching_is_recorded, 0, true);
    il_add(code, IL_CONV_U, 0);
    site_add_call(w->site, code, HOOK_WITH_TRANSITION, (uintptr_t)watching_take_stack, 1, true);
    il_add(code, IL_CONV_U, 0);
    site_add_call(w->site, code, HOOK_USUAL, (uintptr_t)watching_note_stack, 1, false);
}

static void instrument(struct writing *w)
{
    struct il_hooks *hooks = w->hooks;
    const struct tracer *tracer = w->options->watching ? &watching_tracer : &calls_tracer;
    hooks->max_stack = MAX(hooks->max_stack, 6);
    w->exception = site_add_local(w->site, hooks, ELEMENT(SIG_OBJECT));
    bool is_step = is_state_machine(w);
    bool is_async = is_step && task_numbers_work() && hook_completions(w);
    if (is_step && !is_async && w->options->watching)
        return; /* an iterator's steps are no calls of it */
    struct held machine = is_async ? hold_state_machine(w, &hooks->enter) : (struct held){0};
    hold_values(w, w->options->with_this && !is_step);

    site_add_hook(w->site, &hooks->enter, HOOK_USUAL,
                  is_async && w->options->watching ? watching_enter_step : tracer->enter, w->tag);
    if (w->at_entry.count || w->has_parameters)
        add_values_hook(w, &hooks->enter, STEP_ARGUMENTS, w->at_entry.items, w->at_entry.count);
    if (w->options->with_stacks && !is_async)
        add_stack_hooks(w, &hooks->enter);
    if (is_async) {
        add_repeated(w, &hooks->enter, (uintptr_t)values_async_hook, STEP_RESUMES, &machine, 1);
        add_repeated(w, &hooks->leave, (uintptr_t)values_async_hook, STEP_SUSPENDS, &machine, 1);
    }
    if (w->at_exit.count)
        add_values_hook(w, &hooks->leave, STEP_RESULTS, w->at_exit.items, w->at_exit.count);
    site_add_hook(w->site, &hooks->leave, HOOK_USUAL, tracer->leave, w->tag);

    il_add(&hooks->on_exception, IL_DUP, 0);
    il_add(&hooks->on_exception, IL_STLOC, w->exception);
    add_exception_hook(w, &hooks->unwind, HOOK_IN_HANDLER, STEP_RESULTS);
    site_add_hook(w->site, &hooks->unwind, HOOK_IN_HANDLER, tracer->unwind, w->tag);
    site_add_hook(w->site, &hooks->tail_call, HOOK_USUAL, tracer->tail_call, w->tag);
}

void values_instrument(struct values *values, struct site *site, struct il_hooks *hooks,
                       uint64_t tag)
{
    struct writing w = {values, &values->capture->options.values, site, hooks,
                        tag,    module_import(site->module)};
    if (w.import && metadata_method(w.import, TOKEN(TABLE_METHOD, site->row), &w.method))
        instrument(&w);
    else
        site->failed = true;
    ARRAY_FREE(w.at_entry);
    ARRAY_FREE(w.at_exit);
}
