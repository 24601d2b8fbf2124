/* Time that was added up by stack, as a profile like that of calls. */
#ifndef MODEL_SAMPLED_PROFILE_H
#define MODEL_SAMPLED_PROFILE_H

#include "model/profile.h"
#include "model/time_spent.h"

struct sampled_profile {
    struct profile profile;
    ARRAY(struct tally_detail {
        struct split total;
        uint64_t line;
        const char *file;
        /* A stack adds to a total once, however it recurses. */
        const struct time_share *last_share;
    }) details; /* one for each tally */
    uint64_t whole_ns;
    uint64_t cut_ns, broken_ns; /* in stacks that lack their outer frames */
};

/* `callees` is for GROUP_BY_CALLER. */
void sampled_profile_build(struct sampled_profile *out, struct recording *recording,
                           const struct time_spent *spent, enum grouping grouping,
                           struct method_filter *callees);
void sampled_profile_free(struct sampled_profile *profile);

#endif
