#include "agent/offer.h"

#include "agent/handles.h"
#include "agent/objects.h"
#include "agent/probes/table.h"
#include "agent/probes/tracing/task_numbers.h"
#include "agent/runtime.h"

#define ONLY_AT_LAUNCH "allows that only if the program was started with it, under `clrsight run`"
#define NO_SUSPENSION "cannot stop its threads for a look at their stacks"
#define NO_EVENTS "does not give a profiler its events"

bool offer_has_allocation_ticks(void)
{
    return RUNTIME_HAS(EventPipeStartSession) && runtime.major >= 6; /* 5 leaves out the size */
}

bool offer_needs_gc_walks(const struct options *options)
{
    /* `stacks` takes a snapshot only if it can: it is not worth that. */
    bool snapshots = options->heap.given || (options->snapshots && !options->stacks);
    bool follows = options->dispose || (options->alloc && !options->by_default && snapshots);
    return (snapshots && !RUNTIME_HAS(EventPipeStartSession)) ||
           (follows && !RUNTIME_HAS(CreateHandle)) ||
           ((options->events || options->log) && !runtime_is_core_3());
}

void offer_prepare_attach(const void *flags, size_t size)
{
    struct buffer text = {0};
    struct options options;
    buffer_add(&text, flags, size);
    /* Background GC stays off when the next mask goes without. */
    if (options_from_text(buffer_text(&text), &options, &(struct error){0}) && runtime.supported &&
        offer_needs_gc_walks(&options) && runtime_set_events(CLR_FULL_GC, 0) >= 0)
        runtime_set_events(0, 0);
    options_free(&options);
    buffer_free(&text);
}

static void tell(struct capture *capture, enum notice_subject subject, const char *what,
                 const char *why)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s, since %s %s", what, runtime.name, why);
    capture_notice(capture, subject, buffer_text(&text));
    buffer_free(&text);
}

static bool refuse(struct capture *capture, const struct probe *probe, const char *what,
                   const char *why)
{
    tell(capture, probe->subject, what, why);
    return false;
}

static bool offer_alloc(struct capture *capture)
{
    const char *what = "--alloc is not recorded";
    if (offer_has_allocation_ticks())
        return true;
    if (capture->late)
        return refuse(capture, &alloc_probe, what,
                      "does not sample allocations; `clrsight run --alloc` hears of each instead");
    return !capture->options.by_default ||
           refuse(capture, &alloc_probe, what,
                  "does not sample allocations; name --alloc to hear of each, which is slower");
}

static bool offer_locks(struct capture *capture)
{
    if (!RUNTIME_HAS(EventPipeStartSession))
        return refuse(capture, &locks_probe, "--locks is not recorded", NO_EVENTS);
    if (runtime.major < 8)
        tell(capture, NOTICE_LOCKS, "waits for locks have no holder and no type",
             "does not tell which lock it is");
    return true;
}

/* With the old ReJIT, code that was compiled earlier may have any method inlined; and to switch it
 * on gives up all precompiled code, which only a probe that was asked for is worth. */
static bool offer_old_rejit(struct capture *capture, const struct probe *probe)
{
    struct options *options = &capture->options;
    if (probe == &contexts_probe || probe == &tests_probe)
        return !capture->late && (probe == &tests_probe || !runtime.framework) &&
               (options->tracing || options->dispose || options->until.count);
    const char *what = probe == &tracing_probe   ? "no calls were traced"
                       : probe == &dispose_probe ? "--dispose is not recorded"
                       : probe == &until_probe   ? "--until has no effect"
                                                 : "no field can be read";
    if (capture->late)
        return refuse(capture, probe, what, ONLY_AT_LAUNCH);
    if (probe == &tracing_probe && options->values.depth && runtime.framework) {
        options->values.depth = 0;
        tell(
            capture, NOTICE_CALLS, "--values has the calls but not their values",
            "keeps types in AppDomains, and the agent cannot load them there to read their fields");
    }
    return true;
}

static void offer_values(struct capture *capture)
{
    if (!objects_have_known_head()) {
        capture->options.values.depth = 0;
        tell(capture, NOTICE_CALLS, "--values has the calls but not their values",
             OBJECTS_OTHER_LAYOUT);
    } else if (!runtime.known && !task_numbers_work()) {
        tell(capture, NOTICE_CALLS,
             "the steps of async calls are not joined, and cannot be watched",
             "is newer than this clrsight");
    }
}

bool offer_probe(struct capture *capture, const struct probe *probe)
{
    if (probe->events & CLR_REJIT && !runtime_is_core_3() && !offer_old_rejit(capture, probe))
        return false;
    if (probe == &tracing_probe && capture->options.values.depth)
        offer_values(capture);
    if (probe == &alloc_probe)
        return offer_alloc(capture);
    if (probe == &locks_probe)
        return offer_locks(capture);
    if (probe == &wall_probe && !RUNTIME_HAS(SuspendRuntime))
        return refuse(capture, probe,
                      capture->options.stacks ? "no stacks were taken"
                                              : "--wall has only the running threads",
                      NO_SUSPENSION);
    if (probe == &thread_pool_probe && (runtime.major < 6 || !RUNTIME_HAS(SuspendRuntime)))
        return refuse(capture, probe, "the thread pool is not recorded",
                      "keeps that in native code, where the agent cannot read it");
    if (probe == &dispose_probe && !objects_have_known_head())
        return refuse(capture, probe, "--dispose is not recorded", OBJECTS_OTHER_LAYOUT);
    if (probe == &dispose_probe && !handles_work(capture->has_gc_walks))
        return refuse(capture, probe, "--dispose is not recorded",
                      "lets objects be followed only with background GC off, which it is too late "
                      "for; use `clrsight run`");
    if (probe == &gc_probe && !runtime_is_core_3() && !capture->has_gc_walks)
        return refuse(
            capture, probe, "GCs are not listed",
            "reports them only with background GC off; `clrsight run --events` switches that off");
    return true;
}
