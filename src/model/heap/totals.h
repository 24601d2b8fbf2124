/* What objects retain, and sums by type. Types of one name are one, in any module or snapshot. */
#ifndef MODEL_HEAP_TOTALS_H
#define MODEL_HEAP_TOTALS_H

#include "model/heap/heap.h"

/* By place in the tree: the bytes that would be freed with that object. The caller frees it. */
uint64_t *heap_retained(const struct heap *heap, const struct dominators *tree);

struct type_total {
    const char *name, *module;
    uint64_t count, bytes;
    uint64_t retained_bytes; /* by its instances, each alone; no byte counts twice */
    uint64_t count_before, bytes_before, survived; /* of a comparison */
};

/* Starts zeroed. */
struct type_totals {
    ARRAY(struct type_total) all;
    struct intern names;
    struct map
        frozen; /* of the earlier side: each frozen region's start, to the bytes used of it */
};

/* Adds every type that can have instances, and its live ones. */
void totals_add_retained(struct type_totals *totals, const struct heap *heap);

/* The two sides of a comparison. `since` is the earlier one's stream, to count survivors; or 0. */
void totals_add_before(struct type_totals *totals, const struct heap *heap);
void totals_add_after(struct type_totals *totals, const struct heap *heap, uint64_t since);

void totals_free(struct type_totals *totals);

/* A dying object is alive, but only the finalizer queue holds it. */
enum heap_fate { HEAP_DEAD, HEAP_HELD, HEAP_DYING };

/* By object: its fate, which is true if it is alive. The caller frees it. */
uint8_t *heap_fates(const struct heap *heap);

/* Adds the room that objects take in each generation: all, or with `fates` the live ones. */
void heap_add_up_generations(const struct heap *heap, const uint8_t *fates,
                             uint64_t bytes[HEAP_FROZEN]);

#endif
