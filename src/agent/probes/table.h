/* Every probe. */
#ifndef AGENT_PROBES_TABLE_H
#define AGENT_PROBES_TABLE_H

#include "agent/probe.h"

extern const struct probe events_probe, gc_probe, contexts_probe, until_probe, tracing_probe,
    cpu_probe, wall_probe, jit_probe, alloc_probe, exceptions_probe, locks_probe, thread_pool_probe,
    heap_probe, native_probe, memory_probe, dispose_probe, static_field_probe, tests_probe,
    slot_probe;

/* The `wanted` of probes that are always on. */
bool probe_always(const struct options *options);

/* NULL unless this is how a capture learns of it, which is the time to check its private names. */
struct module *core_library_of(const struct happening *happening);

#endif
