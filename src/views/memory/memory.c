#include "base/need.h"
#include "base/units.h"
#include "views/heap/views.h"
#include "views/memory/leaves.h"
#include "views/memory/objects.h"
#include "views/memory/trend.h"

enum { LEAST_SHOWN_SHARE = 200, MOST_SHOWN_OF_GROUP = 5, LEAST_ADVISED_BYTES = 32 * 1000 * 1000 };

static const struct flag flags[] = {
    SNAPSHOT_FLAG,
    {.name = "--over-time", .help = "a row for each sample, with the main parts"},
    {.name = "--handles", .help = "on Windows: how many kernel handles, GDI and USER objects"},
    {0},
};

struct report {
    struct query *query;
    struct leaves leaves;
    size_t processes;
    bool lacks_pages;
    struct buffer moment; /* of the last of them */
    struct objects objects;
};

static void own_up(struct report *report, const struct memory_map_record *map)
{
    struct caveats *caveats = &report->query->caveats;
    if (map->flags & MAP_BLIND)
        caveats_warn(caveats, "the system did not let the process's memory be read, so owners are "
                              "judged by the shape of mappings, and more is unidentified; ask as "
                              "root, or take a snapshot");
    report->lacks_pages |= map->flags & MAP_NO_PAGES;
    if (map->flags & MAP_NO_PAGES)
        caveats_warn(caveats,
                     "the system did not tell which pages are resident, as Wine does not of "
                     "another process, so owners have only their committed bytes; take a snapshot");
    if (map->flags & MAP_WINDOWS)
        objects_add(&report->objects, &map->objects);
    if (map->flags & MAP_LATE)
        caveats_warn(caveats, "a GC ran between the snapshot and its memory map, so the line "
                              "between live and free is approximate");
    if (map->swapped)
        caveats_warn(caveats, "%s more is swapped out, and is in no row",
                     units_bytes(map->swapped).text);
}

static void tell_trends(struct report *report, const struct process_memory *memory)
{
    struct trends trends = trends_of(memory);
    ARRAY_EACH (trend, trends)
        caveats_warn(&report->query->caveats,
                     "in process %" PRIu64 ", %s grew steadily, by %s in %s. %s",
                     memory->process->pid, trend->part, units_bytes(trend->bytes).text,
                     units_duration(trend->elapsed_ns).text, trend->advice);
    ARRAY_FREE(trends);
}

static void set_moment(struct report *report, const char *what, const struct process_memory *memory,
                       uint64_t ticks)
{
    buffer_clear(&report->moment);
    buffer_printf(&report->moment, "%s (pid %" PRIu64 "), %s", memory->process->name,
                  memory->process->pid, what);
    if (!memory->process->surveyed.size)
        buffer_printf(&report->moment, " at %s",
                      units_duration(timeline_ns(&memory->timeline, ticks)).text);
    report->processes++;
}

/* The richest that there is: a snapshot's map, the one at the end, or a sample. */
static void add_process(struct report *report, struct activity *activity,
                        const struct snapshot *snapshot)
{
    struct caveats *caveats = &report->query->caveats;
    struct process_memory whole = memory_over_time(activity), own = {0};
    if (snapshot)
        own = memory_of_snapshot(activity->recording, snapshot, caveats);
    if (snapshot && !own.tree.record.map)
        caveats_lack(caveats, "the memory map of snapshot %" PRIu32 " is not in the file",
                     snapshot->number);
    if (snapshot && own.tree.record.map) {
        char what[32];
        snprintf(what, sizeof what, "snapshot %" PRIu32, snapshot->number);
        leaves_add_map(&report->leaves, &own, snapshot, caveats);
        own_up(report, &own.tree.record);
        set_moment(report, what, &own, own.tree.record.ticks);
    } else if (whole.tree.record.map) {
        leaves_add_map(&report->leaves, &whole, NULL, caveats);
        own_up(report, &whole.tree.record);
        set_moment(report, whole.tree.record.flags & MAP_OUTSIDE ? "seen from outside" : "the end",
                   &whole, whole.tree.record.ticks);
    } else if (whole.samples.count) {
        leaves_add_sample(&report->leaves, &ARRAY_LAST(whole.samples));
        caveats_warn(caveats, "without a snapshot only the main parts are known; use `clrsight "
                              "snapshot PID`, or record with --heap=exit");
        if (objects_are_counted(&ARRAY_LAST(whole.samples).objects))
            objects_add(&report->objects, &ARRAY_LAST(whole.samples).objects);
        set_moment(report, "the last sample", &whole, ARRAY_LAST(whole.samples).ticks);
    } else {
        caveats_lack(caveats, "nothing is known of the memory of process %" PRIu64,
                     activity->process->pid);
    }
    tell_trends(report, &whole);
    memory_free(&whole);
    memory_free(&own);
}

static void add_merged(struct report *report, struct activity *activity)
{
    const struct process *process = activity->process;
    const struct merged_record *merged = &process->merged;
    for (struct record record; activity_next(activity, &record);) {
        if (record_is_sum(&record, SUM_MEMORY))
            leaves_add_sum(&report->leaves, &record.sum);
    }
    report->processes += (size_t)merged->memory_trees;
    if (merged->memory_trees < merged->processes)
        caveats_lack(&report->query->caveats,
                     "nothing is known of the memory of %s of the %s processes of %s",
                     units_count(merged->processes - merged->memory_trees).text,
                     units_count(merged->processes).text, process->name);
}

static void advise(struct report *report, uint64_t whole)
{
    static const struct {
        const char *prefix;
        unsigned least_percent;
        const char *text;
    } advice[] = {
        {"malloc/free", 20,
         "was freed, but malloc keeps it; with glibc, try MALLOC_TRIM_THRESHOLD_=131072 or "
         "MALLOC_ARENA_MAX=2, "
         "or call malloc_trim(0)"},
        {"managed/free/", 40,
         "is free within the managed heap; DOTNET_GCConserveMemory=5 or a DOTNET_GCHeapHardLimit "
         "trades time for some of it"},
        {"stacks/", 20, "is in threads' stacks; `clrsight stacks PID` shows what they do"},
        {"unidentified", 10,
         "has no proven owner; --native shows who maps memory, from the time that it is on"},
    };
    for (size_t i = 0; i < COUNT_OF(advice); i++) {
        uint64_t bytes = leaves_under(&report->leaves, advice[i].prefix);
        if (bytes >= LEAST_ADVISED_BYTES && bytes >= whole / 100 * advice[i].least_percent)
            caveats_warn(&report->query->caveats, "%s %s", units_bytes(bytes).text, advice[i].text);
    }
}

static void show_leaf(struct table *table, const struct leaf *leaf, uint32_t indent)
{
    struct cell cells[] = {cell_text(leaf->path),
                           cell_number_if(!leaf->lacks_resident, leaf->resident),
                           cell_number_if(!leaf->lacks_committed, leaf->committed)};
    cells[0].indent = indent;
    table_row(table, cells);
}

static struct leaf sum_of(const struct leaf *first, const struct leaf *end, struct buffer *name)
{
    struct leaf sum = {buffer_text(name)};
    for (; first < end; first++) {
        sum.resident += first->resident;
        sum.committed += first->committed;
        sum.lacks_resident |= first->lacks_resident;
        sum.lacks_committed |= first->lacks_committed;
    }
    return sum;
}

/* For people: the group's sum, and under it its leaves, with the small ones as one. */
static void show_group(struct table *table, const struct leaf *first, const struct leaf *end,
                       uint64_t least)
{
    if (end == first + 1) {
        show_leaf(table, first, 0);
        return;
    }
    struct buffer name = {0};
    size_t length = leaf_group_length(first);
    buffer_add(&name, first->path, length);
    struct leaf sum = sum_of(first, end, &name);
    show_leaf(table, &sum, 0);
    const struct leaf *leaf = first;
    for (; leaf < end && (!least || (leaf > first && leaf + 1 == end) ||
                          ((leaf->lacks_resident ? leaf->committed : leaf->resident) >= least &&
                           leaf < first + MOST_SHOWN_OF_GROUP));
         leaf++) {
        struct leaf shown = *leaf;
        shown.path += leaf->path[length] ? length + 1 : 0;
        show_leaf(table, &shown, 1);
    }
    buffer_clear(&name);
    buffer_printf(&name, "(%zu more)", (size_t)(end - leaf));
    sum = sum_of(leaf, end, &name);
    if (leaf > first && leaf < end)
        show_leaf(table, &sum, 1);
    buffer_free(&name);
}

static void show_tree(struct report *report, struct table *table)
{
    uint64_t whole = leaves_under(&report->leaves, "");
    const struct column columns[] = {
        {"path", COLUMN_TEXT, 3, "part"},
        {"resident_bytes", COLUMN_BYTES, 1, "resident", whole},
        {"committed_bytes", COLUMN_BYTES, 2, "committed"},
    };
    bool for_people = table->format->for_people,
         folds = !flags_find(report->query->arguments, "--limit");
    leaves_sort(&report->leaves);
    if (!report->lacks_pages)
        advise(report, whole);
    if (for_people && folds)
        table->limit = 0;
    table_begin(table, columns, COUNT_OF(columns));
    struct buffer heading = {0};
    buffer_printf(&heading, "%s resident in ", units_bytes(whole).text);
    if (report->query->recording->merged)
        buffer_printf(&heading, "%zu process%s, each at its last interval; %s on average",
                      report->processes, report->processes == 1 ? "" : "es",
                      units_bytes(whole / MAX(report->processes, 1)).text);
    else if (report->processes == 1)
        buffer_add_text(&heading, buffer_text(&report->moment));
    else
        buffer_printf(&heading, "%zu processes; pages that they share count for each",
                      report->processes);
    objects_describe(&report->objects, &heading);
    table_heading(table, buffer_text(&heading));
    buffer_free(&heading);
    const struct leaf *first = report->leaves.all.items, *end = ARRAY_END(report->leaves.all);
    for (const struct leaf *next; first < end; first = next) {
        for (next = first + 1; for_people && next < end && leaves_share_group(first, next);)
            next++;
        show_group(table, first, next, folds ? whole / LEAST_SHOWN_SHARE : 0);
    }
}

static bool refuse(const struct query *query, const char *what, struct error *err)
{
    return error_set(err,
                     "Ask the running process with `clrsight memory PID`, or record with --alloc, "
                     "--native or --heap.",
                     "this has no %s%s", what,
                     selects_all_time(&query->selection) ? "" : " of that time");
}

static bool show_samples(struct query *query, struct table *table, struct error *err)
{
    enum { OBJECT_COLUMNS = 3 }; /* the last, which only Windows has */
    static const struct column columns[] = {
        {"time_ns", COLUMN_TIME, 1, "time"},
        {"resident_bytes", COLUMN_BYTES, 2, "resident"},
        {"managed_bytes", COLUMN_BYTES, 3, "managed"},
        {"malloc_bytes", COLUMN_BYTES, 4, "malloc"},
        {"stacks_bytes", COLUMN_BYTES, 5, "stacks"},
        {"files_bytes", COLUMN_BYTES, 6, "files"},
        {"shared_bytes", COLUMN_BYTES, 7, "shared"},
        {"profiler_bytes", COLUMN_BYTES, 8, "profiler"},
        {"other_bytes", COLUMN_BYTES, 9, "other"},
        {"pid", COLUMN_ID},
        {"handles", COLUMN_COUNT, 10},
        {"gdi_objects", COLUMN_COUNT, 11, "GDI"},
        {"user_objects", COLUMN_COUNT, 12, "USER"},
    };
    if (flags_find(query->arguments, "--snapshot"))
        return error_usage(err, "Leave out one of them.",
                           "--over-time is not about one --snapshot");
    EACH_ACTIVITY (activity, query) {
        struct process_memory memory = memory_over_time(&activity);
        if (memory.samples.count && !table->column_count)
            table_begin(table, columns,
                        COUNT_OF(columns) - (objects_are_counted(&memory.samples.items->objects)
                                                 ? 0
                                                 : OBJECT_COLUMNS));
        if (memory.samples.count && query_has_many_processes(query))
            table_heading(table, memory.process->name);
        ARRAY_EACH (sample, memory.samples) {
            struct cell cells[COUNT_OF(columns)] = {
                cell_number(activity_ns(&activity, sample->ticks)),
                cell_number(sample->resident),
                [2 + PART_COUNT] = cell_number(memory.process->pid),
                objects_cell(sample->objects.handles),
                objects_cell(sample->objects.gdi),
                objects_cell(sample->objects.user)};
            for (enum sample_part part = 0; part < PART_COUNT; part++)
                cells[2 + part] = cell_number(sample_part_bytes(sample, part));
            table->all_rows++;
            table_row(table, cells);
        }
        tell_trends(&(struct report){query}, &memory);
        memory_free(&memory);
    }
    return table->column_count || refuse(query, "samples of memory", err);
}

static bool run(struct query *query, struct table *table, struct error *err)
{
    if (query->selection.thread)
        return error_usage(err, "Leave out --thread.", "memory belongs to no one thread");
    if (query->recording->merged &&
        (flags_find(query->arguments, "--over-time") || flags_find(query->arguments, "--handles") ||
         flags_find(query->arguments, "--snapshot")))
        return recording_needs_detail(query->recording,
                                      "more of memory than each process's last tree", err);
    if (flags_find(query->arguments, "--over-time"))
        return show_samples(query, table, err);
    struct report report = {query};
    struct snapshot_list snapshots = {0};
    bool named = flags_find(query->arguments, "--snapshot"),
         done = choose_each(query, &snapshots, named ? err : &(struct error){0}) || !named;
    EACH_ACTIVITY (activity, query) {
        const struct snapshot *own = NULL;
        ARRAY_EACH (snapshot, snapshots)
            own = (*snapshot)->process == activity.process ? *snapshot : own;
        if (query->recording->merged)
            add_merged(&report, &activity);
        else if (own || !named)
            add_process(&report, &activity, own);
    }
    done = done && (report.processes || refuse(query, "memory map", err));
    if (done && flags_find(query->arguments, "--handles"))
        done = objects_show(&report.objects, table, &query->caveats, err);
    else if (done)
        show_tree(&report, table);
    ARRAY_FREE(snapshots);
    leaves_free(&report.leaves);
    buffer_free(&report.moment);
    return done;
}

const struct view memory_view = {
    .name = "memory",
    .summary = "All of a process's resident memory, by owner, and which part grows",
    .examples = "clrsight memory 4711\n"
                "clrsight memory app.clrs --snapshot 2 --limit 0\n"
                "clrsight memory app.clrs --over-time\n",
    .flags = flags,
    .rests_on = RESTS_ON(NOTICE_MEMORY),
    .has_stacks = true,
    .reads_sums = true,
    .surveys = true,
    .run = run,
};
