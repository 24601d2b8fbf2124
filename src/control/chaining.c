#include "control/chaining.h"

#include "base/need.h"
#include "base/text.h"
#include "control/environment.h"
#include "format/guests.h"
#include "format/registration.h"
#include "os/file.h"
#include "os/folder.h"
#include "os/process.h"
#include "os/processor.h"
#include "os/registry.h"

/* The program may start others in any folder. */
static void add_guest(struct words *guests, const char *class_id, const char *path)
{
    struct buffer word = {0}, resolved = {0};
    buffer_printf(&word, "%s=%s", class_id,
                  *path && os_path_resolve(path, &resolved) ? buffer_text(&resolved) : path);
    bool known = false;
    ARRAY_EACH (guest, *guests)
        known |= text_equal(*guest, buffer_text(&word));
    need(!word.failed && (known || words_add(guests, buffer_text(&word))));
    buffer_free(&word);
    buffer_free(&resolved);
}

/* On Windows the variable may have a ProgID. */
static const char *inherited_class(const struct words *inherited, struct buffer *storage)
{
    const char *named = os_environment_value(inherited, "CORECLR_PROFILER");
    return *named && *named != '{' && registration_class(named, storage) ? buffer_text(storage)
                                                                         : named;
}

/* In the runtime's order. Each process loads the first that is of its own kind. */
static void add_inherited(const struct words *inherited, struct words *guests)
{
    static const char *const variables[] = {"CORECLR_PROFILER_PATH_ARM64",
                                            "CORECLR_PROFILER_PATH_64", "CORECLR_PROFILER_PATH_32",
                                            "CORECLR_PROFILER_PATH"};
    if (environment_leaves_main_slot(inherited, &(struct error){0}))
        return;
    struct buffer storage = {0};
    const char *class_id = inherited_class(inherited, &storage);
    for (size_t i = IS_ARM64 ? 0 : 1; i < COUNT_OF(variables); i++) {
        const char *path = os_environment_value(inherited, variables[i]);
        if (*path)
            add_guest(guests, class_id, path);
    }
    if (!guests_include(guests, guests->count, class_id))
        add_guest(guests, class_id, "");
    buffer_free(&storage);
}

void chaining_list(const struct options *options, const struct words *inherited,
                   struct words *guests)
{
    if (environment_means_agent(inherited))
        words_split(guests, os_environment_value(inherited, ENV_CHAIN));
    struct words of_net11 = {0};
    environment_of_net11(inherited, &of_net11);
    ARRAY_EACH (word, options->chain) {
        struct guest_name name;
        if (text_equal(*word, GUEST_INHERITED)) {
            add_inherited(inherited, guests);
            add_inherited(&of_net11, guests);
        } else if (guest_name_parse(*word, &name, &(struct error){0})) {
            add_guest(guests, name.class_id, name.path);
        }
    }
    words_free(&of_net11);
}

bool chaining_frees_slot(const struct words *inherited, const struct words *guests)
{
    struct buffer storage = {0};
    bool is_free = environment_leaves_main_slot(inherited, &(struct error){0}) ||
                   guests_include(guests, guests->count, inherited_class(inherited, &storage));
    buffer_free(&storage);
    return is_free;
}

void chaining_set(const char *variable, const struct words *guests, struct words *settings)
{
    struct buffer line = {0};
    words_join(guests->items, guests->count, &line);
    if (guests->count)
        environment_set(settings, variable, buffer_text(&line));
    buffer_free(&line);
}

static bool is_registered(const char *class_id)
{
    struct buffer path = {0};
    bool found =
        registration_library(class_id, 64, &path) || registration_library(class_id, 32, &path);
    buffer_free(&path);
    return found;
}

static bool names_another(const struct words *inherited)
{
    return !environment_leaves_main_slot(inherited, &(struct error){0}) ||
           *os_environment_value(inherited, ENV_CHAIN);
}

static bool has_one_to_inherit(const struct words *inherited)
{
    struct words of_framework = {0}, of_net11 = {0};
    if (os_has_registry())
        environment_of_framework(inherited, &of_framework);
    environment_of_net11(inherited, &of_net11);
    bool has = names_another(inherited) || names_another(&of_framework) || names_another(&of_net11);
    words_free(&of_net11);
    words_free(&of_framework);
    return has;
}

static bool check_file(const char *word, struct error *err)
{
    struct guest_name name;
    if (!guest_name_parse(word, &name, err))
        return false;
    if (!*name.path)
        return is_registered(name.class_id) ||
               error_usage(err, "Write --chain CLSID=PATH.", "--chain: %s has no path",
                           name.class_id);
    struct buffer resolved = {0};
    int file =
        os_path_resolve(name.path, &resolved) ? os_file_open_plain(buffer_text(&resolved)) : -1;
    if (file < 0)
        error_system(err, "Give the path of the profiler's library, as in CORECLR_PROFILER_PATH.",
                     "--chain: cannot read the library '%.600s'", name.path);
    os_close(file);
    buffer_free(&resolved);
    return file >= 0;
}

bool chaining_check(const struct options *options, const struct words *inherited,
                    bool files_are_here, struct error *err)
{
    struct words guests = {0};
    size_t classes = 0;
    chaining_list(options, inherited, &guests);
    for (size_t i = 0; i < guests.count; i++)
        classes += !guests_include(&guests, i, guests.items[i]);
    words_free(&guests);
    if (classes > MAX_GUESTS)
        return error_usage(err, "Leave some out.", "--chain: %zu profilers, and the limit is %d",
                           classes, MAX_GUESTS);
    ARRAY_EACH (word, options->chain) {
        if (!text_equal(*word, GUEST_INHERITED)) {
            if (files_are_here && !check_file(*word, err))
                return false;
        } else if (!has_one_to_inherit(inherited)) {
            return error_usage(err,
                               "Start clrsight where that is set, or write --chain CLSID=PATH.",
                               "--chain " GUEST_INHERITED
                               ": CORECLR_PROFILER names no other profiler that is switched on");
        }
    }
    return true;
}
