#include "control/attach.h"

#include "base/text.h"
#include "control/agent_image.h"
#include "control/diagnosis.h"
#include "control/environment.h"
#include "control/runtime_socket.h"
#include "control/third_party.h"
#include "format/control.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "output/console.h"

#include <stdio.h>

enum { HELLO_TIMEOUT_MS = 30 * 1000, ANSWER_TIMEOUT_MS = 120 * 1000 };
enum { STARTING_ATTEMPTS = 100, STARTING_NAP_NS = 20 * NS_PER_MS };

static int connect_agent(const struct os_target *target)
{
    return os_target_connect(target, AGENT_SOCKET_PREFIX, true);
}

bool attach_is_possible(const struct os_target *target)
{
    int channel = connect_agent(target);
    os_close(channel);
    return channel >= 0 || runtime_socket_listens(target);
}

static uint32_t attach_patiently(const struct os_target *target, const char *class_id,
                                 const char *path, const char *flags)
{
    uint32_t result = runtime_socket_attach(target, class_id, path, flags);
    for (int attempt = 0; attempt < STARTING_ATTEMPTS && result == ATTACH_TOO_EARLY; attempt++) {
        os_sleep_ns(STARTING_NAP_NS);
        result = runtime_socket_attach(target, class_id, path, flags);
    }
    return result;
}

/* The main slot if it is free, since only that can rewrite code. Returns the runtime's result. */
static uint32_t offer_agent(const struct os_target *target, const char *path, const char *flags,
                            int *channel)
{
    uint32_t result = attach_patiently(target, CLSID_MAIN_SLOT, path, flags);
    /* The one who has the slot may be our own agent, which another clrsight has just brought. */
    *channel = connect_agent(target);
    if (*channel < 0 && result == ATTACH_SLOT_TAKEN) {
        result = runtime_socket_attach(target, CLSID_NOTIFICATION_SLOT, path, flags);
        *channel = connect_agent(target);
        for (int spare = 0; spare < SPARE_SLOTS && result == 0; spare++)
            runtime_socket_attach(target, CLSID_NOTIFICATION_SLOT, path, "");
    }
    return result;
}

/* A tool that has registered with us is offered in our place. Returns the channel to the agent that
 * it has loaded, or -1. */
static int offer_third_party(const struct os_target *target, const char *agent, const char *flags)
{
    struct third_party tool = {0};
    struct error err = {0};
    int channel = -1;
    third_party_find(TOOL_AT_ATTACH, OS_USER, &tool);
    const char *library = agent_path(&tool.libraries, target->is_32_bit ? 32 : 64);
    if (*library && third_party_name_core_for(target, agent, &err)) {
        uint32_t result = attach_patiently(target, tool.class_id, library, flags);
        channel = connect_agent(target);
        third_party_name_core_for(target, NULL, &(struct error){0});
        error_set(&err, NULL, "the runtime's answer was 0x%08" PRIx32, result);
    }
    if (*library && channel < 0)
        console_say("warning: the third-party tool %s of %s did not load the agent (%s), which is "
                    "now loaded directly",
                    tool.class_id, tool.source.text, err.message);
    agent_paths_free(&tool.libraries);
    return channel;
}

static bool place_agent(const struct os_target *target, struct os_placed *placed,
                        struct faults *faults)
{
    struct reader image = agent_image(target->is_32_bit);
    struct error nowhere;
    if (!image.left)
        error_set(&nowhere, NULL, "this build of clrsight has no agent for a program of its kind");
    else if (os_target_place_library(target, image.next, image.left, placed, &nowhere))
        return true;
    *faults_add(faults, BLOCKS_ATTACH) = nowhere;
    return false;
}

static int load_agent(const struct os_target *target, const char *flags, struct faults *faults)
{
    struct os_placed placed;
    if (!place_agent(target, &placed, faults))
        return -1;
    int channel = offer_third_party(target, buffer_text(&placed.path), flags);
    uint32_t result =
        channel < 0 ? offer_agent(target, buffer_text(&placed.path), flags, &channel) : 0;
    os_target_remove_library(target, &placed);
    if (channel < 0)
        diagnose_refusal(result, faults_add(faults, BLOCKS_ATTACH));
    return channel;
}

/* Returns the channel to an agent that is there already, or -1. */
static int find_agent(const struct os_target *target, struct faults *faults)
{
    if (target->stopped)
        error_set(faults_add(faults, BLOCKS_ATTACH), "Let it go on, with `fg` or `kill -CONT`.",
                  "it is stopped, and cannot answer");
    int channel = connect_agent(target);
    if (channel < 0)
        diagnose_attach(target, faults);
    return channel;
}

bool attach_examine(const struct os_target *target, struct faults *faults)
{
    struct os_placed placed;
    struct error taken;
    int channel = find_agent(target, faults);
    os_close(channel);
    if (channel >= 0 && !environment_leaves_main_slot(&target->environment, &taken))
        *faults_add(faults, BLOCKS_TRACING) = taken;
    if (channel < 0 && !faults_block(faults, BLOCKS_ATTACH) && place_agent(target, &placed, faults))
        os_target_remove_library(target, &placed);
    return channel >= 0;
}

static bool greet(struct attachment *attachment, struct error *err)
{
    uint32_t pid = attachment->pid;
    struct record hello[] = {{.kind = RECORD_HELLO}, {.kind = RECORD_PROCESS}};
    if (!control_receive(attachment->channel, hello, COUNT_OF(hello), &attachment->hello, NULL,
                         HELLO_TIMEOUT_MS))
        return error_set(err, "See whether it is frozen or ending, or has many tools attached.",
                         "the agent in process %" PRIu32 " does not answer", pid);
    /* The ids that the user knows, not those of its container. */
    attachment->process = hello[1].process;
    attachment->process.pid = pid;
    attachment->process.parent_pid = os_process_parent(pid);
    return hello[0].hello.protocol == CONTROL_PROTOCOL ||
           error_set(err, "Use that version, or restart the process.",
                     "process %" PRIu32 " has the agent of another version of clrsight", pid);
}

bool attach_open(struct attachment *attachment, const struct os_target *target, const char *flags,
                 struct error *err)
{
    struct faults faults = {0};
    *attachment = (struct attachment){find_agent(target, &faults), target->pid};
    if (attachment->channel < 0 && flags && !faults_block(&faults, BLOCKS_ATTACH))
        attachment->channel = load_agent(target, flags, &faults);
    char context[32];
    snprintf(context, sizeof context, "process %" PRIu32, target->pid);
    return faults_blame(&faults, BLOCKS_ATTACH, context, err) &&
           (attachment->channel < 0 || greet(attachment, err));
}

bool attach_request(struct attachment *attachment, struct request_record request, int handle,
                    const char **text, struct error *err)
{
    struct record answer = {.kind = RECORD_ANSWER};
    if (!control_send(attachment->channel, &(struct record){RECORD_REQUEST, .request = request}, 1,
                      handle) ||
        !control_receive(attachment->channel, &answer, 1, &attachment->answer, NULL,
                         ANSWER_TIMEOUT_MS))
        return error_set(err, NULL, "process %" PRIu32 " ended, or its agent did not answer",
                         attachment->pid);
    *text = answer.answer.text;
    return !*answer.answer.error || error_set(err, answer.answer.hint, "process %" PRIu32 ": %s",
                                              attachment->pid, answer.answer.error);
}

void attach_close(struct attachment *attachment)
{
    os_close(attachment->channel);
    buffer_free(&attachment->hello);
    buffer_free(&attachment->answer);
}
