/* The report for people. */
#include "report/inquiry.h"

#include "model/memory.h"
#include "output/console.h"
#include "views/heap/views.h"

struct page {
    struct query *query;
    FILE *stream;
    struct buffer out;
    bool failed;
};

PRINTF_LIKE(3, 4) static void say(struct page *page, bool bold, const char *format, ...)
{
    struct buffer text = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    bold = bold && console_is_styled(page->stream);
    buffer_add_text(&page->out, bold ? CONSOLE_BOLD : "");
    console_add_text(&page->out, buffer_text(&text));
    buffer_printf(&page->out, "%s\n", bold ? CONSOLE_PLAIN : "");
    buffer_free(&text);
}

static void skip_line(struct page *page)
{
    buffer_add_byte(&page->out, '\n');
}

static void flush(struct page *page)
{
    need(!page->out.failed);
    console_clear_progress();
    page->failed |= fputs(buffer_text(&page->out), page->stream) < 0 || fflush(page->stream);
    buffer_clear(&page->out);
}

static void say_findings(struct page *page, const struct report_findings *report)
{
    ARRAY_EACH (finding, report->all) {
        say(page, true, "%zu. %s", (size_t)(finding - report->all.items) + 1, finding->summary);
        if (query_has_many_processes(page->query))
            say(page, false, "   In %s (pid %" PRIu64 ").", finding->process->name,
                finding->process->pid);
        ARRAY_EACH (sentence, finding->evidence)
            say(page, false, "   %s", *sentence);
        say(page, false, "   More: %s", finding->command);
        skip_line(page);
    }
}

static void say_coverage(struct page *page, const struct report_findings *report)
{
    const struct caveats *caveats = &page->query->caveats;
    struct words gaps = {0};
    struct buffer looked = {0};
    report_list_gaps(report, &gaps);
    report_list_topics(report, false, &looked);
    if (!report->all.count) {
        say(page, true, "No findings%s.",
            caveats->partial ? " in what is there, but the recording is incomplete"
            : gaps.count || caveats->warnings.count ? " in what could be looked for"
                                                    : "");
        skip_line(page);
    }
    if (looked.size)
        say(page, false, "Looked for: %s.", buffer_text(&looked));
    if (gaps.count)
        say(page, false, "Not looked for:");
    ARRAY_EACH (gap, gaps)
        say(page, false, "  %s", *gap);
    buffer_free(&looked);
    words_free(&gaps);
}

static void say_cost(struct page *page)
{
    struct query *query = page->query;
    uint64_t snapshots = 0, pause_ns = 0, extra_bytes = 0, own_bytes = 0;
    ARRAY_EACH (snapshot, query->recording->snapshots.all) {
        if (!snapshot->number || !selects_process(&query->selection, snapshot->process))
            continue;
        snapshots++;
        pause_ns = MAX(pause_ns, snapshot->record.pause_ns);
        extra_bytes = MAX(extra_bytes, snapshot->record.extra_bytes);
    }
    EACH_ACTIVITY (activity, query) {
        struct process_memory memory = memory_over_time(&activity);
        ARRAY_EACH (sample, memory.samples)
            own_bytes = MAX(own_bytes, sample->profiler);
        memory_free(&memory);
    }
    struct buffer text = {0};
    if (snapshots)
        buffer_printf(&text, "%s snapshot%s paused the program for up to %s and took up to %s; ",
                      units_count(snapshots).text, units_plural(snapshots),
                      units_duration(pause_ns).text, units_bytes(extra_bytes).text);
    if (own_bytes)
        buffer_printf(&text, "the agent held up to %s; ", units_bytes(own_bytes).text);
    say(page, false, "Recording: %s%s.", buffer_text(&text),
        query->caveats.partial ? "it is incomplete" : "nothing was lost");
    ARRAY_EACH (warning, query->caveats.warnings)
        say(page, false, "warning: %s", *warning);
    buffer_free(&text);
}

static bool has_probe(const struct query *query, const char *probe)
{
    enum tracing_mode mode;
    if (text_equal(probe, "calls"))
        return query_tracing(query, &mode, &(struct error){0});
    if (*probe != '-')
        return selection_has_probe(&query->selection, query->recording, probe);
    EACH_SELECTED (process, &query->selection, query->recording) {
        if (!process->attached && strstr(process->options, probe))
            return true;
    }
    return false;
}

/* A warning that is above the tables is not repeated under each; that one is incomplete, is. */
static void drop_known_warnings(const struct page *page, struct caveats *caveats)
{
    struct words rest = {0};
    ARRAY_EACH (warning, caveats->warnings) {
        bool known = false;
        ARRAY_EACH (told, page->query->caveats.warnings)
            known |= text_equal(*told, *warning);
        need(known || words_add(&rest, *warning));
    }
    words_free(&caveats->warnings);
    caveats->warnings = rest;
}

static void print_table(struct page *page, const struct view *view, const char *flags,
                        uint64_t rows)
{
    struct words words = {0};
    struct arguments arguments;
    struct error err = {0};
    struct query query = {page->query->recording, &arguments, page->query->selection};
    struct table table = {&text_format, page->stream, rows};
    struct buffer command = {0};
    report_add_command(&command, view->name, query.recording->path, flags);
    ARRAY_EACH (argument, page->query->arguments->flags) {
        for (const struct flag *flag = selection_flags; flag->name; flag++) {
            if (argument->flag != flag)
                continue;
            report_add_word(&command, flag->name);
            report_add_word(&command, argument->value);
        }
    }
    skip_line(page);
    say(page, true, "$ %s", buffer_text(&command));
    flush(page);
    need(words_split(&words, flags));
    if (flags_parse((const struct flag *[]){view->flags, NULL}, words.items, words.count, false,
                    &arguments, &err) &&
        query_answer(&query, view, &table, &err)) {
        drop_known_warnings(page, &query.caveats);
        page->failed |= !table_end(&table, &query.caveats);
    } else {
        say(page, false, "(%s)", err.message);
    }
    caveats_free(&query.caveats);
    flags_free(&arguments);
    words_free(&words);
    buffer_free(&command);
}

static void print_tables(struct page *page, uint64_t rows)
{
    /* Each is shown if either probe, or flag of the recording, is there. */
    static const struct {
        const struct view *view;
        const char *flags, *probes[2];
    } tables[] = {
        {&info_view, "", {"events"}},
        {&startup_view, "--by phase", {"--startup", "--until="}},
        {&cpu_view, "", {"cpu"}},
        {&wall_view, "", {"wall"}},
        {&calls_view, "", {"calls"}},
        {&alloc_view, "", {"alloc"}},
        {&gc_view, "", {"events"}},
        {&exceptions_view, "--by place", {"exceptions"}},
        {&locks_view, "--by place", {"locks"}},
        {&thread_pool_view, "", {"locks"}},
        {&heap_types_view, "", {"heap"}},
        {&memory_view, "", {"heap", "native"}},
        {&native_view, "", {"native"}},
        {&dispose_view, "", {"dispose"}},
    };
    for (size_t i = 0; i < COUNT_OF(tables) && !page->failed; i++) {
        const char *const *probes = tables[i].probes;
        if ((page->query->recording->merged &&
             (tables[i].view == &info_view || tables[i].view == &memory_view)) ||
            has_probe(page->query, probes[0]) || (probes[1] && has_probe(page->query, probes[1])))
            print_table(page, tables[i].view, tables[i].flags, rows);
    }
}

bool report_print(struct query *query, uint64_t rows, FILE *stream, struct error *err)
{
    struct page page = {query, stream};
    struct report_findings report = {0};
    caveats_of_recording(&query->caveats, query->recording, &query->selection,
                         findings_view.rests_on);
    bool keeps = heap_keep_begin(query->recording);
    report_find(&report, query);
    say_findings(&page, &report);
    say_coverage(&page, &report);
    say_cost(&page);
    print_tables(&page, rows);
    heap_keep_end(query->recording, keeps);
    flush(&page);
    report_free(&report);
    buffer_free(&page.out);
    return !page.failed || error_system(err, NULL, "cannot write the report");
}
