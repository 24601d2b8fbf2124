/* A capture is one request for a recording: its options, its pool and its probes. Several can run
 * at once. The captures together decide which events the runtime reports. */
#ifndef AGENT_CAPTURE_H
#define AGENT_CAPTURE_H

#include "agent/journal.h"
#include "agent/probe.h"
#include "agent/tracked.h"

enum { MAX_CAPTURES = 4 };

struct capture {
    /* Never 0, and not used again for a long time; rewritten code names its capture by it.
     * Modulo MAX_CAPTURES, it is the capture's place in every table. */
    uint16_t serial;
    bool late;                 /* the program was running already */
    _Atomic bool has_gc_walks; /* see offer.h */
    /* While it catches up. The runtime misses what is inlined between its search for inliners and
     * the end of a request, so meanwhile the JIT must ask. */
    _Atomic bool guards_inlining;
    _Atomic bool paused;
    _Atomic bool ending;               /* during the tick in which probes say their last words */
    _Atomic bool has_all;              /* that was asked for, so that it can end */
    _Atomic bool awaits_snapshots;     /* but for these */
    _Atomic uint32_t first_new_module; /* those with lower numbers had loaded before it began */
    struct options options;
    struct pool pool;
    struct journal definitions, events, activity;
    struct stacks *stacks; /* if a probe asks for CLR_STACKS */
    struct tracked tracked;
    struct ledger *ledger; /* if it has --dispose, and is to have snapshots */
    struct instance instances[MAX_PROBES];
    size_t instance_count;
};

/* Only one thread at a time starts and stops captures. Takes over `options`, even on failure. */
struct capture *capture_start(struct options *options, int pool_handle, bool late,
                              struct error *err);

/* To pause, the runtime must be suspended. */
void capture_pause(struct capture *capture, bool paused);

void capture_mark(struct capture *capture, const char *name);

/* Restores the code that it rewrote, and frees it. Call between runtime_enter and runtime_leave. */
void capture_stop(struct capture *capture);

/* Keeps the capture at `place` from being stopped until it is released. NULL if there is none. */
struct capture *capture_hold(size_t place);
void capture_release(const struct capture *capture);

/* In a hook no holding is needed: a capture is taken apart only while no thread is in one. */
struct capture *capture_in_hook(size_t place);

/* Runs the statement for each running capture. Do not jump out of it. */
#define EACH_CAPTURE(name)                                                     \
    for (size_t name##_place = 0; name##_place < MAX_CAPTURES; name##_place++) \
        for (struct capture *name = capture_hold(name##_place); name;          \
             capture_release(name), name = NULL)

#define EACH_PROBE(name, capture)                      \
    for (struct instance *name = (capture)->instances; \
         name < (capture)->instances + (capture)->instance_count; name++)

/* Has the runtime report what the captures need, and what the services do without any. */
bool captures_update_events(void);

/* Has the runtime report more events than the probe needs from the start. */
void capture_ask_for(struct instance *instance, uint32_t events);
void capture_ask_for_high(struct instance *instance, uint32_t high_events);

/* Has every GC report its roots and survivors, if the runtime still allows that. */
bool capture_ask_for_gc_walks(struct capture *capture);

/* Whether any capture has put hooks into code. */
bool captures_have_hooks(void);

/* Tells every probe at work. */
void captures_tell(struct happening happening);
void capture_tell(struct capture *capture, struct happening happening);

/* For the child of a fork. */
void captures_forget(void);

/* Marks every recording as partial, once the agent has been refused memory. Later ones too, since
 * what it knows of modules and threads may then have gaps. Takes no lock and no memory. */
void captures_note_starvation(void);

/* Tells the drains that the process ends in an orderly way. `code` is -1 if unknown. */
void captures_note_exit(int code);

static inline uint64_t capture_ticks(const struct capture *capture)
{
    return os_ticks(capture->pool.tick_source);
}

static inline void capture_define(struct capture *capture, struct record record)
{
    journal_write(&capture->definitions, &record);
}

static inline void capture_log(struct capture *capture, struct record record)
{
    if (!atomic_load(&capture->pool.header->until_ticks))
        journal_write(&capture->events, &record);
}

/* For the records of format/activity.h. */
static inline void capture_report(struct capture *capture, struct record record)
{
    journal_write(&capture->activity, &record);
}

/* Says, of the process, what the recording lacks. */
static inline void capture_notice(struct capture *capture, enum notice_subject subject,
                                  const char *text)
{
    capture_define(capture, (struct record){RECORD_NOTICE, .notice = {subject, text}});
}

#endif
