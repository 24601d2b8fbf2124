#include "report/series.h"

enum { MAX_SLICES = 100 * 1000 };

static uint64_t slice_seconds(const struct inquiry *inquiry)
{
    return inquiry_ns(inquiry) / NS_PER_SECOND / MAX_SLICES + 1;
}

void series_add(struct series *series, uint64_t ns, uint64_t amount)
{
    const struct inquiry *inquiry = series->inquiry;
    if (inquiry->recording->merged) { /* its sums are of no one time */
        series->total += amount;
        return;
    }
    if (ns < inquiry->from_ns || ns > inquiry->to_ns)
        return;
    size_t slice = (ns - inquiry->from_ns) / NS_PER_SECOND / slice_seconds(inquiry);
    need(ARRAY_EXTEND(series->slices, slice + 1));
    series->slices.items[slice] += amount;
    series->total += amount;
}

static void hear(void *series, const struct weight *weight)
{
    series_add(series, weight->end_ns, weight->value);
}

struct series series_of(struct inquiry *inquiry, enum weight_kind kind)
{
    struct series series = {inquiry};
    struct caveats caveats = {0};
    struct activity activity = inquiry_activity(inquiry);
    activity.caveats = &caveats;
    weights_read(kind, &activity, (struct weight_listener){hear, &series});
    if (caveats.partial)
        caveats_add(&inquiry->query->caveats, &caveats, "");
    caveats_free(&caveats);
    return series;
}

bool series_passes(struct series *series, struct threshold threshold)
{
    struct inquiry *inquiry = series->inquiry;
    uint64_t seconds = slice_seconds(inquiry), sum = 0, most = 0;
    size_t length = 0, first = 0, end = 0;
    for (size_t i = 0; i < series->slices.count; i++) {
        bool high = series->slices.items[i] >= threshold.per_second * seconds;
        sum = high ? sum + series->slices.items[i] : 0;
        length = high ? length + 1 : 0;
        if (sum > most) {
            most = sum;
            end = i + 1;
            first = end - length;
        }
    }
    ARRAY_FREE(series->slices);
    if (series->total >= threshold.total &&
        rate_of(series->total, inquiry_ns(inquiry)) >= threshold.per_second)
        return true;
    if (most < threshold.burst_total)
        return false;
    inquiry_narrow(inquiry, inquiry->from_ns + first * seconds * NS_PER_SECOND,
                   inquiry->from_ns + end * seconds * NS_PER_SECOND);
    return true;
}
