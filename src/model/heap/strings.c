/* Strings that are equal, going by their hashes. */
#include "base/need.h"
#include "base/units.h"
#include "model/heap/contents.h"
#include "model/heap/findings.h"
#include "os/process.h"

enum { NAMED_VALUES = 10, QUOTED_BYTES = 140, LEAST_OF_THE_REST = 5 * FINDING_LEAST_BYTES };

struct string_value {
    uint64_t hash;
    uint32_t object, count; /* the last of its copies */
};

struct string_census string_census_begin(const struct inspection *inspection)
{
    const struct heap *heap = inspection->heap;
    struct string_census census = {.scramble = os_random() | 1};
    for (uint32_t object = 1; object < heap->graph.count; object++)
        census.room += inspection->step_of[object] && heap_is_string(heap, object);
    census.room += census.room / 4 + 1;
    census.all = graph_array((size_t)census.room, sizeof *census.all);
    return census;
}

void string_census_count(struct string_census *census, uint32_t string, uint64_t hash)
{
    uint64_t mixed = hash * census->scramble;
    uint64_t at = (mixed ^ mixed >> 32) * census->scramble % census->room;
    while (census->all[at].count && census->all[at].hash != hash)
        at = at + 1 < census->room ? at + 1 : 0;
    census->all[at] = (struct string_value){hash, string, census->all[at].count + 1};
}

static uint64_t waste_of(const struct heap *heap, const struct string_value *value)
{
    return value->count ? (value->count - 1) * heap_size_of(heap, value->object) : 0;
}

/* Keeps the worst in order, and leaves in `value` the one that drops out. */
static void rank(const struct heap *heap, struct string_value *worst, struct string_value *value)
{
    for (size_t i = 0; i < NAMED_VALUES && waste_of(heap, value) >= FINDING_LEAST_BYTES; i++) {
        uint64_t waste = waste_of(heap, value), other = waste_of(heap, &worst[i]);
        if (waste > other || (waste == other && value->object < worst[i].object)) {
            struct string_value displaced = worst[i];
            worst[i] = *value;
            *value = displaced;
        }
    }
}

static void report_value(struct inspection *inspection, const struct string_value *value,
                         const struct excerpts *excerpts)
{
    const struct heap *heap = inspection->heap;
    const struct excerpt *excerpt = excerpts_find(excerpts, value->object);
    struct finding finding = {"duplicate_strings", heap_type_name(heap, value->object),
                              waste_of(heap, value), value->count, .object = value->object};
    struct buffer text = {0};
    if (excerpt)
        excerpt_add_string(heap, excerpt, &text);
    if (excerpt)
        inspection_report(inspection, finding, "copies of \"%s\"", buffer_text(&text));
    else
        inspection_report(inspection, finding, "copies of one string of %s",
                          units_bytes(heap_size_of(heap, value->object)).text);
    buffer_free(&text);
}

void inspect_strings(struct inspection *inspection, struct string_census *census)
{
    struct heap *heap = inspection->heap;
    struct string_value worst[NAMED_VALUES] = {0};
    struct finding rest = {"duplicate_strings"};
    uint64_t other_values = 0;
    for (uint64_t i = 0; i < census->room; i++) {
        struct string_value value = census->all[i];
        rank(heap, worst, &value);
        if (value.count < 2)
            continue;
        rest.type = heap_type_name(heap, value.object);
        rest.wasted_bytes += waste_of(heap, &value);
        rest.count += value.count;
        other_values++;
    }
    free(census->all);
    struct excerpts excerpts = {0};
    for (size_t i = 0; i < NAMED_VALUES && worst[i].count; i++)
        excerpts_want(&excerpts, heap, worst[i].object, QUOTED_BYTES);
    excerpts_read(&excerpts, heap);
    for (size_t i = 0; i < NAMED_VALUES && worst[i].count; i++)
        report_value(inspection, &worst[i], &excerpts);
    if (rest.wasted_bytes >= LEAST_OF_THE_REST)
        inspection_report(inspection, rest, "copies of %s %sstring%s",
                          units_count(other_values).text, worst[0].count ? "other " : "",
                          units_plural(other_values));
    excerpts_free(&excerpts);
}
