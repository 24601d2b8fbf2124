#include "agent/callbacks.h"

#include "agent/capture.h"
#include "agent/domains.h"
#include "agent/event_stream.h"
#include "agent/gc_walks.h"
#include "agent/handles.h"
#include "agent/probes/heap/probe.h"
#include "agent/rewriter.h"
#include "agent/runtime.h"
#include "agent/threads.h"
#include "base/unicode.h"
#include "os/errors.h"
#include "os/sampler.h"

static hresult tell(struct happening happening)
{
    struct os_errors errors = os_errors_save();
    captures_tell(happening);
    os_errors_restore(errors);
    return COM_OK;
}

static COM_API hresult domain_creating(UNUSED void *self, clr_id domain)
{
    return tell((struct happening){ON_DOMAIN_CREATING, .id = domain});
}

static COM_API hresult domain_created(UNUSED void *self, clr_id domain, hresult status)
{
    bool shown = status >= 0 && domains_add(domain);
    return tell((struct happening){ON_DOMAIN_CREATED, .id = domain, .failed = !shown});
}

static COM_API hresult domain_ending(UNUSED void *self, clr_id domain)
{
    return domains_remove(domain) ? tell((struct happening){ON_DOMAIN_ENDING, .id = domain})
                                  : COM_OK;
}

static COM_API hresult assembly_loading(UNUSED void *self, clr_id assembly)
{
    return tell((struct happening){ON_ASSEMBLY_LOADING, .id = assembly});
}

static COM_API hresult assembly_loaded(UNUSED void *self, clr_id assembly, hresult status)
{
    return tell((struct happening){ON_ASSEMBLY_LOADED, .id = assembly, .failed = status < 0});
}

static COM_API hresult assembly_unloading(UNUSED void *self, clr_id assembly)
{
    return tell((struct happening){ON_ASSEMBLY_UNLOADING, .id = assembly});
}

static COM_API hresult assembly_unloaded(UNUSED void *self, clr_id assembly, UNUSED hresult status)
{
    return tell((struct happening){ON_ASSEMBLY_UNLOADED, .id = assembly});
}

static COM_API hresult module_loading(UNUSED void *self, clr_id id)
{
    return tell((struct happening){ON_MODULE_LOADING, .id = id});
}

static COM_API hresult module_loaded(UNUSED void *self, clr_id id, hresult status)
{
    uint64_t start_ns = os_monotonic_ns();
    struct module *module = status < 0 ? NULL : modules_add(id);
    if (module)
        atomic_store(&module->loading_thread, os_thread_id());
    tell((struct happening){ON_MODULE_LOADED, .id = id, .module = module, .failed = !module});
    if (module) {
        rewriter_request(module, false);
        atomic_store(&module->loading_thread, 0);
        atomic_store(&module->agent_ns, os_monotonic_ns() - start_ns);
    }
    return COM_OK;
}

static COM_API hresult module_unloading(UNUSED void *self, clr_id id)
{
    struct module *module = modules_unloading(id);
    if (!module)
        return COM_OK;
    return tell((struct happening){ON_MODULE_UNLOADING, .id = id, .module = module});
}

static COM_API hresult module_unloaded(UNUSED void *self, clr_id id, UNUSED hresult status)
{
    struct module *module = modules_find(id);
    if (module) {
        tell((struct happening){ON_MODULE_UNLOADED, .id = id, .module = module});
        modules_remove(module);
    }
    return COM_OK;
}

static COM_API hresult type_loaded(UNUSED void *self, clr_id type, hresult status)
{
    clr_id module_id;
    clr_token token;
    uint32_t offset;
    if (status < 0 || !COM_SUCCEEDS(runtime.info, GetClassIDInfo, type, &module_id, &token))
        return COM_OK;
    struct module *module = modules_find(module_id);
    if (module && !runtime_is_charted())
        module_note_type(module, type);
    if (module && module->flags & CLR_MODULE_COLLECTIBLE &&
        COM_SUCCEEDS(runtime.info, GetBoxClassLayout, type, &offset))
        tell((struct happening){ON_COLLECTIBLE_STRUCT, .module = module});
    return COM_OK;
}

static COM_API hresult compiling(UNUSED void *self, clr_id function, UNUSED com_bool may_block)
{
    tell((struct happening){ON_COMPILING, .id = function});
    rewriter_before_compiling(function);
    return COM_OK;
}

static COM_API hresult compiled(UNUSED void *self, clr_id function, hresult status,
                                UNUSED com_bool may_block)
{
    return tell((struct happening){ON_COMPILED, .id = function, .failed = status < 0});
}

static COM_API hresult recompiling(UNUSED void *self, clr_id function, UNUSED clr_id version,
                                   UNUSED com_bool may_block)
{
    return tell((struct happening){ON_COMPILING, .id = function});
}

static COM_API hresult recompiled(void *self, clr_id function, UNUSED clr_id version,
                                  hresult status, com_bool may_block)
{
    return compiled(self, function, status, may_block);
}

static COM_API hresult inlining(UNUSED void *self, UNUSED clr_id caller, clr_id callee,
                                com_bool *allowed)
{
    *allowed = rewriter_may_inline(callee);
    return COM_OK;
}

static COM_API hresult precompiled(UNUSED void *self, clr_id function, com_bool *use)
{
    *use = rewriter_may_use_precompiled(function);
    return COM_OK;
}

static COM_API hresult rejit_parameters(UNUSED void *self, clr_id module, clr_token method,
                                        struct clr_rejit_control *control)
{
    rewriter_give_body(module, method, &(struct edited){0}, control);
    return COM_OK;
}

static COM_API hresult rejit_error(UNUSED void *self, clr_id module, clr_token method,
                                   UNUSED clr_id function, UNUSED hresult status)
{
    rewriter_refused(module, method);
    return COM_OK;
}

static COM_API hresult compiling_dynamic(UNUSED void *self, clr_id function,
                                         UNUSED com_bool may_block, UNUSED const uint8_t *body,
                                         UNUSED uint32_t size)
{
    struct buffer name = {0};
    struct module *module = dynamic_method_describe(function, &name);
    tell((struct happening){ON_COMPILING, .id = function});
    if (module)
        tell((struct happening){ON_DYNAMIC_METHOD, .module = module, .text = buffer_text(&name)});
    buffer_free(&name);
    return COM_OK;
}

static COM_API hresult dynamic_method_gone(UNUSED void *self, clr_id function)
{
    return tell((struct happening){ON_DYNAMIC_METHOD_GONE, .id = function});
}

static COM_API hresult thrown(UNUSED void *self, uintptr_t object)
{
    os_sampler_fault_handled();
    return tell((struct happening){ON_THROWN, .object = object});
}

static COM_API hresult caught(UNUSED void *self, clr_id function, uintptr_t object)
{
    return tell((struct happening){ON_CAUGHT, .id = function, .object = object});
}

static COM_API hresult allocated(UNUSED void *self, uintptr_t object, clr_id type)
{
    return tell((struct happening){ON_ALLOCATED, .id = type, .object = object});
}

static COM_API hresult stream_event(UNUSED void *self, uintptr_t provider, uint32_t event,
                                    UNUSED uint32_t version, uint32_t metadata_size,
                                    const uint8_t *metadata, uint32_t size, const uint8_t *data,
                                    UNUSED const struct guid *activity,
                                    UNUSED const struct guid *related_activity,
                                    UNUSED clr_id thread, UNUSED uint32_t depth,
                                    UNUSED const uintptr_t *stack)
{
    if (!event_stream_is_runtimes(provider)) {
        heap_hear_other_event(reader_of(metadata, metadata_size));
        return COM_OK;
    }
    if (heap_claims_event(event, reader_of(data, size)))
        return COM_OK;
    return tell(
        (struct happening){ON_STREAM_EVENT, .number = event, .data = reader_of(data, size)});
}

static COM_API hresult thread_assigned(UNUSED void *self, clr_id id, uint32_t os_id)
{
    uint32_t thread = threads_start(id, os_id);
    return thread ? tell((struct happening){ON_THREAD_STARTED, .thread = thread, .number = os_id})
                  : COM_OK;
}

static COM_API hresult thread_named(UNUSED void *self, clr_id id, uint32_t length,
                                    const com_char *wide)
{
    struct buffer name = {0};
    utf8_add_utf16(&name, wide, wide ? MIN(length, RECORD_MAX_TEXT + 1) : 0);
    tell((struct happening){ON_THREAD_NAMED, .thread = threads_name(id, buffer_text(&name)),
                            .text = buffer_text(&name)});
    buffer_free(&name);
    return COM_OK;
}

static COM_API hresult thread_destroyed(UNUSED void *self, clr_id id)
{
    uint32_t thread = threads_end(id);
    return thread ? tell((struct happening){ON_THREAD_ENDED, .thread = thread}) : COM_OK;
}

static COM_API hresult to_native(UNUSED void *self, clr_id function, uint32_t reason)
{
    return tell((struct happening){ON_TO_NATIVE, .id = function, .number = reason});
}

static COM_API hresult to_managed(UNUSED void *self, clr_id function, uint32_t reason)
{
    return tell((struct happening){ON_TO_MANAGED, .id = function, .number = reason});
}

static COM_API hresult suspending(UNUSED void *self, uint32_t reason)
{
    if (reason == CLR_SUSPEND_FOR_GC || reason == CLR_SUSPEND_FOR_BACKGROUND_GC)
        atomic_fetch_or(&runtime.gc_phase, 1);
    runtime.stopping = 1;
    return tell((struct happening){ON_SUSPENDING, .number = reason});
}

static COM_API hresult suspended(UNUSED void *self)
{
    runtime.stopping = 0;
    runtime_has_stopped();
    return tell((struct happening){.kind = ON_SUSPENDED});
}

/* Not the end of the resumption: that is reported outside the runtime's lock, and so can come after
 * the start of the next suspension. */
static COM_API hresult resuming(UNUSED void *self)
{
    if (runtime_is_in_gc(atomic_load(&runtime.gc_phase)))
        atomic_fetch_add(&runtime.gc_phase, 1);
    return tell((struct happening){.kind = ON_RESUMING});
}

static COM_API hresult gc_started(UNUSED void *self, int32_t count, const com_bool *collected,
                                  uint32_t reason)
{
    struct happening happening = {ON_GC_STARTED, .induced = reason == CLR_GC_INDUCED};
    for (int32_t generation = 0; generation < MIN(count, 3); generation++) {
        if (collected[generation])
            happening.number = (uint32_t)generation;
    }
    handles_gc_started(happening.number);
    return tell(happening);
}

static COM_API hresult gc_finished(UNUSED void *self)
{
    handles_gc_finished();
    return tell((struct happening){.kind = ON_GC_FINISHED});
}

void callbacks_install(union clr_callback_methods *methods)
{
    methods->AppDomainCreationStarted = domain_creating;
    methods->AppDomainCreationFinished = domain_created;
    methods->AppDomainShutdownStarted = domain_ending;
    methods->AssemblyLoadStarted = assembly_loading;
    methods->AssemblyLoadFinished = assembly_loaded;
    methods->AssemblyUnloadStarted = assembly_unloading;
    methods->AssemblyUnloadFinished = assembly_unloaded;
    methods->ModuleLoadStarted = module_loading;
    methods->ModuleLoadFinished = module_loaded;
    methods->ModuleUnloadStarted = module_unloading;
    methods->ModuleUnloadFinished = module_unloaded;
    methods->ClassLoadFinished = type_loaded;
    methods->JITCompilationStarted = compiling;
    methods->JITCompilationFinished = compiled;
    methods->ReJITCompilationStarted = recompiling;
    methods->ReJITCompilationFinished = recompiled;
    methods->JITCachedFunctionSearchStarted = precompiled;
    methods->JITInlining = inlining;
    methods->GetReJITParameters = rejit_parameters;
    methods->ReJITError = rejit_error;
    methods->DynamicMethodJITCompilationStarted = compiling_dynamic;
    methods->DynamicMethodJITCompilationFinished = compiled;
    methods->DynamicMethodUnloaded = dynamic_method_gone;
    methods->ExceptionThrown = thrown;
    methods->ObjectAllocated = allocated;
    methods->ExceptionCatcherEnter = caught;
    methods->EventPipeEventDelivered = stream_event;
    methods->ThreadAssignedToOSThread = thread_assigned;
    methods->ThreadNameChanged = thread_named;
    methods->ThreadDestroyed = thread_destroyed;
    methods->ManagedToUnmanagedTransition = to_native;
    methods->UnmanagedToManagedTransition = to_managed;
    methods->RuntimeSuspendStarted = suspending;
    methods->RuntimeSuspendFinished = suspended;
    methods->RuntimeResumeStarted = resuming;
    methods->GarbageCollectionStarted = gc_started;
    methods->GarbageCollectionFinished = gc_finished;
    gc_walks_install(methods);
}
