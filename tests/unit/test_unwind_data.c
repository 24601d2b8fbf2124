/* Windows' unwind data. What is damaged must give no rule, rather than a wrong one. */
#include "os/windows/unwind_data.h"
#include "unit.h"
#include "unwind_image.h"

static struct os_table_entry entry_at(const struct unwind_image *image, uint32_t place)
{
    struct os_table_entry entry;
    return unwind_data_find(reader_of(image, sizeof *image), (uintptr_t)image + place, &entry)
               ? entry
               : (struct os_table_entry){0};
}

static void expect_rule(struct unwind_rule rule, enum unwind_kind kind, int32_t top, int32_t bp)
{
    assert_int_equal(rule.kind, kind);
    assert_int_equal(rule.top_offset, top);
    assert_int_equal(rule.bp_offset, bp);
}

TEST(each_form_gives_its_frame)
{
    const struct unwind_image *image = &unwind_image;
    expect_rule(entry_at(image, AT(plain)).rule, UNWIND_FROM_SP, 8, 0);
    expect_rule(entry_at(image, AT(plain) + 2).rule, UNWIND_FROM_SP, 24, -16);
    expect_rule(entry_at(image, AT(plain) + 6).rule, UNWIND_FROM_SP, 64, -16);
    expect_rule(entry_at(image, AT(plain) + 11).epilog, UNWIND_FROM_SP, 24, -16);
    expect_rule(entry_at(image, AT(large) + 8).rule, UNWIND_FROM_SP, 0x100008, 0x90000 - 0x100008);
    assert_int_equal(entry_at(image, AT(framed) + 13).epilog.kind, UNWIND_UNKNOWN);
    assert_true(entry_at(image, AT(trap)).rule.resumes);
    const uint32_t parts[] = {AT(framed) + 13, AT(cold) + 4, AT(colder)};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        expect_rule(entry_at(image, parts[i]).rule, UNWIND_FROM_BP, 256 - 32 + 16, -16);
        assert_ptr_equal(entry_at(image, parts[i]).function, image->framed);
    }
}

TEST(damage_gives_no_rule)
{
    static const struct {
        uint32_t at, byte, asked;
    } changes[] = {
        {AT(headers_at) + 3, 0x7f, AT(plain)},     /* the headers are outside the image */
        {AT(magic) + 1, 1, AT(plain)},             /* they are those of a 32-bit image */
        {AT(directory_count), 3, AT(plain)},       /* they end before the table's place */
        {AT(plain_data) + 5, 0x47, AT(plain) + 6}, /* operations that Windows does not have */
        {AT(plain_data) + 5, 0x4b, AT(plain) + 6},
        {AT(large_data) + 21, 0xff, AT(large) + 8}, /* a frame of 4 GB */
        {AT(large_data) + 15, 0xff, AT(large) + 8}, /* bp is saved that far away */
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct unwind_image image = unwind_image;
        ((uint8_t *)&image)[changes[i].at] = (uint8_t)changes[i].byte;
        assert_int_equal(entry_at(&image, changes[i].asked).rule.kind, UNWIND_UNKNOWN);
    }
}

/* The runtime's tables count from wherever its code begins, which may look like anything. */
TEST(a_chain_that_cannot_be_read_gives_no_rule)
{
    struct unwind_image image = unwind_image;
    memcpy(image.dos, (uint8_t[]){1, 0, 0, 0}, 4); /* the data of a function without a frame */
    image.table[3][2] = sizeof image | 1;
    assert_int_equal(entry_at(&image, AT(colder)).rule.kind, UNWIND_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_gives_its_frame),
        cmocka_unit_test(damage_gives_no_rule),
        cmocka_unit_test(a_chain_that_cannot_be_read_gives_no_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
