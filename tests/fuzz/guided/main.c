/* Usage: guided TARGET CORPUS [SAMPLE...] [-FLAG=VALUE...], with libFuzzer's flags.
 * CORPUS is a folder, to which some seeded inputs are added first; or one input, to repeat it. */
#include "../fuzz.h"
#include "base/need.h"
#include "base/text.h"

#include <stdio.h>
#include <sys/stat.h>

enum { SEEDED_INPUTS = 40 };

/* libFuzzer has the `main`, which calls these. */
int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static fuzz_target *target;
static struct words samples;

static void add_seeded_input(const char *folder, uint64_t seed)
{
    struct buffer input = {0}, mutations = {0}, path = {0};
    fuzz_seed(text_hash(&seed, sizeof seed));
    fuzz_log_into(&input, &mutations);
    target(&samples);
    fuzz_log_into(NULL, NULL);
    buffer_add(&input, mutations.bytes, mutations.size);
    buffer_printf(&path, "%s/seed-%" PRIu64, folder, seed);
    FILE *file = fopen(buffer_text(&path), "wb");
    need(file && fwrite(buffer_text(&input), 1, input.size, file) == input.size && !fclose(file));
    buffer_free(&input);
    buffer_free(&mutations);
    buffer_free(&path);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_replay(reader_of(bytes, size));
    target(&samples);
    return 0;
}

int LLVMFuzzerInitialize(int *count, char ***words)
{
    int argc = *count;
    char **argv = *words;
    static struct words flags;
    struct stat status;
    if (argc < 3 || !(target = fuzz_find_target(argv[1])))
        exit(2);
    need(words_add(&flags, argv[0]) && words_add(&flags, argv[2]));
    for (int i = 3; i < argc; i++)
        need(words_add(*argv[i] == '-' ? &flags : &samples, argv[i]));
    bool is_folder = stat(argv[2], &status) == 0 && S_ISDIR(status.st_mode);
    for (uint64_t seed = 1; is_folder && seed <= SEEDED_INPUTS; seed++)
        add_seeded_input(argv[2], seed);
    *count = (int)flags.count;
    *words = flags.items;
    return 0;
}
