/* Growable arrays of any type. A zeroed array is empty. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include "base/common.h"

#include <stdlib.h>

#define ARRAY(type)             \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* These return false when out of memory, and then change nothing. New room is zeroed. */
#define ARRAY_RESERVE(array, wanted) \
    ((wanted) <= (array).capacity || \
     array_grow(&(array).items, &(array).capacity, (wanted), sizeof *(array).items))
#define ARRAY_PUSH(array, ...)                                   \
    (ARRAY_RESERVE(array, (array).count + 1) && (array).items && \
     ((array).items[(array).count] = __VA_ARGS__, (array).count++, true))
#define ARRAY_EXTEND(array, wanted) \
    (ARRAY_RESERVE(array, wanted) && ((array).count = MAX((array).count, (wanted)), true))

#define ARRAY_LAST(array) ((array).items[(array).count - 1])
#define ARRAY_EACH(item, array)                            \
    for (__typeof__(&*(array).items) item = (array).items; \
         item && item < (array).items + (array).count; item++)
/* One past the last item. Not even 0 may be added to NULL. */
#define ARRAY_END(array) ((array).count ? (array).items + (array).count : (array).items)
#define ARRAY_SORT(array, compare) \
    ((array).count ? qsort((array).items, (array).count, sizeof *(array).items, compare) : (void)0)
#define ARRAY_FREE(array) \
    (free((array).items), (array).items = NULL, (array).count = (array).capacity = 0)

/* For the comparison functions of ARRAY_SORT. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

bool array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_bytes);

#endif
