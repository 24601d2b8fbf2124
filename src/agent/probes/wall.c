/* --wall: what each thread does, as time goes by. For `stacks`, the same once. */
#include "agent/census.h"
#include "agent/probes/table.h"
#include "agent/worker.h"

struct wall {
    struct census census;
    uint64_t repeated_ns, due_ns;
};

static bool wanted(const struct options *options)
{
    return options->wall_hz || options->stacks;
}

static bool start(struct instance *self)
{
    struct wall *wall = self->state;
    wall->census = (struct census){
        self->capture, self->capture->options.stacks ? CENSUS_ALL_STACKS : CENSUS_BLOCKED, true,
        .lock = OS_MUTEX_INIT};
    wall->repeated_ns = os_monotonic_ns();
    return true;
}

static void hear(struct instance *self, const struct happening *happening)
{
    census_hear(&((struct wall *)self->state)->census, happening);
}

static void tick(struct instance *self)
{
    struct wall *wall = self->state;
    struct capture *capture = self->capture;
    uint64_t now_ns = os_monotonic_ns();
    if (capture->options.stacks) {
        capture->has_all = capture->has_all || census_take(&wall->census);
    } else if (capture->paused) {
        census_clear(&wall->census);
    } else if (now_ns >= wall->due_ns) {
        /* At a low rate, ticks come more often than it is due. */
        uint64_t period_ns = NS_PER_SECOND / capture->options.wall_hz;
        wall->due_ns = period_ns > WORKER_PERIOD_NS ? now_ns + period_ns - WORKER_PERIOD_NS / 2 : 0;
        census_take(&wall->census);
        if (now_ns - wall->repeated_ns >= THREAD_STATE_REPEAT_NS) {
            census_repeat(&wall->census);
            wall->repeated_ns = now_ns;
        }
    }
}

static void stop(struct instance *self)
{
    ARRAY_FREE(((struct wall *)self->state)->census.threads);
}

const struct probe wall_probe = {
    .wanted = wanted,
    .events = CLR_STACKS,
    .subject = NOTICE_SAMPLES,
    .state_bytes = sizeof(struct wall),
    .start = start,
    .hear = hear,
    .tick = tick,
    .stop = stop,
};
