/* A target makes one input from choices and mutations, and says whether it got past the first
 * checks. Those come from a seed (main.c) or from libFuzzer (guided/main.c), so a target keeps no
 * state that bears on them. To add one, add its line in targets.c. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "base/reader.h"
#include "base/words.h"

/* When libFuzzer's choices run out it gives `limit - 1`, so let 0 stand for what is unusual. */
uint32_t fuzz_below(size_t limit);

#define PICK(list) (list)[fuzz_below(COUNT_OF(list))]

/* A few changes. The result is in a block of its exact size, so that ASan sees any overrun. */
struct buffer fuzz_mutate(const void *bytes, size_t size);

/* The same, up to a NUL. Free it. */
char *fuzz_mutate_text(const char *text);

/* The same, in place. */
void fuzz_spoil(struct buffer *bytes);

/* For a reader that takes only a file. */
void fuzz_save(const char *path, const struct buffer *bytes);

/* Small, or near a power of two. */
uint64_t fuzz_wild_number(void);

/* Ends the run as a crash does, for an answer that cannot be right. */
#define EXPECT(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *what, const char *file, int line);

static inline struct reader reader_for(const struct buffer *buffer)
{
    return reader_of(buffer->bytes, buffer->size);
}

/* For the two drivers. An input is the bytes of the choices, and then each mutation. */
typedef bool fuzz_target(const struct words *samples);
fuzz_target *fuzz_find_target(const char *name);
void fuzz_seed(uint64_t seed);
void fuzz_log_into(struct buffer *choices, struct buffer *mutations);
void fuzz_replay(struct reader input);

/* Recordings: the samples, or one that is made up. */
fuzz_target fuzz_recording, fuzz_made_up, fuzz_heap;

fuzz_target fuzz_il, fuzz_inlinings, fuzz_eh_frame, fuzz_prologs, fuzz_payloads, fuzz_control,
    fuzz_diagnostics, fuzz_proc, fuzz_http, fuzz_reply, fuzz_text, fuzz_options, fuzz_values,
    fuzz_condition, fuzz_rules, fuzz_sql, fuzz_bare_code, fuzz_landmarks, fuzz_executable,
    fuzz_keys, fuzz_event_log, fuzz_parcel, fuzz_rows, fuzz_spool, fuzz_span, fuzz_unwind_data;

/* Its sample is an assembly. */
fuzz_target fuzz_metadata;

/* Their samples are a file and its id: a PDB or an assembly that embeds one, and a library. */
fuzz_target fuzz_pdb, fuzz_assembly, fuzz_library;

#endif
