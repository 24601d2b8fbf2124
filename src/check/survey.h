/* What each probe saw, added up in one shape, for `check` and `diff` to filter and to group. */
#ifndef CHECK_SURVEY_H
#define CHECK_SURVEY_H

#include "check/amount.h"
#include "model/activity.h"

enum source {
    SOURCE_CPU,
    SOURCE_WALL,
    SOURCE_LOCKS,
    SOURCE_CALLS,
    SOURCE_ALLOC,
    SOURCE_HEAP, /* live objects, in each process's last snapshot */
    SOURCE_UNDISPOSED,
    SOURCE_EXCEPTIONS,
    SOURCE_PAUSES,
    SOURCES
};

enum facet { FACET_COUNT, FACET_SIZE /* bytes, or time */, FACETS };

struct entry {
    const char *subject; /* a type; of calls, a method; of a pause, the GC; or "" */
    uint32_t stack;      /* a place in recording.stacks, or 0 */
    bool is_users;       /* a live object's type is, or the code that created a disposable one */
    bool is_platforms;   /* work in which only a test platform has a part */
    double dying;        /* objects that only wait for a finalizer; `of` leaves them out */
    double stays; /* of CPU time: its variance, if only samples that start a stay are chance */
    struct amount of[FACETS];
};

/* The subject that has all the objects which only wait for a finalizer. */
#define SUBJECT_DYING "(objects that wait for finalizers)"

/* Starts zeroed. */
struct survey {
    ARRAY(struct entry) entries;
    struct amount unseen[FACETS]; /* the error of any sum of them, even of none */
    bool untimed;                 /* it has no sizes */
    bool biased;                  /* only the sum of all can be trusted */
    struct caveats caveats;
    struct intern texts;
    struct map places;
};

/* The parts of one recording that are asked about. Start with the first fields set. */
struct side {
    struct recording *recording;
    struct selection selection;
    const char *snapshot;             /* as for --snapshot, or NULL */
    const struct side *compared_with; /* of the older side: see side_scale */

    ARRAY(struct kept_survey *) kept;
};

/* Remembers its answers, which the side owns. NULL if the recording lacks that probe. */
const struct survey *side_survey(struct side *side, enum source source,
                                 const struct selection *selection, struct error *err);

/* Two fleets differ in size, and their spans in length. If either side was pulled, the sums of the
 * older one are scaled to the time for which the processes of the newer were watched. */
void side_scale(struct side *old, const struct side *new);

void side_free(struct side *side);

#endif
