#include "agent/probes/heap/taker.h"

#include "agent/clr/payloads.h"
#include "agent/offer.h"
#include "agent/probes/heap/attempt.h"
#include "agent/probes/heap/collector.h"
#include "agent/probes/heap/sessions.h"
#include "agent/runtime.h"

enum { MAX_ATTEMPTS = 4, MAX_REQUESTS = 25 };

static os_mutex one_at_a_time = OS_MUTEX_INIT;

/* An induced collection waits for any background one, so the heap is then at rest. */
static bool serves(const struct taker *taker, const struct attempt *attempt)
{
    if (!attempt->recognised)
        return attempt->dump->roots;
    return taker->induced && (attempt->forks || collector_is_proven());
}

static void gc_finished(struct taker *taker, const struct happening *happening)
{
    struct attempt *attempt = taker->attempt;
    uint32_t phase = runtime.gc_phase;
    bool blocking = runtime_is_in_gc(phase) && phase == taker->started_phase;
    ages_gc_finished(&taker->ages, blocking);
    if (!attempt || !blocking)
        return;
    attempt_listen(NULL);
    if (attempt->paused || attempt->record->ticks || !serves(taker, attempt))
        return;
    struct snapshot_record *record = attempt->record;
    record->ticks = happening->ticks;
    record->generation = taker->generation;
    record->ages_since = taker->ages.since ? taker->ages.since : record->stream;
    attempt->suspended_ns = taker->suspended_ns;
    attempt->paused = true;
    attempt_run(attempt, &taker->ages);
    /* Ages walk the program's own heap, and only a copy may yet have found that it cannot. */
    if (taker->hears_moves && (runtime.known || taker->has_succeeded))
        ages_stamp(&taker->ages, (uint32_t)record->stream);
}

static void gc_started(struct taker *taker, const struct happening *happening)
{
    struct attempt *attempt = taker->attempt;
    taker->started_phase = runtime.gc_phase;
    taker->induced = happening->induced;
    taker->generation = happening->number;
    ages_gc_started(&taker->ages);
    if (!taker->suspended_ns) /* it began to listen in mid-suspension */
        taker->suspended_ns = os_monotonic_ns();
    if (attempt && !attempt->record->ticks && !attempt->recognised && happening->number == 2)
        attempt_listen(attempt);
}

static void hear_moves(struct taker *taker, struct reader data)
{
    struct payload_list list = payload_list(data);
    for (struct move_payload move; payload_next_move(&list, &move);)
        ages_moved(&taker->ages, move.from, move.to, (size_t)move.size);
    if (list.items.failed)
        taker->ages.since = 0;
}

static void end_pause(struct attempt *attempt)
{
    if (attempt && attempt->paused) {
        attempt->record->pause_ns = os_monotonic_ns() - attempt->suspended_ns;
        attempt->paused = false;
    }
}

void taker_hear(struct taker *taker, const struct happening *happening)
{
    os_lock(&taker->lock);
    if (happening->kind == ON_STREAM_EVENT) {
        hear_moves(taker, happening->data);
    } else if (happening->kind == ON_MOVED) {
        const struct moves *moves = happening->moves;
        for (uint32_t i = 0; i < moves->count; i++)
            ages_moved(&taker->ages, moves->from[i], moves->to[i], moves->sizes[i]);
    } else if (happening->kind == ON_ALLOCATED) {
        ages_allocated(&taker->ages, happening->object);
    } else if (happening->kind == ON_SUSPENDING) {
        taker->suspended_ns = os_monotonic_ns();
        taker->for_background = happening->number == CLR_SUSPEND_FOR_BACKGROUND_GC;
    } else if (happening->kind == ON_RESUMING && taker->for_background) {
        ages_young_swept(&taker->ages);
    } else if (happening->kind == ON_GC_STARTED) {
        gc_started(taker, happening);
    } else if (happening->kind == ON_GC_FINISHED) {
        gc_finished(taker, happening);
    } else if (happening->kind == ON_RESUMING) {
        end_pause(taker->attempt);
    }
    os_unlock(&taker->lock);
}

static void set_attempt(struct taker *taker, struct attempt *attempt)
{
    for (bool set = false; !set;) {
        os_lock(&taker->lock);
        /* A capture that is being stopped hears no more, and waits for this thread. */
        if (pool_is_stopped(&taker->instance->capture->pool))
            end_pause(taker->attempt);
        /* A collection that another thread asked for may have served, and not be over. */
        set = !taker->attempt || !taker->attempt->paused;
        if (set) {
            taker->attempt = attempt;
            attempt_listen(NULL);
        }
        os_unlock(&taker->lock);
        if (!set)
            os_sleep_ns(NS_PER_MS);
    }
}

static bool has_collectible_module(void)
{
    struct module_list modules;
    bool has = !modules_hold_all(&modules);
    ARRAY_EACH (module, modules)
        has |= (*module)->flags & CLR_MODULE_COLLECTIBLE;
    modules_release(&modules);
    return has;
}

/* Says in the note why it does not fork. */
static bool choose_way(struct attempt *facts, bool may_fork, struct buffer *note)
{
    const struct options *options = &facts->capture->options;
    if (may_fork) {
        buffer_clear(note);
        if (!os_can_clone())
            buffer_add_text(note, "this system has no fork");
        else if (options->no_fork)
            buffer_add_text(note, "--no-fork was given");
        else if (!runtime_is_charted())
            buffer_printf(note, "%s is walked in place", runtime.name);
        else if (!facts->recognised)
            buffer_add_text(note, "this build of the runtime is not recognised");
        else
            facts->forks = budget_allows_copy(&facts->budget, note);
    }
    if (facts->forks)
        return true;
    if (!facts->recognised && !facts->by_callbacks && has_collectible_module())
        return error_set(
            facts->err,
            "Use Microsoft's x64 or arm64 build of .NET 8, 9 or 10, or a newer clrsight.",
            "the runtime's own heap dump can crash a program that has a collectible "
            "assembly, as this one does");
    return budget_allows_pause(&facts->budget, facts->recognised, options->max_pause_ns,
                               facts->err);
}

static enum attempt_result try_once(struct taker *taker, struct taken *taken, bool may_fork)
{
    struct snapshot_record *record = &taken->record;
    struct attempt facts = {taker->instance->capture,
                            .recognised = collector_is_recognised(),
                            .by_callbacks = taker_uses_callbacks(taker),
                            .budget = budget_now(),
                            .record = record,
                            .err = &taken->err};
    *record = (struct snapshot_record){.resident_bytes = facts.budget.resident_bytes,
                                       .limit_bytes = facts.budget.limit_bytes};
    if (!choose_way(&facts, may_fork, &taken->note))
        return ATTEMPT_HOPELESS;
    record->stream = ++taker->last_stream;
    record->flags = SNAPSHOT_INDUCED | (IS_32_BIT ? SNAPSHOT_32_BIT : 0) |
                    (facts.forks ? SNAPSHOT_FORKED : 0) |
                    (facts.capture->options.contents ? SNAPSHOT_CONTENTS : 0);
    struct attempt *attempt = attempt_create(facts);
    error_set(&taken->err, "Try again.",
              attempt ? "the runtime did not collect when asked" : "memory ran out");
    if (!attempt)
        return ATTEMPT_HOPELESS;
    /* The GC drops a request if it has collected meanwhile, and may serve one in the background. */
    for (int i = 0; i < (facts.forks ? MAX_REQUESTS : MAX_ATTEMPTS) && !record->ticks; i++) {
        set_attempt(taker, attempt);
        collector_collect(facts.forks);
        set_attempt(taker, NULL);
    }
    uint32_t phase = runtime.gc_phase;
    if (attempt->result == ATTEMPT_COPY_AT_WORK)
        attempt_follow_copy(attempt);
    record->duration_ns = record->ticks ? os_monotonic_ns() - attempt->suspended_ns : 0;
    enum attempt_result result = attempt->result;
    /* The program is not paused at length twice for one snapshot. */
    if (result != ATTEMPT_DONE && !facts.forks)
        result = ATTEMPT_HOPELESS;
    attempt_free(attempt);
    if (result == ATTEMPT_DONE)
        taker->has_succeeded = true;
    if (result == ATTEMPT_DONE)
        capture_tell(facts.capture, (struct happening){ON_SNAPSHOT, .id = phase,
                                                       .number = (uint32_t)record->stream});
    return result;
}

static bool take(struct taker *taker, struct taken *taken)
{
    if (!RUNTIME_HAS(EventPipeStartSession) && !capture_ask_for_gc_walks(taker->instance->capture))
        return error_set(
            &taken->err, OFFER_GC_WALKS_REMEDY,
            "%s reports its roots only with background GC off, which it is too late for",
            runtime.name);
    bool needs_session = !taker_uses_callbacks(taker);
    taken->lacks_session = needs_session && !session_open(SESSION_OF_ROOTS, false);
    if (taken->lacks_session)
        return error_set(&taken->err,
                         "Unless the program is exiting, end other event sessions and try again.",
                         "the runtime refused to report its roots");
    capture_ask_for_high(taker->instance, CLR_HIGH_EVENT_PIPE | CLR_HIGH_LARGE_ALLOCATIONS);
    enum attempt_result result = ATTEMPT_WAITING;
    for (int i = 0; i < MAX_ATTEMPTS && result != ATTEMPT_DONE && result != ATTEMPT_HOPELESS; i++) {
        if (result == ATTEMPT_CANNOT_FORK)
            buffer_add_text(&taken->note, taken->err.message);
        result = try_once(taker, taken, result != ATTEMPT_CANNOT_FORK);
    }
    if (needs_session)
        session_close(SESSION_OF_ROOTS);
    return result == ATTEMPT_DONE;
}

bool taker_take(struct taker *taker, struct taken *taken)
{
    *taken = (struct taken){0};
    os_lock(&one_at_a_time);
    bool done = take(taker, taken);
    os_unlock(&one_at_a_time);
    struct snapshot_record *record = &taken->record;
    if (!done) {
        struct error cause = taken->err;
        if (taken->note.size)
            error_set(&taken->err, cause.hint, "%s (there was no fork: %s)", cause.message,
                      buffer_text(&taken->note));
        buffer_clear(&taken->note);
        buffer_printf(&taken->note, "%s.%s%s", taken->err.message, *cause.hint ? " " : "",
                      cause.hint);
        record->stream = record->chunks = record->objects = record->references = 0;
        record->ticks = record->ticks ? record->ticks : capture_ticks(taker->instance->capture);
    }
    record->note = buffer_text(&taken->note);
    return done;
}
