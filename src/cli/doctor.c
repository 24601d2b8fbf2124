#include "base/text.h"
#include "cli/command.h"
#include "control/agent_image.h"
#include "control/attach.h"
#include "control/diagnosis.h"
#include "control/target.h"
#include "format/control.h"
#include "os/event_log.h"
#include "os/file.h"
#include "os/process.h"
#include "os/services.h"
#include "output/console.h"

#include <string.h>

enum { RECENT_MS = 60 * 60 * 1000 };

struct report {
    struct faults faults;
    unsigned matters; /* a set of enum blocks; other faults are only noted */
    const char *verdict;
};

PRINTF_LIKE(1, 2) static void print(const char *format, ...)
{
    struct buffer text = {0}, safe = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    console_add_text(&safe, buffer_text(&text));
    puts(buffer_text(&safe));
    buffer_free(&text);
    buffer_free(&safe);
}

static void check_installation(struct faults *faults)
{
    struct buffer path = {0};
    struct error wrong;
    if (!agent_image_install(IS_32_BIT, &path, &wrong))
        *faults_add(faults, BLOCKS_LAUNCH) = wrong;
    buffer_free(&path);
}

static void check_rights(struct faults *faults)
{
    if (os_has_services() && !os_is_root())
        error_set(faults_add(faults, 0), NULL,
                  "this prompt has no administrator rights. `run --service`, `--machine`, and "
                  "processes of other accounts need an elevated one");
}

static bool check_program(const struct os_target *self, const char *path, struct faults *faults,
                          struct error *err)
{
    int file = os_target_try_file(self, path);
    if (file < 0)
        return error_system(err, "Name a program, an assembly or a process.", "cannot open %s",
                            path);
    os_close(file);
    print("%s, started from this shell", path);
    if (!faults_of_program(self, path, faults) && !faults->count)
        error_set(faults_add(faults, BLOCKS_BOTH),
                  "Name the entry assembly or its executable. For a script or a native host, "
                  "start it and name its process.",
                  "it is not a .NET program: it holds no runtime, and has no runtimeconfig.json");
    return true;
}

/* `path` may be NULL. */
static bool examine_launch(const char *path, struct report *report, struct error *err)
{
    struct os_target self;
    bool examined = os_target_open(&self, os_process_id(), err) &&
                    (!path || check_program(&self, path, &report->faults, err));
    if (examined) {
        if (!path)
            print("programs that are started from this shell");
        faults_of_environment(&self.environment, &report->faults);
        bool has_variables = faults_of_variables(&self, NULL, NULL, &report->faults);
        check_installation(&report->faults);
        faults_of_recent_events(RECENT_MS, 0, &report->faults);
        check_rights(&report->faults);
        report->matters = BLOCKS_LAUNCH | BLOCKS_TRACING;
        report->verdict =
            has_variables ? "the variables load the agent" : "`clrsight run` can work";
    }
    os_target_close(&self);
    return examined;
}

static void examine_process(const struct os_target *target, struct report *report)
{
    struct dotnet_process process = target_describe(target->pid);
    const char *name = buffer_text(&process.name), *version = process.mappings.runtime_version;
    print("process %" PRIu32 " (%s), user %" PRIu32 "%s%s%s%s", target->pid, name, target->user,
          *version ? ", .NET " : "", version, process.service.size ? ", in " : "",
          buffer_text(&process.service));
    bool loaded = attach_examine(target, &report->faults);
    bool has_variables =
        faults_of_variables(target, name, buffer_text(&process.executable), &report->faults);
    report->matters = BLOCKS_ATTACH | BLOCKS_TRACING | (has_variables ? BLOCKS_LAUNCH : 0);
    report->verdict = process.mappings.has_pool ? "the agent is loaded, and is recording"
                      : loaded                  ? "the agent is loaded, and is idle"
                                                : "`clrsight attach` can load the agent";
    bool missed = has_variables && !loaded && !process.mappings.has_pool && !report->faults.count &&
                  !*os_target_variable(target, ENV_TOOL);
    faults_of_event_log(target->pid, missed, &report->faults);
    if (missed && !report->faults.count)
        error_set(faults_add(&report->faults, BLOCKS_LAUNCH),
                  "If the agent gave up, the program's stderr has a line from clrsight. Otherwise "
                  "see whether SELinux or AppArmor forbids the library.",
                  "its variables are right, but the agent is not at work");
    target_forget(&process);
}

static bool examine(const struct arguments *arguments, struct report *report, struct error *err)
{
    if (arguments->operands.count > 1)
        return error_usage(err, "Write: clrsight doctor PID",
                           "name one process or program at most");
    const char *text = arguments->operands.count ? arguments->operands.items[0] : NULL;
    if (!text || text_file_name(text) != text)
        return examine_launch(text, report, err);
    struct os_target target;
    bool found = target_find(text, false, &target, err);
    bool exists = target.start_time;
    if (found)
        examine_process(&target, report);
    os_target_close(&target);
    if (!found)
        check_rights(&report->faults);
    if (found || (!exists && !os_path_exists(text)))
        return found;
    struct error closed = *err;
    *err = (struct error){0};
    if (!exists) {
        ARRAY_FREE(report->faults);
        return examine_launch(text, report, err);
    }
    *faults_add(&report->faults, report->matters = BLOCKS_ATTACH) = closed;
    return true;
}

static int run(UNUSED const struct command *command, const struct arguments *arguments,
               struct error *err)
{
    struct report report = {0};
    bool examined = examine(arguments, &report, err), well = true;
    ARRAY_EACH (fault, report.faults) {
        bool matters = fault->blocks & report.matters;
        print("%s: %s", matters ? "problem" : "note", fault->error.message);
        if (matters)
            print(" remedy: %s", fault->error.hint);
        well &= !matters;
    }
    if (examined && well)
        print("no problem found: %s", report.verdict);
    ARRAY_FREE(report.faults);
    return exit_code_of(examined && well, err);
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Say why the agent did not load, or cannot, and what to do",
    .operands = "[PID|NAME|PATH]",
    .examples = "clrsight doctor                  # this shell and its variables\n"
                "clrsight doctor shop.service     # a running process\n"
                "clrsight doctor ./publish/Shop   # a program, without running it\n",
    .run = run,
};
