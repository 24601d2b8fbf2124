#include "agent/capture.h"

#include "agent/chain/chain.h"
#include "agent/event_stream.h"
#include "agent/offer.h"
#include "agent/own_heap.h"
#include "agent/rewriter.h"
#include "agent/runtime.h"
#include "agent/stacks/stacks.h"
#include "agent/threads.h"
#include "agent/worker.h"

/* The modules, threads and runtime services need these, whatever is recorded. */
#define BASE_EVENTS (CLR_MODULE_LOADS | CLR_THREADS | CLR_SUSPENDS)

static struct place {
    _Alignas(64) struct capture *_Atomic capture;
    _Atomic uint32_t holders;
} places[MAX_CAPTURES];

static uint16_t last_serial;

struct capture *capture_hold(size_t place)
{
    if (!atomic_load_explicit(&places[place].capture, memory_order_relaxed))
        return NULL;
    atomic_fetch_add(&places[place].holders, 1);
    struct capture *capture = atomic_load(&places[place].capture);
    if (!capture)
        atomic_fetch_sub(&places[place].holders, 1);
    return capture;
}

struct capture *capture_in_hook(size_t place)
{
    return atomic_load(&places[place].capture);
}

void capture_release(const struct capture *capture)
{
    atomic_fetch_sub(&places[capture->serial % MAX_CAPTURES].holders, 1);
}

void capture_tell(struct capture *capture, struct happening happening)
{
    happening.ticks = capture_ticks(capture);
    EACH_PROBE (instance, capture) {
        if (instance->probe->hear)
            instance->probe->hear(instance, &happening);
    }
    if (capture->stacks)
        stacks_hear(capture->stacks, &happening);
}

void captures_tell(struct happening happening)
{
    EACH_CAPTURE (capture)
        capture_tell(capture, happening);
}

void captures_forget(void)
{
    for (size_t place = 0; place < MAX_CAPTURES; place++)
        atomic_store(&places[place].capture, NULL);
}

void captures_note_starvation(void)
{
    EACH_CAPTURE (capture)
        atomic_store(&capture->pool.header->starved, true);
}

void captures_note_exit(int code)
{
    EACH_CAPTURE (capture) {
        if (code >= 0)
            atomic_store(&capture->pool.header->exit_code_plus_one, (uint32_t)code + 1);
        atomic_store(&capture->pool.header->exited, true);
    }
}

static bool update_event_mask_with(uint32_t more_events)
{
    static os_mutex lock = OS_MUTEX_INIT;
    static uint32_t kept = BASE_EVENTS;
    os_lock(&lock);
    uint32_t events = kept | more_events, high_events = 0;
    EACH_CAPTURE (capture) {
        events |= capture->has_gc_walks ? CLR_FULL_GC : 0;
        events |= atomic_load(&capture->guards_inlining) ? CLR_JIT : 0;
        EACH_PROBE (instance, capture) {
            events |= instance->probe->events | atomic_load(&instance->more_events);
            high_events |= instance->probe->high_events | atomic_load(&instance->more_high_events);
            high_events |= instance->keywords ? CLR_HIGH_EVENT_PIPE : 0;
        }
    }
    high_events |= events & CLR_STACKS ? CLR_HIGH_DYNAMIC_UNLOADS : 0;
    kept |= events &
            (CLR_REJIT | CLR_SLOW_ALLOCATOR); /* the runtime does not let these be switched off */
    kept |= events & CLR_TRANSITIONS;
    bool accepted = chain_set_own_events(events, high_events);
    os_unlock(&lock);
    return accepted;
}

bool captures_update_events(void)
{
    return update_event_mask_with(0);
}

bool capture_ask_for_gc_walks(struct capture *capture)
{
    if (capture->has_gc_walks)
        return true;
    if (!update_event_mask_with(CLR_FULL_GC))
        return false;
    capture->has_gc_walks = true;
    update_event_mask_with(CLR_FULL_GC); /* another thread may have taken it out meanwhile */
    capture_notice(capture, NOTICE_REMARK,
                   "background GC is off until it ends, and GCs take longer while it is recorded: "
                   "its runtime needs that for these probes");
    return true;
}

bool captures_have_hooks(void)
{
    bool have = false;
    EACH_CAPTURE (capture) {
        EACH_PROBE (instance, capture)
            have |= instance->bit != 0;
    }
    return have;
}

void capture_ask_for(struct instance *instance, uint32_t events)
{
    /* Even if another thread has just asked: the events must be on when this returns. */
    atomic_fetch_or(&instance->more_events, events);
    if (!captures_update_events())
        capture_notice(instance->capture, instance->probe->subject,
                       "the runtime refused to report some events");
}

void capture_ask_for_high(struct instance *instance, uint32_t high_events)
{
    atomic_fetch_or(&instance->more_high_events, high_events);
    capture_ask_for(instance, 0);
}

static void start_probe(struct capture *capture, const struct probe *probe)
{
    if (probe->events & CLR_REJIT && !runtime.main_slot) {
        if (probe->without_main_slot)
            capture_notice(capture, probe->subject, probe->without_main_slot);
        return;
    }
    size_t bit = (size_t)capture->serial % MAX_CAPTURES * MAX_REWRITING_PROBES;
    EACH_PROBE (earlier, capture)
        bit += earlier->bit != 0;
    struct instance *instance = &capture->instances[capture->instance_count];
    *instance = (struct instance){
        .probe = probe,
        .capture = capture,
        .state = calloc(1, MAX(probe->state_bytes, 1)),
        .bit = probe->instrument ? UINT64_C(1) << bit : 0,
    };
    if (probe->events & CLR_STACKS && !capture->stacks)
        capture->stacks = stacks_create(capture);
    if (instance->state && (capture->stacks || !(probe->events & CLR_STACKS)) &&
        (!probe->start || probe->start(instance))) {
        capture->instance_count++;
        return;
    }
    free(instance->state);
    capture_notice(capture, probe->subject, "a probe could not start, for lack of memory");
}

static uint16_t free_serial(void)
{
    for (int attempt = 0; attempt <= MAX_CAPTURES; attempt++) {
        if (++last_serial && !atomic_load(&places[last_serial % MAX_CAPTURES].capture))
            return last_serial;
    }
    return 0;
}

static void define_thread(void *capture, struct thread_facts thread, const char *name)
{
    capture_define(capture,
                   (struct record){RECORD_THREAD, .thread = {thread.number, thread.os_id, name}});
}

/* What loads meanwhile may be told twice, which does no harm. */
static void tell_what_is_there(struct capture *capture)
{
    static bool caught_up;
    if (runtime.attached && !caught_up) {
        threads_catch_up();
        modules_catch_up();
        caught_up = true;
    }
    capture->first_new_module = modules_next_number();
    threads_each(define_thread, capture);
    struct module_list modules;
    if (!modules_hold_all(&modules))
        capture_notice(capture, NOTICE_ALL, "its modules could not be listed, for lack of memory");
    ARRAY_EACH (module, modules) {
        atomic_store(&(*module)->originals_may_run, true);
        capture_tell(capture, (struct happening){ON_MODULE_FOUND, .module = *module});
        rewriter_request(*module, true);
    }
    modules_release(&modules);
}

void capture_mark(struct capture *capture, const char *name)
{
    struct event_record event = {EVENT_MARK, capture_ticks(capture), .name = name};
    capture_log(capture, (struct record){RECORD_EVENT, .event = event});
}

static void set_paused(struct capture *capture, bool paused)
{
    capture->paused = paused;
    EACH_PROBE (instance, capture) {
        if (instance->probe->pause)
            instance->probe->pause(instance, paused);
    }
}

static void note_pause(struct capture *capture)
{
    capture_notice(capture, NOTICE_PAUSED,
                   "its recording was paused for a time; what began then is unseen");
}

void capture_pause(struct capture *capture, bool paused)
{
    if (capture->paused == paused)
        return;
    capture_mark(capture, paused ? "pause" : "resume");
    set_paused(capture, paused);
    if (paused)
        note_pause(capture);
}

struct capture *capture_start(struct options *options, int pool_handle, bool late,
                              struct error *err)
{
    uint16_t serial = free_serial();
    struct capture *capture = serial ? calloc(1, sizeof *capture) : NULL;
    if (!capture || !pool_map(&capture->pool, pool_handle)) {
        if (serial)
            error_set(err,
                      "See its `ulimit -v`: a recording maps 1 GiB, though it uses little of that.",
                      "it has no memory left for a recording");
        else
            error_set(err, "End one of them first.",
                      "it is being recorded %d times already, which is the limit", MAX_CAPTURES);
        options_free(options);
        free(capture);
        return NULL;
    }
    capture->serial = serial;
    capture->late = late;
    capture->paused = true;
    capture->first_new_module = late ? UINT32_MAX : 0;
    capture->guards_inlining = late && runtime.main_slot && runtime_is_core_3();
    capture->options = *options;
    capture->tracked = (struct tracked){.lock = OS_MUTEX_INIT};
    journal_open(&capture->definitions, &capture->pool, CHUNK_DEFINITIONS);
    journal_open(&capture->events, &capture->pool, CHUNK_EVENTS);
    journal_open(&capture->activity, &capture->pool, CHUNK_ACTIVITY);
    if (!runtime.supported)
        capture_notice(capture, NOTICE_ALL,
                       "its runtime is too old: .NET Core 3.0 or .NET Framework 4.5 is needed");
    else if (offer_needs_gc_walks(options))
        capture_ask_for_gc_walks(capture);
    for (size_t i = 0; i < probe_count && runtime.supported; i++) {
        if (probes[i]->wanted(options) && offer_probe(capture, probes[i]))
            start_probe(capture, probes[i]);
    }
    atomic_store(&places[capture->serial % MAX_CAPTURES].capture, capture);
    if (own_heap_refusals())
        captures_note_starvation();
    if (!captures_update_events())
        capture_notice(capture, NOTICE_ALL, "the runtime refused to report its events");
    if (late && runtime.supported)
        tell_what_is_there(capture);
    if (atomic_exchange(&capture->guards_inlining, false))
        captures_update_events();
    event_stream_join(capture);
    /* Only now, so that all methods are counted from the same moment. */
    if (options->paused)
        note_pause(capture);
    else
        set_paused(capture, false);
    worker_start(capture);
    EACH_PROBE (instance, capture) {
        if (instance->probe->begin)
            instance->probe->begin(instance);
    }
    return capture;
}

static void stop_probes(void *capture)
{
    EACH_PROBE (instance, (struct capture *)capture) {
        if (instance->probe->stop)
            instance->probe->stop(instance);
        free(instance->state);
    }
}

void capture_stop(struct capture *capture)
{
    struct place *place = &places[capture->serial % MAX_CAPTURES];
    atomic_store(&capture->pool.header->stopped, true); /* frees threads that wait for a slot */
    atomic_store(&place->capture, NULL);
    while (atomic_load(&place->holders))
        os_sleep_ns(NS_PER_MS);

    uint64_t bits = 0;
    EACH_PROBE (instance, capture)
        bits |= instance->bit;
    rewriter_release(bits);
    event_stream_leave(capture);
    bool stopped = runtime_while_unhooked(bits, stop_probes, capture);
    captures_update_events();
    if (!stopped)
        return; /* a hook may still be using it: a leak is the lesser harm */
    journal_close(&capture->definitions);
    journal_close(&capture->events);
    journal_close(&capture->activity);
    tracked_free(&capture->tracked);
    if (capture->stacks)
        stacks_destroy(capture->stacks);
    pool_unmap(&capture->pool);
    options_free(&capture->options);
    free(capture);
}
