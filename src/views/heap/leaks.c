#include "base/need.h"
#include "base/units.h"
#include "model/heap/growth.h"
#include "model/heap/names.h"
#include "views/heap/views.h"
#include "views/memory/trend.h"

enum { NOTABLE_BYTES = 1000 * 1000, MOST_NOTES = 3 };

static const struct column columns[] = {
    {"type", COLUMN_TEXT},
    {"growth_bytes", COLUMN_BYTES, 1, "growth"},
    {"root", COLUMN_TEXT},
    {"path", COLUMN_TEXT, 2, "held by"},
    {"allocated_in", COLUMN_TEXT},
    {"file", COLUMN_TEXT},
    {"line", COLUMN_ID},
    {"growth_count", COLUMN_COUNT},
    {"bytes_per_minute", COLUMN_BYTES},
    {"count", COLUMN_COUNT},
    {"root_kind", COLUMN_TEXT},
    {"id", COLUMN_ID},
    {"pid", COLUMN_ID},
};

/* One process's snapshots, and what was found in them. */
struct study {
    const struct snapshot *first, *last;
    uint64_t elapsed_ns;
    struct growth growth;
    struct leaks leaks;
    struct trends trends; /* outside the managed heap */
};

struct studies {
    struct study *items;
    size_t count, capacity;
};

static bool study_process(struct query *query, const struct snapshot_list *own, struct study *study,
                          struct error *err)
{
    size_t count = MIN(own->count, GROWTH_MAX_SNAPSHOTS);
    bool loaded = true;
    *study = (struct study){own->items[0], ARRAY_LAST(*own)};
    uint64_t start_ns = snapshot_ns(query->recording, study->first);
    study->elapsed_ns = MAX(snapshot_ns(query->recording, study->last), start_ns + 1) - start_ns;
    for (size_t i = 0; loaded && i < count; i++) {
        struct heap heap;
        loaded = heap_load(&heap, query->recording, own->items[i * (own->count - 1) / (count - 1)],
                           HEAP_WITH_SLOTS, &query->caveats, err);
        if (loaded)
            growth_add(&study->growth, &heap);
        heap_free(&heap);
    }
    if (loaded)
        study->leaks = growth_leaks(&study->growth);
    study->trends = trends_between(query, study->first, study->last);
    if (count == 2)
        caveats_warn(&query->caveats, "two snapshots cannot tell a leak from a cache that is "
                                      "filling; take three or more");
    return loaded;
}

static uint64_t per_minute(const struct study *study, uint64_t bytes)
{
    return (uint64_t)MIN((double)bytes * 60 * NS_PER_SECOND / (double)study->elapsed_ns, 4e18);
}

static void head_study(const struct query *query, struct table *table, const struct study *study)
{
    const struct growth *growth = &study->growth;
    const struct snapshot_record *last = &study->last->record;
    uint64_t leaked = 0, uneven = 0;
    struct buffer text = {0};
    ARRAY_EACH (leak, study->leaks)
        *(leak->stopped ? &uneven : &leaked) += leak->bytes;
    ARRAY_EACH (trend, study->trends)
        leaked += trend->bytes;
    if (query_has_many_processes(query))
        buffer_printf(&text, "%s (pid %" PRIu64 "): ", study->last->process->name,
                      study->last->process->pid);
    if (leaked)
        buffer_printf(&text, "Growing by %s/min", units_bytes(per_minute(study, leaked)).text);
    else
        buffer_add_text(&text, query->caveats.partial ? "No growth seen"
                               : uneven >= MAX(growth->live_bytes[0] / 10, NOTABLE_BYTES)
                                   ? "No steady growth"
                                   : "Healthy: no leak");
    if (leaked && last->limit_bytes > last->resident_bytes) {
        double minutes = (double)(last->limit_bytes - last->resident_bytes) /
                         (double)MAX(per_minute(study, leaked), 1);
        buffer_printf(&text, "; at the limit of %s in %.0f %s", units_bytes(last->limit_bytes).text,
                      minutes < 120 ? MAX(minutes, 1) : minutes / 60, minutes < 120 ? "min" : "h");
    }
    buffer_printf(&text, ". Live heap %s to %s in %s, %zu snapshots",
                  units_bytes(growth->live_bytes[0]).text,
                  units_bytes(growth->live_bytes[growth->snapshots - 1]).text,
                  units_duration(study->elapsed_ns).text, growth->snapshots);
    table_heading(table, buffer_text(&text));
    buffer_free(&text);
}

static void head_leak(const struct query *query, struct table *table, const struct study *study,
                      const struct leak *leak, const struct shown_frame *origin)
{
    struct buffer text = {0};
    heap_name_shorten(study->growth.paths.steps.items[leak->step].type, &text);
    buffer_printf(&text, ": %s/min", units_bytes(per_minute(study, leak->bytes)).text);
    if (leak->count)
        buffer_printf(&text, ", +%s object%s", units_count(leak->count).text,
                      units_plural(leak->count));
    if (origin)
        buffer_printf(&text, ", allocated in %s", frame_name(query->recording, origin));
    if (origin && origin->file)
        buffer_printf(&text, " (%s:%" PRIu64 ")", text_file_name(origin->file), origin->line);
    table_heading(table, buffer_text(&text));
    buffer_free(&text);
}

static void show_leak(struct query *query, struct table *table, const struct study *study,
                      const struct leak *leak)
{
    const struct growth *growth = &study->growth;
    const struct path_step *step = &growth->paths.steps.items[leak->step];
    const struct step_series *series = &growth->series.items[leak->step];
    struct shown_frame frame = {0};
    struct buffer path = {0};
    const struct shown_frame *origin =
        leak_origin(growth, leak, query->recording, &frame) ? &frame : NULL;
    if (!origin && !process_has_probe(study->last->process, "alloc"))
        caveats_warn(&query->caveats, "where objects were allocated is known only with --alloc");
    else if (!origin && !table->all_rows)
        caveats_warn(&query->caveats,
                     "no allocation of %s that is still held was sampled; watch for longer",
                     step->type);
    head_leak(query, table, study, leak, origin);
    table->all_rows++;
    table_row(table,
              (struct cell[]){
                  cell_text(step->type), cell_number(leak->bytes), cell_text(step->root),
                  path_cell(table, &growth->paths, leak->step, &path),
                  cell_text(frame_name(query->recording, origin)), cell_text(frame.file),
                  cell_number_if(frame.file, frame.line), cell_number(leak->count),
                  cell_number(per_minute(study, leak->bytes)),
                  cell_number(series->count[growth->snapshots - 1]), cell_text(step->root_kind),
                  cell_number(series->example), cell_number(study->last->process->pid)});
    buffer_free(&path);
}

static void show_trend(struct table *table, const struct study *study, const struct trend *trend)
{
    struct buffer text = {0}, type = {0};
    buffer_printf(&text, "Outside the managed heap, %s: %s/min", trend->part,
                  units_bytes(per_minute(study, trend->bytes)).text);
    if (trend->method)
        buffer_printf(&text, ", most of it in %s", trend->method);
    buffer_printf(&text, ". %s", trend->advice);
    buffer_printf(&type, "[%s]", trend->part);
    table_heading(table, buffer_text(&text));
    table->all_rows++;
    struct cell cells[COUNT_OF(columns)] = {cell_text(buffer_text(&type)),
                                            cell_number(trend->bytes),
                                            [3] = cell_text(trend->part),
                                            cell_text(trend->method),
                                            [8] = cell_number(per_minute(study, trend->bytes)),
                                            [12] = cell_number(study->last->process->pid)};
    table_row(table, cells);
    buffer_free(&text);
    buffer_free(&type);
}

static void show_study(struct query *query, struct table *table, const struct study *study)
{
    size_t notes = 0;
    head_study(query, table, study);
    ARRAY_EACH (leak, study->leaks) {
        if (!leak->stopped)
            show_leak(query, table, study, leak);
        else if (leak->bytes >= NOTABLE_BYTES && notes++ < MOST_NOTES)
            caveats_warn(&query->caveats, "%s, held by %s, grew by %s, but not steadily to the end",
                         study->growth.paths.steps.items[leak->step].type,
                         study->growth.paths.steps.items[leak->step].root,
                         units_bytes(leak->bytes).text);
    }
    ARRAY_EACH (trend, study->trends)
        show_trend(table, study, trend);
}

static bool run(struct query *query, struct table *table, struct error *err)
{
    struct snapshot_list all = {0};
    struct studies studies = {0};
    bool done = choose_all(query, query->recording, &all, err);
    for (size_t i = 0; done && i < query->recording->processes.count; i++) {
        struct snapshot_list own = choose_for_growth(&all, query->recording->processes.items[i]);
        if (own.count > 1) {
            need(ARRAY_PUSH(studies, (struct study){0}));
            done = study_process(query, &own, &ARRAY_LAST(studies), err);
        } else if (own.count) {
            caveats_warn(&query->caveats, "processes that have only one snapshot are left out");
        }
        ARRAY_FREE(own);
    }
    done = done && (studies.count ||
                    error_set(err, "Use `clrsight leaks PID`, or record with --heap=every:30s.",
                              "growth cannot be seen in one snapshot"));
    ARRAY_EACH (snapshot, query->recording->snapshots.all) {
        if (!snapshot->number && selects_process(&query->selection, snapshot->process))
            caveats_warn(&query->caveats, "a snapshot could not be taken: %s",
                         snapshot->record.note);
    }
    table->headings_suffice = true;
    if (done)
        table_begin(table, columns, COUNT_OF(columns));
    ARRAY_EACH (study, studies) {
        if (done)
            show_study(query, table, study);
        growth_free(&study->growth);
        ARRAY_FREE(study->leaks);
        ARRAY_FREE(study->trends);
    }
    ARRAY_FREE(studies);
    ARRAY_FREE(all);
    return done;
}

const struct view heap_leaks_view = {
    .name = "heap leaks",
    .summary = "What grows from snapshot to snapshot, what holds it and where it was allocated",
    .examples = "clrsight heap leaks app.clrs\n"
                "clrsight heap leaks app.clrs --from 5m\n",
    .has_stacks = true,
    .rests_on = RESTS_ON(NOTICE_HEAP),
    .run = run,
};
