/* Puts hooks around a method's code, so that every way out of it runs exactly one of them:
 *
 *         ENTER
 *         try   { the code, with each `ret` and each tail call made a `leave` }
 *         fault { UNWIND }
 *   done: LEAVE; return the result
 *   tail: TAIL_CALL; make the tail call, with the arguments that were put aside in locals
 *
 * Knows nothing of the runtime. */
#ifndef AGENT_IL_REWRITE_H
#define AGENT_IL_REWRITE_H

#include "agent/il/map.h"
#include "base/reader.h"
#include "format/records.h"

/* Each piece is IL that branches only within itself, and leaves the stack as it finds it. */
struct il_hooks {
    struct buffer enter, leave, unwind, tail_call;
    struct buffer on_result;    /* before LEAVE, with the result on the stack */
    struct buffer on_exception; /* in a filter that catches nothing, with the exception there */
    ARRAY(struct il_call_hook {
        uint32_t callee;
        struct buffer code; /* before each `call` of it, with its arguments on the stack */
    })
    on_calls;

    struct buffer local_types; /* of locals that follow the method's own */
    uint32_t local_count;
    uint32_t max_stack;
};

/* If not, ENTER is only put in front, and the method's signature is not needed. */
static inline bool il_hooks_need_exits(const struct il_hooks *hooks)
{
    return hooks->leave.size || hooks->unwind.size || hooks->tail_call.size;
}

struct il_call {
    uint16_t opcode;
    uint32_t token;
    bool constrained;
};

/* The questions that only the method's module can answer. */
struct il_module {
    void *context;
    struct reader (*read_locals)(void *context, uint32_t token);
    uint32_t (*define_locals)(void *context, const struct buffer *signature); /* 0 on failure */
    bool (*call_arguments)(void *context, const struct il_call *call, struct buffer *types,
                           uint32_t *count);
    bool unoptimized;
};

struct il_result {
    struct buffer body;
    struct il_map map; /* it keeps the line numbers of stack traces */
};

/* Returns VERDICT_TRACED, or why the method must be left alone. Free the result either way. */
enum verdict il_rewrite(struct reader body, struct reader signature, const struct il_hooks *hooks,
                        const struct il_module *module, struct il_result *result);

void il_result_free(struct il_result *result);
void il_hooks_free(struct il_hooks *hooks);

#endif
