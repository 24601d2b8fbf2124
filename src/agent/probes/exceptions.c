/* --exceptions: each throw and each catch. */
#include "agent/capture.h"
#include "agent/modules.h"
#include "agent/objects.h"
#include "agent/probes/table.h"
#include "agent/stacks/stacks.h"
#include "agent/threads.h"

/* Those that native code catches, or that another replaces, are never heard of again. */
enum { MAX_IN_FLIGHT = 1024 };

struct in_flight {
    clr_id type;
    uint32_t thread;
    bool recorded;
};

struct exceptions {
    _Atomic bool told;
    os_mutex lock;
    size_t count;
    struct in_flight in_flight[MAX_IN_FLIGHT]; /* of all threads, the latest last */
};

static bool wanted(const struct options *options)
{
    return options->exceptions;
}

static bool start(struct instance *self)
{
    ((struct exceptions *)self->state)->lock = (os_mutex)OS_MUTEX_INIT;
    return true;
}

/* Needs the lock. */
static void forget(struct exceptions *exceptions, size_t index)
{
    struct in_flight *at = &exceptions->in_flight[index];
    memmove(at, at + 1, (--exceptions->count - index) * sizeof *at);
}

/* A reader gives each catch to its thread's latest throw of that type. So a catch is recorded if
 * its throw was, whether or not a pause has begun or ended since. */
static bool is_to_be_recorded(struct instance *self, bool thrown, uint32_t thread, clr_id type)
{
    struct exceptions *exceptions = self->state;
    struct in_flight own = {type, thread, !self->capture->paused};
    os_lock(&exceptions->lock);
    if (thrown) {
        if (exceptions->count == MAX_IN_FLIGHT)
            forget(exceptions, 0);
        exceptions->in_flight[exceptions->count++] = own;
    } else {
        for (size_t i = exceptions->count; i--;) {
            const struct in_flight *earlier = &exceptions->in_flight[i];
            if (earlier->thread == own.thread && earlier->type == type) {
                own.recorded = earlier->recorded;
                forget(exceptions, i);
                break;
            }
        }
    }
    os_unlock(&exceptions->lock);
    return own.recorded;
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
    if ((happening->kind != ON_THROWN && happening->kind != ON_CAUGHT) || !happening->object)
        return;
    clr_id id = object_ask_type(happening->object);
    uint32_t thread = threads_current();
    if (!is_to_be_recorded(self, happening->kind == ON_THROWN, thread, id))
        return;
    struct buffer type = {0}, message = {0};
    type_add_name(id, &type);
    if (happening->kind == ON_THROWN) {
        uintptr_t string;
        if (!object_message(happening->object, id, &string))
            do_without_messages(self);
        object_add_string(string, &message);
        struct throw_record record = {happening->ticks, thread, stacks_here(capture->stacks).number,
                                      buffer_text(&type), buffer_text(&message)};
        capture_report(capture, (struct record){RECORD_THROW, .thrown = record});
    } else {
        struct catch_record record = {happening->ticks, thread,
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
    .start = start,
    .hear = hear,
};
