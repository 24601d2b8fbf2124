/* Memory that a program could do without, and what commonly keeps it. */
#ifndef MODEL_HEAP_FINDINGS_H
#define MODEL_HEAP_FINDINGS_H

#include "model/heap/paths.h"

/* Findings that are only about size are left out below this. */
enum { FINDING_LEAST_BYTES = 10 * 1000 };

struct finding {
    const char *name; /* such as "duplicate_strings" */
    const char *type; /* or NULL */
    uint64_t wasted_bytes, count;
    const char *detail;
    uint32_t object, step; /* the largest example and its path; or 0 */
    uint64_t object_bytes;
    uint64_t pid;
};

/* Starts zeroed. It can take one snapshot of each process. */
struct findings {
    ARRAY(struct finding) all;
    struct paths paths;
    struct intern texts;
};

/* The heap has its slots. */
void findings_add(struct findings *findings, struct heap *heap);
void findings_sort(struct findings *findings);
void findings_free(struct findings *findings);

/* What the files that look for findings share. */
struct inspection {
    struct findings *findings;
    struct heap *heap;
    const uint32_t *step_of; /* by object; 0 for a dead one */
    struct map tallies;
};

/* Adds to the finding of that name and of the object's type. `name` is known by its address. */
struct finding *inspection_tally(struct inspection *inspection, const char *name, uint32_t object,
                                 uint64_t count, uint64_t bytes);

/* Starts a finding that stands by itself. */
void inspection_report(struct inspection *inspection, struct finding finding, const char *format,
                       ...) PRINTF_LIKE(3, 4);

void inspect_subscribers(struct inspection *inspection); /* needs no steps */
void inspect_disposed(struct inspection *inspection);

/* The live strings by their hashes. inspect_strings takes it over once all have been counted. */
struct string_census {
    struct string_value *all;
    uint64_t room;
    uint64_t scramble; /* random, so that no file can make its hashes crowd together */
};

struct string_census string_census_begin(const struct inspection *inspection);
void string_census_count(struct string_census *census, uint32_t string, uint64_t hash);
void inspect_strings(struct inspection *inspection, struct string_census *census);

#endif
