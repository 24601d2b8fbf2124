#include "check/judge.h"

#include "check/reading.h"

#include <math.h>

/* A sampled amount is further off than this about once in 400 recordings. */
#define STANDARD_ERRORS 3.0

static void add_error(struct judgement *judgement, const char *prefix, const struct error *err)
{
    buffer_printf(&judgement->message, "%s%s", prefix, err->message);
    if (*err->hint)
        buffer_printf(&judgement->evidence, "%s\n", err->hint);
}

struct judgement judgement_of_error(const struct rule *rule, const struct error *err)
{
    struct judgement judgement = {rule, RESULT_UNKNOWN};
    add_error(&judgement, "", err);
    return judgement;
}

static enum result decide(unsigned allows, struct range gap)
{
    unsigned possible = (gap.low < 0 ? ALLOWS_LESS : 0) | (gap.high > 0 ? ALLOWS_MORE : 0) |
                        (gap.low <= 0 && gap.high >= 0 ? ALLOWS_EQUAL : 0);
    return !(possible & allows) ? RESULT_FAIL : possible & ~allows ? RESULT_UNKNOWN : RESULT_PASS;
}

static struct amount limit_of(const struct rule *rule, struct amount baseline)
{
    double factor = MAX(1 + rule->percent / 100, 1e-18); /* never 0, for an infinite error's sake */
    return (struct amount){baseline.value + baseline.value * rule->percent / 100 + rule->number,
                           baseline.variance * factor * factor, baseline.step * factor,
                           baseline.more * factor};
}

/* In full where the usual three digits would look like the limit's. */
static void add_number(struct buffer *out, double value, double other, enum unit unit)
{
    struct units_text text = amount_text(value, unit);
    if (unit != UNIT_COUNT && value != other &&
        text_equal(text.text, amount_text(other, unit).text))
        buffer_printf(out, "%s %s", units_count(amount_round(value)).text,
                      unit == UNIT_NS ? "ns" : "B");
    else
        buffer_add_text(out, text.text);
}

static void add_amount(struct buffer *out, struct amount amount, double other, enum unit unit)
{
    struct range range = amount_range(amount, STANDARD_ERRORS);
    bool sampled = amount.step > 0 || amount.variance > 0;
    buffer_add_text(out, isinf(amount.variance) ? "seemingly "
                         : amount.more > 0      ? "at least "
                         : sampled              ? "about "
                                                : "");
    add_number(out, amount.value, other, unit);
    if (!isinf(range.high) && sampled)
        buffer_printf(out, " (%s to %s)", amount_text(range.low, unit).text,
                      amount_text(range.high, unit).text);
    else if (!isinf(range.high) && amount.more > 0)
        buffer_printf(out, " and at most %s", amount_text(range.high, unit).text);
}

static void describe(struct judgement *judgement, const struct reading *now,
                     const struct reading *before)
{
    static const char *const verbs[SOURCES] = {
        [SOURCE_CALLS] = " calls",       [SOURCE_ALLOC] = " allocated",
        [SOURCE_HEAP] = " alive",        [SOURCE_UNDISPOSED] = " never disposed",
        [SOURCE_EXCEPTIONS] = " thrown", [SOURCE_PAUSES] = ""};
    const struct measure *measure = judgement->rule->measure;
    struct buffer *out = &judgement->message;
    add_amount(out, now->amount, judgement->limit, measure->unit);
    buffer_add_text(out, measure->source == SOURCE_CALLS && judgement->range.high == 1
                             ? " call"
                             : verbs[measure->source]);
    buffer_add_text(out, now->of_stretch ? " while it was recorded" : "");
    if (now->dying > 0)
        buffer_printf(out, ", and %s waiting for finalizers",
                      amount_text(now->dying, UNIT_COUNT).text);
    if (!before)
        return;
    buffer_add_text(out, "; baseline ");
    add_amount(out, before->amount, judgement->value, measure->unit);
    buffer_add_text(out, before->of_stretch ? " while that was recorded" : "");
    if (judgement->limit == judgement->baseline)
        return;
    buffer_add_text(out, ", limit ");
    if (measure->unit == UNIT_COUNT && judgement->limit != floor(judgement->limit))
        buffer_printf(out, "%.2f", judgement->limit);
    else if (judgement->limit < 0)
        buffer_add_text(out, amount_change_text(judgement->limit, measure->unit).text);
    else
        add_number(out, judgement->limit, judgement->value, measure->unit);
}

/* Returns whether the reading has a doubt other than its sampling. */
static bool add_doubt(struct judgement *judgement, const struct reading *reading, bool is_baseline)
{
    if (reading->caveats->partial) {
        buffer_printf(&judgement->message, "; the %s is not whole",
                      is_baseline ? "baseline" : "recording");
        ARRAY_EACH (warning, reading->caveats->warnings)
            buffer_printf(&judgement->evidence, "%s\n", *warning);
    } else if (*reading->doubt.message) {
        add_error(judgement, is_baseline ? "; in the baseline, " : "; ", &reading->doubt);
    }
    return reading->caveats->partial || *reading->doubt.message;
}

static void compare(struct judgement *judgement, const struct reading *now,
                    const struct reading *before)
{
    const struct rule *rule = judgement->rule;
    struct amount limit = limit_of(rule, before ? before->amount : (struct amount){0});
    judgement->measured = true;
    judgement->value = now->amount.value;
    judgement->range = amount_range(now->amount, STANDARD_ERRORS);
    judgement->baseline = before ? before->amount.value : 0;
    judgement->limit = limit.value;
    judgement->result = decide(rule->allows, amount_gap(now->amount, limit, STANDARD_ERRORS));
    bool lost = now->caveats->partial || (before && before->caveats->partial);
    if (lost && judgement->result == RESULT_PASS)
        judgement->result = RESULT_UNKNOWN;
    describe(judgement, now, before);
    if (judgement->result == RESULT_FAIL) {
        reading_explain(now, now->amount.value > judgement->baseline ? before : NULL, rule,
                        &judgement->evidence);
    } else if (judgement->result == RESULT_UNKNOWN && !add_doubt(judgement, now, false) &&
               !(before && add_doubt(judgement, before, true))) {
        buffer_add_text(&judgement->message, "; the limit is within the sampling error");
        buffer_add_text(
            &judgement->evidence,
            "Record with --alloc=all, which counts every object, or leave more room.\n");
    }
}

/* A name that only the baseline lacks is spelt right, and there was none of it then. */
struct judgement judge(const struct rule *rule, struct side *side, struct side *baseline,
                       struct caveats *caveats)
{
    struct judgement judgement = {rule, RESULT_UNKNOWN};
    struct reading now, before;
    struct error err = {0};
    bool taken = reading_take(&now, side, rule, &err);
    if (taken)
        caveats_add(caveats, now.caveats, "");
    if (!taken || now.unnamed) {
        add_error(&judgement, "", &err);
    } else if (rule->of_baseline && !reading_take(&before, baseline, rule, &err)) {
        add_error(&judgement, "the baseline: ", &err);
    } else {
        if (rule->of_baseline)
            caveats_add(caveats, before.caveats, "the baseline: ");
        compare(&judgement, &now, rule->of_baseline ? &before : NULL);
    }
    return judgement;
}

void judgement_free(struct judgement *judgement)
{
    buffer_free(&judgement->message);
    buffer_free(&judgement->evidence);
}
