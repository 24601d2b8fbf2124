/* Takes parcels into the spool, and has a thread of its own that sends what is there, so that no
 * server holds up the caller. It says on stderr what goes wrong. For one caller at a time. */
#ifndef FLEET_SENDER_H
#define FLEET_SENDER_H

#include "fleet/spool.h"

#include <stdatomic.h>

/* Starts zeroed. Open the first two, and do not move it. */
struct sender {
    struct destination destination;
    struct spool spool;
    bool quiet;

    _Atomic uint64_t sent, lost; /* parcels */

    /* What the spool could not even take a note of: a loss for each set of labels and reason. */
    struct {
        ARRAY(struct loss) losses;
        _Atomic uint64_t parcels;
    } unnoted;
    bool started;
    _Atomic uint32_t calls;      /* goes up when the thread has something to look at */
    _Atomic uint32_t hurries;    /* and when it is not to wait for its next try */
    _Atomic uint32_t idle_at;    /* `calls`, plus 1, as of when it found the spool empty */
    _Atomic uint32_t blocked_at; /* `hurries`, plus 1, as of a try that was OUTCOME_BLOCKED */
    _Atomic uint32_t settled;    /* goes up with each file that it is done with */
    _Atomic bool stopping, stopped;
};

bool sender_start(struct sender *sender, struct error *err);

/* Returns the bytes that the spool then has. A parcel that cannot be kept is counted as lost. */
uint64_t sender_put(struct sender *sender, const struct parcel *parcel,
                    const struct labels *labels);

void sender_note_loss(struct sender *sender, const struct loss *loss);

/* Has the next try made at once. */
void sender_hurry(struct sender *sender);

/* Returns true once the spool is empty; or false once the server has taken nothing for that long,
 * or will take nothing, or `interrupts` is ready. */
bool sender_flush(struct sender *sender, uint64_t patience_ns, int interrupts);

/* False if the thread is still in a request. Then nothing may be freed, and the process should end.
 */
bool sender_stop(struct sender *sender);

#endif
