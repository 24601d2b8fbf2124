#include "model/caveats.h"

#include "base/need.h"
#include "base/units.h"
#include "format/scope.h"
#include "model/methods.h"
#include "model/test_choice.h"

#include <stdio.h>

enum { MAX_WARNINGS = 100 };

bool caveats_has(const struct caveats *caveats, const char *text)
{
    ARRAY_EACH (warning, caveats->warnings) {
        if (text_equal(*warning, text))
            return true;
    }
    return false;
}

PRINTF_LIKE(2, 0) static void add(struct caveats *caveats, const char *format, va_list args)
{
    struct buffer text = {0};
    if (caveats->warnings.count < MAX_WARNINGS)
        buffer_vprintf(&text, format, args);
    else
        buffer_add_text(&text, "there are more warnings; --process shows those of one process");
    need(caveats_has(caveats, buffer_text(&text)) ||
         words_add(&caveats->warnings, buffer_text(&text)));
    buffer_free(&text);
}

void caveats_warn(struct caveats *caveats, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(caveats, format, args);
    va_end(args);
}

void caveats_lack(struct caveats *caveats, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(caveats, format, args);
    va_end(args);
    caveats->partial = true;
}

void caveats_add(struct caveats *caveats, const struct caveats *more, const char *prefix)
{
    ARRAY_EACH (warning, more->warnings)
        caveats_warn(caveats, "%s%s", prefix, *warning);
    caveats->partial |= more->partial;
}

void caveats_free(struct caveats *caveats)
{
    words_free(&caveats->warnings);
}

static void of_file(struct caveats *caveats, const struct recording *recording)
{
    if (recording_is_live(recording))
        caveats_lack(caveats, "the recording is still being written; this is what it has so far");
    else if (!recording->closed)
        caveats_lack(caveats,
                     "the recording is cut short: the file is truncated, or its writer was "
                     "killed or could not write");
    if (recording->damaged_bytes && recording->closed && !recording->missing_chunks &&
        !recording->bad_records)
        caveats_lack(caveats,
                     "the file is damaged, or has another joined to it: %s bytes belong to no "
                     "chunk of this recording",
                     units_count(recording->damaged_bytes).text);
    else if (recording->damaged_bytes || recording->missing_chunks || recording->bad_records)
        caveats_lack(caveats,
                     "the file is damaged: %s bytes are unreadable and %s chunks are "
                     "lost, with all that was in them",
                     units_count(recording->damaged_bytes).text,
                     units_count(recording->missing_chunks + recording->bad_records).text);
    ARRAY_EACH (notice, recording->notices)
        caveats_lack(caveats, "%s", *notice);
    if (recording->unknown_kinds)
        caveats_warn(caveats, "skipped %s records of kinds that only a later clrsight knows",
                     units_count(recording->unknown_kinds).text);
}

static void of_ending(struct caveats *caveats, const struct process *process, const char *who)
{
    switch (process->end.reason) {
    case END_UNKNOWN: /* the file is cut short or damaged, which has been said */
    case END_EXITED:
    case END_FINISHED:
        break;
    case END_VANISHED:
        if (process->has_exit && process->exit.signal)
            caveats_lack(caveats,
                         "%s was cut short by signal %" PRIu64 "; the recording has what "
                         "it did until then",
                         who, process->exit.signal);
        else
            caveats_lack(caveats,
                         "%s was cut short: it was killed, crashed or left without "
                         "shutting down; the recording has what it did until then",
                         who);
        break;
    case END_LEFT_RUNNING:
        caveats_lack(caveats,
                     "%s was still running when the command ended; what it did later is "
                     "not recorded",
                     who);
        break;
    case END_MAX_SIZE:
        caveats_lack(caveats,
                     "the recording was cut short at its size limit, while the program ran "
                     "on; raise --max-size%s",
                     process->tracing == TRACING_CALLS ? ", trace less, or use --counts" : "");
        break;
    case END_DISK_FULL:
        caveats_lack(caveats,
                     "the recording was cut short because its disk was nearly full, or a "
                     "file may grow no further; write elsewhere with -o, or lower --min-free");
        break;
    default:
        caveats_lack(caveats, "the recording of %s was cut short: it could not be written", who);
    }
}

static void of_process(struct caveats *caveats, const struct process *process, unsigned rests_on)
{
    char who[160];
    snprintf(who, sizeof who, "process %" PRIu64 " (%.100s)", process->pid, process->name);
    of_ending(caveats, process, who);
    ARRAY_EACH (caveat, process->caveats) {
        if (caveat->subjects & rests_on)
            (caveat->partial ? caveats_lack : caveats_warn)(caveats, "%s", caveat->text);
    }
    if (process->end.lost_calls && rests_on & RESTS_ON(NOTICE_CALLS))
        caveats_lack(caveats, "%s lost %s calls, for which there was no room", who,
                     units_count(process->end.lost_calls).text);
    if (process->end.lost_samples && rests_on & RESTS_ON(NOTICE_SAMPLES))
        caveats_lack(caveats, "%s lost %s samples, for which there was no room", who,
                     units_count(process->end.lost_samples).text);
    if (process->is_32_bit &&
        ((rests_on & RESTS_ON(NOTICE_SAMPLES) && strstr(process->probes, "cpu")) ||
         (rests_on & RESTS_ON(NOTICE_NATIVE) && strstr(process->probes, "native"))))
        caveats_warn(caveats,
                     "%s is 32-bit, so its stacks follow frame pointers; native code that keeps "
                     "none can hide its caller",
                     who);
    if (strstr(process->options, "--until=") && process->end.reason == END_EXITED)
        caveats_warn(caveats, "%s ended without calling a method that --until names", who);
    if (process->end.lost_records)
        caveats_lack(caveats, "%s lost %s events or names, for which there was no room", who,
                     units_count(process->end.lost_records).text);
    if (process->end.starved)
        caveats_lack(caveats,
                     "%s has run out of memory since the agent was loaded, so names, stacks or "
                     "events may be missing; give it more, and restart it",
                     who);
    if (process->attached && process->tracing && rests_on & RESTS_ON(NOTICE_CALLS))
        caveats_warn(caveats,
                     "%s was attached to: frames that were running then, and calls inlined into "
                     "them, are unseen",
                     who);
    ARRAY_EACH (notice, process->notices) {
        if ((notice->subject == NOTICE_PAUSED &&
             rests_on & ~(RESTS_ON(NOTICE_EVENTS) | RESTS_ON(NOTICE_CONTEXTS))) ||
            (notice->subject == NOTICE_REMARK && rests_on & RESTS_ON(NOTICE_EVENTS)))
            caveats_warn(caveats, "%s: %s", who, notice->text);
        else if (notice->subject == NOTICE_ALL || rests_on & RESTS_ON(MIN(notice->subject, 31)))
            caveats_lack(caveats, "%s: %s", who, notice->text);
    }
}

void caveats_of_eviction(struct caveats *caveats, const struct recording *recording,
                         const struct selection *selection, bool calls_only)
{
    uint64_t kept_ns = 0;
    EACH_SELECTED (process, selection, recording) {
        struct timeline timeline = recording_timeline(recording, process);
        /* The tree of --counts is never evicted. */
        if (process->kept_from_ticks && (!calls_only || process->tracing == TRACING_CALLS))
            kept_ns = MAX(kept_ns, timeline_ns(&timeline, process->kept_from_ticks) + 1);
    }
    if (!kept_ns)
        return;
    uint64_t us = (kept_ns + 999) / 1000; /* rounded up, so that it serves as a --from */
    caveats_warn(caveats,
                 "this flight recording is whole from %" PRIu64 ".%06" PRIu64
                 "s on; --keep has evicted what was older",
                 us / 1000000, us % 1000000);
    caveats->partial |= selection->from_ns < kept_ns;
}

static void warn_unmatched(struct caveats *caveats, const char *flag, const char *pattern,
                           const char *what, const struct nearest *nearest)
{
    struct buffer names = {0};
    nearest_list(nearest, &names);
    caveats_warn(caveats, "%s '%s' matched no %s%s%s", flag, pattern, what,
                 names.size ? "; the nearest: " : "", buffer_text(&names));
    buffer_free(&names);
}

bool caveats_check_method(struct caveats *caveats, struct recording *recording, const char *flag,
                          const char *pattern)
{
    struct nearest nearest;
    const struct listed_method *found = methods_find(recording, pattern, &nearest);
    if (!found)
        warn_unmatched(caveats, flag, pattern, "method of the traced modules", &nearest);
    else if (found->verdict)
        caveats_warn(caveats, "%s '%s' matched only methods that were not traced (%s)", flag,
                     pattern, verdict_reason(found->verdict));
    return found && !found->verdict;
}

static void check_modules(struct caveats *caveats, const struct recording *recording,
                          const char *flag, const struct words *patterns)
{
    ARRAY_EACH (pattern, *patterns) {
        struct nearest nearest = {0};
        bool found = false;
        for (size_t i = 0; i < recording->modules.count && !found; i++) {
            const struct module *module = recording->modules.items[i];
            char stem[200];
            bool cut = text_matches("*.dll", module->name) && !text_matches("*.dll", *pattern);
            snprintf(stem, sizeof stem, "%.*s", (int)strlen(module->name) - (cut ? 4 : 0),
                     module->name);
            nearest_offer(&nearest, *pattern, stem, module->name);
            found = scope_matches_module(*pattern, module->name, module->path);
        }
        if (!found)
            warn_unmatched(caveats, flag, *pattern, "module", &nearest);
    }
}

static void of_scope(struct caveats *caveats, struct recording *recording,
                     const struct selection *selection)
{
    struct options options;
    struct error ignored;
    if (options_from_text(recording->processes.items[0]->options, &options, &ignored)) {
        check_modules(caveats, recording, "--include", &options.include);
        check_modules(caveats, recording, "--exclude", &options.exclude);
        check_modules(caveats, recording, "--also", &options.also);
        ARRAY_EACH (pattern, options.methods)
            caveats_check_method(caveats, recording, "--method", *pattern);
    }
    options_free(&options);

    uint64_t failures = 0;
    ARRAY_EACH (listed, recording->listed)
        failures += verdict_is_failure(listed->verdict) &&
                    selects_process(selection, listed->module->process);
    ARRAY_EACH (module, recording->modules)
        failures +=
            (*module)->verdict == VERDICT_REFUSED && selects_process(selection, (*module)->process);
    ARRAY_EACH (module, recording->modules) {
        if ((*module)->verdict == VERDICT_LOADED_EARLIER &&
            selects_process(selection, (*module)->process))
            caveats_warn(caveats, "%s is not traced: %s", (*module)->name,
                         verdict_reason(VERDICT_LOADED_EARLIER));
    }
    if (failures)
        caveats_warn(caveats,
                     "%s of the chosen methods cannot be traced; `clrsight methods FILE "
                     "--untraced` says why",
                     units_count(failures).text);
}

void caveats_of_probe(struct caveats *caveats, const struct process *process, const char *probe)
{
    if (!process_has_probe(process, probe))
        caveats_lack(caveats, "process %" PRIu64 " (%s) was recorded without --%s", process->pid,
                     process->name, probe);
}

/* The processes of a fleet need not all be pushed with the same probes. */
static void of_merged(struct caveats *caveats, const struct process *process, unsigned rests_on)
{
    const char *probe = rests_on == RESTS_ON(NOTICE_SAMPLES)       ? "cpu"
                        : rests_on == RESTS_ON(NOTICE_ALLOCATIONS) ? "alloc"
                        : rests_on == RESTS_ON(NOTICE_EXCEPTIONS)  ? "exceptions"
                        : rests_on == RESTS_ON(NOTICE_LOCKS)       ? "locks"
                                                                   : NULL;
    if (probe)
        caveats_of_probe(caveats, process, probe);
}

/* Otherwise an empty answer would look as if nothing had happened then. */
static void of_time(struct caveats *caveats, const struct recording *recording,
                    const struct selection *selection)
{
    struct time_range all = {UINT64_MAX, 0};
    EACH_SELECTED (process, selection, recording) {
        struct timeline timeline = recording_timeline(recording, process);
        all.from_ns = MIN(all.from_ns, timeline_ns(&timeline, process->start_ticks));
        all.to_ns = MAX(all.to_ns, timeline_ns(&timeline, process_last_ticks(process)));
    }
    if (all.from_ns > all.to_ns)
        return;
    const char *what = selection->process ? "that process" : "the recording";
    if (selection->from_ns > all.to_ns)
        caveats_warn(caveats, "--from is past the end of %s, which is at %s", what,
                     units_duration(all.to_ns).text);
    else if (selection->to_ns < all.from_ns)
        caveats_warn(caveats, "--to is before the start of %s, which is at %s", what,
                     units_duration(all.from_ns).text);
}

void caveats_of_recording(struct caveats *caveats, struct recording *recording,
                          const struct selection *selection, unsigned rests_on)
{
    of_file(caveats, recording);
    if (!selects_all_time(selection) && !selection->only)
        of_time(caveats, recording, selection);
    if (selection->tests) {
        test_choice_own_up(selection, caveats);
        rests_on |= RESTS_ON(NOTICE_TESTS);
    }
    if (rests_on & ~RESTS_ON(NOTICE_CALLS))
        caveats_of_eviction(caveats, recording, selection, false);
    EACH_SELECTED (process, selection, recording) {
        of_process(caveats, process, rests_on);
        if (recording->merged)
            of_merged(caveats, process, rests_on);
    }
    if (rests_on & RESTS_ON(NOTICE_CALLS) && recording->processes.count)
        of_scope(caveats, recording, selection);
}
