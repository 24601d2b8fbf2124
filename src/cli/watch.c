#include "base/need.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/live.h"
#include "cli/watch_output.h"
#include "model/methods.h"
#include "output/console.h"
#include "views/value_filter.h"

#include <errno.h>

enum { PRINTED_A_SECOND = 1000, FILTERED_A_SECOND = 50000, STACKS_A_SECOND = 5000 };
enum { MAX_RATE = 1000000000, SILENT_SECONDS = 3 };

static const struct flag call_flags[] = {
    {"--where", "CONDITION", .help = "only calls such as 'order.Total > 100 && result == null'"},
    {"--value", "TEXT", .help = "only calls that this value passes through"},
    {"--slower-than", "TIME", .help = "only calls that take longer, such as 5ms"},
    {"--count", "N", .help = "stop after this many"},
    {"--duration", "TIME", .help = "stop after this long"},
    {"--rate", "N", .help = "look at N calls a second at most (1,000; with a filter 50,000)"},
    {"--also", "MODULE", .help = "look for the method in this part of .NET too; '*' is all"},
    {.name = "--wait", .help = "wait for the process to start, or to load the runtime"},
    {0},
};

static const struct flag print_flags[] = {
    {"--values", "DEPTH", "how deep to open objects; 2 unless told", .optional = true},
    {.name = "--stack", .help = "with the stack that each call is made from"},
    {"--format", "FORMAT", .help = "table (for people), jsonl or csv",
     .choices = "table|jsonl|csv"},
    {0},
};

/* Lets through `rate` a second, and saves up a second's worth. */
struct bucket {
    uint64_t rate, filled_ns;
};

struct watch {
    const char *pattern;
    uint64_t slower_than_ns, count, duration_ns;
    struct bucket looking, printing;
    int64_t printable;
    struct value_filter filter;
    struct watch_output output;
    struct live live;
    struct live_calls calls;
    struct call_values values;

    uint64_t printed, unprinted, skipped, told_skipped, told_ns;
    size_t methods, known_types;
    bool has_checked_names, has_warned, has_seen_call, has_explained_silence, failed;
    struct error *err;
};

static int64_t refilled(struct bucket *bucket, int64_t left, uint64_t now_ns)
{
    uint64_t more = MIN(now_ns - bucket->filled_ns, NS_PER_SECOND) * bucket->rate / NS_PER_SECOND;
    if (more)
        bucket->filled_ns = now_ns;
    return MIN(MAX(left, 0) + (int64_t)more, (int64_t)bucket->rate);
}

/* Another overload, or a subclass, may yet have the name that this call lacks. */
static void doubt(struct watch *watch, struct error *fault, bool is_certain)
{
    if (is_certain) {
        *watch->err = *fault;
        watch->failed = true;
    } else if (!watch->has_warned) {
        console_error(fault);
        console_say("still watching, since later calls may have it");
        watch->has_warned = true;
    }
}

static bool passes_filter(struct watch *watch, const struct judged_call *call)
{
    struct recording *recording = &watch->live.monitor.recording;
    size_t types = live_process(&watch->live)->values.types.count;
    struct error fault = {0};
    if ((!watch->has_checked_names || types != watch->known_types) &&
        !value_filter_prepare(&watch->filter, recording, &fault))
        doubt(watch, &fault, watch->methods == 1);
    watch->has_checked_names = true;
    watch->known_types = types;
    if (value_filter_matches(&watch->filter, call))
        return true;
    if (!watch->printed && !watch->has_warned && !value_filter_check(&watch->filter, &fault))
        doubt(watch, &fault, !fault.usage);
    return false;
}

static bool is_done(const struct watch *watch)
{
    return watch->failed || (watch->count && watch->printed >= watch->count);
}

static void report(void *context, const struct live_call *call)
{
    struct watch *watch = context;
    struct recording *recording = &watch->live.monitor.recording;
    const struct process *process = live_process(&watch->live);
    const struct method *method = &recording->methods.items[call->method];
    struct timeline timeline = recording_timeline(recording, process);
    uint64_t ticks = call->end_ticks - call->start_ticks;
    uint64_t duration_ns = timeline_duration_ns(&timeline, ticks - MIN(ticks, call->stalled_ticks));
    watch->has_seen_call = true;
    if (is_done(watch) || duration_ns < watch->slower_than_ns)
        return;
    struct call_values *values = &watch->values;
    call_values_clear(values, &process->values);
    if (call->arguments.size)
        call_values_add(values, reader_of(call->arguments.bytes, call->arguments.size), false);
    if (call->results.size)
        call_values_add(values, reader_of(call->results.bytes, call->results.size), true);
    call_values_note_losses(values, method->signature,
                            call->outcome == OUTCOME_RETURNED && !call->completed,
                            call->outcome == OUTCOME_THREW);
    if (value_filter_is_on(&watch->filter) &&
        !passes_filter(watch, &(struct judged_call){values, method->name, true, duration_ns}))
        return;
    if (watch->printing.rate < watch->looking.rate && watch->printable-- <= 0) {
        watch->unprinted++;
        return;
    }
    watch_output_add(&watch->output, call, values, duration_ns, watch->skipped);
    watch->printed++;
}

static void observe(void *context, const struct chunk *chunk, const uint8_t *payload)
{
    struct watch *watch = context;
    if (chunk->kind == CHUNK_CALLS)
        live_calls_add(&watch->calls, live_process(&watch->live), chunk, payload);
}

static bool check_method(struct watch *watch, struct error *err)
{
    struct recording *recording = &watch->live.monitor.recording;
    struct nearest nearest;
    const struct listed_method *found = methods_find(recording, watch->pattern, &nearest);
    ARRAY_EACH (listed, recording->listed)
        watch->methods += !listed->verdict && !listed->kickoff_row;
    if (found && !found->verdict)
        return true;
    if (found)
        return error_set(err, "Watch a method that calls it, or one that it calls.",
                         "'%s' cannot be watched: %s", watch->pattern,
                         verdict_reason(found->verdict));
    struct buffer names = {0};
    nearest_list(&nearest, &names);
    error_set(err, NULL, "no method that has loaded is named '%s'", watch->pattern);
    error_hint(err, "%s%s%sFor one of .NET's own, add --also MODULE.",
               names.size ? "The nearest: " : "", buffer_text(&names), names.size ? ". " : "");
    buffer_free(&names);
    return false;
}

static void count_skipped(struct watch *watch)
{
    struct pool_header *header = watch->live.drain.pool.header;
    watch->skipped = atomic_load(&header->skipped_calls) + atomic_load(&header->lost_calls) +
                     watch->calls.dropped + watch->unprinted;
}

static void allow_more(struct watch *watch, uint64_t now_ns)
{
    _Atomic int64_t *allowance = &watch->live.drain.pool.header->allowance;
    int64_t left = atomic_load(allowance);
    atomic_fetch_add(allowance, refilled(&watch->looking, left, now_ns) - left);
    watch->printable = refilled(&watch->printing, watch->printable, now_ns);
    count_skipped(watch);
    if (watch->skipped == watch->told_skipped || now_ns - watch->told_ns < NS_PER_SECOND)
        return;
    console_say("skipped %s calls, to stay within %s a second; --rate changes that",
                units_count(watch->skipped - watch->told_skipped).text,
                units_count(watch->unprinted ? watch->printing.rate : watch->looking.rate).text);
    watch->told_skipped = watch->skipped;
    watch->told_ns = now_ns;
}

/* The runtime cannot replace the code of a frame that is running, such as a loop in Main. */
static void explain_silence(struct watch *watch, uint64_t waited_ns)
{
    if (watch->has_seen_call || watch->skipped || watch->has_explained_silence ||
        waited_ns < SILENT_SECONDS * NS_PER_SECOND)
        return;
    console_say("no call has ended yet; any that are inlined into a loop that was already running "
                "are unseen, but `clrsight run --values` sees them");
    watch->has_explained_silence = true;
}

static void sum_up(struct watch *watch)
{
    struct caveats caveats = {0};
    caveats_of_recording(&caveats, &watch->live.monitor.recording, &SELECT_ALL,
                         RESTS_ON(NOTICE_CALLS));
    if (!watch->has_warned)
        value_filter_own_up(&watch->filter, &caveats);
    console_warn(&caveats);
    caveats_free(&caveats);
    console_say("printed %s call%s and skipped %s; %s", units_count(watch->printed).text,
                units_plural(watch->printed), units_count(watch->skipped).text,
                watch->live.vanished   ? "the process has ended"
                : watch->live.restored ? "the code is restored"
                                       : "the code is not restored yet");
}

static bool follow(struct watch *watch, struct error *err)
{
    struct live *live = &watch->live;
    uint64_t start_ns = watch->told_ns = os_monotonic_ns();
    bool going = live_step(live), written = true;
    if (!check_method(watch, err))
        return false;
    console_say("watching %zu method%s in process %" PRIu32
                " (%s); Ctrl+C ends that, not the program",
                watch->methods, units_plural(watch->methods), live->target.pid,
                live->attachment.process.name);
    while ((written = watch_output_flush(&watch->output)) && going && !is_done(watch) &&
           os_monotonic_ns() - start_ns < watch->duration_ns) {
        allow_more(watch, os_monotonic_ns());
        explain_silence(watch, os_monotonic_ns() - start_ns);
        going = live_step(live);
    }
    int write_errno = errno;
    count_skipped(watch);
    uint64_t unprinted = watch->unprinted;
    live_end(live);
    watch->skipped += watch->unprinted - unprinted;
    watch_output_flush(&watch->output);
    if (!watch->failed)
        sum_up(watch);
    errno = write_errno;
    return !watch->failed &&
           (written || errno == EPIPE || error_system(err, NULL, "cannot write the calls"));
}

static bool read_flags(struct watch *watch, const struct arguments *arguments, struct error *err)
{
    if (arguments->operands.count != 2)
        return error_usage(err, "Write: clrsight watch PID 'Pricing.Quote'",
                           "name one process and one method");
    watch->pattern = arguments->operands.items[1];
    if (!value_filter_parse(&watch->filter, arguments, err) ||
        !watch_output_open(&watch->output, arguments, err) ||
        !flags_duration(arguments, "--slower-than", &watch->slower_than_ns, err) ||
        !flags_duration(arguments, "--duration", &watch->duration_ns, err) ||
        !flags_number(arguments, "--count", &watch->count, err) ||
        !flags_number(arguments, "--rate", &watch->printing.rate, err))
        return false;
    bool filters = value_filter_is_on(&watch->filter) || watch->slower_than_ns;
    watch->looking.rate = !filters || flags_find(arguments, "--rate") ? watch->printing.rate
                          : flags_find(arguments, "--stack")          ? STACKS_A_SECOND
                                                                      : FILTERED_A_SECOND;
    watch->live.allowance = (int64_t)watch->looking.rate;
    watch->printable = (int64_t)watch->printing.rate;
    if (flags_find(arguments, "--count") && !watch->count)
        return error_usage(err, "Give 1 or more, or leave it out.",
                           "--count 0 would print nothing");
    return (watch->printing.rate && watch->printing.rate <= MAX_RATE) ||
           error_usage(err, "Give a whole number from 1 to 1000000000.", "--rate is out of range");
}

static void add_flag(struct words *flags, const char *name, const char *value)
{
    struct buffer word = {0};
    buffer_printf(&word, "%s%s%s", name, value ? "=" : "", value ? value : "");
    need(words_add(flags, buffer_text(&word)));
    buffer_free(&word);
}

static bool begin(struct watch *watch, const struct arguments *arguments, struct error *err)
{
    struct words flags = {0};
    struct arguments rest = {0};
    add_flag(&flags, OPTIONS_FOR_WATCH, NULL);
    add_flag(&flags, "--values", flags_value(arguments, "--values"));
    add_flag(&flags, "--method", watch->pattern);
    ARRAY_EACH (argument, arguments->flags) {
        const char *name = argument->flag->name;
        if (text_equal(name, "--also"))
            add_flag(&flags, name, argument->value);
        else if (text_equal(name, "--stack"))
            add_flag(&flags, OPTIONS_FOR_WATCH_STACKS, NULL);
        else if (!text_equal(name, "--values") && !text_equal(name, "--duration"))
            need(ARRAY_PUSH(rest.flags, *argument));
    }
    bool began = live_begin(&watch->live, arguments->operands.items[0], &rest, &flags, err);
    words_free(&flags);
    flags_free(&rest);
    return began;
}

static int run(UNUSED const struct command *command, const struct arguments *arguments,
               struct error *err)
{
    struct watch watch = {.duration_ns = UINT64_MAX, .printing = {PRINTED_A_SECOND}, .err = err};
    watch.live = (struct live){observe, &watch, .target.root = -1};
    watch.calls = (struct live_calls){&watch.live.monitor.recording, report, &watch};
    watch.output.recording = &watch.live.monitor.recording;
    bool done =
        read_flags(&watch, arguments, err) && begin(&watch, arguments, err) && follow(&watch, err);
    watch.failed = true; /* so that nothing more is printed */
    live_free(&watch.live);
    live_calls_free(&watch.calls);
    call_values_free(&watch.values);
    value_filter_free(&watch.filter);
    watch_output_close(&watch.output);
    return exit_code_of(done, err);
}

const struct command watch_command = {
    .name = "watch",
    .summary = "Print each call of a method in a running process, with its values",
    .operands = "PID|NAME METHOD [FLAGS]",
    .examples = "clrsight watch Shop 'Pricing.Quote'\n"
                "clrsight watch 4711 'Pricing.*' --where 'order.Total > 100' --stack\n"
                "clrsight watch Shop Db.Query --slower-than 5ms --count 10 --format jsonl\n",
    .groups = {{"Which calls", call_flags},
               {"What to print", print_flags},
               {"Values", value_flags}},
    .run = run,
};
