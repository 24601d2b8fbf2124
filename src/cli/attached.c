#include "cli/attached.h"

#include "control/environment.h"
#include "os/channel.h"
#include "output/console.h"

enum { RESTORE_SECONDS = 30 };

bool attached_start(struct attachment *attachment, struct attached_request request,
                    struct drain *drain, struct error *err)
{
    int pool = drain_create(drain, request.writer, false, attachment->process.is_32_bit);
    if (pool < 0)
        return error_system(err, "Raise `ulimit -f` or `-v`.", "cannot make shared memory");
    drain->pool.header->allowance = request.allowance;
    const char *ignored;
    bool started =
        attach_request(attachment, (struct request_record){VERB_START, request.options->text}, pool,
                       &ignored, err);
    os_close(pool);
    if (!started) {
        pool_unmap(&drain->pool);
        /* The agent knows that the slot is taken; the variables say by whom. */
        if (strstr(err->message, "main profiler slot"))
            environment_leaves_main_slot(&request.target->environment, err);
        return false;
    }
    attachment->process.attached = true;
    drain_begin(drain, attachment->process, request.options);
    return true;
}

bool attached_leave(const struct attachment *attachment)
{
    /* The agent hangs up in turn, when it has done. */
    struct os_wait hang_up = {.handle = attachment->channel};
    os_channel_stop_sending(attachment->channel);
    os_wait_any(&hang_up, 1, RESTORE_SECONDS * 1000);
    if (!hang_up.ready)
        console_say("warning: process %" PRIu32 " has not answered in %d s, and may be stopped; "
                    "its code is restored when it runs again",
                    attachment->pid, RESTORE_SECONDS);
    return hang_up.ready;
}
