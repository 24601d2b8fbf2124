/* A recording, indexed. Names and events are in memory; calls and activity stay in the file.
 * Nothing in the file is trusted. */
#ifndef MODEL_RECORDING_H
#define MODEL_RECORDING_H

#include "base/intern.h"
#include "format/chunk.h"
#include "format/method_name.h"
#include "format/options.h"
#include "format/records.h"
#include "model/heap/snapshots.h"
#include "model/stack_table.h"
#include "model/tests.h"
#include "model/values/types.h"
#include "os/file.h"

struct module {
    struct process *process;
    const char *name, *path;
    uint64_t number, flags;
    const char *pdb; /* or NULL */
    bool cataloged;
    uint64_t verdict;
};

/* A method as one process's agent listed it. */
struct listed_method {
    struct module *module;
    uint32_t row, type_row, kickoff_row;
    uint64_t verdict;
    const char *name, *signature; /* from metadata */
    bool compiled;
    uint32_t method; /* its place in recording.methods, plus 1; 0 until it is asked for */
};

/* A method as the user sees it: one for all processes, and for all loads of its module. */
struct method {
    const char *name, *signature, *module;
    uint32_t module_number; /* the same for equal names */
    enum method_role role;
    uint32_t kickoff, started; /* of ROLE_RESUMED: places plus 1, or 0 */
    enum { NO_TRANSITION, TO_NATIVE, FROM_NATIVE } transition;
    bool starts_state_machines; /* the framework's, between a kickoff and its first step */
};

struct chunk_place {
    uint64_t offset;
    uint32_t size, checksum; /* of the payload */
};

struct memory_chunk {
    uint32_t stream;
    struct chunk_place place;
};

/* Beyond enum event_kind: what has a record of its own in the file. */
enum { EVENT_PROCESS_START = 1000, EVENT_PROCESS_END, EVENT_GC };

struct event {
    struct process *process;
    uint64_t kind, ticks, duration_ticks;
    uint32_t thread; /* a place in recording.threads, plus 1: the number that the user sees */
    const char *name, *detail;
    struct gc_record gc;
};

struct process {
    uint64_t key;
    size_t place; /* in recording.processes */
    bool attached, is_32_bit;
    bool described; /* its first record was there */
    uint64_t pid, parent_pid, start_ticks, host_ns;
    const char *name, *command, *runtime, *probes, *options, *executable;
    enum tracing_mode tracing;
    struct clock_reading clock; /* the latest, which has the best rate */
    double probe_ticks;
    uint64_t kept_from_ticks; /* from here on nothing was evicted; 0 if nothing at all was */

    struct process_end_record end; /* `reason` is 0 if the recording does not say */
    bool has_exit;
    struct exit_record exit;
    ARRAY(struct event) events; /* in the order of the file */
    ARRAY(struct notice_record) notices;
    struct merged_record merged; /* `processes` is 0 unless it stands for a group */
    ARRAY(struct caveat_record) caveats;
    ARRAY(struct chunk_place) activity;
    struct buffer held; /* the records of activity that is in no file */
    ARRAY(struct memory_chunk) memory;
    struct buffer surveyed; /* the records of a memory map that was made from outside */
    struct stack_numbers numbers;
    struct value_schema values;
    ARRAY(struct transition_record) transitions;

    /* Each to a place in the recording's arrays, plus 1. */
    struct map threads, streams, modules, listed;
    struct map type_names; /* by module and row, into `strings` */
    struct map method_ids; /* by the id in calls, into `listed` */
};

struct thread {
    struct process *process;
    uint64_t os_id;
    const char *name;
    uint32_t own_place; /* among the threads of its process */
};

struct stream {
    struct process *process;
    uint32_t thread, kind;
    ARRAY(struct chunk_place) chunks;
};

struct recording {
    struct os_input input;
    const char *path; /* as it was named; NULL unless it was opened */
    struct intern strings;
    ARRAY(struct process *) processes;
    struct map process_by_key;
    ARRAY(struct thread) threads;
    ARRAY(struct module *) modules;
    ARRAY(struct listed_method) listed;
    ARRAY(struct stream) streams;
    struct stack_table stacks;
    struct snapshot_table snapshots;
    struct test_table tests;

    ARRAY(struct method) methods;
    struct intern method_keys; /* numbered as `methods` */
    struct map name_uses;      /* a method's name, to how many have it */
    struct map look_uses;      /* the same, for a hash of module, name and signature */

    bool merged;                 /* `pull` wrote it: it has sums, and no threads or times */
    bool closed;                 /* it has its last record */
    ARRAY(const char *) notices; /* of what belongs to no recorded process */
    uint64_t damaged_bytes, missing_chunks, bad_records, unknown_kinds;

    bool keeps_stacks; /* although it is followed as it is made */

    /* Optional: hears how a long read is going. */
    void (*progress)(const char *what, uint64_t done, uint64_t total);
};

/* Start from a zeroed recording, with `progress` set or not. Free it even on failure. */
bool recording_open(struct recording *recording, const char *path, struct error *err);
void recording_free(struct recording *recording);

/* Whether it was still being written when it was opened. */
static inline bool recording_is_live(const struct recording *recording)
{
    return !recording->closed && recording->input.being_written;
}

/* Adds one chunk whose checksum is good. With `offset` 0, to follow a recording as it is made, its
 * calls are left out. */
void recording_absorb(struct recording *recording, const struct chunk *chunk,
                      const uint8_t *payload, uint64_t offset);

/* For one who follows a recording as it is made, and has dealt with its events so far. */
void recording_forget_events(struct recording *recording);

/* From the agent's number for a thread to the user's, which is a place in `threads`, plus 1. */
uint32_t recording_thread(struct recording *recording, struct process *process, uint64_t number);

/* Of a thread by the user's number: a small number for tables that serve one process. */
static inline size_t thread_own_place(const struct recording *recording, uint32_t thread)
{
    return recording->threads.items[thread - 1].own_place;
}

/* NULL if it has none of that number. */
const struct module *process_module(const struct recording *recording,
                                    const struct process *process, uint64_t number);

/* `name` is as in `info`. */
bool process_has_probe(const struct process *process, const char *name);

/* 8 for .NET 8; 0 if it is not known. */
unsigned process_runtime_major(const struct process *process);

/* Reads a chunk of a stream again. False if the file has changed meanwhile. */
bool recording_read_chunk(struct recording *recording, struct chunk_place place,
                          struct buffer *storage, struct reader *payload);

/* Turns a process's ticks into nanoseconds since the first process started. */
struct timeline {
    uint64_t ticks;
    double ns, ns_per_tick;
};

struct timeline recording_timeline(const struct recording *recording,
                                   const struct process *process);
uint64_t timeline_ns(const struct timeline *timeline, uint64_t ticks);
uint64_t timeline_duration_ns(const struct timeline *timeline, uint64_t ticks);
uint64_t timeline_ticks(const struct timeline *timeline, uint64_t ns);

uint64_t process_start_unix_ns(const struct process *process);
uint64_t process_last_ticks(const struct process *process);

/* Whether all that the process did, up to its end, is in the file. */
bool process_was_followed_to_its_end(const struct process *process);

#endif
