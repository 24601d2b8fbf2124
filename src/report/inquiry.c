#include "report/inquiry.h"

#include "model/heap/growth.h"
#include "model/heap/names.h"
#include "model/pauses.h"
#include "model/test_choice.h"

enum { HURRIED_OBJECTS = 2 * 1000 * 1000 };

bool inquiry_miss(struct inquiry *inquiry, const char *why)
{
    struct coverage *coverage = &inquiry->report->topics[inquiry->topic];
    if (!coverage->why)
        coverage->why = intern_keep(&inquiry->report->texts, why);
    inquiry->missed = true;
    return false;
}

bool inquiry_put_off(struct inquiry *inquiry)
{
    inquiry->report->topics[inquiry->topic].for_time = true;
    return inquiry_miss(inquiry, "that would take long");
}

bool inquiry_needs(struct inquiry *inquiry, const char *probe)
{
    return process_has_probe(inquiry->process, probe) ||
           inquiry_miss(inquiry, inquiry_text(inquiry, "record with --%s", probe));
}

bool inquiry_can_load_heap(struct inquiry *inquiry)
{
    uint64_t sum = 0, largest = 0;
    ARRAY_EACH (snapshot, inquiry->recording->snapshots.all) {
        if (snapshot->process == inquiry->process && snapshot_is_there(snapshot)) {
            sum += snapshot->record.objects;
            largest = MAX(largest, snapshot->record.objects);
        }
    }
    uint64_t objects =
        inquiry->topic == TOPIC_LEAKS ? MIN(sum, largest * GROWTH_MAX_SNAPSHOTS) : largest;
    return !inquiry->report->hurries || objects <= HURRIED_OBJECTS || inquiry_put_off(inquiry);
}

bool inquiry_ask(struct inquiry *inquiry, struct answer *answer, const struct view *view,
                 const char *flags)
{
    struct question question = {inquiry->recording, view, &inquiry->selection};
    struct words words = {0};
    struct error err = {0};
    need(words_split(&words, flags));
    for (size_t i = 0; i < MIN(words.count, COUNT_OF(question.words)); i++)
        question.words[i] = words.items[i];
    bool answered = ask(answer, &question, &err) || inquiry_miss(inquiry, err.message);
    if (answered && answer->caveats.partial)
        caveats_add(&inquiry->query->caveats, &answer->caveats, "");
    words_free(&words);
    return answered;
}

struct activity inquiry_activity(struct inquiry *inquiry)
{
    return activity_open(inquiry->recording, inquiry->process, &inquiry->selection,
                         &inquiry->query->caveats);
}

void inquiry_narrow(struct inquiry *inquiry, uint64_t from_ns, uint64_t to_ns)
{
    /* To whole milliseconds, which make a readable command. */
    inquiry->selection.from_ns = MAX(inquiry->selection.from_ns, from_ns / NS_PER_MS * NS_PER_MS);
    inquiry->selection.to_ns = MIN(inquiry->selection.to_ns, (to_ns / NS_PER_MS + 1) * NS_PER_MS);
    inquiry->from_ns = MAX(inquiry->from_ns, inquiry->selection.from_ns);
    inquiry->to_ns = MIN(inquiry->to_ns, inquiry->selection.to_ns);
    if (inquiry->paused_ns)
        inquiry->paused_ns =
            pauses_ns(inquiry->recording, inquiry->process, inquiry_range(inquiry));
}

const char *inquiry_when(struct inquiry *inquiry)
{
    if (inquiry->recording->merged)
        return inquiry_text(inquiry, "within %s of process time",
                            units_duration(inquiry_ns(inquiry)).text);
    if (inquiry->paused_ns)
        return inquiry_text(inquiry, "within the %s for which it was recorded",
                            units_duration(inquiry_ns(inquiry)).text);
    if (selects_all_time(&inquiry->selection))
        return inquiry_text(inquiry, "within %s", units_duration(inquiry_ns(inquiry)).text);
    return inquiry_text(inquiry, "from %.1f s to %.1f s", share_of(inquiry->from_ns, NS_PER_SECOND),
                        share_of(inquiry->to_ns, NS_PER_SECOND));
}

static const char *keep_text(struct inquiry *inquiry)
{
    need(!inquiry->text.failed);
    const char *kept = intern_keep(&inquiry->report->texts, buffer_text(&inquiry->text));
    buffer_clear(&inquiry->text);
    return kept;
}

const char *inquiry_text(struct inquiry *inquiry, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vprintf(&inquiry->text, format, args);
    va_end(args);
    return keep_text(inquiry);
}

const char *inquiry_short_type(struct inquiry *inquiry, const char *type)
{
    heap_name_shorten(type, &inquiry->text);
    return keep_text(inquiry);
}

const char *inquiry_place(struct inquiry *inquiry, const char *method, const char *file,
                          uint64_t line)
{
    buffer_add_text(&inquiry->text, method ? method : "an unknown method");
    if (file)
        buffer_printf(&inquiry->text, " (%s:%" PRIu64 ")", text_file_name(file), line);
    return keep_text(inquiry);
}

void finding_begin(struct inquiry *inquiry, const char *kind, double weight, const char *format,
                   ...)
{
    struct report_findings *report = inquiry->report;
    va_list args;
    va_start(args, format);
    buffer_vprintf(&inquiry->text, format, args);
    va_end(args);
    struct report_finding finding = {kind, keep_text(inquiry), .process = inquiry->process,
                                     MIN(weight, 1), report->all.count};
    need(ARRAY_PUSH(report->all, finding));
}

void finding_say(struct inquiry *inquiry, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vprintf(&inquiry->text, format, args);
    va_end(args);
    need(words_add(&ARRAY_LAST(inquiry->report->all).evidence, buffer_text(&inquiry->text)));
    buffer_clear(&inquiry->text);
}

void finding_locate(struct inquiry *inquiry, const char *method, const char *file, uint64_t line)
{
    struct report_finding *finding = &ARRAY_LAST(inquiry->report->all);
    finding->method = method ? intern_keep(&inquiry->report->texts, method) : NULL;
    finding->file = file ? intern_keep(&inquiry->report->texts, file) : NULL;
    finding->line = line;
}

static void add_time(struct buffer *out, const char *flag, uint64_t ns)
{
    bool round = ns % NS_PER_MS == 0;
    buffer_printf(out, " %s %" PRIu64 "%s", flag, round ? ns / NS_PER_MS : ns, round ? "ms" : "ns");
}

void finding_command(struct inquiry *inquiry, const char *view, const char *flags,
                     const char *value)
{
    const struct selection *selection = &inquiry->selection;
    struct buffer *out = &inquiry->text;
    report_add_command(out, view, inquiry->recording->path, flags);
    if (value)
        report_add_word(out, value);
    if (inquiry->recording->processes.count > 1)
        buffer_printf(out, " --process %" PRIu64, inquiry->process->pid);
    if (selection->thread) {
        buffer_add_text(out, " --thread");
        report_add_word(out, selection->thread);
    }
    if (selection->tests) {
        buffer_add_text(out, " --test");
        report_add_word(out, test_choice_pattern(selection->tests));
    }
    if (selection->from_ns)
        add_time(out, "--from", selection->from_ns);
    if (selection->to_ns != UINT64_MAX)
        add_time(out, "--to", selection->to_ns);
    ARRAY_LAST(inquiry->report->all).command = keep_text(inquiry);
}

bool name_is_frameworks(const char *name)
{
    return text_starts(name, "System.") || text_starts(name, "Microsoft.") ||
           text_starts(name, "Interop");
}
