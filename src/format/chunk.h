/* The frame of a recording: a header, then chunks. docs/format.md has the layout. */
#ifndef FORMAT_CHUNK_H
#define FORMAT_CHUNK_H

#include "base/buffer.h"

#define FILE_MAGIC "CLRSIGHT"
#define CHUNK_MAGIC \
    "\xc1"          \
    "CHK"

enum {
    FORMAT_VERSION = 1,
    FILE_HEADER_BYTES = 16,
    CHUNK_HEADER_BYTES = 64,
    CHUNK_MAX_PAYLOAD = 1 << 20,
};

enum chunk_kind {
    CHUNK_DEFINITIONS = 1, /* records that name things */
    CHUNK_EVENTS = 2,      /* records of what happened */
    CHUNK_CALLS = 3,       /* entries and exits of one thread: format/calls.h */
    CHUNK_TREE = 4,        /* counters of one thread's call tree: format/tree.h */
    CHUNK_ACTIVITY = 5,    /* records of what threads did, too many to keep in memory */
    CHUNK_HEAP = 6,        /* records of one heap snapshot: format/snapshot.h */
    CHUNK_OBJECTS = 7,     /* its objects: format/heap.h */
    CHUNK_MEMORY = 10, /* the memory map and native resources that go with it: format/memory.h */

    CHUNK_STATIC_VALUE = 8, /* a piece of the answer to `ctl static`; never in a file */
};

/* Both clocks, read together, and the rate that turns ticks into time. */
struct clock_reading {
    uint64_t unix_ns, ticks, ticks_per_second;
};

struct chunk {
    uint32_t kind;
    uint32_t thread;   /* the agent's number for it, or 0 */
    uint32_t stream;   /* chunks of one stream continue one another */
    uint32_t sequence; /* counts the file's chunks from 0 */
    uint64_t process;  /* a random key; 0 for the recording as a whole */
    struct clock_reading written;
    uint32_t size, checksum; /* of the payload */
};

void file_header_encode(uint8_t to[FILE_HEADER_BYTES]);

/* Returns 0 for a header that is damaged. */
uint32_t file_header_version(const uint8_t from[FILE_HEADER_BYTES]);

void chunk_encode(const struct chunk *chunk, uint8_t to[CHUNK_HEADER_BYTES]);

/* Sets its size and its checksum. */
void chunk_seal(struct chunk *chunk, const struct buffer *payload);

/* These append: a file's header, and a sealed chunk with its payload. */
void file_header_add(struct buffer *out);
void chunk_add(struct buffer *out, const struct chunk *chunk, const uint8_t *payload);

/* Checks the header alone. */
bool chunk_decode(const uint8_t from[CHUNK_HEADER_BYTES], struct chunk *chunk);

#endif
