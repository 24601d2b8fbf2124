#include "agent/values/writing.h"

#include "os/errors.h"

enum { FIRST_BYTES = 4096, KEPT_BYTES = 256 << 10 };

bool encoder_grow(struct encoder *e, size_t size)
{
    size_t used = (size_t)(e->next - e->bytes), wanted = MAX(2 * (used + size), FIRST_BYTES);
    struct os_errors errors = os_errors_save();
    uint8_t *bytes = used + size <= VALUES_MAX_BYTES ? realloc(e->bytes, wanted) : NULL;
    os_errors_restore(errors);
    if (!bytes) {
        e->failed = true;
        return false;
    }
    e->bytes = bytes;
    e->next = bytes + used;
    e->end = bytes + wanted;
    return true;
}

void encoder_trim(struct encoder *e)
{
    if (e->end - e->bytes <= KEPT_BYTES)
        return;
    free(e->bytes);
    e->bytes = e->next = e->end = NULL;
}
