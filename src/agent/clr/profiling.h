/* The runtime's profiling interfaces: ICorProfilerInfo, which we call, and ICorProfilerCallback,
 * which we implement. Each later version of either only adds slots at the end. */
#ifndef AGENT_CLR_PROFILING_H
#define AGENT_CLR_PROFILING_H

#include "com.h"

/* The runtime's ids are addresses. It reuses them once what they name is gone. */
typedef uintptr_t clr_id;
typedef uint32_t clr_token;

#define IID_INFO_5 GUID_OF(0x07602928, 0xce38, 0x4b83, 0x81e7, 0x74adaf781214)
#define IID_INFO_14 GUID_OF(0xf460e352, 0xd76d, 0x4fe9, 0x835f, 0xf6af9d6e862d)
#define IID_REJIT_CONTROL GUID_OF(0xf0963021, 0xe1ea, 0x4732, 0x8581, 0xe01b0bd3c0c6)

/* From Initialize: this process is not to be profiled, and that is no error. */
#define CLR_DECLINE ((hresult)0x80131375)

enum clr_event {
    CLR_FUNCTION_UNLOADS = 0x1,
    CLR_TYPE_LOADS = 0x2,
    CLR_MODULE_LOADS = 0x4,
    CLR_ASSEMBLY_LOADS = 0x8,
    CLR_DOMAIN_LOADS = 0x10,
    CLR_JIT = 0x20,
    CLR_EXCEPTIONS = 0x40,
    CLR_FULL_GC = 0x80, /* every GC reports roots and survivors, and none runs in the background */
    CLR_ALLOCATIONS = 0x100,
    CLR_THREADS = 0x200,
    CLR_REMOTING = 0x400,
    CLR_TRANSITIONS = 0x800, /* only at launch, and for good */
    CLR_COM_WRAPPERS = 0x2000,
    CLR_SUSPENDS = 0x10000,
    CLR_PRECOMPILED_CODE = 0x20000,
    CLR_REJIT = 0x40000,
    CLR_SLOW_ALLOCATOR = 0x800000, /* which CLR_ALLOCATIONS needs; only at launch, and for good */
    CLR_OWN_EXCEPTIONS = 0x1000000,
    CLR_STACKS = 0x10000000,
    CLR_NO_TRANSPARENCY = 0x40000000, /* fully trusted code may be unverifiable; only at launch */
};

#define CLR_NO_NATIVE_IMAGES 0x80000000u /* one more event; only at launch */

enum clr_high_event {
    CLR_HIGH_ASSEMBLY_REFERENCES = 0x1,
    CLR_HIGH_SYMBOL_UPDATES = 0x2,
    CLR_HIGH_DYNAMIC_UNLOADS = 0x4,
    CLR_HIGH_BASIC_GC = 0x10, /* unlike the full GC events, leaves background GC switched on */
    CLR_HIGH_MOVES = 0x20,
    CLR_HIGH_LARGE_ALLOCATIONS = 0x40,
    CLR_HIGH_EVENT_PIPE = 0x80,
    CLR_HIGH_PINNED_ALLOCATIONS = 0x100,
};

enum clr_module_flag {
    CLR_MODULE_PRECOMPILED = 0x2,
    CLR_MODULE_DYNAMIC = 0x4,
    CLR_MODULE_COLLECTIBLE = 0x8,
    CLR_MODULE_RESOURCE = 0x10,
    CLR_MODULE_FLAT = 0x20,
};

enum { CLR_SUSPEND_FOR_GC = 1, CLR_SUSPEND_FOR_BACKGROUND_GC = 7 };
enum { CLR_BLOCK_INLINING = 1, CLR_REPORT_INLINERS = 2 };
enum { CLR_GC_INDUCED = 1 };
enum { CLR_TRANSITION_CALL, CLR_TRANSITION_RETURN };
enum { CLR_DESKTOP = 1 }; /* a kind of runtime: .NET Framework */
enum { CLR_WEAK_HANDLE = 1 };
enum { CLR_OPEN_READ = 0, CLR_OPEN_WRITE = 1 };

struct clr_generation_range {
    uint32_t generation;
    uintptr_t start, used, reserved;
};

struct clr_frozen_range {
    uintptr_t start, used, reserved;
};

struct clr_il_map {
    uint32_t old_offset, new_offset;
    com_bool accurate;
};

struct clr_native_map {
    int32_t il_offset; /* negative for a prolog, an epilog, or code that is of no IL */
    uint32_t start, end;
};

struct clr_code_range {
    uintptr_t start;
    size_t size;
};

struct clr_field_offset {
    clr_token field;
    uint32_t offset;
};

struct clr_provider {
    const com_char *name;
    uint64_t keywords;
    uint32_t level;
    const com_char *filter;
};

/* `function` is 0 for a run of native frames. */
typedef COM_API hresult (*clr_frame_visitor)(clr_id function, uintptr_t ip, uintptr_t frame,
                                             uint32_t context_size, const uint8_t *context,
                                             void *argument);

struct clr_method {
    clr_id module;
    clr_token token;
};

/* clang-format off */
COM_INTERFACE(clr_method_list,
    COM_METHOD(7, Next, uint32_t room, struct clr_method *, uint32_t *count);
);

COM_INTERFACE(clr_id_list,
    COM_METHOD(7, Next, uint32_t room, clr_id *, uint32_t *count);
);

COM_INTERFACE(clr_rejit_control,
    void *all[6];
    COM_METHOD(3, SetCodegenFlags, uint32_t flags);
    COM_METHOD(4, SetILFunctionBody, uint32_t size, const uint8_t *body);
    COM_METHOD(5, SetILInstrumentedCodeMap, uint32_t count, const struct clr_il_map *);
);

enum { CLR_INFO_SLOTS = 115 }; /* of ICorProfilerInfo15 */

COM_INTERFACE(clr_info,
    void *all[CLR_INFO_SLOTS];
    COM_METHOD(3, GetClassFromObject, uintptr_t object, clr_id *type);
    COM_METHOD(4, GetClassFromToken, clr_id module, clr_token, clr_id *type);
    COM_METHOD(6, GetEventMask, uint32_t *events);
    COM_METHOD(8, GetFunctionFromToken, clr_id module, clr_token, clr_id *function);
    COM_METHOD(11, IsArrayClass, clr_id type, uint32_t *kind, clr_id *item, uint32_t *rank);
    COM_METHOD(12, GetThreadInfo, clr_id thread, uint32_t *os_id);
    COM_METHOD(13, GetCurrentThreadID, clr_id *thread);
    COM_METHOD(14, GetClassIDInfo, clr_id type, clr_id *module, clr_token *);
    COM_METHOD(15, GetFunctionInfo, clr_id function, clr_id *type, clr_id *module, clr_token *);
    COM_METHOD(16, SetEventMask, uint32_t events);
    COM_METHOD(21, GetModuleMetaData, clr_id module, uint32_t open, const struct guid *, void *out);
    COM_METHOD(22, GetILFunctionBody, clr_id module, clr_token, const uint8_t **, uint32_t *size);
    COM_METHOD(24, SetILFunctionBody, clr_id module, clr_token, const uint8_t *body);
    COM_METHOD(25, GetAppDomainInfo, clr_id domain, uint32_t room, uint32_t *length, com_char *name,
               clr_id *process);
    COM_METHOD(26, GetAssemblyInfo, clr_id assembly, uint32_t room, uint32_t *length,
               com_char *name, clr_id *domain, clr_id *module);
    COM_METHOD(28, ForceGC);
    COM_METHOD(29, SetILInstrumentedCodeMap, clr_id function, com_bool first, uint32_t count,
               const struct clr_il_map *);
    COM_METHOD(36, DoStackSnapshot, clr_id thread, clr_frame_visitor, uint32_t flags,
               void *argument, const uint8_t *context, uint32_t context_size);
    COM_METHOD(40, GetClassLayout, clr_id type, struct clr_field_offset *, uint32_t room,
               uint32_t *count, uint32_t *size);
    COM_METHOD(41, GetClassIDInfo2, clr_id type, clr_id *module, clr_token *, clr_id *parent,
               uint32_t room, uint32_t *count, clr_id *arguments);
    COM_METHOD(43, GetClassFromTokenAndTypeArgs, clr_id module, clr_token, uint32_t count,
               const clr_id *arguments, clr_id *type);
    COM_METHOD(46, GetArrayObjectInfo, uintptr_t array, uint32_t rank, uint32_t *lengths,
               int32_t *lower_bounds, uintptr_t *items);
    COM_METHOD(47, GetBoxClassLayout, clr_id type, uint32_t *offset); /* fails for a class */
    COM_METHOD(50, GetAppDomainStaticAddress, clr_id type, clr_token field, clr_id domain,
               void **address);
    COM_METHOD(53, GetStaticFieldInfo, clr_id type, clr_token field, uint32_t *kind);
    COM_METHOD(54, GetGenerationBounds, uint32_t room, uint32_t *count,
               struct clr_generation_range *);
    COM_METHOD(55, GetObjectGeneration, uintptr_t object, struct clr_generation_range *);
    COM_METHOD(58, RequestProfilerDetach, uint32_t expected_ms);
    COM_METHOD(60, GetStringLayout2, uint32_t *length_offset, uint32_t *characters_offset);
    COM_METHOD(66, EnumModules, struct clr_id_list **);
    COM_METHOD(67, GetRuntimeInformation, uint16_t *instance, uint32_t *kind, uint16_t *major,
               uint16_t *minor, uint16_t *build, uint16_t *fix, uint32_t room, uint32_t *length,
               com_char *version);
    COM_METHOD(68, GetThreadStaticAddress2, clr_id type, clr_token field, clr_id domain,
               clr_id thread, void **address);
    COM_METHOD(70, GetModuleInfo2, clr_id module, const uint8_t **base, uint32_t room,
               uint32_t *length, com_char *path, clr_id *assembly, uint32_t *flags);
    COM_METHOD(71, EnumThreads, struct clr_id_list **);
    COM_METHOD(73, RequestReJIT, uint32_t count, const clr_id *modules, const clr_token *);
    COM_METHOD(74, RequestRevert, uint32_t count, const clr_id *modules, const clr_token *,
               hresult *results);
    COM_METHOD(75, GetCodeInfo3, clr_id function, clr_id version, uint32_t room, uint32_t *count,
               struct clr_code_range *);
    COM_METHOD(76, GetFunctionFromIP2, uintptr_t ip, clr_id *function, clr_id *version);
    COM_METHOD(78, GetILToNativeMapping2, clr_id function, clr_id version, uint32_t room,
               uint32_t *count, struct clr_native_map *);
    COM_METHOD(80, GetObjectSize2, uintptr_t object, size_t *size);
    COM_METHOD(81, GetEventMask2, uint32_t *events, uint32_t *high_events);
    COM_METHOD(82, SetEventMask2, uint32_t events, uint32_t high_events);
    COM_METHOD(83, EnumNgenModuleMethodsInliningThisMethod, clr_id inliners_module,
               clr_id inlinee_module, clr_token inlinee, com_bool *incomplete,
               struct clr_method_list **);
    COM_METHOD(87, IsFunctionDynamic, clr_id function, com_bool *answer);
    COM_METHOD(88, GetFunctionFromIP3, uintptr_t ip, clr_id *function, clr_id *version);
    COM_METHOD(89, GetDynamicFunctionInfo, clr_id function, clr_id *module,
               const uint8_t **signature, uint32_t *signature_size, uint32_t room, uint32_t *length,
               com_char *name);
    COM_METHOD(90, GetNativeCodeStartAddresses, clr_id function, clr_id version, uint32_t room,
               uint32_t *count, uintptr_t *starts);
    COM_METHOD(91, GetILToNativeMapping3, uintptr_t start, uint32_t room, uint32_t *count,
               struct clr_native_map *);
    COM_METHOD(92, GetCodeInfo4, uintptr_t start, uint32_t room, uint32_t *count,
               struct clr_code_range *);
    COM_METHOD(95, GetLOHObjectSizeThreshold, uint32_t *bytes);
    COM_METHOD(93, EnumerateObjectReferences, uintptr_t object,
               com_bool (*found)(uintptr_t object, uintptr_t *slot, void *argument), void *argument);
    COM_METHOD(96, RequestReJITWithInliners, uint32_t flags, uint32_t count, const clr_id *modules,
               const clr_token *);
    COM_METHOD(97, SuspendRuntime);
    COM_METHOD(98, ResumeRuntime);
    COM_METHOD(101, EventPipeStartSession, uint32_t count, const struct clr_provider *,
               com_bool rundown, uint64_t *session);
    COM_METHOD(102, EventPipeAddProviderToSession, uint64_t session, struct clr_provider);
    COM_METHOD(103, EventPipeStopSession, uint64_t session);
    COM_METHOD(105, EventPipeGetProviderInfo, uintptr_t provider, uint32_t room, uint32_t *length,
               com_char *name);
    COM_METHOD(106, EventPipeDefineEvent, uintptr_t provider, const com_char *name, uint32_t id,
               uint64_t keywords, uint32_t version, uint32_t level, uint8_t opcode,
               com_bool with_stack, uint32_t count, const void *parameters, uintptr_t *event);
    COM_METHOD(108, CreateHandle, uintptr_t object, uint32_t kind, uintptr_t *handle);
    COM_METHOD(109, DestroyHandle, uintptr_t handle);
    COM_METHOD(110, GetObjectIDFromHandle, uintptr_t handle, uintptr_t *object);
    COM_METHOD(112, GetNonGCHeapBounds, uint32_t room, uint32_t *count, struct clr_frozen_range *);
);

enum { CLR_CALLBACK_SLOTS = 98 }; /* of ICorProfilerCallback11 */

COM_INTERFACE(clr_callback,
    void *all[CLR_CALLBACK_SLOTS]; /* see callback_slots.h */
    COM_METHOD(3, Initialize, struct com_unknown *info);
    COM_METHOD(4, Shutdown);
    COM_METHOD(5, AppDomainCreationStarted, clr_id domain);
    COM_METHOD(6, AppDomainCreationFinished, clr_id domain, hresult);
    COM_METHOD(7, AppDomainShutdownStarted, clr_id domain);
    COM_METHOD(9, AssemblyLoadStarted, clr_id assembly);
    COM_METHOD(10, AssemblyLoadFinished, clr_id assembly, hresult);
    COM_METHOD(11, AssemblyUnloadStarted, clr_id assembly);
    COM_METHOD(12, AssemblyUnloadFinished, clr_id assembly, hresult);
    COM_METHOD(13, ModuleLoadStarted, clr_id module);
    COM_METHOD(14, ModuleLoadFinished, clr_id module, hresult);
    COM_METHOD(15, ModuleUnloadStarted, clr_id module);
    COM_METHOD(16, ModuleUnloadFinished, clr_id module, hresult);
    COM_METHOD(19, ClassLoadFinished, clr_id type, hresult);
    COM_METHOD(23, JITCompilationStarted, clr_id function, com_bool may_block);
    COM_METHOD(24, JITCompilationFinished, clr_id function, hresult, com_bool may_block);
    COM_METHOD(25, JITCachedFunctionSearchStarted, clr_id function, com_bool *use);
    COM_METHOD(28, JITInlining, clr_id caller, clr_id callee, com_bool *allowed);
    COM_METHOD(30, ThreadDestroyed, clr_id thread);
    COM_METHOD(31, ThreadAssignedToOSThread, clr_id thread, uint32_t os_id);
    COM_METHOD(40, UnmanagedToManagedTransition, clr_id function, uint32_t reason);
    COM_METHOD(41, ManagedToUnmanagedTransition, clr_id function, uint32_t reason);
    COM_METHOD(42, RuntimeSuspendStarted, uint32_t reason);
    COM_METHOD(43, RuntimeSuspendFinished);
    COM_METHOD(45, RuntimeResumeStarted);
    COM_METHOD(50, ObjectAllocated, uintptr_t object, clr_id type);
    COM_METHOD(52, ObjectReferences, uintptr_t object, clr_id type, uint32_t count,
               const uintptr_t *targets);
    COM_METHOD(54, ExceptionThrown, uintptr_t object);
    COM_METHOD(66, ExceptionCatcherEnter, clr_id function, uintptr_t object);
    COM_METHOD(72, ThreadNameChanged, clr_id thread, uint32_t length, const com_char *name);
    COM_METHOD(73, GarbageCollectionStarted, int32_t generations, const com_bool *collected,
               uint32_t reason);
    COM_METHOD(75, GarbageCollectionFinished);
    COM_METHOD(77, RootReferences2, uint32_t count, const uintptr_t *objects, const uint32_t *kinds,
               const uint32_t *flags, const uintptr_t *ids);
    COM_METHOD(80, InitializeForAttach, struct com_unknown *info, const void *data, uint32_t size);
    COM_METHOD(82, ProfilerDetachSucceeded);
    COM_METHOD(83, ReJITCompilationStarted, clr_id function, clr_id version, com_bool may_block);
    COM_METHOD(84, GetReJITParameters, clr_id module, clr_token, struct clr_rejit_control *);
    COM_METHOD(85, ReJITCompilationFinished, clr_id function, clr_id version, hresult,
               com_bool may_block);
    COM_METHOD(86, ReJITError, clr_id module, clr_token, clr_id function, hresult);
    COM_METHOD(87, MovedReferences2, uint32_t count, const uintptr_t *from, const uintptr_t *to,
               const size_t *sizes);
    COM_METHOD(88, SurvivingReferences2, uint32_t count, const uintptr_t *starts,
               const size_t *sizes);
    COM_METHOD(89, ConditionalWeakTableElementReferences, uint32_t count, const uintptr_t *keys,
               const uintptr_t *values, const uintptr_t *handles);
    COM_METHOD(92, DynamicMethodJITCompilationStarted, clr_id function, com_bool may_block,
               const uint8_t *body, uint32_t size);
    COM_METHOD(93, DynamicMethodJITCompilationFinished, clr_id function, hresult,
               com_bool may_block);
    COM_METHOD(94, DynamicMethodUnloaded, clr_id function);
    COM_METHOD(95, EventPipeEventDelivered, uintptr_t provider, uint32_t event, uint32_t version,
               uint32_t metadata_size, const uint8_t *metadata, uint32_t size, const uint8_t *data,
               const struct guid *activity, const struct guid *related_activity, clr_id thread,
               uint32_t depth, const uintptr_t *stack);
    COM_METHOD(97, LoadAsNotificationOnly, com_bool *answer);
);
/* clang-format on */

enum { CLR_CALLBACK_VERSIONS = 11 };

/* Of that version of ICorProfilerCallback; for 0, of IUnknown. */
static inline struct guid clr_callback_iid(uint32_t version)
{
    const struct guid known[CLR_CALLBACK_VERSIONS + 1] = {
        IID_UNKNOWN,
        GUID_OF(0x176fbed1, 0xa55c, 0x4796, 0x98ca, 0xa9da0ef883e7),
        GUID_OF(0x8a8cc829, 0xccf2, 0x49fe, 0xbbae, 0x0f022228071a),
        GUID_OF(0x4fd2ed52, 0x7731, 0x4b8d, 0x9469, 0x03d2cc3086c5),
        GUID_OF(0x7b63b2e3, 0x107d, 0x4d48, 0xb2f6, 0xf61e229470d2),
        GUID_OF(0x8dfba405, 0x8c9f, 0x45f8, 0xbffa, 0x83b14cef78b5),
        GUID_OF(0xfc13df4b, 0x4448, 0x4f4f, 0x950c, 0xba8d19d00c36),
        GUID_OF(0xf76a2dba, 0x1d52, 0x4539, 0x866c, 0x2aa518f9efc3),
        GUID_OF(0x5bed9b15, 0xc079, 0x4d47, 0xbfe2, 0x215a140c07e0),
        GUID_OF(0x27583ec3, 0xc8f5, 0x482f, 0x8052, 0x194b8ce4705a),
        GUID_OF(0xcec5b60e, 0xc69c, 0x495f, 0x87f6, 0x84d28ee16ffb),
        GUID_OF(0x42350846, 0xaaed, 0x47f7, 0xb128, 0xfd0c98881cde),
    };
    return known[version];
}

/* Whether `iid` is IUnknown, or a version of ICorProfilerCallback that the table above covers. */
static inline bool clr_is_callback_interface(const struct guid *iid)
{
    for (uint32_t version = 0; version <= CLR_CALLBACK_VERSIONS; version++) {
        struct guid known = clr_callback_iid(version);
        if (guid_equal(iid, &known))
            return true;
    }
    return false;
}

#endif
