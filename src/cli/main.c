#include "base/text.h"
#include "cli/command.h"
#include "fleet/remote.h"
#include "os/controller.h"
#include "os/process.h"
#include "os/terminal.h"
#include "output/console.h"
#include "views/view.h"

#include <errno.h>

/* In the order of the help. */
/* clang-format off */
static const struct command *const commands[] = {
    &run_command,
    &attach_command,
    &snapshot_command,
    &leaks_command,
    &watch_command,
    &push_command,
    &pull_command,
    &ps_command,
    &ctl_command,
    &env_command,
    &listen_command,
    &doctor_command,
    &register_command,
    &unregister_command,
    &report_command,
    &view_command,
    &sql_command,
    &diff_command,
    &check_command,
    &export_command,
    &completion_command,
    &manual_command,
    &licenses_command,
    &feed_command,
};
/* clang-format on */

bool command_at(size_t index, struct command *out)
{
    if (index < COUNT_OF(commands)) {
        *out = *commands[index];
        return true;
    }
    const struct view *view = views[index - COUNT_OF(commands)];
    if (view)
        *out = command_for_view(view);
    return view;
}

static bool find_command(const char *name, struct command *out, struct error *err)
{
    struct nearest nearest = {0};
    for (size_t i = 0; command_at(i, out); i++) {
        if (text_equal(out->name, name))
            return true;
        nearest_offer(&nearest, name, out->name, out->name);
    }
    nearest_offer(&nearest, name, "--help", "--help");
    nearest_offer(&nearest, name, "--version", "--version");
    error_usage(err, "`clrsight --help` lists the commands.", "unknown command '%s'", name);
    const char *likely = nearest_likely(&nearest, name);
    return likely && error_hint(err, "Did you mean %s?", likely);
}

/* Commands such as `heap types` have two words. Sets how many the name has taken. */
static bool find_by_words(char **words, size_t count, struct command *out, size_t *taken,
                          struct error *err)
{
    struct buffer name = {0}, choices = {0};
    buffer_printf(&name, "%s ", words[0]);
    for (size_t i = 0; command_at(i, out); i++) {
        if (text_starts(out->name, buffer_text(&name)))
            buffer_printf(&choices, "%s%s", choices.size ? ", " : "", out->name + name.size);
    }
    *taken = choices.size && count > 1 && *words[1] != '-' ? 2 : 1;
    buffer_add_text(&name, *taken == 2 ? words[1] : "");
    bool found = find_command(*taken == 2 ? buffer_text(&name) : words[0], out, err);
    if (!found && choices.size && *taken == 1)
        error_usage(err, NULL, "`%s` needs the name of a view after it", words[0]);
    if (!found && choices.size && !text_starts(err->hint, "Did you mean"))
        error_hint(err, "Write: clrsight %s VIEW FILE, with one of: %s", words[0],
                   buffer_text(&choices));
    buffer_free(&name);
    buffer_free(&choices);
    return found;
}

static int execute(const struct command *command, char **words, size_t count, struct error *err)
{
    const struct flag *tables[MAX_FLAG_GROUPS + 2] = {help_flags};
    for (size_t i = 0; i < MAX_FLAG_GROUPS; i++)
        tables[i + 1] = command->groups[i].flags;
    struct arguments arguments;
    int code = command->takes_command ? EXIT_CANNOT_PROFILE : EXIT_USAGE;
    if (flags_parse(tables, words, count, command->takes_command, &arguments, err)) {
        code = EXIT_DONE;
        if (flags_find(&arguments, "--help"))
            help_print_command(command);
        else
            code = command->run(command, &arguments, err);
    }
    flags_free(&arguments);
    return code;
}

static bool asks_for_help(const char *word)
{
    return text_equal(word, "help") || text_equal(word, "--help") || text_equal(word, "-h");
}

static int dispatch(char **words, size_t count, struct error *err)
{
    struct command command;
    if (!count) {
        help_print_overview();
        return EXIT_USAGE;
    }
    if (text_equal(words[0], "--version")) {
        puts("clrsight " CLRSIGHT_VERSION);
        return EXIT_DONE;
    }
    bool help = asks_for_help(words[0]);
    bool about_heap = count == 2 && text_equal(words[help], "heap") && asks_for_help(words[!help]);
    if ((help && count == 1) || about_heap) {
        help_print_overview();
        return EXIT_DONE;
    }
    size_t taken;
    if (!find_by_words(words + help, count - help, &command, &taken, err))
        return EXIT_USAGE;
    if (!help)
        return execute(&command, words + taken, count - taken, err);
    help_print_command(&command);
    return EXIT_DONE;
}

int main(int argc, char **argv)
{
    struct error err = {0};
    os_reserve_standard_streams();
    argv = os_arguments(&argc, argv);
    remote_take_variables();
    int code = EXIT_CANNOT_PROFILE;
    if (os_serve_controller() || error_system(&err, NULL, "cannot watch " ENV_CONTROLLER))
        code = dispatch(argv + 1, (size_t)MAX(argc, 1) - 1, &err);
    /* For what was printed and not flushed, such as the help. A reader may leave early. */
    if (code == EXIT_DONE && fflush(stdout) != 0 && errno != EPIPE)
        code = exit_code_of(error_system(&err, NULL, "cannot write to stdout"), &err);
    if (*err.message)
        console_error(&err);
    return code;
}
