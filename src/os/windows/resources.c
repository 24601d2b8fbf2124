/* Keeps the hooks in place as libraries load. A hook's address may be kept by the program for good,
 * so without a watcher each only passes the call on. */
#include "os/windows/hooks.h"
#include "os/windows/libraries.h"

enum {
    THREAD_PLACES = 1 << 20,
    THREAD_SPREAD = 67, /* so that neighbors are in different cache lines */
};

static const struct os_resource_watcher *_Atomic watcher;
static BOOLEAN(NTAPI *is_shutting_down)(void);
static _Atomic uint32_t loads; /* any of which may be of a library whose functions are hooked */
static _Atomic size_t left_alone;

/* By thread id. A slot of the thread's own could take a block from the heap on first use. */
static bool telling_threads[THREAD_PLACES];

static bool *is_telling(void)
{
    return &telling_threads[GetCurrentThreadId() / 4 * THREAD_SPREAD % THREAD_PLACES];
}

/* A process that ends kills its other threads first, and one of those may have had a lock. */
struct telling hooks_enter(void)
{
    const struct os_resource_watcher *now = watcher;
    bool *telling = now ? is_telling() : NULL;
    if (!telling || *telling || is_shutting_down())
        return (struct telling){0};
    *telling = true;
    return (struct telling){now, GetLastError()};
}

void hooks_leave(struct telling telling)
{
    SetLastError(telling.error);
    *is_telling() = false;
}

enum { IMPORT_GetProcAddress, IMPORT_base_GetProcAddress, IMPORT_COUNT };
static struct os_import imports[IMPORT_COUNT];
static const struct os_imports binder_imports = {imports, IMPORT_COUNT};
static const struct os_imports *const tables[] = {&memory_imports, &handle_imports, &gui_imports,
                                                  &binder_imports};

static word hook_of(word function)
{
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        for (size_t i = 0; i < tables[table]->count; i++) {
            if ((word)tables[table]->items[i].real == function)
                return (word)tables[table]->items[i].hook;
        }
    }
    return function;
}

/* The runtime binds each DllImport through this, and so does whoever has just loaded a library. */
#define BINDER(name)                                                    \
    HOOK(name, 2)                                                       \
    {                                                                   \
        word found = REAL(name, 2);                                     \
        if (found)                                                      \
            TELL(os_resources_catch_up(false), found = hook_of(found)); \
        return found;                                                   \
    }

BINDER(GetProcAddress)
BINDER(base_GetProcAddress)

static struct os_import imports[IMPORT_COUNT] = {
    {"GetProcAddress", (void *)hook_GetProcAddress, .library = "kernel32.dll"},
    {"GetProcAddress", (void *)hook_base_GetProcAddress, .library = "kernelbase.dll"},
};

/* With the loader's lock held: before a library starts, and after it has stopped. */
static void hear(uintptr_t library, bool loaded)
{
    struct telling telling = hooks_enter();
    if (!telling.watcher)
        return;
    for (size_t table = 0; loaded && table < COUNT_OF(tables); table++)
        left_alone += imports_patch_loaded(*tables[table], library);
    loads += loaded;
    if (!loaded) {
        telling.watcher->unloading(false);
        telling.watcher->unloading(true);
    }
    hooks_leave(telling);
}

bool os_resources_watch(const struct os_resource_watcher *new_watcher)
{
    is_shutting_down = (BOOLEAN(NTAPI *)(void))(void *)GetProcAddress(GetModuleHandleW(L"ntdll"),
                                                                      "RtlDllShutdownInProgress");
    if (watcher || !is_shutting_down || !descriptors_set_open(true))
        return false;
    libraries_prepare();
    libraries_listen(hear);
    watcher = new_watcher;
    os_resources_catch_up(true);
    return true;
}

void os_resources_unwatch(void)
{
    watcher = NULL;
    for (size_t table = 0; table < COUNT_OF(tables); table++)
        os_imports_restore(*tables[table]);
    descriptors_set_open(false);
}

static size_t count_resolved(struct os_imports some)
{
    size_t count = 0;
    for (size_t i = 0; i < some.count; i++)
        count += some.items[i].real != NULL;
    return count;
}

/* A library is patched as it loads. What is left for here is those that import from it, and imports
 * that are bound at their first call. Work counts as done only at its end: a thread that is about
 * to bind a function cannot rely on another that has just begun. */
size_t os_resources_catch_up(bool all)
{
    static _Atomic uint32_t seen_loads;
    static _Atomic size_t patched[COUNT_OF(tables)];
    uint32_t known_loads = loads;
    if (known_loads == seen_loads && !all)
        return left_alone;
    size_t count = 0;
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        os_imports_resolve(*tables[table]);
        size_t resolved = count_resolved(*tables[table]);
        if (all || resolved > patched[table])
            count += os_imports_patch(*tables[table]);
        patched[table] = resolved;
    }
    seen_loads = known_loads;
    count += all ? 0 : left_alone;
    left_alone = count;
    return count;
}
