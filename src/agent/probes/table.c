#include "agent/probes/table.h"

#include "agent/modules.h"

/* In the order in which they hear of things. */
const struct probe *const probes[] = {
    &events_probe,     &gc_probe,      &contexts_probe,     &until_probe, &tests_probe,
    &tracing_probe,    &cpu_probe,     &wall_probe,         &jit_probe,   &alloc_probe,
    &exceptions_probe, &locks_probe,   &thread_pool_probe,  &heap_probe,  &native_probe,
    &memory_probe,     &dispose_probe, &static_field_probe, &slot_probe,
};

const size_t probe_count = COUNT_OF(probes);

_Static_assert(COUNT_OF(probes) <= MAX_PROBES, "a capture has room for all");

struct module *core_library_of(const struct happening *happening)
{
    return (happening->kind == ON_MODULE_LOADED || happening->kind == ON_MODULE_FOUND) &&
                   happening->module && module_is_core_library(happening->module)
               ? happening->module
               : NULL;
}

bool probe_always(UNUSED const struct options *options)
{
    return true;
}
