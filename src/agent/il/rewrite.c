#include "agent/il/rewrite.h"

#include "agent/il/body.h"
#include "agent/il/opcodes.h"
#include "agent/il/signature.h"

enum { MAX_LOCALS = 0xfffe, MAX_CODE_BYTES = 16 << 20, MAX_CLAUSES = 0xffff };

/* A four-byte distance in the new code, filled in once all is placed. */
struct jump {
    size_t place, origin;
    int64_t label;
};

/* A tail call or a `jmp`, moved behind the protected region. */
struct tail_exit {
    uint32_t old_offset, old_bytes; /* with its prefixes */
    uint32_t first_local, argument_count;
    bool returns;
    size_t label;
};

struct rewrite {
    const struct il_hooks *hooks;
    const struct il_module *module;
    struct il_result *result;
    struct il_body body;
    enum verdict verdict;
    bool wraps; /* there are hooks for its exits */

    struct buffer code;
    /* New offsets; 0 for none. A label is an old offset, or one of our own that follow those. */
    ARRAY(uint32_t) labels;
    ARRAY(struct jump) jumps;
    ARRAY(struct tail_exit) exits;
    size_t done_label;
    uint16_t last_opcode;

    struct buffer local_types; /* the old ones, then ours */
    uint32_t old_locals, local_count;
    bool has_result;
    uint32_t result_local;
};

static void fail(struct rewrite *w, enum verdict verdict)
{
    if (w->verdict == VERDICT_TRACED)
        w->verdict = verdict;
}

static void check_memory(struct rewrite *w, bool allocated)
{
    if (!allocated)
        fail(w, VERDICT_NO_MEMORY);
}

static size_t new_label(struct rewrite *w)
{
    check_memory(w, ARRAY_PUSH(w->labels, 0));
    return w->labels.count - 1;
}

static void place_label(struct rewrite *w, size_t label)
{
    w->labels.items[label] = (uint32_t)w->code.size;
}

static void map_offset(struct rewrite *w, uint32_t old_offset)
{
    struct il_moved moved = {old_offset, (uint32_t)w->code.size, 1};
    check_memory(w, ARRAY_PUSH(w->result->map, moved));
}

/* The runtime keeps the map, and searches it from the start for each offset that the JIT reports.
 * In optimized code those are only the starts of statements. */
static void map_instruction(struct rewrite *w, uint32_t old_offset, uint16_t opcode)
{
    if (w->module->unoptimized || il_may_start_statement(w->last_opcode, opcode))
        map_offset(w, old_offset);
    w->last_opcode = opcode;
}

static void add_code(struct rewrite *w, const struct buffer *code)
{
    check_memory(w, !code->failed);
    buffer_add(&w->code, code->bytes, code->size);
}

static void add_branch(struct rewrite *w, uint16_t opcode, int64_t label)
{
    il_add(&w->code, opcode, 0);
    check_memory(w, ARRAY_PUSH(w->jumps, (struct jump){w->code.size - 4, w->code.size, label}));
}

static int64_t old_target(struct rewrite *w, uint32_t next, const uint8_t *distance, size_t size)
{
    int64_t target =
        (int64_t)next + (size == 1 ? (int8_t)*distance : (int32_t)load_fixed(distance, 4));
    if (target < 0 || target >= w->body.code_bytes)
        fail(w, VERDICT_BAD_IL);
    return target;
}

static void add_switch(struct rewrite *w, const struct il_instruction *instruction, uint32_t next)
{
    buffer_add_byte(&w->code, IL_SWITCH);
    size_t table = w->code.size;
    buffer_add(&w->code, instruction->operand, instruction->operand_bytes);
    for (size_t at = 4; at < instruction->operand_bytes; at += 4) {
        struct jump jump = {table + at, w->code.size,
                            old_target(w, next, instruction->operand + at, 4)};
        check_memory(w, ARRAY_PUSH(w->jumps, jump));
    }
}

/* Reads prefixes up to a call. True if `tail.` is among them. */
static bool read_tail_call(struct reader *from, struct il_call *call)
{
    bool tail = false;
    struct il_instruction instruction = {0};
    *call = (struct il_call){0};
    while (il_read(from, &instruction) &&
           (instruction.opcode == IL_TAIL || instruction.opcode == IL_CONSTRAINED)) {
        tail |= instruction.opcode == IL_TAIL;
        call->constrained |= instruction.opcode == IL_CONSTRAINED;
    }
    call->opcode = instruction.opcode;
    bool is_call =
        call->opcode == IL_CALL || call->opcode == IL_CALLI || call->opcode == IL_CALLVIRT;
    if (!tail || !is_call || from->failed)
        return false;
    call->token = (uint32_t)load_fixed(instruction.operand, 4);
    return true;
}

/* A tail call may not stand in a protected region, and as an ordinary call it could overflow the
 * stack. `leave` empties the evaluation stack, so the arguments travel in locals. */
static void add_tail_exit(struct rewrite *w, const struct il_call *call, uint32_t offset,
                          uint32_t next)
{
    struct tail_exit exit = {offset, next - offset, w->local_count, .returns = call != NULL};
    if (call && !w->module->call_arguments(w->module->context, call, &w->local_types,
                                           &exit.argument_count)) {
        fail(w, VERDICT_TAIL_CALL);
        return;
    }
    if (exit.argument_count > MAX_LOCALS - MIN(w->local_count, MAX_LOCALS)) {
        fail(w, VERDICT_TOO_LARGE);
        return;
    }
    w->local_count += exit.argument_count;
    for (uint32_t i = exit.argument_count; i--;)
        il_add(&w->code, IL_STLOC, exit.first_local + i);
    exit.label = new_label(w);
    add_branch(w, IL_LEAVE, (int64_t)exit.label);
    check_memory(w, ARRAY_PUSH(w->exits, exit));
}

static void add_call_hooks(struct rewrite *w, const struct il_instruction *call)
{
    ARRAY_EACH (hook, w->hooks->on_calls) {
        if (hook->callee == load_fixed(call->operand, 4))
            add_code(w, &hook->code);
    }
}

static void copy_instruction(struct rewrite *w, struct reader *from)
{
    const uint8_t *start = from->next;
    uint32_t offset = (uint32_t)(start - w->body.code);
    place_label(w, offset);

    struct reader past_call = *from;
    struct il_call call;
    struct il_instruction instruction;
    if (w->wraps && *start == IL_TAIL >> 8 && read_tail_call(&past_call, &call)) {
        *from = past_call;
        map_instruction(w, offset, call.opcode);
        add_tail_exit(w, &call, offset, (uint32_t)(from->next - w->body.code));
        return;
    }
    if (!il_read(from, &instruction) || (w->wraps && instruction.opcode == IL_TAIL)) {
        fail(w, VERDICT_BAD_IL);
        return;
    }
    map_instruction(w, offset, instruction.opcode);
    uint32_t next = (uint32_t)(from->next - w->body.code);
    uint16_t branch = il_long_branch(instruction.opcode);
    if (branch) {
        add_branch(w, branch, old_target(w, next, instruction.operand, instruction.operand_bytes));
    } else if (instruction.opcode == IL_SWITCH) {
        add_switch(w, &instruction, next);
    } else if (w->wraps && instruction.opcode == IL_JMP) {
        add_tail_exit(w, NULL, offset, next);
    } else if (w->wraps && instruction.opcode == IL_RET) {
        if (w->has_result)
            il_add(&w->code, IL_STLOC, w->result_local);
        add_branch(w, IL_LEAVE, (int64_t)w->done_label);
    } else {
        if (instruction.opcode == IL_CALL)
            add_call_hooks(w, &instruction);
        buffer_add(&w->code, start, next - offset);
    }
}

static uint32_t moved(struct rewrite *w, uint32_t old_offset)
{
    uint32_t offset = old_offset <= w->body.code_bytes ? w->labels.items[old_offset] : 0;
    if (!offset)
        fail(w, VERDICT_BAD_IL);
    return offset;
}

static void copy_code(struct rewrite *w)
{
    il_add(&w->code, IL_NOP, 0); /* so that a jump to the old start is not to the region's own */
    struct reader from = reader_of(w->body.code, w->body.code_bytes);
    while (from.left && !w->verdict)
        copy_instruction(w, &from);
    place_label(w, w->body.code_bytes);
    ARRAY_EACH (clause, w->body.clauses) {
        clause->try_start = moved(w, clause->try_start);
        clause->try_end = moved(w, clause->try_end);
        clause->handler_start = moved(w, clause->handler_start);
        clause->handler_end = moved(w, clause->handler_end);
        if (clause->flags & IL_CLAUSE_FILTER)
            clause->type_or_filter = moved(w, clause->type_or_filter);
    }
}

/* Only a filter gets to see an exception without catching it. */
static void add_filter(struct rewrite *w, size_t start)
{
    struct il_clause ours = {IL_CLAUSE_FILTER, .try_start = (uint32_t)start};
    ours.try_end = ours.type_or_filter = (uint32_t)w->code.size;
    add_code(w, &w->hooks->on_exception);
    il_add(&w->code, IL_POP, 0);
    il_add(&w->code, IL_LDC_I4, 0);
    il_add(&w->code, IL_ENDFILTER, 0);
    ours.handler_start = (uint32_t)w->code.size;
    il_add(&w->code, IL_POP, 0);
    il_add(&w->code, IL_RETHROW, 0);
    ours.handler_end = (uint32_t)w->code.size;
    check_memory(w, ARRAY_PUSH(w->body.clauses, ours));
}

/* Makes all from `start` on a protected region. */
static void add_fault_handler(struct rewrite *w, size_t start)
{
    struct il_clause ours = {IL_CLAUSE_FAULT, .try_start = (uint32_t)start};
    ours.try_end = ours.handler_start = (uint32_t)w->code.size;
    add_code(w, &w->hooks->unwind);
    il_add(&w->code, IL_ENDFINALLY, 0);
    ours.handler_end = (uint32_t)w->code.size;
    check_memory(w, ARRAY_PUSH(w->body.clauses, ours));
}

static void add_exits(struct rewrite *w)
{
    place_label(w, w->done_label);
    if (w->has_result && w->hooks->on_result.size) {
        il_add(&w->code, IL_LDLOC, w->result_local);
        add_code(w, &w->hooks->on_result);
        il_add(&w->code, IL_POP, 0);
    }
    add_code(w, &w->hooks->leave);
    if (w->has_result)
        il_add(&w->code, IL_LDLOC, w->result_local);
    il_add(&w->code, IL_RET, 0);

    ARRAY_EACH (exit, w->exits) {
        place_label(w, exit->label);
        map_offset(w, exit->old_offset);
        add_code(w, &w->hooks->tail_call);
        for (uint32_t i = 0; i < exit->argument_count; i++)
            il_add(&w->code, IL_LDLOC, exit->first_local + i);
        buffer_add(&w->code, w->body.code + exit->old_offset, exit->old_bytes);
        if (exit->returns)
            il_add(&w->code, IL_RET, 0);
    }
}

static void resolve_jumps(struct rewrite *w)
{
    check_memory(w, !w->code.failed);
    for (size_t i = 0; i < w->jumps.count && !w->verdict; i++) {
        const struct jump *jump = &w->jumps.items[i];
        uint32_t target = w->labels.items[jump->label];
        if (!target)
            fail(w, VERDICT_BAD_IL); /* into the middle of an instruction */
        store_fixed(w->code.bytes + jump->place, (uint64_t)target - jump->origin, 4);
    }
}

/* An old local can hold the result if it has the very type, and no `finally` can still read it.
 * That saves defining a signature, which is slow. */
static bool can_hold_result(const struct rewrite *w, size_t type_start, struct reader result_type)
{
    return !w->body.clauses.count && !w->local_types.failed &&
           w->local_types.size - type_start == result_type.left &&
           memcmp(w->local_types.bytes + type_start, result_type.next, result_type.left) == 0;
}

static void read_locals(struct rewrite *w, struct reader signature)
{
    sig_read_method(&signature);
    sig_skip_modifiers(&signature);
    struct reader result_type = signature;
    sig_skip_type(&signature);
    if (signature.failed) {
        fail(w, VERDICT_BAD_SIGNATURE);
        return;
    }
    result_type.left -= signature.left;
    w->has_result = *result_type.next != SIG_VOID;

    struct reader locals = {0};
    if (w->body.locals & 0xffffff) {
        locals = w->module->read_locals(w->module->context, w->body.locals);
        if (reader_byte(&locals) != SIG_LOCALS)
            reader_fail(&locals);
        w->old_locals = sig_read_number(&locals);
    }
    w->local_count = w->result_local = w->old_locals;
    for (uint32_t i = 0; i < w->old_locals && !locals.failed; i++) {
        size_t type_start = w->local_types.size;
        sig_copy_type(&locals, NULL, &w->local_types);
        if (can_hold_result(w, type_start, result_type))
            w->result_local = i;
    }
    if (locals.failed)
        fail(w, VERDICT_BAD_SIGNATURE);
    check_memory(w, !w->hooks->local_types.failed);
    buffer_add(&w->local_types, w->hooks->local_types.bytes, w->hooks->local_types.size);
    w->local_count += w->hooks->local_count;
    if (w->has_result && w->result_local == w->old_locals) {
        buffer_add(&w->local_types, result_type.next, result_type.left);
        w->result_local = w->local_count++;
    }
}

static void define_locals(struct rewrite *w)
{
    struct buffer signature = {0};
    buffer_add_byte(&signature, SIG_LOCALS);
    sig_add_number(&signature, w->local_count);
    buffer_add(&signature, w->local_types.bytes, w->local_types.size);
    check_memory(w, !signature.failed && !w->local_types.failed);
    if (!w->verdict && !(w->body.locals = w->module->define_locals(w->module->context, &signature)))
        fail(w, VERDICT_REFUSED);
    buffer_free(&signature);
}

static void rewrite(struct rewrite *w, struct reader signature)
{
    if (w->body.code_bytes > MAX_CODE_BYTES || w->body.clauses.count >= MAX_CLAUSES - 1)
        fail(w, VERDICT_TOO_LARGE);
    w->done_label = (size_t)w->body.code_bytes + 1;
    check_memory(w, w->verdict || ARRAY_EXTEND(w->labels, w->done_label + 1));
    if (w->wraps)
        read_locals(w, signature);
    if (w->verdict)
        return;
    add_code(w, &w->hooks->enter);
    copy_code(w);
    if (w->wraps && !w->verdict) {
        if (w->hooks->on_exception.size)
            add_filter(w, w->hooks->enter.size);
        add_fault_handler(w, w->hooks->enter.size);
        add_exits(w);
    }
    resolve_jumps(w);
    if (w->local_count > MAX_LOCALS)
        fail(w, VERDICT_TOO_LARGE);
    if (w->local_count > w->old_locals)
        define_locals(w);
    if (w->verdict)
        return;
    w->body.code = w->code.bytes;
    w->body.code_bytes = (uint32_t)w->code.size;
    w->body.max_stack = MAX(MAX(w->body.max_stack, w->hooks->max_stack), 1) +
                        (w->hooks->on_calls.count ? w->hooks->max_stack : 0);
    il_body_encode(&w->body, &w->result->body);
    check_memory(w, !w->result->body.failed);
}

enum verdict il_rewrite(struct reader body, struct reader signature, const struct il_hooks *hooks,
                        const struct il_module *module, struct il_result *result)
{
    *result = (struct il_result){0};
    struct rewrite w = {
        .hooks = hooks, .module = module, .result = result, .wraps = il_hooks_need_exits(hooks)};
    if (il_body_parse(body.next, body.left, &w.body))
        rewrite(&w, signature);
    else
        fail(&w, VERDICT_BAD_IL);
    ARRAY_FREE(w.body.clauses);
    ARRAY_FREE(w.labels);
    ARRAY_FREE(w.jumps);
    ARRAY_FREE(w.exits);
    buffer_free(&w.code);
    buffer_free(&w.local_types);
    return w.verdict;
}

void il_result_free(struct il_result *result)
{
    buffer_free(&result->body);
    ARRAY_FREE(result->map);
}

void il_hooks_free(struct il_hooks *hooks)
{
    buffer_free(&hooks->enter);
    buffer_free(&hooks->leave);
    buffer_free(&hooks->unwind);
    buffer_free(&hooks->tail_call);
    buffer_free(&hooks->on_result);
    buffer_free(&hooks->on_exception);
    buffer_free(&hooks->local_types);
    ARRAY_EACH (hook, hooks->on_calls)
        buffer_free(&hook->code);
    ARRAY_FREE(hooks->on_calls);
}
