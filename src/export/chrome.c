/* The Trace Event format: a track for each thread, and one for each process's GCs. A track's number
 * is the thread's, as in the views. */
#include "base/need.h"
#include "export/export.h"
#include "model/details.h"
#include "model/events.h"
#include "output/values.h"

enum { MAX_CALLS = 10 * 1000 * 1000 };

struct writer {
    struct exporting *exporting;
    struct recording *recording;
    struct buffer *out;
    bool begun;
    uint64_t calls;

    struct details details;
    struct call_values values;
    struct value_cells cells;

    ARRAY(struct weight) weights;
    ARRAY(uint32_t) open; /* methods, the outermost first */
    struct shown_stack shown;
};

/* Readers add times up as doubles, and drop a span that rounding makes outlast its parent. In
 * 1,024ths of a microsecond the sums are exact, and the nanoseconds can still be told. */
static uint64_t in_steps(uint64_t ns)
{
    return ns / 1000 * 1024 + (ns % 1000 * 1024 + 500) / 1000;
}

static void add_time(struct writer *writer, const char *key, uint64_t steps)
{
    enum { DIGITS_OF_A_STEP = 9765625 };
    buffer_printf(writer->out, ",\"%s\":%" PRIu64 ".%010" PRIu64, key, steps / 1024,
                  steps % 1024 * DIGITS_OF_A_STEP);
}

static void add_text(struct writer *writer, const char *before, const char *text)
{
    buffer_add_text(writer->out, before);
    json_add_string(writer->out, text);
}

struct trace_event {
    char phase; /* X has a duration, B and E begin and end a span, I is an instant, M names
                   something */
    const char *category, *name;
    uint64_t pid, track, start_ns, duration_ns;
};

/* Leaves its `args` open. */
static void begin_event(struct writer *writer, struct trace_event event)
{
    buffer_printf(writer->out,
                  "%s\n{\"ph\":\"%c\",\"cat\":\"%s\",\"pid\":%" PRIu64 ",\"tid\":%" PRIu64,
                  writer->begun ? "," : "", event.phase, event.category, event.pid, event.track);
    writer->begun = true;
    add_text(writer, ",\"name\":", event.name);
    add_time(writer, "ts", in_steps(event.start_ns));
    if (event.phase == 'X')
        add_time(writer, "dur",
                 in_steps(event.start_ns + event.duration_ns) - in_steps(event.start_ns));
    buffer_add_text(writer->out, event.phase == 'I' ? ",\"s\":\"t\",\"args\":{" : ",\"args\":{");
}

static bool end_event(struct writer *writer)
{
    buffer_add_text(writer->out, "}}");
    return export_drain(writer->exporting);
}

static void add_name(struct writer *writer, const char *of, uint64_t pid, uint64_t track,
                     const char *name)
{
    begin_event(writer, (struct trace_event){'M', "__metadata", of, pid, track});
    add_text(writer, "\"name\":", name);
    end_event(writer);
}

/* After all threads' numbers. */
static uint64_t track_of_process(const struct writer *writer)
{
    return writer->recording->threads.count + 1;
}

static void add_tracks(struct writer *writer)
{
    const struct selection *selection = &writer->exporting->query->selection;
    EACH_SELECTED (process, selection, writer->recording) {
        add_name(writer, "process_name", process->pid, 0, process->name);
        add_name(writer, "thread_name", process->pid, track_of_process(writer), "GC and events");
    }
    for (uint32_t number = 1; number <= writer->recording->threads.count; number++) {
        const struct thread *thread = &writer->recording->threads.items[number - 1];
        if (selects_process(selection, thread->process) &&
            selects_thread(selection, writer->recording, number))
            add_name(writer, "thread_name", thread->process->pid, number,
                     *thread->name ? thread->name : "Thread");
    }
}

/* Spans on one track must nest, so only what stops the program is one. */
static void add_events(struct writer *writer)
{
    struct event_list events =
        selection_events(&writer->exporting->query->selection, writer->recording);
    struct event_text text = {0};
    struct buffer name = {0};
    ARRAY_EACH (timed, events) {
        const struct event *event = timed->event;
        event_describe(writer->recording, event, &text);
        buffer_clear(&name);
        buffer_printf(&name, "%s %s", text.kind, buffer_text(&text.name));
        begin_event(writer,
                    (struct trace_event){
                        event->kind == EVENT_GC && !(event->gc.flags & GC_BACKGROUND) ? 'X' : 'I',
                        text.kind, buffer_text(&name), event->process->pid,
                        track_of_process(writer), timed->time_ns, timed->duration_ns});
        add_text(writer, "\"detail\":", buffer_text(&text.detail));
        if (text.has_duration)
            buffer_printf(writer->out, ",\"duration_ns\":%" PRIu64, timed->duration_ns);
        end_event(writer);
    }
    buffer_free(&name);
    event_text_free(&text);
    ARRAY_FREE(events);
}

static bool is_in_time(const struct writer *writer, const struct traced_call *call)
{
    const struct selection *selection = &writer->exporting->query->selection;
    return !call->of_other_tests && call->start_ns <= selection->to_ns &&
           call->end_ns >= selection->from_ns;
}

static bool count_call(void *context, UNUSED const struct stream *stream,
                       const struct traced_call *call)
{
    struct writer *writer = context;
    writer->calls += is_in_time(writer, call);
    return writer->calls <= MAX_CALLS;
}

static void add_values(struct writer *writer, const struct stream *stream,
                       const struct traced_call *call)
{
    static const char *const keys[] = {"args", "result", "this", "out"};
    const struct value_cells *cells = &writer->cells;
    details_read_values(&writer->details, stream, call, &writer->values);
    if (writer->values.damaged)
        caveats_lack(&writer->exporting->query->caveats,
                     "some values are lost, or cannot be decoded");
    value_cells_fill(&writer->cells, &writer->values);
    const char *texts[] = {cells->args.text, cells->result.text, cells->self.text, cells->out.text};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (texts[i])
            buffer_printf(writer->out, ",\"%s\":%s", keys[i], texts[i]);
    }
    if (cells->exception.known)
        add_text(writer, ",\"exception\":", cells->exception.text);
}

static bool add_call(void *context, const struct stream *stream, const struct traced_call *call)
{
    struct writer *writer = context;
    const struct method *method = &writer->recording->methods.items[call->method];
    if (!is_in_time(writer, call))
        return true;
    begin_event(writer, (struct trace_event){'X', "calls", method->name, stream->process->pid,
                                             stream->thread, call->start_ns,
                                             call->end_ns - MIN(call->start_ns, call->end_ns)});
    buffer_printf(writer->out, "\"self_ns\":%" PRIu64, call->self_ns);
    if (call->outcome != OUTCOME_RETURNED)
        add_text(writer, ",\"outcome\":", outcome_names[call->outcome]);
    if (!call->entry_seen)
        buffer_add_text(writer->out, ",\"entered_earlier\":true");
    if (!method->transition && process_has_probe(stream->process, "values"))
        add_values(writer, stream, call);
    return end_event(writer);
}

static bool check_calls(struct writer *writer, struct error *err)
{
    struct query *query = writer->exporting->query;
    if (selection_tracing(&query->selection, query->recording) != TRACING_CALLS)
        return error_set(err, "Record with --calls, or export to pprof, speedscope or folded.",
                         "--counts does not record when each call was made");
    if (walk_selected_bytes(&query->selection, query->recording) > MAX_CALLS)
        trace_read(query->recording, &query->selection, (struct trace_reader){count_call, writer},
                   &query->caveats);
    return writer->calls <= MAX_CALLS ||
           error_set(err, "Narrow it with --thread, --from and --to, or export to pprof.",
                     "a Chrome trace is limited to %d million calls", MAX_CALLS / 1000000);
}

static void keep_weight(void *context, const struct weight *weight)
{
    struct writer *writer = context;
    need(!weight->thread || ARRAY_PUSH(writer->weights, *weight));
}

static int by_thread_and_time(const void *left, const void *right)
{
    const struct weight *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread)
                                  : COMPARE(a->start_ns, b->start_ns);
}

static struct trace_event event_of(const struct writer *writer, char phase, const char *name,
                                   uint32_t thread, uint64_t start_ns)
{
    return (struct trace_event){phase,  weight_names[writer->exporting->kind],
                                name,   writer->recording->threads.items[thread - 1].process->pid,
                                thread, start_ns};
}

static void close_spans(struct writer *writer, uint32_t thread, size_t kept, uint64_t end_ns)
{
    for (size_t i = writer->open.count; i-- > kept;) {
        const char *name = writer->recording->methods.items[writer->open.items[i]].name;
        begin_event(writer, event_of(writer, 'E', name, thread, end_ns));
        end_event(writer);
    }
    writer->open.count = kept;
}

static void open_spans(struct writer *writer, const struct weight *weight, uint64_t start_ns)
{
    struct shown_stack *shown = &writer->shown;
    stack_show_filled(writer->recording, weight->stack, shown);
    size_t same = 0;
    while (same < MIN(writer->open.count, shown->count) &&
           writer->open.items[same] == shown->items[shown->count - 1 - same].method)
        same++;
    close_spans(writer, weight->thread, same, start_ns);
    for (size_t i = shown->count - same; i--;) {
        need(ARRAY_PUSH(writer->open, shown->items[i].method));
        begin_event(writer, event_of(writer, 'B', frame_name(writer->recording, &shown->items[i]),
                                     weight->thread, start_ns));
        end_event(writer);
    }
}

/* Each sample is as long as the time that it stands for. It is moved a little to join the one
 * before, so that frames that they share are one span. */
static void add_spans(struct writer *writer)
{
    uint32_t thread = 0;
    uint64_t end_ns = 0;
    bool is_cpu = writer->exporting->kind == WEIGHT_CPU;
    ARRAY_EACH (weight, writer->weights) {
        uint64_t due_ns = weight->start_ns - (is_cpu ? MIN(weight->value, weight->start_ns) : 0);
        if (weight->thread != thread || due_ns > end_ns + (is_cpu ? weight->value / 2 : 0)) {
            close_spans(writer, thread, 0, end_ns);
            end_ns = due_ns;
        }
        thread = weight->thread;
        open_spans(writer, weight, end_ns);
        end_ns += weight->value;
    }
    close_spans(writer, thread, 0, end_ns);
}

static void add_instants(struct writer *writer)
{
    ARRAY_EACH (weight, writer->weights) {
        stack_show(writer->recording, weight->stack, &writer->shown);
        const char *method = frame_name(writer->recording, stack_users_frame(&writer->shown));
        begin_event(writer, event_of(writer, 'I', weight->type ? weight->type : "(unknown)",
                                     weight->thread, weight->start_ns));
        add_text(writer, "\"method\":", method ? method : METHOD_RUNTIME);
        buffer_printf(writer->out, ",\"%s\":%" PRIu64, weight_unit(writer->exporting->kind),
                      weight->value);
        buffer_add_text(writer->out, weight->estimated ? ",\"estimated\":true" : "");
        end_event(writer);
    }
}

static void add_probe(struct writer *writer)
{
    struct query *query = writer->exporting->query;
    enum weight_kind kind = writer->exporting->kind;
    if (kind == WEIGHT_CALLS) {
        trace_read(query->recording, &query->selection, (struct trace_reader){add_call, writer},
                   &query->caveats);
        return;
    }
    ARRAY_SORT(writer->weights, by_thread_and_time);
    (kind == WEIGHT_ALLOC || kind == WEIGHT_EXCEPTIONS ? add_instants : add_spans)(writer);
}

/* Viewers keep the metadata out of sight, so each process gets a label too. */
static void add_verdict(struct writer *writer)
{
    const struct query *query = writer->exporting->query;
    EACH_SELECTED (process, &query->selection, writer->recording) {
        if (!query->caveats.partial)
            break;
        begin_event(writer,
                    (struct trace_event){'M', "__metadata", "process_labels", process->pid});
        add_text(writer, "\"labels\":", "INCOMPLETE");
        end_event(writer);
    }
    buffer_printf(
        writer->out,
        "\n],\n\"displayTimeUnit\":\"ns\",\n\"metadata\":{\"exporter\":\"clrsight " CLRSIGHT_VERSION
        "\",\"complete\":%s,\"warnings\":[",
        query->caveats.partial ? "false" : "true");
    ARRAY_EACH (warning, query->caveats.warnings)
        add_text(writer, warning == query->caveats.warnings.items ? "" : ",", *warning);
    buffer_add_text(writer->out, "]}}\n");
}

/* Fails before anything is written. Gathers the weights of a probe that has stacks. */
static bool prepare(struct writer *writer, struct error *err)
{
    struct query *query = writer->exporting->query;
    enum weight_kind kind = writer->exporting->kind;
    caveats_of_recording(&query->caveats, query->recording, &query->selection,
                         RESTS_ON(NOTICE_EVENTS) |
                             (kind == WEIGHT_KINDS ? 0 : stack_profile_rests_on(kind)));
    if (kind == WEIGHT_KINDS)
        return true;
    if (kind == WEIGHT_CALLS)
        return stack_profile_possible(kind, query->recording, &query->selection, err) &&
               check_calls(writer, err);
    /* The tree is only for what it says of the stacks. */
    struct stack_profile profile = {.listener = {keep_weight, writer}};
    bool built = export_profile(writer->exporting, &profile, err);
    stack_profile_free(&profile);
    return built;
}

bool export_chrome(struct exporting *exporting, struct error *err)
{
    struct recording *recording = exporting->query->recording;
    struct writer writer = {exporting, recording, &exporting->out, .details = {recording}};
    bool prepared = prepare(&writer, err);
    if (prepared) {
        buffer_add_text(writer.out, "{\"traceEvents\":[");
        if (exporting->kind != WEIGHT_KINDS)
            add_probe(&writer);
        add_tracks(&writer);
        add_events(&writer);
        add_verdict(&writer);
    }
    details_free(&writer.details);
    call_values_free(&writer.values);
    value_cells_free(&writer.cells);
    ARRAY_FREE(writer.weights);
    ARRAY_FREE(writer.open);
    ARRAY_FREE(writer.shown);
    return prepared;
}
