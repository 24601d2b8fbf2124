/* The two ends of a capture in a process that was running already. */
#ifndef CLI_ATTACHED_H
#define CLI_ATTACHED_H

#include "control/attach.h"
#include "format/drain.h"

struct attached_request {
    const struct os_target *target;
    const struct options *options;
    struct writer *writer;
    int64_t allowance; /* of calls, for `watch`, to begin with */
};

/* Gives the agent a pool, and begins `drain`. Only after success must that be ended. */
bool attached_start(struct attachment *attachment, struct attached_request request,
                    struct drain *drain, struct error *err);

/* Once the drain has ended: waits until the program has its own code back. If that takes too long,
 * warns and returns false. */
bool attached_leave(const struct attachment *attachment);

#endif
