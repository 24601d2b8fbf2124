#include "agent/writable.h"

#include "agent/capture.h"
#include "agent/runtime.h"
#include "agent/site.h"

static void open_now(struct module *module)
{
    module_emit(module);
    atomic_store(&module->prepared_for_writing, true);
}

static void open_in_pause(void *module)
{
    os_sleep_ns(NS_PER_MS); /* for threads that are loading or compiling, which stop only later */
    open_now(module);
}

static bool needs_no_token(const struct probe *probe, struct module *module)
{
    os_lock(&module->lock);
    bool served = probe->uses_core_signature && site_has_core_signature(module);
    os_unlock(&module->lock);
    return served;
}

bool writable_prepare(struct instance *instance, struct module *module)
{
    if (atomic_load(&module->prepared_for_writing) || module->flags & CLR_MODULE_DYNAMIC ||
        needs_no_token(instance->probe, module))
        return true;
    if (atomic_load(&module->loading_thread) == os_thread_id() || !RUNTIME_HAS(SuspendRuntime)) {
        open_now(module);
        return true;
    }
    /* A failure has taken seconds, so it is not tried again. */
    if (!atomic_load(&instance->missed_pause) && runtime_while_suspended(open_in_pause, module))
        return true;
    if (!atomic_exchange(&instance->missed_pause, true))
        capture_notice(instance->capture, instance->probe->subject,
                       "some modules were left alone, since it could not be suspended to prepare "
                       "them; record it again");
    return false;
}
