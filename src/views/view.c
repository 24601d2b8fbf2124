#include "views/view.h"

#include "base/need.h"
#include "views/heap/views.h"

const struct view *const views[] = {
    &info_view,
    &events_view,
    &gc_view,
    &methods_view,
    &calls_view,
    &trace_view,
    &cpu_view,
    &wall_view,
    &stacks_view,
    &startup_view,
    &exceptions_view,
    &locks_view,
    &thread_pool_view,
    &alloc_view,
    &memory_view,
    &native_view,
    &heap_snapshots_view,
    &heap_types_view,
    &heap_paths_view,
    &heap_dominators_view,
    &heap_show_view,
    &heap_diff_view,
    &heap_leaks_view,
    &heap_inspect_view,
    &dispose_view,
    &tests_view,
    NULL,
};

bool query_tracing(const struct query *query, enum tracing_mode *mode, struct error *err)
{
    *mode = selection_tracing(&query->selection, query->recording);
    return *mode ||
           error_set(err, "Record with --calls or --counts: clrsight run --calls -- COMMAND",
                     "this recording has no calls");
}

bool query_needs_whole_processes(const struct query *query, const char *view, struct error *err)
{
    return (!query->selection.thread && selects_all_time(&query->selection)) ||
           error_usage(err, "Leave out --thread, --from and --to.",
                       "`%s` is about whole processes, not about a thread or a time", view);
}

bool query_needs_probe(const struct query *query, const char *probe, struct error *err)
{
    return selection_needs_probe(&query->selection, query->recording, probe, err);
}

bool query_next_activity(struct query *query, struct activity *activity)
{
    struct process *next = selection_next(&query->selection, query->recording, activity->process);
    if (next)
        *activity = activity_open(query->recording, next, &query->selection, &query->caveats);
    return next;
}

struct method_filter query_patterns(const struct query *query, const char *flag,
                                    enum name_match match)
{
    struct method_filter filter = {.match = match};
    ARRAY_EACH (argument, query->arguments->flags)
        need(!text_equal(argument->flag->name, flag) ||
             ARRAY_PUSH(filter.patterns, argument->value));
    return filter;
}

bool query_method_filter(struct query *query, const char *flag, enum name_match match,
                         struct method_filter *filter)
{
    bool all_match = true;
    *filter = query_patterns(query, flag, match);
    ARRAY_EACH (pattern, filter->patterns)
        all_match &= caveats_check_method(&query->caveats, query->recording, flag, *pattern);
    return all_match;
}

bool query_has_many_processes(const struct query *query)
{
    const struct process *first = selection_next(&query->selection, query->recording, NULL);
    return first && selection_next(&query->selection, query->recording, first);
}

struct cell query_method_cell(const struct query *query, const struct method *method)
{
    struct cell cell = cell_text(method->name);
    cell.remark = method_distinction(query->recording, method);
    return cell;
}

struct cell query_file_cell(const struct table *table, const char *path)
{
    return cell_text(path && table->format->for_people ? text_file_name(path) : path);
}

void query_head_thread(const struct query *query, struct table *table, uint32_t number,
                       const char *remark)
{
    const struct thread *thread = &query->recording->threads.items[number - 1];
    struct buffer text = {0};
    buffer_printf(&text, "Thread %" PRIu32, number);
    if (*thread->name)
        buffer_printf(&text, " \"%s\"", thread->name);
    buffer_printf(&text, " (tid %" PRIu64 ") of %s (pid %" PRIu64 ")%s", thread->os_id,
                  thread->process->name, thread->process->pid, remark);
    table_heading(table, buffer_text(&text));
    buffer_free(&text);
}

const char *query_place(struct buffer *storage, const char *method, const char *file, uint64_t line)
{
    buffer_clear(storage);
    if (method)
        buffer_printf(storage, "(from %s%s", method, file ? ", " : ")");
    if (file)
        buffer_printf(storage, "%s%s:%" PRIu64 ")", method ? "" : "(", text_file_name(file), line);
    return buffer_text(storage);
}
