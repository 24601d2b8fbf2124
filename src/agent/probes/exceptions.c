/* --exceptions: each throw and each catch. */
#include "agent/capture.h"
#include "agent/modules.h"
#include "agent/objects.h"
#include "agent/probes/table.h"
#include "agent/stacks/stacks.h"
#include "agent/threads.h"

struct exceptions {
    _Atomic bool told;
};

static bool wanted(const struct options *options)
{
    return options->exceptions;
}

static void do_without_messages(struct instance *self)
{
    if (!atomic_exchange(&((struct exceptions *)self->state)->told, true))
        capture_notice(self->capture, NOTICE_EXCEPTIONS, OBJECTS_NO_MESSAGES);
}

static void hear(struct instance *self, const struct happening *happening)
{
    struct capture *capture = self->capture;
    const struct module *core = core_library_of(happening);
    if (core && !objects_have_messages(core))
        do_without_messages(self);
    if ((happening->kind != ON_THROWN && happening->kind != ON_CAUGHT) || capture->paused ||
        !happening->object)
        return;
    struct buffer type = {0}, message = {0};
    clr_id id = object_ask_type(happening->object);
    type_add_name(id, &type);
    if (happening->kind == ON_THROWN) {
        uintptr_t string;
        if (!object_message(happening->object, id, &string))
            do_without_messages(self);
        object_add_string(string, &message);
        struct throw_record record = {happening->ticks, threads_current(),
                                      stacks_here(capture->stacks).number, buffer_text(&type),
                                      buffer_text(&message)};
        capture_report(capture, (struct record){RECORD_THROW, .thrown = record});
    } else {
        struct catch_record record = {happening->ticks, threads_current(),
                                      stacks_function(capture->stacks, happening->id),
                                      buffer_text(&type)};
        capture_report(capture, (struct record){RECORD_CATCH, .caught = record});
    }
    buffer_free(&type);
    buffer_free(&message);
}

const struct probe exceptions_probe = {
    .wanted = wanted,
    .events = CLR_EXCEPTIONS | CLR_STACKS,
    .subject = NOTICE_EXCEPTIONS,
    .state_bytes = sizeof(struct exceptions),
    .hear = hear,
};
