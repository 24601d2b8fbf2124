/* The unwind tables of libraries, and the machine code from which rules are read. */
#include "../unit/unwind_image.h"
#include "agent/stacks/arm64.h"
#include "agent/stacks/x64.h"
#include "agent/stacks/x86.h"
#include "fuzz.h"
#include "os/linux/bare_code.h"
#include "os/linux/eh_frame.h"
#include "os/linux/x64_instruction.h"
#include "os/windows/unwind_data.h"

bool fuzz_eh_frame(UNUSED const struct words *samples)
{
    enum { FUNCTION = 0x1000 };
    /* clang-format off */
    static const uint8_t sample[] = {
        1, 0x1b, 0x03, 0x3b, 16, 0, 0, 0, 1, 0, 0, 0, 0, 0x10, 0, 0, 52, 0, 0, 0, /* the index */
        28, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'P', 'L', 'R', 0, 1, 0x78, 16,          /* in common */
        7, 0x9b, 0, 0, 0, 0, 0x1b, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0,
        64, 0, 0, 0, 36, 0, 0, 0, 0xc4, 0x0f, 0, 0, 64, 0, 0, 0, 0,              /* a function */
        0x41, 0x0e, 16, 0x86, 2, 0x43, 0x0d, 6, 0x02, 4, 0x0a, 0xc6, 0x03, 2, 0, 0x0b,
        0x04, 3, 0, 0, 0, 0x0f, 3, 0x76, 0x78, 0x06, 0x10, 6, 2, 0x76, 0, 0x44, 0x11, 16, 0x7e,
        0x05, 6, 3, 0x2e, 8, 0x48, 0x09, 16, 1, 0x08, 6, 0x06, 3, 0x48, 0x07, 16};
    /* clang-format on */
    struct buffer segment = fuzz_mutate(sample, sizeof sample);
    uintptr_t index = (uintptr_t)segment.bytes, address = index + FUNCTION + fuzz_below(70), start;
    struct unwind_rule rule;
    bool found = eh_frame_find(reader_for(&segment), index, address, &start, &rule);
    buffer_free(&segment);
    return found && rule.kind != UNWIND_UNKNOWN;
}

static void check_entry(const struct os_table_entry *entry)
{
    EXPECT(entry->rule.kind == UNWIND_FROM_SP || entry->rule.kind == UNWIND_FROM_BP);
    EXPECT(entry->rule.top_offset >= (entry->rule.kind == UNWIND_FROM_SP ? 8 : 8 - 0xf0));
    EXPECT(entry->epilog.top_offset >= 8 && entry->epilog.bp_offset <= 0 &&
           entry->epilog.bp_offset >= -entry->epilog.top_offset);
}

/* Both ways in: a library that is held, and an entry of the runtime's, which is read by peeking. */
bool fuzz_unwind_data(UNUSED const struct words *samples)
{
    struct buffer image = fuzz_mutate(&unwind_image, sizeof unwind_image);
    uintptr_t base = (uintptr_t)image.bytes;
    uintptr_t address = base + (fuzz_below(16) ? AT(plain) + fuzz_below(AT(plain_data) - AT(plain))
                                               : fuzz_wild_number());
    struct os_table_entry entry;
    bool found = unwind_data_find(reader_for(&image), address, &entry);
    if (found)
        check_entry(&entry);
    size_t row = fuzz_below(COUNT_OF(unwind_image.table));
    if (unwind_data_read(base, base + AT(table) + row * sizeof *unwind_image.table, address,
                         &entry))
        check_entry(&entry);
    buffer_free(&image);
    return found;
}

static void read_arm64(void)
{
    static const uint32_t method[] = {0xd503237f, 0xd10083ff, 0xa9be7bfd, 0xa9017bfd,
                                      0xf9000ff3, 0x910003fd, 0x94000001, 0xf9400ff3,
                                      0xa9417bfd, 0xa8c27bfd, 0x910083ff, 0xd65f03c0};
    struct buffer code = fuzz_mutate(method, sizeof method);
    size_t offset = fuzz_below(code.size / ARM64_INSTRUCTION_BYTES) * ARM64_INSTRUCTION_BYTES;
    struct unwind_rule rule;
    arm64_frame_at(reader_for(&code), offset, fuzz_below(2));
    arm64_frame_within(reader_for(&code), offset);
    arm64_leaving(reader_for(&code), offset, &rule);
    buffer_free(&code);
}

bool fuzz_prologs(UNUSED const struct words *samples)
{
    static const char *const methods[] = {
        "\x55\x41\x57\x53\x48\x83\xec\x28\x48\x8d\x6c\x24\x40\x90\x48\x83\xc4\x28\x5b\x41\x5f\x5d"
        "\xc3",
        "\x50\x48\x81\xec\x08\x01\x01\x01\xc5\xf8\x77\xff\xd0\x48\x8d\x65\xf0\x5d\xff\x25\x01\x01"
        "\x01",
        "\x55\x48\x8b\xec\x4c\x8d\x9c\x24\x01\xe0\xff\xff\xe8\x01\x01\x01\x01\x49\x8b\xe3\xc9\xc3",
        "\x55\x8b\xec\x57\x56\x83\xec\x10\x90\x83\xc4\x10\x5e\x5f\x5d\xc2\x04\x01",
        "\x57\x56\x81\xec\x04\x01\x01\x01\x50\xff\xd1\x59\x5e\x5f\xc3"};
    const char *sample = PICK(methods);
    struct buffer code = fuzz_mutate(sample, strlen(sample));
    size_t place = fuzz_below(code.size);
    uintptr_t ip = (uintptr_t)code.bytes + place;
    bool interrupted = fuzz_below(2);
    x86_frame_at(reader_for(&code), ip, interrupted);
    bool known = x64_frame_at(reader_for(&code), ip, interrupted).rule.kind != UNWIND_UNKNOWN;
    if (code.size - place >= X64_LONGEST_CALL) {
        x64_ends_in_call(code.bytes + place);
        x86_native_frame_at(code.bytes + place);
        x86_follows_call_to(ip + X64_LONGEST_CALL, ip);
    }
    buffer_free(&code);
    read_arm64();
    return known;
}

/* Two functions with a switch, calls, a frame pointer and vectors, and then the exit. */
bool fuzz_bare_code(UNUSED const struct words *samples)
{
    static const char sample[] =
        "\x41\x54\x55\x53\x48\x83\xec\x20\x83\xff\x05\x77\x15\x48\x63\x04\xba\x48\x01\xd0\xff\xe0"
        "\xe8\x10\0\0\0\x0f\x84\x01\0\0\0\x90\x48\x83\xc4\x20\x5b\x5d\x41\x5c\xc3"
        "\x55\x48\x89\xe5\x53\x48\x81\xec\x08\x01\0\0\xc5\xf8\x77\x66\x0f\x38\x00\xc1\x48\xb8\1\2\3"
        "\4\5\6\7\x08\xf7\xc1\1\0\0\0\x74\x07\x89\xc7\xe8\x07\0\0\0\x48\x8d\x65\xf8\x5b\xc9\xc3"
        "\x50\xff\xd0\xb8\xe7\0\0\0\x0f\x05\xeb\xf7";
    enum { EXIT_BYTES = 12 };
    struct buffer bytes = fuzz_mutate(sample, sizeof sample - 1);
    uintptr_t start = (uintptr_t)bytes.bytes, ip = start + fuzz_below(bytes.size + 2);
    struct bare_code code = {reader_for(&bytes),
                             {start + sizeof sample - 1 - EXIT_BYTES, start + fuzz_wild_number()}};
    struct x64_instruction instruction;
    for (struct reader rest = code.segment; rest.left;) {
        size_t before = rest.left;
        x64_take_instruction(&rest, &instruction);
        EXPECT(rest.left < before);
    }
    bare_code_rule_from(&code, start + fuzz_below(bytes.size), ip);
    bool known = bare_code_rule(&code, ip, fuzz_below(2)).kind != UNWIND_UNKNOWN;
    buffer_free(&bytes);
    return known;
}
