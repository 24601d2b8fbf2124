/* --exceptions: each throw and each catch. */
#include "agent/capture.h"
#include "agent/modules.h"
#include "agent/objects.h"
#include "agent/probes/table.h"
#include "agent/stacks/stacks.h"
#include "agent/threads.h"

struct exceptions {
    _Atomic clr_id base;             /* System.Exception, once it has been met */
    _Atomic uint32_t message_offset; /* 0 if it has no such field */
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

/* The field, since the property would run the program's code. IL can throw any object. */
static void add_message(struct instance *self, uintptr_t object, clr_id type, struct buffer *out)
{
    struct exceptions *exceptions = self->state;
    clr_id root = type_root(type);
    if (!exceptions->base) {
        type_add_name(root, out);
        if (strcmp(buffer_text(out), "System.Exception") == 0) {
            exceptions->message_offset = type_field_offset(root, "_message");
            exceptions->base = root;
            if (!exceptions->message_offset)
                do_without_messages(self);
        }
        buffer_clear(out);
    }
    if (root == exceptions->base && exceptions->message_offset)
        object_add_string(*(const uintptr_t *)(object + exceptions->message_offset), out);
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
        add_message(self, happening->object, id, &message);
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
