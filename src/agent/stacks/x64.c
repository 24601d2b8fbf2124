#include "agent/stacks/x64.h"

#include "agent/stacks/instructions.h"

enum { UPPER_REGISTERS = 0x41 };

/* A push or a pop. Returns the register's number, or -1. */
static int take_register(struct reader *code, uint8_t opcode)
{
    size_t prefix = code->left && code->next[0] == UPPER_REGISTERS;
    if (code->left <= prefix || (code->next[prefix] & ~7) != opcode)
        return -1;
    return (reader_take(code, prefix + 1)[prefix] & 7) + (prefix ? 8 : 0);
}

struct prolog {
    struct unwind_rule from_sp;
    int32_t probed; /* the size of a large frame, while its pages are being touched */
    bool has_bp;
};

/* False at the first instruction that is not of a prolog. */
static bool run_prolog(struct prolog *prolog, struct reader *code)
{
    int32_t *top = &prolog->from_sp.top_offset;
    int pushed = take_register(code, PUSH);
    if (pushed >= 0) {
        *top += 8;
        if (pushed == BP)
            prolog->from_sp.bp_offset = -*top;
    } else if (TAKES(code, "\x48\x83\xec")) { /* sub rsp, n */
        *top += take_signed(code, 1);
    } else if (TAKES(code, "\x48\x81\xec")) {
        *top += take_signed(code, 4);
    } else if (TAKES(code, "\x4c\x8d\x9c\x24")) { /* lea r11, [rsp - n] */
        prolog->probed = -take_signed(code, 4);
    } else if (prolog->probed && TAKES(code, "\x49\x8b\xe3")) { /* mov rsp, r11 */
        *top += prolog->probed;
        prolog->probed = 0;
    } else if ((prolog->probed && (TAKES(code, "\xe8") || TAKES(code, "\xff\x15"))) || /* call */
               TAKES(code, "\x85\x84\x24")) { /* test [rsp - n], eax */
        reader_take(code, 4);
    } else if (TAKES(code, "\x48\x8b\xec") || TAKES(code, "\x48\x8d\x2c\x24") || /* mov rbp, rsp */
               (TAKES(code, "\x48\x8d\x6c\x24") && reader_take(code, 1)) || /* lea rbp, [rsp + n] */
               (TAKES(code, "\x48\x8d\xac\x24") && reader_take(code, 4))) {
        prolog->has_bp = true;
        return false;
    } else {
        return TAKES(code, "\xc5\xf8\x77") || TAKES(code, "\x0f\x1f\x44\0\0"); /* vzeroupper; nop */
    }
    return true;
}

/* A return, or a tail call. A jump through a register within a method has no wide prefix. */
static bool leaves(struct reader method, struct reader code)
{
    if (TAKES(&code, "\xe9")) {
        int64_t distance = take_signed(&code, 4);
        return (uint64_t)(code.next - method.next + distance) >= method.left;
    }
    if (TAKES(&code, "\xc3") || TAKES(&code, "\xff\x25"))
        return true;
    const uint8_t *bytes = reader_take(&code, 3);
    return bytes && (bytes[0] & 0xf8) == 0x48 && bytes[1] == 0xff && (bytes[2] & 0x38) == 0x20;
}

static bool run_epilog(struct reader method, struct reader code, struct unwind_rule *rule)
{
    int32_t popped = 0, bp_at = -1;
    for (int number; (number = take_register(&code, POP)) >= 0; popped += 8) {
        if (number == BP)
            bp_at = popped;
    }
    *rule = (struct unwind_rule){UNWIND_FROM_SP, popped + 8, bp_at < 0 ? 0 : bp_at - popped - 8};
    return leaves(method, code);
}

/* mov rax, [rbp]; push rax: it links its frame to the caller of the one that it replaces. */
static bool replaces_caller(struct reader method)
{
    return TAKES(&method, "\x48\x8b\x45\0\x50");
}

/* mov [rsp + n], register */
static bool take_save(struct reader *code, int32_t *place)
{
    const uint8_t *at = code->next;
    if (code->left < 4 || (at[0] & ~4) != 0x48 || at[1] != 0x89 || at[3] != 0x24 ||
        ((at[2] & 0xc7) != 0x44 && (at[2] & 0xc7) != 0x84))
        return false;
    reader_take(code, 4);
    *place = take_signed(code, at[2] & 0x80 ? 4 : 1);
    return true;
}

/* By the first epilog that frees more than `least`, as a handler's does not; 0 if there is none. */
static int32_t top_by_epilog(struct reader method, int32_t least)
{
    for (struct reader from = method; from.left; reader_take(&from, 1)) {
        struct reader code = from;
        struct unwind_rule rule;
        int32_t freed = TAKES(&code, "\x48\x83\xc4")   ? take_signed(&code, 1) /* add rsp, n */
                        : TAKES(&code, "\x48\x81\xc4") ? take_signed(&code, 4)
                                                       : 0;
        if (freed > least && run_epilog(method, code, &rule) && rule.bp_offset == -16)
            return freed + rule.top_offset;
    }
    return 0;
}

/* From .NET 11 on, a method jumps to its replacement, so no return address tells of the old frame.
 * The new code frees both, and saves registers just below the old one's bp. */
static bool extends_old_frame(struct reader method, size_t offset, struct unwind_rule *rule)
{
    struct reader code = method;
    if (!TAKES(&code, "\x50") || !replaces_caller(code))
        return false;
    reader_take(&code, 4);
    struct prolog prolog = {{UNWIND_FROM_SP, 8}};
    int32_t top = 0;
    for (int32_t place = 0;
         !prolog.has_bp && (take_save(&code, &place) || run_prolog(&prolog, &code));)
        top = place ? MAX(top, place + 24) : top;
    int32_t own = prolog.from_sp.top_offset, exact = top_by_epilog(method, own);
    top = exact ? exact : top;
    if (prolog.has_bp && offset < (size_t)(code.next - method.next))
        *rule = (struct unwind_rule){UNWIND_FROM_BP, 16, -16}; /* that is still the old one */
    else
        *rule = top ? (struct unwind_rule){UNWIND_FROM_BP, top - own + 16, -16}
                    : (struct unwind_rule){0};
    return true;
}

static struct x64_frame frame_by_code(struct reader method, size_t offset, bool interrupted)
{
    struct reader rest = method, done = reader_of(reader_take(&rest, offset), offset);
    struct x64_frame frame = {0};
    if (rest.failed || (interrupted && run_epilog(method, rest, &frame.rule)) ||
        extends_old_frame(method, offset, &frame.rule))
        return frame;
    frame.replaces_caller = replaces_caller(method);
    if (frame.replaces_caller)
        reader_take(&done, 4);
    struct prolog prolog = {{UNWIND_FROM_SP, 8}};
    while (run_prolog(&prolog, &done))
        continue;
    frame.from_sp = prolog.from_sp;
    /* Also right in a handler, which runs with the bp of its method. */
    frame.rule = prolog.has_bp ? (struct unwind_rule){UNWIND_FROM_BP, 16, -16} : prolog.from_sp;
    return frame;
}

static struct x64_frame frame_by_table(struct reader method, uintptr_t ip, bool interrupted,
                                       const struct os_table_entry *entry)
{
    enum { FINDING_BP_BYTES = 16 }; /* after the prolog of a handler */
    if (interrupted && entry->epilog.kind)
        return (struct x64_frame){entry->epilog};
    uintptr_t start = (uintptr_t)method.next;
    if (!start || entry->function == start || (interrupted && ip < entry->body + FINDING_BP_BYTES))
        return (struct x64_frame){entry->rule, entry->rule};
    /* A handler's own entry leads to the frames that threw. It runs with the bp of its method. */
    struct os_table_entry own;
    if (os_find_table_entry(start, &own) && os_find_table_entry(own.body, &own) &&
        own.rule.kind == UNWIND_FROM_BP)
        return (struct x64_frame){own.rule};
    return (struct x64_frame){{UNWIND_FROM_BP, 16, -16}, entry->rule, replaces_caller(method)};
}

struct x64_frame x64_frame_at(struct reader method, uintptr_t ip, bool interrupted)
{
    struct os_table_entry entry;
    return os_find_table_entry(ip - !interrupted, &entry)
               ? frame_by_table(method, ip, interrupted, &entry)
               : frame_by_code(method, ip - (uintptr_t)method.next, interrupted);
}

/* Of `call [operand]`, from its opcode on. */
static size_t indirect_call_bytes(uint8_t form, uint8_t next)
{
    unsigned mode = form >> 6, base = form & 7;
    bool indexed = mode != 3 && base == 4;
    size_t displacement = mode == 1                                                  ? 1
                          : mode == 2 || (!mode && (indexed ? next & 7 : base) == 5) ? 4
                                                                                     : 0;
    return 2 + indexed + displacement;
}

bool x64_ends_in_call(const uint8_t code[X64_LONGEST_CALL])
{
    for (size_t size = 2; size <= X64_LONGEST_CALL; size++) {
        const uint8_t *call = code + X64_LONGEST_CALL - size;
        if ((size == 5 && call[0] == 0xe8) ||
            (call[0] == 0xff && (call[1] & 0x38) == 0x10 &&
             indirect_call_bytes(call[1], size > 2 ? call[2] : 0) == size))
            return true;
    }
    return false;
}
