/* What is read to tell why the agent does not load: executables, files of settings, and the events
 * of Windows. The linker's wrappers stand in for that system. */
#include "base/need.h"
#include "control/executable.h"
#include "control/faults.h"
#include "format/control.h"
#include "fuzz.h"
#include "os/file.h"
#include "os/folder.h"
#include "os/keys.h"

#include <unistd.h>

#define INPUT "fuzz-input"

static bool is_windows;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
bool __wrap_os_has_registry(void);
bool __wrap_os_event_log_read(const char *source, unsigned id, uint64_t max_age_ms,
                              size_t max_count, struct words *events);

bool __wrap_os_has_registry(void)
{
    return is_windows;
}

bool __wrap_os_event_log_read(UNUSED const char *source, UNUSED unsigned id,
                              UNUSED uint64_t max_age_ms, UNUSED size_t max_count,
                              struct words *events)
{
    char *xml =
        fuzz_mutate_text("<Level>2</Level><Data>Loading &apos;" CLSID_MAIN_SLOT
                         "&amp;\r\n HRESULT: 0x8007007e.  Process ID: 12.  [0x2504].</Data>");
    need(words_add(events, xml));
    free(xml);
    return true;
}
/* NOLINTEND(bugprone-reserved-identifier) */

bool fuzz_event_log(UNUSED const struct words *samples)
{
    struct faults faults = {0};
    faults_of_recent_events(0, BLOCKS_LAUNCH, &faults);
    bool found = faults.count;
    ARRAY_FREE(faults);
    return found;
}

static void put_text(uint8_t *at, const char *text)
{
    memcpy(at, text, strlen(text) + 1);
}

static void make_up_elf(uint8_t *file)
{
    enum { SEGMENT = 64, SECTION = 128, LOADER = 192, NAMES = 224 };
    put_text(file, "\177ELF\2");
    store_fixed(file + 18, 62, 2);
    store_fixed(file + 32, SEGMENT, 8);
    store_fixed(file + 40, SECTION, 8);
    store_fixed(file + 56, 1, 2);
    store_fixed(file + SEGMENT, 3, 4);
    store_fixed(file + SEGMENT + 8, LOADER, 8);
    store_fixed(file + SECTION + 24, NAMES, 8);
    store_fixed(file + SECTION + 32, 20, 8);
    put_text(file + LOADER, "/lib/ld-musl-x86_64.so.1");
    put_text(file + NAMES, "__managedcode");
}

static void make_up_pe(uint8_t *file)
{
    enum { HEADER = 64 };
    put_text(file, "MZ");
    store_fixed(file + 0x3c, HEADER, 4);
    put_text(file + HEADER, "PE");
    store_fixed(file + HEADER + 4, 0x8664, 2);
    store_fixed(file + HEADER + 6, 1, 2);
    store_fixed(file + HEADER + 20, 16, 2);
    put_text(file + HEADER + 40, ".managed");
}

bool fuzz_executable(UNUSED const struct words *samples)
{
    uint8_t sample[400] = {0};
    is_windows = fuzz_below(2);
    (is_windows ? make_up_pe : make_up_elf)(sample);
    put_text(sample + 340, "@(#)Version 10.0 DotNetRuntimeInfo");
    struct buffer bytes = fuzz_mutate(sample, sizeof sample);
    fuzz_save(INPUT, &bytes);
    int file = os_file_open_plain(INPUT);
    bool native_aot = executable_examine(file).native_aot;
    EXPECT(fuzz_below(50) || executable_runtime_version(file) < 100);
    is_windows = false;
    os_close(file);
    buffer_free(&bytes);
    return native_aot;
}

bool fuzz_keys(UNUSED const struct words *samples)
{
    static const char sample[] = "\xef\xbb\xbf# a note\r\n Core = \"/a b.so\" \n\nEmpty=\nLast=\"";
    struct buffer bytes = fuzz_mutate(sample, strlen(sample));
    struct words values = {0};
    struct error err = {0};
    char *folder = getcwd(NULL, 0);
    need(folder && setenv("XDG_CONFIG_HOME", folder, true) == 0);
    fuzz_save(INPUT, &bytes);
    bool read = os_key_read((struct os_key){OS_USER, "SOFTWARE\\" INPUT}, &values, &err);
    EXPECT(read || *err.message);
    ARRAY_EACH (value, values)
        EXPECT(strchr(*value, '='));
    bool found = read && values.count;
    words_free(&values);
    buffer_free(&bytes);
    free(folder);
    return found;
}
