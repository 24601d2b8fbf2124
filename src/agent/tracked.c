#include "agent/tracked.h"

#include "agent/handles.h"

enum { MAX_TRACKED = 250 * 1000 };

uint64_t tracked_add(struct tracked *tracked, uintptr_t object, uint64_t bytes, uint32_t stack)
{
    struct tracked_object added = {.bytes = bytes, .stack = stack};
    if (!handles_create(object, &added.handle))
        return 0;
    os_lock(&tracked->lock);
    added.sample = ++tracked->last_sample;
    bool kept = tracked->objects.count < MAX_TRACKED && ARRAY_PUSH(tracked->objects, added);
    os_unlock(&tracked->lock);
    if (!kept)
        handles_destroy(added.handle);
    return kept ? added.sample : 0;
}

void tracked_sweep(struct tracked *tracked, void (*collected)(void *context, uint64_t sample),
                   void *context)
{
    ARRAY(struct tracked_object) gone = {0};
    size_t kept = 0;
    os_lock(&tracked->lock);
    ARRAY_EACH (object, tracked->objects) {
        if (handles_target(object->handle) || !ARRAY_PUSH(gone, *object))
            tracked->objects.items[kept++] = *object;
    }
    tracked->objects.count = kept;
    os_unlock(&tracked->lock);
    ARRAY_EACH (object, gone) {
        handles_destroy(object->handle);
        collected(context, object->sample);
    }
    ARRAY_FREE(gone);
}

void tracked_each(struct tracked *tracked,
                  void (*visit)(void *context, uintptr_t object, const struct tracked_object *),
                  void *context)
{
    os_lock(&tracked->lock);
    ARRAY_EACH (object, tracked->objects) {
        uintptr_t target = handles_target(object->handle);
        if (target)
            visit(context, target, object);
    }
    os_unlock(&tracked->lock);
}

void tracked_free(struct tracked *tracked)
{
    ARRAY_EACH (object, tracked->objects)
        handles_destroy(object->handle);
    ARRAY_FREE(tracked->objects);
}
