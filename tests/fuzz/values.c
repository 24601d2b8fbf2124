/* Lists of values, the types that they are decoded with, and conditions on them. */
#include "output/values.h"
#include "model/values/condition.h"
#include "model/values/search.h"
#include "recordings.h"

enum { ORDER = TAG_FIRST_DEFINED, COLOR, GRID, MAP, SET };

static const struct record records[] = {
    {RECORD_VALUE_TYPE, .value_type = {ORDER, FORM_OBJECT, 0, 1, 3, "Shop.Order<A.B>"}},
    {RECORD_VALUE_MEMBER, .value_member = {ORDER, TAG_INT16, "Total"}},
    {RECORD_VALUE_MEMBER, .value_member = {ORDER, COLOR, "_color"}},
    {RECORD_VALUE_MEMBER, .value_member = {ORDER, 0, "Next"}},
    {RECORD_VALUE_TYPE, .value_type = {COLOR, FORM_ENUM, TAG_UINT8, 1, 2, "Color"}},
    {RECORD_VALUE_MEMBER, .value_member = {COLOR, 1, "Red"}},
    {RECORD_VALUE_MEMBER, .value_member = {COLOR, 2, "Blue"}},
    {RECORD_VALUE_TYPE, .value_type = {GRID, FORM_ITEMS, TAG_CHAR, 2, 0, "System.Char[,]"}},
    {RECORD_VALUE_TYPE, .value_type = {MAP, FORM_ENTRIES, 0, 1, 0, "Map"}},
    {RECORD_VALUE_TYPE, .value_type = {SET, FORM_SET, 0, 1, 0, "Set"}},
    {RECORD_PARAMETER, .parameter = {16, 0, PASS_REF, "order"}},
    {RECORD_PARAMETER, .parameter = {16, 1, PASS_VALUE, "grid"}},
    {RECORD_PARAMETER, .parameter = {16, 2, PASS_VALUE, "map"}},
};

/* clang-format off */
static const uint8_t list[] = {
    2, 16,
    3, ORDER, 120, 0, 3, ORDER,
    4, GRID, 2, 2, 3, 'a', 0, 0, 0xd8, 0, 0,
    5, MAP, 3, 1, TAG_TEXT, 1 << 2, 'k', TAG_POINTER, 1, 0, 0, 0, 0, 0, 0, 0, TAG_UNREAD, 4, ORDER,
               1, TAG_TEXT, 2 << 2 | TEXT_WIDE | TEXT_CUT, 9, 0x3d, 0xd8, 0, 0xde, TAG_NULL, 0,
    SLOT_RESULT, SET, 3, 1, TAG_DECIMAL, 0, 0, 2, 0x80, 1, 0, 0, 0, 9, 9, 9, 9, 9, 9, 9, 9,
                         1, TAG_DATE_TIME_OFFSET, 1, 2, 3, 4, 5, 6, 7, 8, 60, 0,
                         1, TAG_DOUBLE, 1, 2, 3, 4, 5, 6, 7, 8, 0,
};
/* clang-format on */

static const char *const conditions[] = {
    "order.Total > 100 && (order.Color == 'Red, Blue' || !(result contains -1.5e3))",
    "map[\"k\\n\"].Next.Total != null || grid[1] <= order?.Next.Next.Total && duration > 5ms",
    "args.map.Count == 3 && out.order[0x1] == true || method contains exception",
};

void values_define(struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(records); i++)
        record_encode(&records[i], out);
}

struct reader values_sample(void)
{
    return reader_of(list, sizeof list);
}

/* Returns whether all of the list was decoded. */
static bool exercise(bool change_values, struct condition *condition)
{
    struct value_schema schema = {0};
    struct intern strings = {0};
    struct buffer definitions = {0}, out = {0};
    values_define(&definitions);
    struct buffer changed = fuzz_mutate(definitions.bytes, definitions.size);
    struct buffer *used = change_values && !fuzz_below(4) ? &changed : &definitions;
    struct reader from = reader_of(used->bytes, used->size);
    for (struct record record; record_decode(&from, &record);)
        schema_absorb(&schema, &strings, &record);

    struct buffer bytes = fuzz_mutate(list, sizeof list);
    struct reader input =
        change_values ? reader_of(bytes.bytes, bytes.size) : reader_of(list, sizeof list);
    struct call_values call = {0};
    struct value_cells cells = {0};
    struct value_search search;
    struct error err;
    call_values_clear(&call, &schema);
    bool decoded = call_values_add(&call, input, fuzz_below(2));
    call_values_note_losses(&call, "(A) -> B", true, !fuzz_below(4));
    value_cells_fill(&cells, &call);
    call_add_for_people(&call, fuzz_below(2), &out);
    value_search_begin(&search, (const char *[]){"K", "120", "*9*", "Blue"}[fuzz_below(4)]);
    value_search_learn(&search, &schema);
    value_search_call(&search, &call, &out);
    value_search_may_match(&search, input.next, input.left);
    condition_holds(condition, &(struct judged_call){&call, "Shop.Quote", true, 7});
    condition_check_names(condition, (const struct value_schema *[]){&schema}, 1, &err);
    condition_check_fields(condition, &err);

    value_search_free(&search);
    value_cells_free(&cells);
    call_values_free(&call);
    schema_free(&schema);
    intern_free(&strings);
    buffer_free(&definitions);
    buffer_free(&changed);
    buffer_free(&bytes);
    buffer_free(&out);
    return decoded;
}

bool fuzz_values(UNUSED const struct words *samples)
{
    struct condition condition;
    struct error err;
    if (!condition_parse(&condition, conditions[fuzz_below(COUNT_OF(conditions))], &err))
        abort();
    bool decoded = exercise(true, &condition);
    condition_free(&condition);
    return decoded;
}

bool fuzz_condition(UNUSED const struct words *samples)
{
    char *source = fuzz_mutate_text(PICK(conditions));
    struct condition condition;
    struct error err = {0};
    bool parsed = condition_parse(&condition, source, &err);
    EXPECT(parsed ? exercise(false, &condition) : *err.message && strchr(err.marks, '^'));
    condition_free(&condition);
    free(source);
    return parsed;
}
