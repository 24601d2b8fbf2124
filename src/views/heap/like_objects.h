/* `heap dominators --merge`: the dominator tree with like objects as one row, which stays small
 * however many they are. */
#ifndef VIEWS_HEAP_LIKE_OBJECTS_H
#define VIEWS_HEAP_LIKE_OBJECTS_H

#include "views/heap/views.h"

/* `retained` is by place, and `top` is the place of the object to start from, or 0. */
void like_objects_show(struct query *query, struct table *table, const struct heap *heap,
                       const struct dominators *tree, const uint64_t *retained, uint32_t top);

#endif
