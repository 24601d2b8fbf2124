/* Names types, functions and frames, while the runtime's ids for them are good. */
#include "agent/modules.h"
#include "agent/objects.h"
#include "agent/runtime.h"
#include "agent/stacks/store.h"
#include "base/text.h"

enum { HAS_LINES = 1, IS_DYNAMIC = 2, IS_KNOWN = 4, FLAG_BITS = 3 };

static uint64_t pack(struct function function)
{
    return map_pair(function.traits << FLAG_BITS | IS_KNOWN | (function.has_lines ? HAS_LINES : 0) |
                        (function.dynamic ? IS_DYNAMIC : 0),
                    function.number);
}

static struct function unpack(uint64_t value)
{
    uint32_t flags = (uint32_t)(value >> 32);
    return (struct function){(uint32_t)value, flags >> FLAG_BITS, flags & HAS_LINES,
                             flags & IS_DYNAMIC};
}

static uint32_t define(struct stacks *stacks, struct function_record record)
{
    record.function = ++stacks->last_function;
    capture_define(stacks->capture, (struct record){RECORD_FUNCTION, .function = record});
    return stacks->last_function;
}

static uint32_t traits_of(const struct module *module, const char *type)
{
    if (!module_is_core_library(module))
        return 0;
    /* From .NET 11 on, Monitor.Wait can leave no frame but that of its Condition. */
    bool monitor = text_equal(type, "System.Threading.Monitor") ||
                   text_equal(type, "System.Threading.Condition");
    return (text_equal(type, "System.Threading.LowLevelLifoSemaphore") ? TRAIT_AWAITS_WORK : 0) |
           (monitor ? TRAIT_MONITOR : 0) |
           (text_equal(type, "System.Threading.Lock") ? TRAIT_MANAGED_LOCK : 0);
}

/* From .NET 11 on, the call of Main and the stub of a P/Invoke are methods of their own. They are
 * left out as they were before, so that the code that calls is the innermost of the user's. */
static bool is_shim(const struct module *module, const char *type,
                    const struct method_facts *method)
{
    if (module_is_core_library(module))
        return text_equal(type, "System.Environment") && text_equal(method->name, "CallEntryPoint");
    return runtime.major >= 11 && method->flags & METHOD_PINVOKE && !module_is_installed(module);
}

static struct function define_method(struct stacks *stacks, struct module *module, uint32_t row)
{
    struct function_record record = {0, FUNCTION_MANAGED, module->number, row};
    struct buffer type = {0}, signature = {0};
    struct method_facts method;
    struct namer namer;
    if (module_namer(module, TOKEN(TABLE_METHOD, row), &namer) &&
        namer_method(&namer, row, &method)) {
        namer_add_type(&namer, method.type, &type);
        namer_add_signature(&namer, &method, &signature);
        record.name = method.name;
    }
    record.type = buffer_text(&type);
    record.signature = buffer_text(&signature);
    /* Asking for offsets leaves records in the runtime's debugger, which outlive collectible code.
     */
    struct function function = {
        record.name && is_shim(module, record.type, &method) ? 0 : define(stacks, record),
        traits_of(module, record.type), module_can_rejit(module) && !module_is_installed(module)};
    namer_free(&namer);
    buffer_free(&type);
    buffer_free(&signature);
    return function;
}

static struct function of_metadata(struct stacks *stacks, clr_id id)
{
    clr_id module_id;
    clr_token token;
    struct module *module;
    if (!COM_SUCCEEDS(runtime.info, GetFunctionInfo, id, NULL, &module_id, &token) ||
        !TOKEN_ROW(token) || !(module = modules_find(module_id)))
        return (struct function){0};
    uint64_t key = map_pair(module->number, TOKEN_ROW(token)),
             known = map_get(&stacks->managed, key);
    if (!known)
        map_put(&stacks->managed, key,
                known = pack(define_method(stacks, module, TOKEN_ROW(token))));
    return unpack(known);
}

/* Those of one name are one function: a program may make them without end. */
static struct function of_dynamic_method(struct stacks *stacks, clr_id id)
{
    struct buffer name = {0};
    const struct module *module = dynamic_method_describe(id, &name);
    uint64_t key = text_hash(name.bytes, name.size);
    struct function function = {(uint32_t)map_get(&stacks->dynamic, key), .dynamic = true};
    if (!function.number && !text_starts(buffer_text(&name), "IL_STUB_")) {
        function.number = define(stacks, (struct function_record){0, FUNCTION_DYNAMIC,
                                                                  module ? module->number : 0,
                                                                  .name = buffer_text(&name)});
        map_put(&stacks->dynamic, key, function.number);
    }
    buffer_free(&name);
    return function;
}

struct function store_managed_function(struct stacks *stacks, clr_id id)
{
    uint64_t known = map_get(&stacks->functions_by_id, id);
    if (!known) {
        com_bool dynamic = false;
        COM_CALL(runtime.info, IsFunctionDynamic, id, &dynamic);
        known = pack(dynamic ? of_dynamic_method(stacks, id) : of_metadata(stacks, id));
        map_put(&stacks->functions_by_id, id, known);
    }
    return unpack(known);
}

/* With an `ip`, it is a frame of its own, whose IL offset is added later. */
static uint32_t frame_of(struct stacks *stacks, uint32_t function, uintptr_t ip)
{
    uint64_t key = map_pair(function, (uint32_t)ip);
    uint32_t frame = (uint32_t)map_get(&stacks->frames, key);
    if (frame)
        return frame;
    frame = ++stacks->last_frame;
    map_put(&stacks->frames, key, frame);
    capture_define(stacks->capture, (struct record){RECORD_FRAME, .frame = {frame, function}});
    if (ip)
        (void)ARRAY_PUSH(stacks->unplaced, (struct unplaced_frame){frame, function, ip});
    return frame;
}

uint32_t store_managed_frame(struct stacks *stacks, struct function function, uintptr_t ip)
{
    return function.number ? frame_of(stacks, function.number, function.has_lines ? ip : 0) : 0;
}

uint32_t store_library(struct stacks *stacks, struct os_native_code *code, bool has_runtime)
{
    uint64_t key = text_hash(code->path.bytes, code->path.size) ^
                   text_hash(code->build_id.bytes, code->build_id.size) * 3;
    uint32_t library = (uint32_t)map_get(&stacks->libraries, key);
    if (library)
        return library;
    library = ++stacks->last_library;
    map_put(&stacks->libraries, key, library);
    struct library_record record = {library, buffer_text(&code->path), buffer_text(&code->build_id),
                                    has_runtime};
    capture_define(stacks->capture, (struct record){RECORD_LIBRARY, .library = record});
    return library;
}

/* Library 0 has the labels. */
uint32_t store_native_frame(struct stacks *stacks, uint32_t library, uint32_t place)
{
    uint64_t key = map_pair(library, place);
    uint32_t function = (uint32_t)map_get(&stacks->native, key);
    if (!function) {
        function =
            define(stacks, (struct function_record){0, library ? FUNCTION_NATIVE : FUNCTION_LABEL,
                                                    library, place});
        map_put(&stacks->native, key, function);
    }
    return frame_of(stacks, function, 0);
}

uint32_t store_label_frame(struct stacks *stacks, enum stack_label label)
{
    return store_native_frame(stacks, 0, label);
}

static uint32_t define_type(struct stacks *stacks, clr_id id)
{
    struct buffer name = {0};
    type_add_name(id, &name);
    uint64_t key = text_hash(name.bytes, name.size);
    uint32_t type = (uint32_t)map_get(&stacks->types, key);
    if (!type) {
        map_put(&stacks->types, key, type = ++stacks->last_type);
        capture_define(stacks->capture,
                       (struct record){RECORD_CLASS, .class = {type, buffer_text(&name)}});
    }
    buffer_free(&name);
    return type;
}

uint32_t stacks_type(struct stacks *stacks, clr_id id)
{
    os_lock(&stacks->lock);
    uint32_t type = (uint32_t)map_get(&stacks->types_by_id, id);
    if (!type)
        map_put(&stacks->types_by_id, id, type = define_type(stacks, id));
    os_unlock(&stacks->lock);
    return type;
}
