#include "fleet/destination.h"

#include "base/siphash.h"
#include "base/text.h"
#include "fleet/remote.h"

#include <stdio.h>

/* The first is the default. */
static const struct back_end *const back_ends[] = {&clickhouse_back_end, &pyroscope_back_end};

const struct flag destination_flags[] = {
    {"--backend", "NAME", "clickhouse, or pyroscope (the default for a URL that ends in /ingest)",
     .choices = "clickhouse|pyroscope"},
    {0},
};

void parcel_name(char id[PARCEL_ID_BYTES + 1], const void *identity, size_t size)
{
    static const uint64_t keys[2][2] = {{1, 2}, {3, 4}};
    snprintf(id, PARCEL_ID_BYTES + 1, "%016" PRIx64 "%016" PRIx64, siphash(keys[0], identity, size),
             siphash(keys[1], identity, size));
}

void loss_add(struct loss *loss, const struct loss *more)
{
    loss->from_unix_ns = MIN(loss->from_unix_ns, more->from_unix_ns);
    loss->to_unix_ns = MAX(loss->to_unix_ns, more->to_unix_ns);
    loss->parcels += more->parcels;
}

static bool check_flags(const struct back_end *chosen, const struct arguments *arguments,
                        struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(back_ends); i++) {
        for (const struct flag *flag = back_ends[i]->flags; flag && flag->name; flag++) {
            if (back_ends[i] != chosen && flags_find(arguments, flag->name))
                return error_usage(err, "Leave it out.", "%s is for %s, and this is sent to %s",
                                   flag->name, back_ends[i]->name, chosen->name);
        }
    }
    return true;
}

bool destination_open(struct destination *destination, const struct arguments *arguments,
                      struct error *err)
{
    if (!remote_open(arguments, &destination->client, err))
        return false;
    const char *names[COUNT_OF(back_ends) + 1] = {0};
    size_t chosen = 0;
    for (size_t i = 0; i < COUNT_OF(back_ends); i++) {
        names[i] = back_ends[i]->name;
        if (back_ends[i] == &pyroscope_back_end &&
            text_ends(destination->client.url.path, "/ingest"))
            chosen = i;
    }
    if (!flags_choice(arguments, "--backend", names, &chosen, err) ||
        !check_flags(back_ends[chosen], arguments, err))
        return false;
    destination->back_end = back_ends[chosen];
    return !destination->back_end->open || destination->back_end->open(destination, arguments, err);
}

void destination_close(struct destination *destination)
{
    if (destination->back_end && destination->back_end->close)
        destination->back_end->close(destination);
    client_close(&destination->client);
}
