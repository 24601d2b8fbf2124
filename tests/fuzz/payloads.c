/* The runtime's events. Each payload is read as every kind. */
#include "agent/clr/payloads.h"
#include "fuzz.h"

/* A list must fill its event, which one of a random length would seldom do. */
static struct payload_list list_of(struct reader data, size_t item_bytes)
{
    struct payload_list list = payload_list(data);
    if (fuzz_below(4))
        list.items.left = MIN(list.items.left, list.left * item_bytes);
    return list;
}

bool fuzz_payloads(UNUSED const struct words *samples)
{
    uint8_t sample[100];
    for (size_t i = 0; i < sizeof sample; i++)
        sample[i] = i == 4 ? 3 : (i > 4 && i < 8) || i / 2 == 16 ? 0 : (uint8_t)(i + 1);
    struct buffer bytes = fuzz_mutate(sample, sizeof sample);
    struct reader data = reader_for(&bytes);
    struct allocation_payload allocation;
    struct event_class class;
    bool read = payload_allocation(data, fuzz_below(2), &allocation);
    read &= payload_class(data, &class);
    payload_contention(data);

    struct payload_list roots = list_of(data, 21), handles = list_of(data, 24),
                        moves = list_of(data, 24);
    uint32_t count = roots.left, found[3] = {0};
    for (struct root_payload root; payload_next_root(&roots, &root);)
        found[0]++;
    for (struct dependent_payload handle; payload_next_dependent(&handles, &handle);)
        found[1]++;
    for (struct move_payload move; payload_next_move(&moves, &move);)
        found[2]++;
    EXPECT(found[0] == count || roots.items.failed);
    EXPECT(found[1] == count || handles.items.failed);
    EXPECT(found[2] == count || moves.items.failed);
    buffer_free(&bytes);
    return read && found[0] == count;
}
