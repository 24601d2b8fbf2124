#include "os/windows/unwind_data.h"

#include "os/memory.h"

enum { BP = 5, CHAINED = 4 << 3, MAX_CHAIN = 32, MAX_CODES = 256, EPILOG_BYTES = 32 };

enum operation {
    PUSH = 0,
    ALLOCATE_LARGE = 1,
    ALLOCATE_SMALL = 2,
    SET_FRAME_POINTER = 3,
    SAVE = 4,
    SAVE_FAR = 5,
    SPARE = 7,
    SAVE_VECTOR = 8,
    SAVE_VECTOR_FAR = 9,
    MACHINE_FRAME = 10,
};

/* An entry of a table: Windows' RUNTIME_FUNCTION. */
struct function {
    uint32_t begin, end, data;
};

/* What a table's offsets count from. Without a size it is not an image that is held, and may go. */
struct area {
    uintptr_t base;
    size_t size;
};

static struct reader fetch(struct area area, uint32_t offset, void *room, size_t size)
{
    if (!area.size)
        return reader_of(room, os_peek(area.base + offset, room, size));
    return reader_of((const void *)(area.base + offset),
                     offset < area.size ? MIN(size, area.size - offset) : 0);
}

static bool take_function(struct reader *from, struct function *out)
{
    const uint8_t *bytes = reader_take(from, sizeof *out);
    if (bytes)
        memcpy(out, bytes, sizeof *out);
    return bytes;
}

/* A prolog, run backwards. Places count from sp, or from bp once that is the frame pointer. */
struct undoing {
    struct unwind_rule rule;
    int64_t top, frame, bp_at;
    bool saved_bp;
};

static size_t operand_bytes(enum operation operation, unsigned detail)
{
    switch (operation) {
    case ALLOCATE_LARGE:
        return detail ? 4 : 2;
    case SAVE:
    case SAVE_VECTOR:
        return 2;
    case SAVE_FAR:
    case SAVE_VECTOR_FAR:
        return 4;
    default:
        return 0;
    }
}

static void undo(struct undoing *state, enum operation operation, unsigned detail, int64_t operand)
{
    if (detail == BP && (operation == PUSH || operation == SAVE || operation == SAVE_FAR)) {
        state->saved_bp = true;
        state->bp_at =
            operation == PUSH ? state->top : state->frame + operand * (operation == SAVE ? 8 : 1);
    }
    if (operation == PUSH) {
        state->top += 8;
    } else if (operation == ALLOCATE_SMALL) {
        state->top += 8 + 8 * (int64_t)detail;
    } else if (operation == ALLOCATE_LARGE) {
        state->top += detail ? operand : 8 * operand;
    } else if (operation == MACHINE_FRAME) { /* perhaps an error code; then ip, cs, flags and sp */
        state->top += 8 * (int64_t)detail;
        state->rule.resumes = true;
        state->rule.sp_offset = 16;
    }
}

/* The codes of the instructions before `offset`. False for a frame pointer that is not bp, and for
 * an operation whose length is not known. */
static bool undo_codes(struct undoing *state, struct reader codes, uint8_t frame_pointer,
                       uint32_t offset)
{
    int64_t from_bp = -(frame_pointer & 0xf0);
    while (codes.left) {
        uint8_t done_at = reader_byte(&codes), code = reader_byte(&codes);
        enum operation operation = code & 15;
        int64_t operand = (int64_t)reader_fixed(&codes, operand_bytes(operation, code >> 4));
        if (operation == SPARE || operation > MACHINE_FRAME)
            return false;
        if (done_at > offset)
            continue;
        if (operation != SET_FRAME_POINTER) {
            undo(state, operation, code >> 4, operand);
        } else if ((frame_pointer & 15) == BP) {
            state->rule.kind = UNWIND_FROM_BP;
            state->top = state->frame = from_bp;
        } else {
            return false;
        }
    }
    return !codes.failed;
}

/* A function in several parts has a chain of entries, which ends at that of its start. */
static bool read_rule(struct area area, struct function function, uint32_t place,
                      struct os_table_entry *out)
{
    uint8_t room[4 + 2 * MAX_CODES + sizeof function];
    struct undoing state = {{UNWIND_FROM_SP}};
    uint32_t offset = place - function.begin;
    for (int link = 0; link < MAX_CHAIN; link++, offset = UINT32_MAX) {
        struct reader data = fetch(area, function.data & ~1u, room, sizeof room);
        if (function.data & 1) { /* it stands for another entry */
            if (!take_function(&data, &function))
                return false;
            continue;
        }
        uint8_t flags = reader_byte(&data), prolog_bytes = reader_byte(&data);
        size_t count = reader_byte(&data);
        uint8_t frame_pointer = reader_byte(&data);
        const uint8_t *codes = reader_take(&data, 2 * count);
        if (!codes || !(flags & 7) || (flags & 7) > 2 ||
            !undo_codes(&state, reader_of(codes, 2 * count), frame_pointer,
                        offset < prolog_bytes ? offset : UINT32_MAX))
            return false;
        if (flags & CHAINED) {
            reader_take(&data, 2 * (count % 2));
            if (!take_function(&data, &function))
                return false;
            continue;
        }
        int64_t top = state.top + 8;
        if (top > INT32_MAX || state.bp_at - top != (int32_t)(state.bp_at - top))
            return false;
        state.rule.top_offset = (int32_t)top;
        state.rule.bp_offset = state.saved_bp ? (int32_t)(state.bp_at - top) : 0;
        state.rule.bp_at_top = state.saved_bp && state.bp_at == top;
        out->function = area.base + function.begin;
        out->body = out->function + prolog_bytes;
        out->rule = state.rule;
        return true;
    }
    return false;
}

static uint32_t field(struct area image, uint32_t offset)
{
    struct reader from = fetch(image, offset, NULL, 4);
    return (uint32_t)reader_fixed(&from, 4);
}

static bool search(struct area image, uint32_t place, struct function *out)
{
    enum { HEADERS_AT = 0x3c, MAGIC_AT = 24, COUNT_AT = 132, TABLE_AT = 160, TABLE_BYTES_AT = 164 };
    enum { PE32_PLUS = 0x20b, TABLE_INDEX = 3 };
    uint32_t headers = field(image, HEADERS_AT), table = field(image, headers + TABLE_AT);
    if ((uint16_t)field(image, headers + MAGIC_AT) != PE32_PLUS ||
        field(image, headers + COUNT_AT) <= TABLE_INDEX)
        return false;
    for (uint32_t low = 0, high = field(image, headers + TABLE_BYTES_AT) / sizeof *out;
         low < high;) {
        uint32_t middle = low + (high - low) / 2;
        struct reader entry =
            fetch(image, table + middle * (uint32_t)sizeof *out, NULL, sizeof *out);
        if (!take_function(&entry, out))
            return false;
        if (place < out->begin)
            high = middle;
        else if (place >= out->end)
            low = middle + 1;
        else
            return true;
    }
    return false;
}

/* A jump to another part of the same function takes its frame along. */
static bool is_tail_call(struct area area, struct function from, uint32_t target)
{
    if (target > from.begin && target < from.end)
        return false;
    struct function function;
    struct os_table_entry entry;
    return !area.size || !search(area, target, &function) ||
           (read_rule(area, function, target, &entry) && entry.rule.kind == UNWIND_FROM_SP &&
            entry.rule.top_offset == 8);
}

/* The tables leave epilogs out, and Windows fixes their form instead: once sp has been moved, only
 * pops may come before the return or the jump. */
static struct unwind_rule read_epilog(struct area area, struct function function, uint32_t place)
{
    uint8_t room[EPILOG_BYTES], prefix, opcode;
    struct reader whole = fetch(area, place, room, sizeof room), code = whole;
    int32_t top = 8, bp_at = -1;
    for (;; top += 8) {
        prefix = code.left && ((*code.next & 0xf0) == 0x40 || (*code.next & 0xfe) == 0xf2)
                     ? reader_byte(&code)
                     : 0;
        opcode = reader_byte(&code);
        if ((opcode & 0xf8) != 0x58)
            break;
        if (opcode == 0x58 + BP && !(prefix & 1))
            bp_at = top - 8;
    }
    bool leaves = opcode == 0xc3 || opcode == 0xc2;
    if (opcode == 0xe9 || opcode == 0xeb) {
        int32_t distance =
            opcode == 0xeb ? (int8_t)reader_byte(&code) : (int32_t)reader_fixed(&code, 4);
        leaves = is_tail_call(area, function,
                              place + (uint32_t)(code.next - whole.next) + (uint32_t)distance);
    } else if (opcode == 0xff) { /* a jump within a function has no wide prefix */
        uint8_t form = reader_byte(&code);
        leaves = form == 0x25 || ((prefix & 0xf8) == 0x48 && (form & 0x38) == 0x20);
    }
    return (struct unwind_rule){leaves && !code.failed ? UNWIND_FROM_SP : UNWIND_UNKNOWN, top,
                                bp_at < 0 ? 0 : bp_at - top};
}

static bool describe(struct area area, struct function function, uintptr_t address,
                     struct os_table_entry *out)
{
    uint32_t place = (uint32_t)(address - area.base);
    if (place < function.begin || place >= function.end || !read_rule(area, function, place, out))
        return false;
    out->epilog = read_epilog(area, function, place);
    return true;
}

bool unwind_data_find(struct reader image, uintptr_t address, struct os_table_entry *out)
{
    struct area area = {(uintptr_t)image.next, image.left};
    struct function function;
    return area.size && search(area, (uint32_t)(address - area.base), &function) &&
           describe(area, function, address, out);
}

bool unwind_data_read(uintptr_t base, uintptr_t entry, uintptr_t address,
                      struct os_table_entry *out)
{
    struct function function;
    return os_peek(entry, &function, sizeof function) == sizeof function &&
           describe((struct area){base}, function, address, out);
}
