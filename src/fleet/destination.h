/* A back end of `push`. To add one, write a `struct back_end` and list it in destination.c.
 *
 * Packing needs no server, and a parcel may be sent days later by another process with the same
 * URL and `place`. One thread packs while another prepares and sends, so the two sides must share
 * nothing that changes. */
#ifndef FLEET_DESTINATION_H
#define FLEET_DESTINATION_H

#include "fleet/labels.h"
#include "model/recording.h"
#include "net/client.h"

enum { PARCEL_ID_BYTES = 32, PARCEL_MAX_BYTES = 64 * 1024 * 1024 };

/* What is sent, or lost, as one. */
struct parcel {
    /* Lowercase hexadecimal. Packing the same data with the same labels gives the same id, and
     * sending an id again must count nothing twice. */
    char id[PARCEL_ID_BYTES + 1];
    uint64_t from_unix_ns, to_unix_ns;
    struct buffer bytes; /* only the back end reads them; the spool stores them as they are */
};

struct parcel_sink {
    /* Borrows the parcel. `labels` are those that it was packed with. False ends the packing. */
    bool (*take)(void *context, const struct parcel *parcel, const struct labels *labels,
                 struct error *err);
    void *context;
};

/* A recording to be packed: a file of the user's, or one interval of a running process.
 *
 * An interval is an ordinary, closed recording of one process. Its `key` and `pid` are the same in
 * each interval; it starts where the one before ended, and has just what happened in between. Its
 * caveats are its own, and memory_over_time gives its memory tree. */
struct shipment {
    struct recording *recording;
    const struct labels *labels; /* as they were given: use labels_complete for each process */

    /* Each process is cut into parts this long; 0 leaves it whole. ClickHouse cuts minutes. */
    uint64_t interval_ns;
};

/* Parcels that will never arrive: the spool was full, or the server refused them. Of a parcel that
 * was in doubt, some or all may have arrived after all. */
struct loss {
    char id[PARCEL_ID_BYTES + 1]; /* stable, as a parcel's */
    struct labels labels;         /* complete */
    uint64_t from_unix_ns, to_unix_ns, parcels;
    const char *why;
};

struct destination {
    const struct back_end *back_end;
    struct client client; /* is open before `open` runs */
    char place[256];      /* `open` may set it: what besides the URL tells where parcels go */
    void *state;          /* the back end's */

    /* `prepare` and `send` may set these as they fail, from the client's answer. */
    uint64_t retry_after_ns;
    bool in_doubt; /* with OUTCOME_NEVER: it was not refused, but must not be sent again */
};

struct back_end {
    const char *name;         /* for --backend */
    const struct flag *flags; /* its own, or NULL; `push` lists them too */
    bool counts_repeats;      /* its server cannot know a parcel again, so none is sent twice */

    /* Reads its flags, without the network. `close` runs even if it fails. Both may be NULL. */
    bool (*open)(struct destination *destination, const struct arguments *arguments,
                 struct error *err);
    void (*close)(struct destination *destination);

    bool (*pack)(const struct destination *destination, const struct shipment *shipment,
                 struct parcel_sink sink, struct error *err);

    /* Fills in the bytes of a parcel that tells the server of a loss. */
    void (*pack_loss)(const struct destination *destination, const struct loss *loss,
                      struct buffer *bytes);

    /* Runs before the first parcel is sent, and again after any failure. May be NULL. */
    enum outcome (*prepare)(struct destination *destination, struct error *err);

    /* OUTCOME_NEVER drops the parcel, as a loss. Other failures keep it, and it is sent again. */
    enum outcome (*send)(struct destination *destination, const struct parcel *parcel,
                         struct error *err);
};

extern const struct back_end clickhouse_back_end, pyroscope_back_end;
extern const struct flag clickhouse_flags[];

/* Sets an id from all that tells this parcel from any other. */
void parcel_name(char id[PARCEL_ID_BYTES + 1], const void *identity, size_t size);

/* Adds the parcels of `more`, and widens the time to cover both. */
void loss_add(struct loss *loss, const struct loss *more);

/* --backend. */
extern const struct flag destination_flags[];

/* Start from a zeroed one. Close it even on failure. */
bool destination_open(struct destination *destination, const struct arguments *arguments,
                      struct error *err);
void destination_close(struct destination *destination);

#endif
