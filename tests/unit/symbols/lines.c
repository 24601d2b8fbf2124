/* On builds of programs/symbols/Lines.cs; or, given an assembly and its listing, on that. */
#include "hearing.h"

#include <stdio.h>
#include <unistd.h>

enum { JUMPS = 2, STARTS_HIDDEN = 3 };

static char **arguments;

static void expect_first_line(const char *path, const char *guid, const char *expected)
{
    struct annotator annotator = listening(FILES_HERE);
    hear_module(&annotator, path, guid);
    assert_string_equal(line_at(&annotator, JUMPS, 0), expected);
    annotator_free(&annotator);
}

TEST(offsets_give_the_lines_that_the_source_names)
{
    static const char *const calls[] = {"/src/first.cs:100",  "/src/first.cs:20",
                                        "/src/first.cs:20",   "/src/zweite Straße.cs:70000",
                                        "/src/first.cs:9000", "/src/first.cs:3"};
    struct annotator annotator = listening(FILES_HERE);
    hear_module(&annotator, "beside/Lines.dll", fact("BESIDE"));
    for (size_t offset = 0; offset < 5 * COUNT_OF(calls); offset++)
        assert_string_equal(line_at(&annotator, JUMPS, offset), calls[offset / 5]);
    assert_string_equal(line_at(&annotator, STARTS_HIDDEN, 4), "");
    assert_string_equal(line_at(&annotator, STARTS_HIDDEN, 5), "/src/third.cs:7");
    assert_string_equal(line_at(&annotator, JUMPS, UINT32_MAX - 2), ""); /* "in the epilog" */
    assert_string_equal(line_at(&annotator, 0, 0), "");
    assert_string_equal(line_at(&annotator, 1000, 0), "");
    assert_string_equal(line_at(&annotator, (UINT64_C(1) << 32) + JUMPS, 0), "");
    annotator_free(&annotator);
}

TEST(each_place_is_searched)
{
    expect_first_line("embedded/Lines.dll", fact("EMBEDDED"), "/src/first.cs:100");
    expect_first_line("moved/Lines.dll", fact("BESIDE"), "/src/first.cs:100");
    expect_first_line("renamed/Other.dll", fact("BESIDE"), "/src/first.cs:100");
    expect_first_line("bundled/Lines.dll", fact("BESIDE"), "/src/first.cs:100");
}

TEST(another_build_gives_no_lines)
{
    expect_first_line("beside/Lines.dll", fact("EMBEDDED"), "");
    expect_first_line("embedded/Lines.dll", fact("BESIDE"), "");
    expect_first_line("beside/Lines.dll", "", "");
}

TEST(a_stale_pdb_does_not_hide_the_right_one)
{
    expect_first_line("stale/Lines.dll", fact("EMBEDDED"), "/src/first.cs:100");
}

TEST(pipes_and_huge_files_are_passed_over)
{
    expect_first_line("pipes/Lines.dll", fact("BESIDE"), "");
    expect_first_line("huge/Lines.dll", fact("BESIDE"), "");
}

TEST(a_file_is_read_when_first_needed_and_not_again)
{
    struct annotator annotator = listening(FILES_HERE);
    hear_module(&annotator, "Late.dll", fact("BESIDE"));
    assert_int_equal(rename("late", "Late.pdb"), 0);
    assert_string_equal(line_at(&annotator, JUMPS, 0), "/src/first.cs:100");
    assert_int_equal(truncate("Late.pdb", 0), 0);
    assert_string_equal(line_at(&annotator, JUMPS, 5), "/src/first.cs:20");
    hear_module(&annotator, "Late.dll", fact("BESIDE")); /* as into another load context */
    assert_string_equal(line_at(&annotator, JUMPS, 5), "/src/first.cs:20");
    hear_module(&annotator, "Late.dll", fact("EMBEDDED")); /* another build has taken its place */
    assert_string_equal(line_at(&annotator, JUMPS, 5), "");
    annotator_free(&annotator);
}

TEST(every_point_is_as_listed)
{
    char text[4200], expected[4300] = "";
    FILE *listing = fopen(arguments[2], "r");
    assert_true(listing && fscanf(listing, "%36s\n", text) == 1);
    struct annotator annotator = listening(FILES_HERE);
    hear_module(&annotator, arguments[1], text);
    uint64_t points = 0;
    for (uint64_t last_row = 0; fgets(text, sizeof text, listing); points++) {
        char *rest = text;
        uint64_t row = strtoull(rest, &rest, 10), offset = strtoull(rest, &rest, 10);
        uint64_t line = strtoull(rest, &rest, 10);
        if (row != last_row)
            *expected = 0;
        if (offset)
            assert_string_equal(line_at(&annotator, row, offset - 1), expected);
        if (line)
            snprintf(expected, sizeof expected, "%.*s:%" PRIu64, (int)strlen(rest) - 2, rest + 1,
                     line);
        assert_string_equal(line_at(&annotator, row, offset), expected);
        last_row = row;
    }
    assert_true(points > 10);
    fclose(listing);
    annotator_free(&annotator);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest listed[] = {cmocka_unit_test(every_point_is_as_listed)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_give_the_lines_that_the_source_names),
        cmocka_unit_test(each_place_is_searched),
        cmocka_unit_test(another_build_gives_no_lines),
        cmocka_unit_test(a_stale_pdb_does_not_hide_the_right_one),
        cmocka_unit_test(pipes_and_huge_files_are_passed_over),
        cmocka_unit_test(a_file_is_read_when_first_needed_and_not_again),
    };
    arguments = argv;
    return argc == 3 ? cmocka_run_group_tests(listed, NULL, NULL)
                     : cmocka_run_group_tests(tests, NULL, NULL);
}
