/* Which questions the offline file answers. The page must ask them in the same words. */
#include "page/kept.h"

#include "base/need.h"
#include "page/topics.h"
#include "views/ask.h"
#include "views/heap/views.h"

enum {
    MB = 1000 * 1000,
    LAST_SNAPSHOTS = 3,
    TYPES = 100,
    PATHS_A_TYPE = 50,
    ALL_PATHS = 200 * 1000,
    OBJECTS = 50,
    /* Each question about an object reads its snapshot again. */
    OBJECT_READING_BYTES = 400 * MB,
};

static const struct allowance small = {MB / 50, 10}, table = {MB, 10}, large = {10 * MB, 25},
                              flame = {13 * MB, 50};

struct number {
    char text[24];
};

static struct number number_of(uint64_t value)
{
    struct number number;
    snprintf(number.text, sizeof number.text, "%" PRIu64, value);
    return number;
}

static bool has_probe(const struct recording *recording, enum weight_kind kind)
{
    struct error ignored;
    return stack_profile_possible(kind, recording, &SELECT_ALL, &ignored);
}

/* A view whose probe was off answers with the flag to record with. */
static void keep_tables(struct keeper *keeper)
{
    static const char *const names[] = {"report",     "gc",           "events",   "exceptions",
                                        "locks",      "threadpool",   "startup",  "alloc",
                                        "calls",      "dispose",      "native",   "memory",
                                        "heap leaks", "heap inspect", "heap diff"};
    KEEP(keeper, large, "timeline");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        KEEP(keeper, table, names[i]);
    KEEP(keeper, table, "alloc", "--live");
    KEEP(keeper, table, "alloc", "--by", "method");
    KEEP(keeper, table, "dispose", "--by", "stack");
    KEEP(keeper, table, "native", "--by", "stack");
}

static void keep_profiles(struct keeper *keeper)
{
    for (enum weight_kind kind = 0; kind < WEIGHT_KINDS; kind++) {
        if (!has_probe(keeper->source.recording, kind))
            continue;
        KEEP(keeper, flame, "flame", "--probe", weight_names[kind]);
        if (keeper->source.baseline) /* without the probe, its answer says so */
            KEEP(keeper, flame, "flame", "--probe", weight_names[kind], "--baseline");
        if (kind != WEIGHT_CALLS)
            KEEP(keeper, table, "source", "--probe", weight_names[kind]);
        if (kind == WEIGHT_CPU || kind == WEIGHT_WALL)
            KEEP(keeper, table, weight_names[kind], "--lines");
    }
}

/* A snapshot, and its words. Each process numbers its own, so one of several is named too. */
struct heap_keeper {
    struct keeper *keeper;
    struct number snapshot, pid;
    const char *process_flag; /* or NULL, which ends the words */
    uint64_t most_objects;    /* of the largest, and of the examples */
    struct map kept_objects;
};

static struct heap_keeper heap_keeper_of(struct keeper *keeper, const struct snapshot *snapshot)
{
    uint64_t affordable = OBJECT_READING_BYTES / (4 * snapshot_file_bytes(snapshot) + 1);
    return (struct heap_keeper){keeper, number_of(snapshot->number),
                                number_of(snapshot->process->pid),
                                keeper->source.recording->processes.count > 1 ? "--process" : NULL,
                                MIN(MAX(affordable, 1), OBJECTS)};
}

/* An answer that fails has no rows. */
static struct answer ask_heap(const struct heap_keeper *heap, const struct view *view,
                              const char *flag, const char *value, uint64_t limit)
{
    struct selection selection = SELECT_ALL;
    selection.process = heap->pid.text;
    struct question question = {heap->keeper->source.recording,
                                view,
                                &selection,
                                {"--snapshot", heap->snapshot.text, flag, value},
                                limit};
    struct answer answer;
    struct error ignored;
    ask(&answer, &question, &ignored);
    return answer;
}

static void keep_object(struct heap_keeper *heap, uint64_t object)
{
    struct number id = number_of(object);
    if (!object || map_get(&heap->kept_objects, object))
        return;
    need(map_put(&heap->kept_objects, object, 1));
    KEEP(heap->keeper, small, "heap show", "--snapshot", heap->snapshot.text, "--object", id.text,
         heap->process_flag, heap->pid.text);
    KEEP(heap->keeper, small, "heap paths", "--snapshot", heap->snapshot.text, "--object", id.text,
         heap->process_flag, heap->pid.text);
}

/* What `heap paths --type TYPE` would answer, from the paths of all types. Returns the example of
 * the commonest path, or 0. */
static uint64_t keep_paths_of(struct heap_keeper *heap, const struct answer *all, const char *type)
{
    struct table rows = {&json_format};
    uint64_t example = 0;
    table_begin(&rows, all->columns, all->column_count);
    for (size_t row = 0; row < all->rows && !rows.cut; row++) {
        if (!text_equal(answer_cell(all, row, "type").text, type) ||
            (rows.cut = rows.rows == PATHS_A_TYPE))
            continue;
        json_format.row(&rows, &all->cells.items[row * all->column_count]);
        example = rows.rows++ ? example : answer_cell(all, row, "id").number;
    }
    json_format.end(&rows, &all->caveats);
    rows.out.size -= strlen("}\n");
    buffer_printf(&rows.out, ", \"cut\": %s}", json_bool(rows.cut || all->cut));
    if (rows.rows)
        keep_json(heap->keeper,
                  (const char *[]){"heap paths", "--snapshot", heap->snapshot.text, "--type", type,
                                   heap->process_flag, heap->pid.text, NULL},
                  &rows.out, MB);
    buffer_free(&rows.out);
    return example;
}

static void keep_details(struct heap_keeper *heap)
{
    KEEP(heap->keeper, table, "heap dominators", "--snapshot", heap->snapshot.text, "--merge",
         heap->process_flag, heap->pid.text);
    struct answer types = ask_heap(heap, &heap_types_view, NULL, NULL, TYPES),
                  paths = ask_heap(heap, &heap_paths_view, "--type", "*", ALL_PATHS),
                  largest =
                      ask_heap(heap, &heap_dominators_view, "--merge", NULL, heap->most_objects);
    for (size_t row = 0; row < largest.rows; row++)
        keep_object(heap, answer_cell(&largest, row, "id").number);
    for (size_t row = 0; paths.rows && row < types.rows; row++) {
        uint64_t example = keep_paths_of(heap, &paths, answer_cell(&types, row, "type").text);
        keep_object(heap, row < heap->most_objects ? example : 0);
    }
    keeper_leave_out(
        heap->keeper,
        "Dominators, paths and objects are kept only for snapshot %s: the paths of the "
        "%zu types that retain most, and the fields of %zu objects.",
        heap->snapshot.text, types.rows, heap->kept_objects.count);
    answer_free(&types);
    answer_free(&paths);
    answer_free(&largest);
    map_free(&heap->kept_objects);
}

static void keep_snapshots(struct keeper *keeper)
{
    ARRAY(const struct snapshot *) there = {0};
    ARRAY_EACH (snapshot, keeper->source.recording->snapshots.all)
        need(!snapshot_is_there(snapshot) || ARRAY_PUSH(there, snapshot));
    for (size_t i = 0; i < there.count; i++) {
        struct heap_keeper heap = heap_keeper_of(keeper, there.items[i]);
        if (!i || there.count - i <= LAST_SNAPSHOTS)
            KEEP(keeper, table, "heap types", "--snapshot", heap.snapshot.text, heap.process_flag,
                 heap.pid.text);
        if (i == there.count - 1)
            keep_details(&heap);
    }
    if (there.count > LAST_SNAPSHOTS + 1)
        keeper_leave_out(keeper, "Of %zu snapshots, the first and the last %d are kept.",
                         there.count, LAST_SNAPSHOTS);
    ARRAY_FREE(there);
}

void keep_all(struct keeper *keeper)
{
    keep_tables(keeper);
    keep_snapshots(keeper);
    keep_profiles(keeper);
    KEEP(keeper, large, "trace");
}
