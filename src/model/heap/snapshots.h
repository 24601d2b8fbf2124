/* Where a recording's heap snapshots lie in its file. Part of model/recording.h. */
#ifndef MODEL_HEAP_SNAPSHOTS_H
#define MODEL_HEAP_SNAPSHOTS_H

#include "base/array.h"
#include "base/map.h"
#include "format/chunk.h"
#include "format/records.h"

struct chunk_place;
struct heap;
struct process;
struct recording;

struct snapshot_chunks {
    ARRAY(struct chunk_place) records, objects, contents;
    uint64_t count; /* with any of a kind that is not known */
};

struct snapshot {
    struct process *process;
    struct snapshot_record record;
    uint32_t number;                /* from 1, across the recording; 0 if it could not be taken */
    struct snapshot_chunks *chunks; /* never NULL */
};

struct snapshot_table {
    ARRAY(struct snapshot) all; /* each process's in order of time */
    ARRAY(struct snapshot_chunks *) chunks;
    struct map by_stream;
    uint32_t taken;
    struct heap *kept; /* or NULL: see heap_keep_begin */
};

void snapshots_add_chunk(struct recording *recording, const struct chunk *chunk, uint64_t offset);
void snapshots_add(struct recording *recording, struct process *process,
                   const struct snapshot_record *record);
void snapshots_free(struct snapshot_table *table);

/* False if it was not taken, or if a flight recorder has dropped it. */
static inline bool snapshot_is_there(const struct snapshot *snapshot)
{
    return snapshot->number && snapshot->chunks->count;
}

/* Of its objects and their references. */
uint64_t snapshot_file_bytes(const struct snapshot *snapshot);

uint64_t snapshot_ns(const struct recording *recording, const struct snapshot *snapshot);

#endif
