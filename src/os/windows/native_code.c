#include "os/native_code.h"

#include "base/text.h"
#include "os/windows/libraries.h"
#include "os/windows/unwind_data.h"
#include "os/windows/win32.h"

static _Atomic uintptr_t thread_start, loader_start, fault_dispatcher;

void os_quick_rules_prepare(void)
{
    if (fault_dispatcher)
        return;
    libraries_prepare();
    thread_start = (uintptr_t)win32_function("ntdll", "RtlUserThreadStart");
    loader_start = (uintptr_t)win32_function("ntdll", "LdrInitializeThunk");
    fault_dispatcher = (uintptr_t)win32_function("ntdll", "KiUserExceptionDispatcher");
}

static const IMAGE_NT_HEADERS *headers_of(struct reader image)
{
    return (const IMAGE_NT_HEADERS *)(image.next +
                                      ((const IMAGE_DOS_HEADER *)image.next)->e_lfanew);
}

static struct os_table_entry entry_at(struct reader image, uintptr_t address)
{
    struct os_table_entry entry;
    if (IS_32_BIT) {
        entry = (struct os_table_entry){address, .rule = UNWIND_BY_FRAME_POINTER};
        entry.rule.may_be_first = thread_start - (uintptr_t)image.next < image.left;
        return entry;
    }
    if (!unwind_data_find(image, address, &entry))
        return (struct os_table_entry){address};
    if (entry.function == thread_start || entry.function == loader_start)
        return (struct os_table_entry){entry.function, .rule = {UNWIND_OUTERMOST}};
    entry.rule.resumes |= entry.function == fault_dispatcher;
    return entry;
}

bool os_find_native_code(uintptr_t address, struct os_native_code *out)
{
    struct reader image;
    os_quick_rules_prepare();
    buffer_clear(&out->path);
    buffer_clear(&out->build_id);
    struct library *library = libraries_hold(address, &image);
    if (!library)
        return false;
    struct os_table_entry entry = entry_at(image, address);
    const IMAGE_NT_HEADERS *headers = headers_of(image);
    out->bias = (uintptr_t)image.next;
    out->function = entry.function;
    out->rule = entry.rule;
    out->epilog = entry.epilog;
    buffer_add_text(&out->path, library->path);
    buffer_printf(&out->build_id, "%08lx%08lx%08lx", headers->FileHeader.TimeDateStamp,
                  headers->OptionalHeader.SizeOfImage, headers->OptionalHeader.CheckSum);
    libraries_release(library);
    return true;
}

bool os_find_quick_rule(uintptr_t address, struct os_quick_rule *out)
{
    struct reader image;
    struct library *library = libraries_hold(address, &image);
    *out = (struct os_quick_rule){{UNWIND_UNKNOWN}};
    if (!library)
        return false;
    *out =
        (struct os_quick_rule){entry_at(image, address).rule, (uintptr_t)image.next, library->path};
    libraries_release(library);
    return true;
}

bool os_find_table_entry(UNUSED uintptr_t address, UNUSED struct os_table_entry *out)
{
#ifdef _WIN64
    DWORD64 base = 0;
    const RUNTIME_FUNCTION *entry = RtlLookupFunctionEntry(address, &base, NULL);
    return entry && unwind_data_read(base, (uintptr_t)entry, address, out);
#else
    return false;
#endif
}

bool os_find_code_segment(uintptr_t address, struct reader *out)
{
    struct reader image;
    os_quick_rules_prepare();
    *out = reader_of(NULL, 0);
    struct library *library = libraries_hold(address, &image);
    if (!library)
        return false;
    const IMAGE_NT_HEADERS *headers = headers_of(image);
    const IMAGE_SECTION_HEADER *sections = IMAGE_FIRST_SECTION(headers);
    for (size_t i = 0; i < headers->FileHeader.NumberOfSections; i++) {
        const uint8_t *start = image.next + sections[i].VirtualAddress;
        if (address - (uintptr_t)start < sections[i].Misc.VirtualSize)
            *out = reader_of(start, sections[i].Misc.VirtualSize);
    }
    libraries_release(library);
    return out->next;
}

struct unwind_rule os_rule_without_tables(UNUSED uintptr_t ip, UNUSED bool interrupted,
                                          UNUSED uintptr_t *function)
{
    return (struct unwind_rule){UNWIND_UNKNOWN};
}

bool os_is_runtime_library(const char *path)
{
    return text_matches("*\\coreclr.dll", path) || text_matches("*\\clr.dll", path);
}

bool os_is_jit_library(const char *path)
{
    return text_matches("*\\clrjit.dll", path);
}

/* The tables say where a thread is resumed. */
bool os_is_signal_return(UNUSED const uint8_t code[OS_SIGNAL_RETURN_BYTES])
{
    return false;
}

bool os_signal_registers(UNUSED const uint8_t *stack, UNUSED size_t size,
                         UNUSED struct registers *out, UNUSED uintptr_t *link)
{
    return false;
}
