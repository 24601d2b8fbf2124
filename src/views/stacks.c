#include "base/need.h"
#include "base/text.h"
#include "base/units.h"
#include "model/heap/awaits.h"
#include "model/heap/names.h"
#include "model/waits.h"
#include "views/heap/views.h"

static const struct column columns[] = {
    {"thread", COLUMN_ID},   {"thread_name", COLUMN_TEXT}, {"state", COLUMN_TEXT},
    {"depth", COLUMN_ID, 1}, {"method", COLUMN_TEXT, 2},   {"module", COLUMN_TEXT},
    {"file", COLUMN_TEXT},   {"line", COLUMN_ID},          {"tid", COLUMN_ID},
    {"pid", COLUMN_ID},      {"chain", COLUMN_ID},         {"count", COLUMN_COUNT},
    {"await", COLUMN_ID},
};

static const struct flag flags[] = {
    {.name = "--no-awaits",
     .help = "only threads: spares a running process the heap snapshot that finds pending awaits"},
    {0},
};

struct latest {
    uint64_t state;
    uint32_t stack, sampled_stack;
};

static void show_thread(struct query *query, struct table *table, uint32_t number,
                        const struct latest *latest, bool is_main)
{
    struct recording *recording = query->recording;
    const struct thread *thread = &recording->threads.items[number - 1];
    struct shown_stack shown = {0};
    struct buffer text = {0};
    stack_show(recording,
               latest->stack || latest->state >= THREAD_BLOCKED ? latest->stack
                                                                : latest->sampled_stack,
               &shown);
    const char *state = time_kind_names[time_kind_of(recording, latest->state, &shown, is_main)];
    if (!shown.count)
        need(ARRAY_PUSH(shown,
                        (struct shown_frame){method_made_up(recording, "(no managed frames)")}));
    buffer_printf(&text, ": %s", state);
    query_head_thread(query, table, number, buffer_text(&text));
    ARRAY_EACH (frame, shown) {
        const struct method *method = &recording->methods.items[frame->method];
        struct cell cells[COUNT_OF(columns)] = {
            cell_number(number),        cell_text(thread->name),
            cell_text(state),           cell_number((uint64_t)(frame - shown.items)),
            cell_text(method->name),    cell_text(method->module),
            cell_text(frame->file),     cell_number_if(frame->file, frame->line),
            cell_number(thread->os_id), cell_number(thread->process->pid)};
        cells[4].remark = query_place(&text, NULL, frame->file, frame->line);
        table->all_rows++;
        table_row(table, cells);
    }
    ARRAY_FREE(shown);
    buffer_free(&text);
}

static void show_process(struct query *query, struct table *table, struct activity *activity)
{
    ARRAY(struct latest) threads = {0};
    for (struct record record; activity_next(activity, &record);) {
        bool sampled = record.kind == RECORD_SAMPLE;
        const struct thread_state_record *seen = &record.thread_state;
        if ((!sampled && record.kind != RECORD_THREAD_STATE) ||
            activity_ns(activity, sampled ? record.sample.ticks : seen->ticks) > activity->to_ns)
            continue;
        uint32_t thread = recording_thread(query->recording, activity->process,
                                           sampled ? record.sample.thread : seen->thread);
        need(ARRAY_EXTEND(threads, (size_t)thread + 1));
        struct latest *latest = &threads.items[thread];
        if (sampled)
            latest->sampled_stack = activity_stack(activity, record.sample.stack);
        else
            *latest = (struct latest){seen->state, activity_stack(activity, seen->stack),
                                      latest->sampled_stack};
    }
    uint32_t main_thread = process_main_thread(query->recording, activity->process);
    for (uint32_t thread = 1; thread < threads.count; thread++) {
        if (threads.items[thread].state &&
            selects_thread(&query->selection, query->recording, thread))
            show_thread(query, table, thread, &threads.items[thread], thread == main_thread);
    }
    ARRAY_FREE(threads);
}

static void show_chain(struct table *table, const struct heap *heap,
                       const struct await_links *links, uint32_t first, uint64_t number)
{
    enum { MOST_LINKS = 1000 };
    uint64_t count = links->items[first].count, depth = 0;
    const struct process *process = heap->snapshot->process;
    struct buffer text = {0}, remark = {0};
    buffer_printf(&text, "%s pending await%s in %s (pid %" PRIu64 ")", units_count(count).text,
                  units_plural(count), process->name, process->pid);
    table_heading(table, buffer_text(&text));
    for (uint32_t at = first; at && depth <= MOST_LINKS; at = links->items[at].caller, depth++) {
        const struct await_link *link = &links->items[at];
        const char *type = heap->types.items[link->type].record.name;
        bool placed = link->state >= 0 && depth < MOST_LINKS;
        buffer_clear(&text);
        buffer_clear(&remark);
        if (depth == MOST_LINKS)
            buffer_add_text(&text, METHOD_CUT);
        else if (!heap_name_async_method(type, false, &text))
            buffer_printf(&text, "(%s)", type);
        if (placed)
            buffer_printf(&remark, "(at await %" PRIu64 ")", (uint64_t)link->state + 1);
        struct cell cells[COUNT_OF(columns)] = {[2] = cell_text("awaiting"),
                                                cell_number(depth),
                                                cell_text(buffer_text(&text)),
                                                [9] = cell_number(process->pid),
                                                cell_number(number),
                                                cell_number(count),
                                                cell_number_if(placed, (uint64_t)link->state + 1)};
        cells[4].remark = buffer_text(&remark);
        table->all_rows++;
        table_row(table, cells);
    }
    buffer_free(&text);
    buffer_free(&remark);
}

struct chain {
    uint64_t count;
    uint32_t first;
};

static int commonest_first(const void *left, const void *right)
{
    const struct chain *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->first, b->first);
}

static void show_chains(struct table *table, struct heap *heap, uint64_t *number)
{
    struct await_links links = awaits_find(heap);
    ARRAY(struct chain) chains = {0};
    for (uint32_t link = 1; link < links.count; link++)
        need(!links.items[link].count ||
             ARRAY_PUSH(chains, (struct chain){links.items[link].count, link}));
    ARRAY_SORT(chains, commonest_first);
    ARRAY_EACH (chain, chains)
        show_chain(table, heap, &links, chain->first, ++*number);
    ARRAY_FREE(chains);
    ARRAY_FREE(links);
}

static void own_up_to_runtime_async(struct heap *heap, struct caveats *caveats)
{
    for (size_t type = 0; type < heap->types.count; type++) {
        if (text_equal(heap->types.items[type].record.name, HEAP_SUSPENDED_CALL)) {
            caveats_lack(caveats, "pending awaits of runtime-async methods are not listed");
            return;
        }
    }
}

static void show_awaits(struct query *query, struct table *table)
{
    struct snapshot_list list = {0};
    struct error err;
    uint64_t chains = 0;
    bool known = choose_each(query, &list, &err);
    for (size_t i = 0; known && i < list.count; i++) {
        struct heap heap;
        known = heap_load(&heap, query->recording, list.items[i], HEAP_WITH_SLOTS, &query->caveats,
                          &err);
        if (known) {
            show_chains(table, &heap, &chains);
            own_up_to_runtime_async(&heap, &query->caveats);
        }
        if (!process_has_probe(list.items[i]->process, "stacks"))
            caveats_warn(&query->caveats,
                         "pending awaits are as at snapshot %" PRIu32 ", %s into the recording",
                         list.items[i]->number,
                         units_duration(snapshot_ns(query->recording, list.items[i])).text);
        heap_free(&heap);
    }
    if (!known)
        caveats_lack(&query->caveats, "pending awaits are missing: %s", err.message);
    ARRAY_FREE(list);
}

static bool expects_snapshot(const struct process *process)
{
    return process_has_probe(process, "stacks") && process_has_probe(process, "heap");
}

static bool run(struct query *query, struct table *table, struct error *err)
{
    if (query->selection.tests)
        return error_usage(err, "Leave out --test, or ask `wall --tree`.",
                           "`stacks` is about one moment, not about a test");
    if (!process_has_probe(query->recording->processes.items[0], "stacks") &&
        !query_needs_probe(query, "wall", err))
        return false;
    if (!flags_find(query->arguments, "--limit"))
        table->limit = 0;
    table_begin(table, columns, COUNT_OF(columns));
    EACH_ACTIVITY (activity, query)
        show_process(query, table, &activity);
    if (!table->all_rows && !query->selection.thread)
        caveats_lack(&query->caveats, "no thread was seen: the runtime could not be suspended or "
                                      "had not started, or the recording was paused");
    if (!query->selection.thread && !flags_find(query->arguments, "--no-awaits") &&
        (query->recording->snapshots.all.count ||
         expects_snapshot(query->recording->processes.items[0])))
        show_awaits(query, table);
    return true;
}

const struct view stacks_view = {
    .name = "stacks",
    .summary =
        "Threads' stacks and pending awaits: of a process now, or as a --wall recording ends",
    .examples = "clrsight stacks 4711\n"
                "clrsight stacks app.clrs --to 12s\n",
    .flags = flags,
    .rests_on = RESTS_ON(NOTICE_SAMPLES),
    .has_stacks = true,
    .live_probe = OPTIONS_FOR_STACKS,
    .run = run,
};
