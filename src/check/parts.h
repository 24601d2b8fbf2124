/* Groups the entries of a survey. */
#ifndef CHECK_PARTS_H
#define CHECK_PARTS_H

#include "check/survey.h"

/* Entries that belong together. */
struct part {
    const char *name;
    const char *file; /* or NULL; where most of it is */
    uint64_t line;
    uint32_t stack; /* the same */
    double largest, stays;
    bool is_users;
    struct amount of[FACETS];
};

/* Starts zeroed. */
struct parts {
    ARRAY(struct part) all;
    struct intern names; /* numbered as `all` */
};

struct part *parts_find(struct parts *parts, const char *name); /* adds it if it is new */

/* Under its subject, or under the innermost method of the user's. `facet` picks the place. */
void parts_add(struct parts *parts, struct recording *recording, const struct entry *entry,
               bool by_method, enum facet facet);
void parts_free(struct parts *parts);

#endif
