#include "control/environment.h"

#include "base/need.h"
#include "base/text.h"
#include "control/chaining.h"
#include "format/control.h"
#include "format/guests.h"
#include "format/registration.h"
#include "os/abi.h"
#include "os/process.h"
#include "os/processor.h"
#include "os/registry.h"

#include <stdio.h>
#include <strings.h>

bool environment_is_on(const struct words *environment, const char *name)
{
    return strtoul(os_environment_value(environment, name), NULL, 16) != 0;
}

bool environment_is_off(const struct words *environment, const char *name)
{
    const char *value = os_environment_value(environment, name);
    char *end;
    return strtoul(value, &end, 16) == 0 && end > value;
}

void environment_set(struct words *settings, const char *name, const char *value)
{
    struct buffer setting = {0};
    buffer_printf(&setting, "%s=%s", name, value);
    need(!setting.failed && words_add(settings, buffer_text(&setting)));
    buffer_free(&setting);
}

static void take_main_slot(const struct words *inherited, const char *path, struct words *settings)
{
    environment_set(settings, "CORECLR_ENABLE_PROFILING", "1");
    environment_set(settings, "CORECLR_PROFILER", CLSID_MAIN_SLOT);
    environment_set(settings, "CORECLR_PROFILER_PATH", path);
    /* These win over the plain one. Left unset, they let a script name another profiler. */
    if (*os_environment_value(inherited, "CORECLR_PROFILER_PATH_64"))
        environment_set(settings, "CORECLR_PROFILER_PATH_64", path);
    if (IS_ARM64 && *os_environment_value(inherited, "CORECLR_PROFILER_PATH_ARM64"))
        environment_set(settings, "CORECLR_PROFILER_PATH_ARM64", path);
}

void environment_other_notified(const char *others, struct buffer *list)
{
    for (size_t length; *(others += strspn(others, ";")); others += length) {
        size_t start = list->size;
        length = strcspn(others, ";");
        buffer_printf(list, "%.*s;", (int)length, others);
        if (strstr(buffer_text(list) + start, CLSID_NOTIFICATION_SLOT)) /* maybe an older build */
            list->size = start;
    }
}

static void join_notification_slots(const struct words *inherited, const char *path,
                                    struct words *settings)
{
    const char *others = environment_is_on(inherited, "CORECLR_ENABLE_NOTIFICATION_PROFILERS")
                             ? os_environment_value(inherited, "CORECLR_NOTIFICATION_PROFILERS")
                             : "";
    struct buffer list = {0};
    environment_other_notified(others, &list);
    /* Without the last semicolon, .NET 9 and 10 silently load nothing. */
    for (int slot = 0; slot <= SPARE_SLOTS; slot++)
        buffer_printf(&list, "%s=" CLSID_NOTIFICATION_SLOT ";", path);
    environment_set(settings, "CORECLR_ENABLE_NOTIFICATION_PROFILERS", "1");
    environment_set(settings, "CORECLR_NOTIFICATION_PROFILERS", buffer_text(&list));
    buffer_free(&list);
}

static const char *main_slot_path(const struct words *environment)
{
    const char *path =
        IS_ARM64 ? os_environment_value(environment, "CORECLR_PROFILER_PATH_ARM64") : "";
    path = *path ? path : os_environment_value(environment, "CORECLR_PROFILER_PATH_64");
    return *path ? path : os_environment_value(environment, "CORECLR_PROFILER_PATH");
}

bool environment_means_agent(const struct words *environment)
{
    enum { MAX_TYPOS = 4 };
    const char *path = main_slot_path(environment);
    struct nearest nearest = {0};
    nearest_offer(&nearest, os_environment_value(environment, "CORECLR_PROFILER"), CLSID_MAIN_SLOT,
                  CLSID_MAIN_SLOT);
    return (nearest.count && nearest.names[0].distance <= MAX_TYPOS) ||
           text_matches(PROGID_AGENT, os_environment_value(environment, "CORECLR_PROFILER")) ||
           text_matches(OS_LIBRARY_FILE("clrsight*") "*", text_file_name(path));
}

bool environment_leaves_main_slot(const struct words *environment, struct error *err)
{
    const char *other = os_environment_value(environment, "CORECLR_PROFILER");
    const char *path = main_slot_path(environment);
    return !environment_is_on(environment, "CORECLR_ENABLE_PROFILING") || !*other ||
           environment_means_agent(environment) ||
           text_equal(other, os_environment_value(environment, ENV_THIRD_PARTY)) ||
           error_set(err,
                     "Start it under `clrsight run --chain " GUEST_INHERITED
                     "`, or --chain CLSID=PATH, which hosts that one too; "
                     "or with CORECLR_ENABLE_PROFILING=0; or leave those flags out.",
                     OPTIONS_NEED_MAIN_SLOT
                     ", and CORECLR_PROFILER gives that to another profiler: %.60s %.300s",
                     other, path);
}

bool environment_for_agent(const struct options *options, const struct words *inherited,
                           const char *library, struct words *settings, struct error *err)
{
    const char *other = os_environment_value(inherited, "CORECLR_PROFILER");
    struct words guests = {0};
    struct error taken;
    chaining_list(options, inherited, &guests);
    bool is_free =
        environment_leaves_main_slot(inherited, &taken) || chaining_frees_slot(inherited, &guests);
    bool possible = is_free || (!options->chain.count && !options_rewrite_code(options));
    if (is_free) {
        take_main_slot(inherited, library, settings);
        chaining_set(ENV_CHAIN, &guests, settings);
    }
    if (possible)
        join_notification_slots(inherited, library, settings);
    else if (options->chain.count)
        error_set(err, "Add --chain " GUEST_INHERITED ", to host that one too.",
                  "--chain needs the runtime's one main profiler slot, and CORECLR_PROFILER gives "
                  "that to another profiler: %.60s",
                  other);
    else
        *err = taken;
    words_free(&guests);
    return possible;
}

void environment_spare_test_hosts(const struct options *options, const struct words *inherited,
                                  struct words *settings)
{
    const char *name = "VSTEST_TESTHOST_SHUTDOWN_TIMEOUT"; /* in milliseconds */
    if (!*os_environment_value(inherited, name))
        environment_set(settings, name, options->heap.exit ? "60000" : "10000");
}

struct environment_name environment_name_of(const char *setting)
{
    struct environment_name name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(setting, "="), setting);
    return name;
}

static char **find_setting(const struct words *settings, const char *name)
{
    ARRAY_EACH (setting, *settings) {
        struct environment_name found = environment_name_of(*setting);
        if (strchr(*setting, '=') &&
            (os_has_registry() ? strcasecmp(found.text, name) == 0 : text_equal(found.text, name)))
            return setting;
    }
    return NULL;
}

const char *environment_find(const struct words *settings, const char *name)
{
    char **setting = find_setting(settings, name);
    return setting ? strchr(*setting, '=') + 1 : NULL;
}

void environment_replace(struct words *settings, const char *name, const char *value)
{
    environment_set(settings, name, value);
    char **first = find_setting(settings, name), **last = &ARRAY_LAST(*settings);
    if (!first || first == last)
        return;
    free(*first);
    *first = *last;
    *last = NULL;
    settings->count--;
}

void environment_of_framework(const struct words *environment, struct words *renamed)
{
    ARRAY_EACH (setting, *environment) {
        if (text_matches("CORECLR_*", *setting) || text_matches("DOTNET_*", *setting) ||
            text_matches(ENV_CHAIN "=*", *setting))
            continue;
        struct buffer text = {0};
        bool is_old = text_matches("COR_*", *setting);
        buffer_printf(&text, "%s%s", is_old ? "CORECLR" : "",
                      *setting + (is_old ? strlen("COR") : 0));
        need(words_add(renamed, buffer_text(&text)));
        buffer_free(&text);
    }
    environment_set(renamed, ENV_CHAIN, os_environment_value(environment, ENV_FRAMEWORK_CHAIN));
}

void environment_of_net11(const struct words *environment, struct words *renamed)
{
    static const char *const patterns[] = {
        "DOTNET_ENABLE_PROFILING",        "DOTNET_PROFILER",
        "DOTNET_PROFILER_PATH*",          "DOTNET_ENABLE_NOTIFICATION_PROFILERS",
        "DOTNET_NOTIFICATION_PROFILERS*", NULL};
    ARRAY_EACH (setting, *environment) {
        if (!text_matches_any(patterns, environment_name_of(*setting).text))
            need(words_add(renamed, *setting));
    }
    ARRAY_EACH (setting, *environment) {
        struct environment_name name = environment_name_of(*setting), old;
        const char *value = text_matches_any(patterns, name.text)
                                ? os_environment_value(environment, name.text)
                                : "";
        if (!*value)
            continue;
        snprintf(old.text, sizeof old.text, "CORECLR%.100s", name.text + strlen("DOTNET"));
        environment_replace(renamed, old.text, value);
    }
}
