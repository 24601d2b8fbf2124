/* The parcels that wait for one destination: a private folder, with a file for each. Any number of
 * threads and processes may share it, and any of them may be killed at any moment.
 *
 * A parcel that will never arrive leaves a note of the loss, which waits to be sent in turn. */
#ifndef FLEET_SPOOL_H
#define FLEET_SPOOL_H

#include "fleet/destination.h"

/* Does not change once it is open. */
struct spool {
    char *folder;
    uint64_t max_bytes;
    struct labels labels; /* complete; for the loss of a parcel whose own cannot be read */
};

/* `root` may be NULL, for the usual place. Close it even on failure. */
bool spool_open(struct spool *spool, const char *root, uint64_t max_bytes,
                const struct destination *destination, struct error *err);
void spool_close(struct spool *spool);

struct spool_state {
    uint64_t parcels, notes, bytes;
    uint64_t dropped; /* by this call */
};

/* Drops the oldest parcels to make room; or this one, if it would not fit by itself. */
bool spool_put(const struct spool *spool, const struct parcel *parcel, const struct labels *labels,
               struct spool_state *state, struct error *err);

/* Adds to the note that has the same labels and reason, if there is one. */
bool spool_note_loss(const struct spool *spool, const struct loss *loss, struct error *err);

/* A file that is held, so that nobody else sends or drops it. Starts zeroed. */
struct spooled {
    int hold;      /* -1 if nothing could be taken */
    char name[96]; /* stays when it is released: the next one taken is the one after it */
    bool is_note;
    bool was_begun;       /* by a push that was killed, and so never learnt the answer */
    struct parcel parcel; /* a note has no bytes */
    struct loss loss; /* the note; or what the loss of the parcel would be, but for the reason */
    char why[200];
};

/* Takes the next that nobody holds, in order of time and round and round. One that is damaged is
 * dropped on the way. */
bool spool_take(const struct spool *spool, struct spooled *item, struct spool_state *state,
                struct error *err);

/* Sets `was_begun` for whoever takes it, unless it is released first. On failure, do not send it:
 * release it. */
bool spool_begin(const struct spool *spool, const struct spooled *item, struct error *err);

void spool_release(const struct spool *spool, struct spooled *item);

/* With a reason it counts as lost. It goes even if that cannot be noted, since it may be what fills
 * the disk; `unnoted` then leaves `item->loss` to the caller. Releases it in any case. */
bool spool_remove(const struct spool *spool, struct spooled *item, const char *why, bool *unnoted,
                  struct error *err);

bool spool_look(const struct spool *spool, struct spool_state *state, struct error *err);

#endif
