/* The runtime says nothing when these variables are wrong: it just starts without the agent. */
#include "control/faults.h"

#include "base/text.h"
#include "control/environment.h"
#include "control/executable.h"
#include "format/control.h"
#include "format/registration.h"
#include "format/scope.h"
#include "os/file.h"
#include "os/processor.h"
#include "os/registry.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define PRINT_THEM "`clrsight env` prints the variables."

enum { MAX_TYPOS = 2 };

static const char *const known_names[] = {
    "CORECLR_ENABLE_PROFILING",
    "CORECLR_PROFILER",
    "CORECLR_PROFILER_PATH",
    "CORECLR_PROFILER_PATH_32",
    "CORECLR_PROFILER_PATH_64",
    "CORECLR_ENABLE_NOTIFICATION_PROFILERS",
    "CORECLR_NOTIFICATION_PROFILERS",
    ENV_OUTPUT,
    ENV_OPTIONS,
    ENV_TOOL,
};

/* Those of .NET 11 count as slips before it, as do those of .NET Framework where it is not. */
static const char *name_meant(const char *name, struct nearest *nearest)
{
    char ours[96];
    const char *rest =
        text_starts(name, "COR_") || text_starts(name, "DOTNET_") ? strchr(name, '_') : NULL;
    snprintf(ours, sizeof ours, "%s%.80s", rest ? "CORECLR" : "", rest ? rest : name);
    for (size_t i = 0; i < COUNT_OF(known_names); i++) {
        if (text_equal(name, known_names[i]))
            return NULL;
        nearest_offer(nearest, ours, known_names[i], known_names[i]);
    }
    unsigned allowed = MAX_TYPOS + text_matches("CORECLR_ENABLE*", ours);
    return nearest->count && nearest->names[0].distance <= allowed ? nearest->names[0].text : NULL;
}

static bool check_spelling(const struct os_target *target, struct faults *faults)
{
    size_t before = faults->count;
    ARRAY_EACH (setting, target->environment) {
        char name[80];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*setting, "="), *setting);
        struct nearest nearest = {0};
        const char *meant = name_meant(name, &nearest);
        if (!meant || (os_has_registry() && text_matches("COR_*", name)) ||
            *os_target_variable(target, meant))
            continue;
        struct error *err = faults_add(faults, BLOCKS_LAUNCH);
        error_set(err, NULL, "the variable %s looks misspelt: nothing here reads it", name);
        error_hint(err, "Write %s.", meant);
    }
    return faults->count == before;
}

static void check_library(const struct os_target *target, const char *variable, const char *path,
                          struct faults *faults)
{
    int file = os_target_try_file(target, path), cause = errno;
    struct executable binary = executable_examine(file);
    const char *remedy = "Check the spelling, and that the process sees that folder. " PRINT_THEM;
    char fault[120] = "";
    if (file < 0 && cause == EACCES) {
        snprintf(fault, sizeof fault, "user %" PRIu32 " may not read", target->user);
        remedy =
            os_has_registry()
                ? "Let that account read it, or run `clrsight env` with administrator rights."
                : "Let that user read it and enter its folders, or run `clrsight env` as root.";
    } else if (file < 0) {
        snprintf(fault, sizeof fault, "%s",
                 cause == ENOENT ? "does not exist" : "is not a file that can be opened");
    } else if (!binary.native) {
        snprintf(fault, sizeof fault, "is not a %s library",
                 os_has_registry() ? "Windows" : "Linux");
    } else if (binary.foreign) {
        snprintf(fault, sizeof fault, "has the wrong architecture: %s, not " OS_PROCESSOR,
                 binary.foreign);
        remedy = "Name the " OS_PROCESSOR " library. " PRINT_THEM;
    } else if (binary.is_32_bit != target->is_32_bit) {
        snprintf(fault, sizeof fault, "is not for a %d-bit process", target->is_32_bit ? 32 : 64);
        remedy = "Set both _PATH_32 and _PATH_64. " PRINT_THEM;
    } else if (os_is_noexec(file)) {
        snprintf(fault, sizeof fault, "is in a folder that is mounted noexec");
        remedy = "Put it on another file system, with `clrsight env --agent-dir DIR`.";
    }
    os_close(file);
    if (*fault)
        error_set(faults_add(faults, BLOCKS_LAUNCH), remedy, "%s names '%.600s', which %s",
                  variable, path, fault);
}

static void check_switch(const struct os_target *target, const char *name, struct faults *faults)
{
    if (environment_is_on(&target->environment, name))
        return;
    struct error *err = faults_add(faults, BLOCKS_LAUNCH);
    error_set(err, NULL, "%s is '%.40s', so the runtime does not load the agent", name,
              os_target_variable(target, name));
    error_hint(err, "Set %s=1.", name);
}

/* The one for its bitness wins over the plain one, and that for arm64 over both. */
static struct environment_name variable_for(const struct os_target *target, const char *family,
                                            const char *rest)
{
    struct environment_name name;
    snprintf(name.text, sizeof name.text, "%s_%s_ARM64", family, rest);
    if (IS_ARM64 && *os_target_variable(target, name.text))
        return name;
    snprintf(name.text, sizeof name.text, "%s_%s_%d", family, rest, target->is_32_bit ? 32 : 64);
    if (!*os_target_variable(target, name.text))
        *strrchr(name.text, '_') = 0;
    return name;
}

static void check_path(const struct os_target *target, const char *family, const char *class_id,
                       struct faults *faults)
{
    struct environment_name variable = variable_for(target, family, "PROFILER_PATH");
    struct buffer registered = {0};
    unsigned bits = target->is_32_bit ? 32 : 64;
    if (*os_target_variable(target, variable.text))
        check_library(target, variable.text, os_target_variable(target, variable.text), faults);
    else if (registration_library(class_id, bits, &registered))
        check_library(target, "the registration of its class", buffer_text(&registered), faults);
    else if (os_has_registry())
        error_set(faults_add(faults, BLOCKS_LAUNCH), "Run `clrsight register`. Or: " PRINT_THEM,
                  "%s is not set, and the class is not registered for %u-bit programs",
                  variable.text, bits);
    else
        error_set(faults_add(faults, BLOCKS_LAUNCH), PRINT_THEM, "%s is not set", variable.text);
    buffer_free(&registered);
}

/* `family` is how the names that its runtime reads begin. */
static void check_main_slot(const struct os_target *target, const char *family,
                            struct faults *faults)
{
    char name[40];
    snprintf(name, sizeof name, "%s_ENABLE_PROFILING", family);
    check_switch(target, name, faults);
    snprintf(name, sizeof name, "%s_PROFILER", family);
    const char *class_id = os_target_variable(target, name);
    struct buffer registered = {0};
    if (text_matches(PROGID_AGENT, class_id) && os_has_registry()) {
        if (!registration_class(class_id, &registered))
            error_set(faults_add(faults, BLOCKS_LAUNCH), "Run `clrsight register`.",
                      "%s is %s, which is not registered", name, class_id);
        class_id = buffer_text(&registered);
    } else if (!text_matches(CLSID_MAIN_SLOT, class_id) &&
               !text_matches(CLSID_WITH_DOTMEMORY, class_id) &&
               !text_matches(CLSID_DEBUGTOOLS, class_id)) {
        error_set(faults_add(faults, BLOCKS_LAUNCH), "Set it to " CLSID_MAIN_SLOT ".",
                  "%s is '%.60s', which is not the agent's class", name, class_id);
    }
    if (*class_id || !os_has_registry())
        check_path(target, family, class_id, faults);
    buffer_free(&registered);
}

static void check_notification_slot(const struct os_target *target, const char *list,
                                    const char *entry_end, struct faults *faults)
{
    const char *entry = entry_end;
    while (entry > list && entry[-1] != ';')
        entry--;
    struct buffer path = {0};
    buffer_add(&path, entry, (size_t)(entry_end - entry));
    check_switch(target, "CORECLR_ENABLE_NOTIFICATION_PROFILERS", faults);
    check_library(target, "CORECLR_NOTIFICATION_PROFILERS", buffer_text(&path), faults);
    if (!strchr(entry_end, ';'))
        error_set(faults_add(faults, BLOCKS_LAUNCH), "End it with one.",
                  "CORECLR_NOTIFICATION_PROFILERS lacks its last semicolon, which .NET 9 and "
                  "later need");
    buffer_free(&path);
}

static void check_options(const struct os_target *target, const char *name, const char *executable,
                          struct faults *faults)
{
    struct options options;
    struct error wrong;
    if (!options_from_text(os_target_variable(target, ENV_OPTIONS), &options, &wrong))
        error_set(faults_add(faults, BLOCKS_LAUNCH), *wrong.hint ? wrong.hint : PRINT_THEM,
                  ENV_OPTIONS " is wrong: %s", wrong.message);
    else if (name && !scope_wants_process(&options, target->pid, name, executable))
        error_set(faults_add(faults, BLOCKS_LAUNCH), "To record it, name it with --target.",
                  "the agent passed over %s, as %s", name,
                  options.targets.count ? "--target in " ENV_OPTIONS " does not match it"
                                        : "it is one of the SDK's own programs");
    options_free(&options);
}

static void check_output(const struct os_target *target, struct faults *faults)
{
    const char *folder = os_target_variable(target, ENV_OUTPUT);
    if (!*folder) {
        error_set(faults_add(faults, BLOCKS_LAUNCH), PRINT_THEM,
                  ENV_OUTPUT " is not set, so the agent has nowhere to write");
    } else if (!os_target_can_write(target, folder)) {
        struct error wrong;
        error_system(&wrong,
                     "Check the spelling, and that the process sees that folder; or let `clrsight "
                     "env -o DIR` make a new one that every account can write.",
                     ENV_OUTPUT " names '%.600s', which user %" PRIu32 " cannot write", folder,
                     target->user);
        *faults_add(faults, BLOCKS_LAUNCH) = wrong;
    }
}

static bool check_all(const struct os_target *target, bool framework, const char *name,
                      const char *executable, struct faults *faults)
{
    /* What follows from a misspelt name is not worth saying. */
    if (!check_spelling(target, faults))
        return true;
    struct words renamed = {0};
    environment_of_framework(&target->environment, &renamed);
    bool meant = environment_means_agent(framework ? &renamed : &target->environment);
    words_free(&renamed);
    const char *list =
        os_target_variable(target, variable_for(target, "CORECLR", "NOTIFICATION_PROFILERS").text);
    const char *entry_end = framework ? NULL : strstr(list, "=" CLSID_NOTIFICATION_SLOT);
    if (meant || (!entry_end && *os_target_variable(target, ENV_OUTPUT)))
        check_main_slot(target, framework ? "COR" : "CORECLR", faults);
    else if (entry_end)
        check_notification_slot(target, list, entry_end, faults);
    else
        return false;
    if (!*os_target_variable(target, ENV_TOOL)) {
        check_options(target, name, executable, faults);
        /* By DebugTools' class, the agent chooses a folder itself. */
        if (*os_target_variable(target, ENV_OUTPUT) ||
            !text_matches(CLSID_DEBUGTOOLS, os_target_variable(target, "CORECLR_PROFILER")))
            check_output(target, faults);
    }
    return true;
}

bool faults_of_variables(const struct os_target *target, const char *name, const char *executable,
                         struct faults *faults)
{
    struct os_mappings mappings;
    bool is_known = os_process_mappings(target->pid, &mappings);
    if (!is_known || strtoul(mappings.runtime_version, NULL, 10) < 11)
        return check_all(target, is_known && text_matches("*\\clr.dll", mappings.runtime_path),
                         name, executable, faults);
    struct os_target as_read = *target;
    as_read.environment = (struct words){0};
    environment_of_net11(&target->environment, &as_read.environment);
    bool is_meant = check_all(&as_read, false, name, executable, faults);
    words_free(&as_read.environment);
    return is_meant;
}
