/* Weak handles that outlast finalizers. Before .NET 7 the runtime makes none for a profiler; the
 * agent then keeps the references itself, and follows each GC's reports of what survived.
 * Thread-safe. */
#ifndef AGENT_HANDLES_H
#define AGENT_HANDLES_H

#include "base/common.h"

/* Whether a capture can have them. */
bool handles_work(bool has_gc_walks);

/* Only where no GC can start meanwhile. */
bool handles_create(uintptr_t object, uintptr_t *handle);
void handles_destroy(uintptr_t handle);

/* 0 once it has been collected. Also of a GCHandle. */
uintptr_t handles_target(uintptr_t handle);

/* From the callbacks of a GC. Several of its threads may tell of survivors at once. */
void handles_gc_started(uint32_t generation);
void handles_survived(uintptr_t from, uintptr_t to, size_t size);
void handles_gc_finished(void);

#endif
