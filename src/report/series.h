/* An amount over time, and whether it is high enough to be a finding. */
#ifndef REPORT_SERIES_H
#define REPORT_SERIES_H

#include "model/weights.h"
#include "report/inquiry.h"

/* Starts with its inquiry, and is otherwise zeroed. */
struct series {
    struct inquiry *inquiry;
    ARRAY(uint64_t) slices;
    uint64_t total;
};

struct threshold {
    uint64_t per_second;
    uint64_t total;       /* over the whole time, at that rate on average */
    uint64_t burst_total; /* or in a row of seconds that each have that rate */
};

/* Leaves out what is not of the inquiry's time. */
void series_add(struct series *series, uint64_t ns, uint64_t amount);

/* Of a probe's weights. Its caveats are left to the view that a finding rests on, unless they say
 * that the series lacks something. */
struct series series_of(struct inquiry *inquiry, enum weight_kind kind);

/* Whether it passes the threshold. If only a burst does, narrows the time to the largest. Frees the
 * series. */
bool series_passes(struct series *series, struct threshold threshold);

#endif
