#include "agent/modules.h"

#include "agent/runtime.h"
#include "base/map.h"
#include "base/text.h"
#include "format/scope.h"
#include "os/clock.h"

static os_mutex lock = OS_MUTEX_INIT;
static struct map by_id;
static struct module_list loaded;
static uint32_t last_number;
static struct module *_Atomic core_library;

/* A listed module's id stays good until its unloading has been reported, which waits for this. */
static os_mutex catching_up = OS_MUTEX_INIT;

void assembly_describe(clr_id assembly, struct buffer *name, clr_id *module)
{
    com_char text[1024] = {0};
    uint32_t length;
    COM_CALL(runtime.info, GetAssemblyInfo, assembly, COUNT_OF(text), &length, text, NULL, module);
    clr_add_name(name, text, COUNT_OF(text));
}

struct module *dynamic_method_describe(clr_id function, struct buffer *name)
{
    com_char text[1024];
    text[0] = 0;
    uint32_t length = 0;
    clr_id module = 0;
    COM_CALL(runtime.info, GetDynamicFunctionInfo, function, &module, NULL, NULL, COUNT_OF(text),
             &length, text);
    /* It gives none of a name that does not fit. */
    com_char *whole = length > COUNT_OF(text) ? calloc(length, sizeof *whole) : NULL;
    if (whole)
        COM_CALL(runtime.info, GetDynamicFunctionInfo, function, NULL, NULL, NULL, length, &length,
                 whole);
    clr_add_name(name, whole ? whole : text, COUNT_OF(text));
    free(whole);
    return modules_find(module);
}

static void free_module(struct module *module)
{
    struct clr_import *import = atomic_load(&module->import);
    struct clr_emit *emit = atomic_load(&module->emit);
    COM_RELEASE(import);
    COM_RELEASE(emit);
    ARRAY_EACH (body, module->bodies)
        free(*body);
    ARRAY_FREE(module->bodies);
    ARRAY_FREE(module->methods);
    ARRAY_FREE(module->pending);
    ARRAY_FREE(module->types);
    map_free(&module->signatures);
    free(module->name);
    free(module->path);
    free(module);
}

static bool describe(struct module *module)
{
    com_char wide_path[CLR_NAME_ROOM];
    wide_path[0] = 0;
    const uint8_t *base = NULL;
    uint32_t length;
    clr_id assembly = 0;
    if (!COM_SUCCEEDS(runtime.info, GetModuleInfo2, module->id, &base, CLR_NAME_ROOM, &length,
                      wide_path, &assembly, &module->flags))
        return false;
    struct buffer path = {0}, name = {0};
    clr_add_name(&path, wide_path, CLR_NAME_ROOM);
    /* One that is emitted, loaded from bytes or bundled has only a name from its metadata. */
    bool emitted = module->flags & CLR_MODULE_DYNAMIC;
    if (emitted)
        assembly_describe(assembly, &name, NULL);
    else
        buffer_add_text(&name, text_file_name(buffer_text(&path)));
    module->path = strdup(emitted || name.size == path.size ? "" : buffer_text(&path));
    module->name = strdup(buffer_text(&name));
    buffer_free(&path);
    buffer_free(&name);
    if (module->flags & CLR_MODULE_RESOURCE) /* a file of any kind */
        base = NULL;
    module->image = (struct image){base, module->flags & CLR_MODULE_FLAT};
    module->has_tables = !emitted && tables_open(&module->tables, module->image);
    return module->name && module->path;
}

struct module *modules_add(clr_id id)
{
    struct module *module = malloc(sizeof *module);
    if (!module)
        return NULL;
    *module = (struct module){.id = id, .announcing = OS_MUTEX_INIT, .lock = OS_MUTEX_INIT};
    bool added = describe(module);
    os_lock(&lock);
    /* A module that loads while we catch up comes both ways. */
    struct module *known = (struct module *)(uintptr_t)map_get(&by_id, id);
    known = known && !known->unloading ? known : NULL;
    module->number = ++last_number;
    added = added && !known && ARRAY_RESERVE(loaded, loaded.count + 1) &&
            map_put(&by_id, id, (uintptr_t)module) && ARRAY_PUSH(loaded, module);
    if (added && !core_library && module_is_core_library(module))
        core_library = module;
    os_unlock(&lock);
    if (added)
        return module;
    free_module(module);
    return known;
}

struct module *modules_find(clr_id id)
{
    os_lock(&lock);
    struct module *module = (struct module *)(uintptr_t)map_get(&by_id, id);
    os_unlock(&lock);
    return module;
}

struct module *modules_core_library(void)
{
    return core_library;
}

void modules_catch_up(void)
{
    struct clr_id_list *list = NULL;
    clr_id id;
    uint32_t count;
    os_lock(&catching_up);
    if (COM_SUCCEEDS(runtime.info, EnumModules, &list)) {
        while (COM_CALL(list, Next, 1, &id, &count) == COM_OK)
            modules_add(id);
        COM_RELEASE(list);
    }
    os_unlock(&catching_up);
}

uint32_t modules_next_number(void)
{
    os_lock(&lock);
    uint32_t number = last_number + 1;
    os_unlock(&lock);
    return number;
}

static void unlist(struct module *module)
{
    os_lock(&lock);
    module->unloading = true;
    for (size_t i = 0; i < loaded.count; i++) {
        if (loaded.items[i] == module)
            loaded.items[i] = loaded.items[--loaded.count];
    }
    os_unlock(&lock);
    while (atomic_load(&module->holders))
        os_sleep_ns(NS_PER_MS);
}

struct module *modules_unloading(clr_id id)
{
    os_lock(&catching_up);
    struct module *module = modules_find(id);
    os_unlock(&catching_up);
    if (module)
        unlist(module);
    return module;
}

void modules_remove(struct module *module)
{
    unlist(module);
    os_lock(&lock);
    /* The id may belong to a newer module already. */
    if (map_get(&by_id, module->id) == (uintptr_t)module)
        map_remove(&by_id, module->id);
    os_unlock(&lock);
    free_module(module);
}

bool modules_hold_all(struct module_list *list)
{
    *list = (struct module_list){0};
    os_lock(&lock);
    bool room = ARRAY_RESERVE(*list, loaded.count);
    for (size_t i = 0; room && i < loaded.count; i++) {
        atomic_fetch_add(&loaded.items[i]->holders, 1);
        list->items[list->count++] = loaded.items[i];
    }
    os_unlock(&lock);
    return room;
}

void modules_release(struct module_list *list)
{
    ARRAY_EACH (module, *list)
        atomic_fetch_sub(&(*module)->holders, 1);
    ARRAY_FREE(*list);
}

void modules_freeze(void)
{
    os_lock(&lock);
}

void modules_thaw(void)
{
    os_unlock(&lock);
}

/* Under the lock of the list, which no thread has while it waits for a GC. */
void module_note_type(struct module *module, clr_id type)
{
    uint32_t arguments = 0;
    if (!COM_SUCCEEDS(runtime.info, GetClassIDInfo2, type, NULL, NULL, NULL, 0, &arguments, NULL) ||
        arguments)
        return;
    os_lock(&lock);
    (void)ARRAY_PUSH(module->types, type);
    os_unlock(&lock);
}

bool module_list_types(const struct module *module, struct type_list *out)
{
    bool room = true;
    os_lock(&lock);
    ARRAY_EACH (type, module->types)
        room = room && ARRAY_PUSH(*out, *type);
    os_unlock(&lock);
    return room;
}

/* Threads may race to open it, and all get the first one's. */
static void *open_once(const struct module *module, void *_Atomic *kept, uint32_t mode,
                       const struct guid *interface)
{
    struct com_unknown *opened = atomic_load(kept);
    if (opened)
        return opened;
    if (COM_CALL(runtime.info, GetModuleMetaData, module->id, mode, interface, &opened) != COM_OK)
        return NULL;
    void *first = NULL;
    if (atomic_compare_exchange_strong(kept, &first, opened))
        return opened;
    COM_RELEASE(opened);
    return first;
}

struct clr_import *module_import(struct module *module)
{
    return open_once(module, &module->import, CLR_OPEN_READ, &IID_IMPORT_2);
}

struct clr_emit *module_emit(struct module *module)
{
    return open_once(module, &module->emit, CLR_OPEN_WRITE, &IID_EMIT);
}

bool module_namer(struct module *module, clr_token token, struct namer *namer)
{
    *namer = (struct namer){0};
    /* Hot reload adds rows. */
    if (module->has_tables && TOKEN_ROW(token) <= module->tables.rows[TOKEN_TABLE(token) % 64])
        namer->tables = &module->tables;
    else
        namer->import = module_import(module);
    return namer->tables || namer->import;
}

bool module_is_core_library(const struct module *module)
{
    return module_can_rejit(module) &&
           text_equal(module->name,
                      runtime.framework ? "mscorlib.dll" : "System.Private.CoreLib.dll");
}

bool module_is_installed(const struct module *module)
{
    return module_is_core_library(module) || scope_is_installed_framework(module->path);
}

static bool is_unoptimized(struct module *module)
{
    enum { DISABLE_OPTIMIZATIONS = 0x100 }; /* also where the form with two booleans has it */
    if (module_is_installed(module) || !module_import(module))
        return false;
    struct reader modes = metadata_attribute(module_import(module), TOKEN(TABLE_ASSEMBLY, 1),
                                             COM_TEXT("System.Diagnostics.DebuggableAttribute"));
    return reader_fixed(&modes, 2) & DISABLE_OPTIMIZATIONS;
}

bool module_is_unoptimized(struct module *module)
{
    if (!atomic_load(&module->is_unoptimized))
        atomic_store(&module->is_unoptimized, is_unoptimized(module) ? 1 : -1);
    return atomic_load(&module->is_unoptimized) > 0;
}

bool module_allows_hot_reload(struct module *module)
{
    const char *setting = getenv("DOTNET_MODIFIABLE_ASSEMBLIES");
    return setting && text_matches("debug", setting) && module_is_unoptimized(module);
}

/* A self-contained program has the libraries among its own, and not every `System.*` is one. */
static bool is_runtime(struct module *module)
{
    static const char *const names[] = {"System.*",        "Microsoft.*",     "mscorlib.dll",
                                        "netstandard.dll", "WindowsBase.dll", NULL};
    static const char *const products[] = {"Microsoft\xc2\xae .NET", "Microsoft ASP.NET Core",
                                           "Microsoft\xc2\xae .NET Core",
                                           "Microsoft\xc2\xae .NET Framework", NULL};
    if (module_is_installed(module))
        return true;
    if (module->flags & CLR_MODULE_DYNAMIC || !text_matches_any(names, module->name))
        return false;
    struct clr_import *import = module_import(module);
    struct buffer product = {0};
    bool ours =
        import &&
        metadata_attribute_text(import, TOKEN(TABLE_ASSEMBLY, 1),
                                COM_TEXT("System.Reflection.AssemblyProductAttribute"), &product) &&
        text_matches_any(products, buffer_text(&product));
    buffer_free(&product);
    return ours;
}

bool module_is_runtime(struct module *module)
{
    if (!atomic_load(&module->is_runtime))
        atomic_store(&module->is_runtime, is_runtime(module) ? 1 : -1);
    return atomic_load(&module->is_runtime) > 0;
}
