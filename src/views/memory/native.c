#include "base/need.h"
#include "base/units.h"
#include "views/heap/views.h"
#include "views/memory/resources.h"

static const struct flag flags[] = {
    {"--snapshot", "N|NAME", .help = "at this snapshot, not at the end; twice, what grew between"},
    {"--by", "method|stack", .help = "a row for each method of yours, or for each stack"},
    {"--kind", "KIND",
     .help = "only malloc, mmap, file, socket, pipe or descriptor; or Windows's virtual_alloc, "
             "mapped_view, event, mutex, semaphore, thread, process, registry_key, section, "
             "handle, gdi_object or user_object",
     .choices = "malloc|mmap|file|socket|pipe|descriptor|virtual_alloc|mapped_view|event|mutex|"
                "semaphore|thread|process|registry_key|section|handle|gdi_object|user_object"},
    {.name = "--instances", .help = "a row for each, with its path or endpoint, age and stack"},
    {0},
};

struct row {
    uint64_t kind;
    struct maker maker;
    const char *stack;
    uint64_t count, bytes;           /* signed, in a comparison */
    uint64_t held_count, held_bytes; /* at the later time */
    uint64_t largest;                /* of its stacks, which gives the line */

    /* Of an instance. */
    const char *name;
    uint64_t id, age_ns, pid;
};

struct report {
    struct query *query;
    bool compares, instances;
    size_t by_stack, kind;
    ARRAY(struct row) rows;
    struct intern keys, texts; /* the keys are numbered as the rows */
    struct map earlier;        /* the instances of the first of two */
    struct shown_stack shown;
    struct buffer text;
};

static struct row row_of(struct report *report, struct recording *recording, uint64_t kind,
                         uint64_t stack)
{
    struct row row = {kind, maker_of(recording, stack, &report->shown)};
    if (!report->by_stack && !report->instances)
        return row;
    buffer_clear(&report->text);
    ARRAY_EACH (frame, report->shown)
        buffer_printf(&report->text, "%s%s", report->text.size ? " <- " : "",
                      frame_name(recording, frame));
    row.stack = intern_keep(&report->texts, buffer_text(&report->text));
    return row;
}

static void add_sum(struct report *report, struct recording *recording,
                    const struct resource_sum_record *sum, bool earlier)
{
    struct row key = row_of(report, recording, sum->kind, sum->stack);
    buffer_clear(&report->text);
    buffer_printf(&report->text, "%" PRIu64 " %s %s", key.kind, key.maker.context,
                  key.stack ? key.stack : key.maker.method);
    uint32_t place = intern_number(&report->keys, buffer_text(&report->text));
    need(place < report->rows.count || ARRAY_PUSH(report->rows, key));
    struct row *row = &report->rows.items[place];
    row->count += earlier ? -sum->count : sum->count;
    row->bytes += earlier ? -sum->bytes : sum->bytes;
    if (earlier)
        return;
    row->held_count += sum->count;
    row->held_bytes += sum->bytes;
    if (sum->bytes + sum->count > row->largest) {
        row->largest = sum->bytes + sum->count;
        row->maker = key.maker;
    }
}

static void add_instances(struct report *report, const struct process_memory *memory, bool earlier)
{
    const struct listing *listing = &memory->listing;
    struct map known = {0}; /* by stack: a row that has it, plus 1 */
    uint64_t unlisted = 0;
    ARRAY_EACH (sum, listing->sums)
        unlisted += !report->kind || sum->kind == report->kind ? sum->count : 0;
    ARRAY_EACH (one, listing->instances) {
        if (report->kind && one->kind != report->kind)
            continue;
        unlisted -= unlisted > 0;
        const uint64_t facts[] = {memory->process->key, one->kind, one->id, one->ticks};
        uint64_t key = text_hash(facts, sizeof facts), place = map_get(&known, one->stack);
        if (earlier)
            need(map_put(&report->earlier, key, 1));
        if (earlier || map_get(&report->earlier, key))
            continue;
        struct row row = place && report->rows.items
                             ? report->rows.items[place - 1]
                             : row_of(report, memory->recording, one->kind, one->stack);
        uint64_t age = listing->record.ticks - MIN(listing->record.ticks, one->ticks);
        need(ARRAY_PUSH(report->rows, (struct row){one->kind, row.maker, row.stack, 1, one->bytes,
                                                   .name = *one->name ? one->name : NULL, one->id,
                                                   timeline_duration_ns(&memory->timeline, age),
                                                   memory->process->pid}) &&
             map_put(&known, one->stack, report->rows.count));
    }
    if (unlisted)
        caveats_lack(&report->query->caveats, "%s resources are counted but not listed: %s",
                     units_count(unlisted).text,
                     listing->record.flags ? "only 100,000 small blocks are"
                                           : "they are listed only at snapshots and at the end");
    map_free(&known);
}

static void add_listing(struct report *report, struct process_memory memory, bool earlier)
{
    resources_own_up(report->query, &memory);
    if (report->instances)
        add_instances(report, &memory, earlier);
    ARRAY_EACH (sum, memory.listing.sums) {
        if (!report->instances && (!report->kind || sum->kind == report->kind))
            add_sum(report, memory.recording, sum, earlier);
    }
    memory_free(&memory);
}

/* At the snapshot that `word` names, or with NULL at the end. */
static bool add_moment(struct report *report, struct recording *recording, const char *word,
                       bool earlier, struct error *err)
{
    struct query *query = report->query;
    struct query own = {recording, query->arguments, query->selection};
    struct snapshot_list snapshots = {0};
    bool found = query_needs_probe(&own, "native", err) &&
                 (!word || choose_named(query, recording, word, &snapshots, err));
    ARRAY_EACH (snapshot, snapshots)
        add_listing(report, memory_of_snapshot(recording, *snapshot, &query->caveats), earlier);
    EACH_SELECTED (process, &query->selection, recording) {
        if (!found || word)
            break;
        struct activity activity =
            activity_open(recording, process, &query->selection, &query->caveats);
        add_listing(report, memory_over_time(&activity), earlier);
    }
    ARRAY_FREE(snapshots);
    return found;
}

/* What managed code asked for comes first, since that is what its author can change. */
static int by_weight(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = strcmp(a->maker.context, b->maker.context);
    order = order ? order : COMPARE((int64_t)b->bytes, (int64_t)a->bytes);
    order = order ? order : COMPARE((int64_t)b->count, (int64_t)a->count);
    order = order ? order : COMPARE(b->age_ns, a->age_ns);
    order = order ? order : strcmp(a->maker.method, b->maker.method);
    return order ? order : a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->id, b->id);
}

static void show(struct report *report, struct table *table)
{
    bool each = report->instances, changes = report->compares && !each;
    const struct column columns[] = {
        {"kind", COLUMN_TEXT, 4},
        {"context", COLUMN_TEXT, 5},
        {"method", COLUMN_TEXT, 7},
        {"count", changes ? COLUMN_CHANGE : COLUMN_COUNT, each ? 0 : 2},
        {"bytes", changes ? COLUMN_BYTES_CHANGE : COLUMN_BYTES, 1},
        {"held_count", COLUMN_COUNT},
        {"held_bytes", COLUMN_BYTES, changes ? 3 : 0, "held"},
        {"name", COLUMN_TEXT, each ? 6 : 0},
        {"age_ns", COLUMN_DURATION, each ? 2 : 0, "age"},
        {"stack", COLUMN_TEXT, report->by_stack ? 8 : 0},
        {"file", COLUMN_TEXT},
        {"line", COLUMN_ID},
        {"id", COLUMN_ID},
        {"pid", COLUMN_ID},
    };
    ARRAY_SORT(report->rows, by_weight);
    table_begin(table, columns, COUNT_OF(columns));
    ARRAY_EACH (row, report->rows) {
        if (!row->count && !row->bytes)
            continue;
        struct cell cells[] = {cell_text(resource_kind_name(row->kind)),
                               cell_text(row->maker.context),
                               cell_text(row->maker.method),
                               cell_number(row->count),
                               cell_number(row->bytes),
                               cell_number_if(!each, row->held_count),
                               cell_number_if(!each, row->held_bytes),
                               cell_text(row->name),
                               cell_number_if(each, row->age_ns),
                               cell_text(row->stack),
                               cell_text(row->maker.file),
                               cell_number_if(row->maker.file, row->maker.line),
                               cell_number_if(each, row->id),
                               cell_number_if(each, row->pid)};
        cells[2].remark = query_place(&report->text, NULL, row->maker.file, row->maker.line);
        table->all_rows++;
        table_row(table, cells);
    }
}

static bool read_flags(struct report *report, const char *words[2], struct error *err)
{
    static const char *const groupings[] = {"method", "stack", NULL};
    const struct query *query = report->query;
    size_t count = 0;
    ARRAY_EACH (argument, query->arguments->flags) {
        if (!text_equal(argument->flag->name, "--snapshot"))
            continue;
        if (++count > 2)
            return error_usage(err, "Name one or two.", "--snapshot is given too often");
        words[0] = words[1] ? words[1] : argument->value;
        words[1] = argument->value;
    }
    report->compares = query->older || count == 2;
    report->instances = flags_find(query->arguments, "--instances");
    if (query->selection.thread || query->selection.from_ns || query->selection.tests)
        return error_usage(
            err, "Leave out --thread, --test and --from; compare two --snapshots instead.",
            "`native` tells what a whole process holds at one time");
    bool read = flags_choice(query->arguments, "--by", groupings, &report->by_stack, err) &&
                flags_choice(query->arguments, "--kind", resource_kind_names, &report->kind, err);
    report->kind += flags_find(query->arguments, "--kind") ? RESOURCE_MALLOC : 0;
    return read;
}

static bool run(struct query *query, struct table *table, struct error *err)
{
    struct report report = {query};
    const char *words[2] = {0};
    bool done =
        read_flags(&report, words, err) &&
        (!report.compares || add_moment(&report, query->older ? query->older : query->recording,
                                        words[0], true, err)) &&
        add_moment(&report, query->recording, words[1], false, err);
    if (done)
        show(&report, table);
    ARRAY_FREE(report.rows);
    ARRAY_FREE(report.shown);
    intern_free(&report.keys);
    intern_free(&report.texts);
    map_free(&report.earlier);
    buffer_free(&report.text);
    return done;
}

const struct view native_view = {
    .name = "native",
    .summary = "What is still held of malloc, mappings, files and other handles, and who made it",
    .examples = "clrsight native app.clrs\n"
                "clrsight native app.clrs --instances --kind socket\n"
                "clrsight native app.clrs --snapshot 1 --snapshot 2\n",
    .flags = flags,
    .rests_on = RESTS_ON(NOTICE_NATIVE),
    .has_stacks = true,
    .compares_files = true,
    .run = run,
};
