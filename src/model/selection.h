/* The part of a recording that a view is asked about. */
#ifndef MODEL_SELECTION_H
#define MODEL_SELECTION_H

#include "model/recording.h"

struct selection {
    const char *process, *thread; /* a number or a pattern; NULL for all */
    uint64_t from_ns, to_ns;
    bool thread_by_number;      /* as opposed to the system's id */
    struct test_choice *tests;  /* or NULL: see model/test_choice.h */
    bool with_shared;           /* also what may as well be another test's */
    const struct process *only; /* or NULL; in place of `process`, since two may have one id */
};

#define SELECT_ALL ((struct selection){.to_ns = UINT64_MAX})

/* Fails if the process or the thread is not in the recording. */
bool selection_check(struct selection *selection, const struct recording *recording,
                     struct error *err);

/* Fails if `pull` wrote the recording, which then has no such thing as `what`. */
bool recording_needs_detail(const struct recording *recording, const char *what, struct error *err);

struct time_range {
    uint64_t from_ns, to_ns; /* it is empty unless the first is less */
};

static inline uint64_t time_range_ns(struct time_range range)
{
    return range.to_ns - MIN(range.from_ns, range.to_ns);
}

/* The part of the selected time that the recording has of the process. */
struct time_range selection_range(const struct selection *selection,
                                  const struct recording *recording, const struct process *process);

/* For how long the process was watched within the range. Of a merged one, that is the time of all
 * that it stands for, so rates are those of an average one. */
uint64_t process_watched_ns(const struct process *process, struct time_range range);

/* For how long the selected processes that have the probe were watched, all together. */
uint64_t selection_watched_ns(const struct selection *selection, const struct recording *recording,
                              const char *probe);

/* The time of the earliest mark of that name. Those of the selected processes come before others,
 * and then those from `selection->from_ns` on. */
bool selection_find_mark(const struct selection *selection, const struct recording *recording,
                         const char *name, uint64_t *ns);

bool selection_has_probe(const struct selection *selection, const struct recording *recording,
                         const char *probe);

/* Fails, and names the flag, unless a selected process was recorded with that probe. */
bool selection_needs_probe(const struct selection *selection, const struct recording *recording,
                           const char *probe, struct error *err);

/* The richest kind among the selected processes. */
enum tracing_mode selection_tracing(const struct selection *selection,
                                    const struct recording *recording);

/* Fails if it names a time, and its calls were only counted. */
bool selection_check_call_times(const struct selection *selection,
                                const struct recording *recording, struct error *err);

bool selects_process(const struct selection *selection, const struct process *process);

/* Runs the statement with each selected process. */
#define EACH_SELECTED(name, selection, recording) \
    for (struct process *name = NULL; (name = selection_next(selection, recording, name));)
struct process *selection_next(const struct selection *selection, const struct recording *recording,
                               const struct process *after);

/* `thread` is as in struct event, where 0 is none. */
bool selects_thread(const struct selection *selection, const struct recording *recording,
                    uint32_t thread);

/* With tests, whether one of them is running then. */
bool selects_time(const struct selection *selection, uint64_t ns);

/* Of --from and --to alone. */
static inline bool selects_all_time(const struct selection *selection)
{
    return !selection->from_ns && selection->to_ns == UINT64_MAX;
}

struct timed_event {
    uint64_t time_ns, duration_ns;
    const struct event *event;
};

struct event_list {
    struct timed_event *items;
    size_t count, capacity;
};

/* In order of time. */
struct event_list selection_events(const struct selection *selection,
                                   const struct recording *recording);

#endif
