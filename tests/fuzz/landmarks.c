/* The search of the runtime's machine code for the entry points of its GC. */
#include "agent/probes/heap/landmarks.h"
#include "fuzz.h"

enum { MARGIN = 128, SIZE = 2 * MARGIN + 160 };

#define CODE(text)                                \
    {                                             \
        (const uint8_t *)(text), sizeof(text) - 1 \
    }

/* In each, the flag is at the first byte. */
static const struct reader stretches[] = {
    CODE("\xc6\x05\xf9\xff\xff\xff\x01\x48\x8d\x05\0\0\0\0\x48\x8b\x38\x48\x8b\x07\xbe\xff\xff\xff"
         "\xff\x31\xd2\xb9\x02\0\0\0\xff\x90\x08\0\0\0\0\0\0\xc6\x05\xd0\xff\xff\xff\0"
         "\xcc\xff\xff\xff\0\0\0\0\xe8\0\0\0\0\x85\xc0\x74\x05\xe8\0\0\0\0\xe8\0\0\0\0\x41\x89\xc7"
         "\xe8\0\0\0\0\x89\xc1\x44\x09\xf9\x74\x0c\x31\xff\x44\x89\xfe\x89\xc2\xe8\0\0\0\0"),
    CODE("\xc6\x05\xf9\xff\xff\xff\x01\x48\x8b\x0d\0\0\0\0\x48\x8b\x01\x41\xb9\x02\0\0\0\x45\x33"
         "\xc0\x83\xca\xff\x48\x8b\x80\x08\0\0\0\xff\x15\0\0\0\0\x8b\xd8\x89\x44\x24\0\x40\x88\x3d"
         "\xc9\xff\xff\xff\xc6\x05\xc2\xff\xff\xff\x01\xb1\x01\xe8\x07\0\0\0\xc6\x05\xb4\xff\xff"
         "\xff\0\x33\xc9\xe9\x05\0\0\0\xb9\x01\0\0\0\xe8\0\0\0\0"),
};

static void search_arm64(void)
{
    static const uint32_t sample[] = {
        0x90000008, 0x90000013, 0x52800029, 0xf9400108, 0x39000269, 0xf9400100, 0xf9400008,
        0xf9400108, 0x12800001, 0x2a1f03e2, 0x52800043, 0xd63f0100, 0x3900027f, 0,
        0,          0,          0x90000013, 0x52800028, 0xf9400273, 0x39000268, 0x94000000,
        0x34000040, 0x94000000, 0x94000000, 0x2a0003f4, 0x94000000, 0x2a140008, 0x340000a8,
        0x2a0003e2, 0x2a1f03e0, 0x2a1403e1, 0x94000000, 0x3900027f};
    struct buffer code = fuzz_mutate(sample, sizeof sample);
    landmarks_find_arm64(reader_for(&code), &(struct landmarks){0});
    buffer_free(&code);
}

bool fuzz_landmarks(UNUSED const struct words *samples)
{
    uint8_t sample[SIZE] = {0};
    struct reader stretch = PICK(stretches);
    memcpy(sample + (fuzz_below(2) ? MARGIN + 8 : fuzz_below(SIZE - stretch.left + 1)),
           stretch.next, stretch.left);
    struct buffer code = fuzz_mutate(sample, sizeof sample);
    bool found = landmarks_find_x64(reader_for(&code), &(struct landmarks){0});
    buffer_free(&code);
    search_arm64();
    return found;
}
