#include "cli/live.h"

#include "base/need.h"
#include "cli/attached.h"
#include "control/target.h"
#include "os/channel.h"
#include "os/child.h"

static void observe(void *observer, const struct chunk *chunk, const uint8_t *payload)
{
    struct live *live = observer;
    live->observe_for_monitor(&live->monitor, chunk, payload);
    live->observe(live->context, chunk, payload);
}

static bool read_options(struct live *live, const struct arguments *arguments,
                         const struct words *more, struct error *err)
{
    static const struct flag *const tables[] = {probe_flags, scope_flags, inner_value_flags, NULL};
    struct arguments all;
    bool read = flags_parse(tables, more->items, more->count, false, &all, err);
    ARRAY_EACH (argument, arguments->flags)
        need(ARRAY_PUSH(all.flags, *argument));
    read = read && options_from_arguments(&all, &live->options, err);
    live->options.max_size = UINT64_MAX / 2;
    live->options.min_free = 0;
    flags_free(&all);
    return read;
}

bool live_begin(struct live *live, const char *target, const struct arguments *arguments,
                const struct words *more, struct error *err)
{
    live->target.root = live->attachment.channel = -1;
    if (!read_options(live, arguments, more, err) ||
        !target_find(target, flags_find(arguments, "--wait"), &live->target, err) ||
        !writer_open(&live->writer, OS_NULL_DEVICE, &live->options, err))
        return false;
    live->has_writer = true;
    monitor_attach(&live->monitor, &live->writer, false);
    live->monitor.recording.keeps_stacks = true;
    live->observe_for_monitor = live->writer.observe;
    live->writer.observe = observe;
    live->writer.observer = live;
    live->interrupts = os_take_interrupts();
    struct attached_request request = {&live->target, &live->options, &live->writer,
                                       live->allowance};
    live->began = attach_open(&live->attachment, &live->target, live->options.text, err) &&
                  attached_start(&live->attachment, request, &live->drain, err);
    return live->began;
}

bool live_step(struct live *live)
{
    struct os_wait waits[] = {{.handle = live->attachment.channel}, {.handle = live->interrupts}};
    if (!live->idle_ms)
        live->drain.open_due_ns = 0; /* also the slots that are not full */
    int ms = drain_step(&live->drain);
    os_wait_any(waits, COUNT_OF(waits), ms == DRAIN_IDLE_MS ? MAX(ms, live->idle_ms) : ms);
    live->vanished = waits[0].ready;
    return !waits[0].ready && !waits[1].ready && !drain_is_over(&live->drain);
}

void live_end(struct live *live)
{
    if (!live->began)
        return;
    live->began = false;
    drain_end(&live->drain, live->vanished ? END_VANISHED : END_FINISHED);
    writer_close(&live->writer);
    live->writer_closed = true;
    live->restored = attached_leave(&live->attachment);
}

void live_free(struct live *live)
{
    live_end(live);
    if (live->has_writer) {
        if (!live->writer_closed)
            writer_close(&live->writer);
        attach_close(&live->attachment);
        monitor_free(&live->monitor);
    }
    os_target_close(&live->target);
    options_free(&live->options);
}
