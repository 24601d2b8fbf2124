/* A capture of a running process that is read as it comes, and kept in no file. */
#ifndef CLI_LIVE_H
#define CLI_LIVE_H

#include "cli/monitor.h"
#include "control/attach.h"
#include "format/drain.h"

/* Start with the first four set, and the rest zeroed. It must not move once it has begun. */
struct live {
    /* Sees each chunk, once `monitor.recording` has taken it in. */
    void (*observe)(void *context, const struct chunk *chunk, const uint8_t *payload);
    void *context;
    int64_t allowance; /* of calls, for `watch`, to begin with */
    int idle_ms;       /* if not 0, nobody waits for the news, and it may rest this long */

    struct options options;
    struct os_target target;
    struct attachment attachment;
    struct writer writer;
    struct drain drain;
    struct monitor monitor;
    void (*observe_for_monitor)(void *monitor, const struct chunk *chunk, const uint8_t *payload);
    int interrupts;
    bool has_writer, writer_closed, began, vanished, restored;
};

/* The options are the flags among `arguments`, and then `more`. End it even on failure. */
bool live_begin(struct live *live, const char *target, const struct arguments *arguments,
                const struct words *more, struct error *err);

/* Takes in what is new, and waits a little. False after Ctrl+C, or once the capture is over. */
bool live_step(struct live *live);

static inline struct process *live_process(const struct live *live)
{
    return live->monitor.recording.processes.items[0];
}

/* Takes in the rest, and waits until the program has its own code back. */
void live_end(struct live *live);
void live_free(struct live *live);

#endif
