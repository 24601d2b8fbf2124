/* How full the framework's collections are. */
#ifndef MODEL_HEAP_COLLECTIONS_H
#define MODEL_HEAP_COLLECTIONS_H

#include "model/heap/heap.h"

struct collection {
    uint32_t object, items; /* itself, and the array of its items or 0 */
    uint64_t count, capacity;
    uint64_t unused_bytes; /* in that array */
    uint64_t array_bytes;  /* of all arrays that are its own */
};

/* For the objects of a heap that has its slots. Start it with only `heap` set. */
struct collection_gauge {
    const struct heap *heap;
    struct storage_fields *by_type;
};

/* Of the object that a scan has just read. False unless it is a collection. */
bool collection_measure(struct collection_gauge *gauge, const struct heap_scan *scan,
                        const struct heap_object *object, struct collection *out);
void collection_gauge_free(struct collection_gauge *gauge);

#endif
