#include "control/launch_settings.h"

#include "base/need.h"
#include "base/text.h"
#include "control/chaining.h"
#include "control/environment.h"
#include "control/third_party.h"
#include "format/control.h"
#include "format/guests.h"
#include "os/process.h"
#include "os/processor.h"
#include "os/registry.h"
#include "output/console.h"

#include <string.h>

#define LIST "NOTIFICATION_PROFILERS"

/* .NET reads the first, and .NET Framework the second. */
static const char *const families[] = {"CORECLR", "COR"};

static struct environment_name name_in(const char *family, const char *rest)
{
    struct environment_name name;
    snprintf(name.text, sizeof name.text, "%s_%s", family, rest);
    return name;
}

static bool inherits(const struct launch *launch, const char *family, const char *rest)
{
    return *os_environment_value(launch->inherited, name_in(family, rest).text);
}

/* A bitness that `libraries` lacks keeps what it has. */
static void fill_slot(const char *family, const char *class_id, struct agent_paths *libraries,
                      struct words *settings)
{
    static const struct {
        const char *name;
        unsigned bits;
    } paths[] = {{"PROFILER_PATH", 0}, {"PROFILER_PATH_32", 32}, {"PROFILER_PATH_64", 64}};
    environment_replace(settings, name_in(family, "ENABLE_PROFILING").text, "1");
    environment_replace(settings, name_in(family, "PROFILER").text, class_id);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct environment_name name = name_in(family, paths[i].name);
        const char *library = agent_path(libraries, paths[i].bits);
        if (*library && (os_has_registry() || environment_find(settings, name.text)))
            environment_replace(settings, name.text, library);
    }
}

static bool has_slot(const struct words *settings, const char *family)
{
    return environment_find(settings, name_in(family, "PROFILER").text);
}

/* If it is free, or its holder is to be hosted. Then it also names the guests. */
static bool may_take_framework_slot(const struct launch *launch, struct words *settings)
{
    struct words renamed = {0}, guests = {0};
    environment_of_framework(launch->inherited, &renamed);
    chaining_list(launch->options, &renamed, &guests);
    bool may = chaining_frees_slot(&renamed, &guests);
    if (may)
        chaining_set(ENV_FRAMEWORK_CHAIN, &guests, settings);
    words_free(&renamed);
    words_free(&guests);
    return may;
}

/* A list for one bitness wins over the plain one. */
static void join_list(const struct words *inherited, const char *family, const char *rest,
                      const char *library, struct words *settings)
{
    const char *others = os_environment_value(inherited, name_in("CORECLR", rest).text);
    struct buffer list = {0};
    if (environment_is_on(inherited, "CORECLR_ENABLE_NOTIFICATION_PROFILERS"))
        environment_other_notified(
            *others ? others : os_environment_value(inherited, "CORECLR_" LIST), &list);
    for (int slot = 0; slot <= SPARE_SLOTS; slot++)
        buffer_printf(&list, "%s=" CLSID_NOTIFICATION_SLOT ";", library);
    if (*library)
        environment_replace(settings, name_in(family, rest).text, buffer_text(&list));
    buffer_free(&list);
}

static void add_windows_settings(const struct launch *launch, struct agent_paths *agents,
                                 struct words *settings)
{
    const struct words *inherited = launch->inherited;
    const bool taken[] = {has_slot(settings, "CORECLR"), may_take_framework_slot(launch, settings)};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        /* If dotMemory has started us, its core is to be loaded too. */
        const char *old = os_environment_value(inherited, name_in(families[i], "PROFILER").text);
        if (taken[i])
            fill_slot(families[i],
                      text_matches(CLSID_WITH_DOTMEMORY, old) ? CLSID_WITH_DOTMEMORY
                                                              : CLSID_MAIN_SLOT,
                      agents, settings);
    }
    if (!taken[1])
        console_say("warning: COR_PROFILER names another profiler, %.60s, so programs on .NET "
                    "Framework keep that and are not recorded; --chain inherited loads both",
                    os_environment_value(inherited, "COR_PROFILER"));
    join_list(inherited, "CORECLR", LIST "_32", agent_path(agents, 32), settings);
}

static void give_way_to_third_party(const struct launch *launch, struct agent_paths *agents,
                                    struct words *settings)
{
    struct third_party tool = {0};
    bool involved = false;
    third_party_find(TOOL_AT_LAUNCH, launch->audience == FOR_THIS_USER ? OS_USER : OS_MACHINE,
                     &tool);
    for (size_t i = 0; i < COUNT_OF(families) && *tool.class_id; i++) {
        if (!text_equal(os_environment_value(settings, name_in(families[i], "PROFILER").text),
                        CLSID_MAIN_SLOT))
            continue;
        fill_slot(families[i], tool.class_id, &tool.libraries, settings);
        involved = true;
    }
    if (involved) {
        third_party_name_core(agents, settings);
        environment_set(settings, ENV_THIRD_PARTY, tool.class_id);
    }
    if (involved && !launch->quiet)
        third_party_announce(&tool);
    agent_paths_free(&tool.libraries);
}

/* Only a path for one kind of process can lack a setting of ours, and the plain path serves it. */
static void override_one(const struct launch *launch, const char *rest, struct words *settings)
{
    if (!inherits(launch, "DOTNET", rest))
        return;
    const char *ours = environment_find(settings, name_in("CORECLR", rest).text);
    environment_set(settings, name_in("DOTNET", rest).text,
                    ours ? ours : os_environment_value(settings, "CORECLR_PROFILER_PATH"));
}

/* From .NET 11 on, an inherited DOTNET_* would win over our CORECLR_*. Another profiler that has
 * the main slot by those keeps it there, unless it is to be hosted. */
static void override_for_net11(const struct launch *launch, struct agent_paths *agents,
                               struct words *settings)
{
    static const struct {
        const char *path, *list;
        unsigned bits;
    } kinds[] = {{"PROFILER_PATH", LIST, 0},
                 {"PROFILER_PATH_32", LIST "_32", 32},
                 {"PROFILER_PATH_64", LIST "_64", 64},
                 {"PROFILER_PATH_ARM64", LIST "_ARM64", 64}};
    struct words renamed = {0}, guests = {0};
    environment_of_net11(launch->inherited, &renamed);
    chaining_list(launch->options, launch->inherited, &guests);
    bool takes_slot = has_slot(settings, "CORECLR") && chaining_frees_slot(&renamed, &guests);
    if (takes_slot) {
        override_one(launch, "ENABLE_PROFILING", settings);
        override_one(launch, "PROFILER", settings);
    }
    override_one(launch, "ENABLE_" LIST, settings);
    for (size_t i = 0; i < COUNT_OF(kinds) - !IS_ARM64; i++) {
        if (takes_slot)
            override_one(launch, kinds[i].path, settings);
        if (inherits(launch, "DOTNET", kinds[i].list))
            join_list(&renamed, "DOTNET", kinds[i].list, agent_path(agents, kinds[i].bits),
                      settings);
    }
    words_free(&renamed);
    words_free(&guests);
}

bool launch_settings(const struct launch *launch, struct agent_paths *agents,
                     struct words *settings, struct error *err)
{
    if (!chaining_check(launch->options, launch->inherited, !launch->for_an_image, err) ||
        !agent_paths_install(agents, launch->for_good, launch->agent_folder, err) ||
        !environment_for_agent(launch->options, launch->inherited, agent_path(agents, 0), settings,
                               err))
        return false;
    if (os_has_registry())
        add_windows_settings(launch, agents, settings);
    if (IS_32_BIT || inherits(launch, "CORECLR", LIST "_64"))
        join_list(launch->inherited, "CORECLR", LIST "_64", agent_path(agents, 64), settings);
    if (IS_ARM64 && inherits(launch, "CORECLR", LIST "_ARM64"))
        join_list(launch->inherited, "CORECLR", LIST "_ARM64", agent_path(agents, 64), settings);
    if (launch->audience != FOR_ANOTHER_PLACE)
        give_way_to_third_party(launch, agents, settings);
    override_for_net11(launch, agents, settings);
    return true;
}
