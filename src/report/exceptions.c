/* Storms of exceptions, and one that ended the program. */
#include "model/events.h"
#include "report/series.h"

enum {
    THROW_NS = 10 * 1000, /* about what one costs; only for the order of findings */
};

static const struct threshold storm = {50, 200, 1000};

struct last_throw {
    uint64_t ns, thread;
    uint32_t stack;
    bool caught;
    struct buffer type, message;
};

static bool has_aborted(const struct process *process)
{
    return process->has_exit && exit_is_abort(process->exit);
}

/* An await throws an exception again, far from where it arose. */
static bool passes_on(struct inquiry *inquiry, struct last_throw *last,
                      const struct throw_record *thrown, uint32_t stack)
{
    if (!text_equal(buffer_text(&last->type), thrown->type) ||
        !text_equal(buffer_text(&last->message), thrown->message))
        return false;
    stack_show(inquiry->recording, stack, &inquiry->shown);
    ARRAY_EACH (frame, inquiry->shown) {
        if (frame->is_users)
            break;
        if (text_ends(frame_name(inquiry->recording, frame), ".ExceptionDispatchInfo.Throw"))
            return true;
    }
    return false;
}

static void tell_crash(struct inquiry *inquiry, struct last_throw *last)
{
    if (!last->type.size || last->caught || inquiry->selection.to_ns != UINT64_MAX)
        return;
    stack_show(inquiry->recording, last->stack, &inquiry->shown);
    const struct shown_frame *user = stack_users_frame(&inquiry->shown),
                             place = user ? *user : (struct shown_frame){0};
    const char *method = frame_name(inquiry->recording, user);
    finding_begin(inquiry, "crash", 1, "The program aborted after a %s that nothing caught.",
                  buffer_text(&last->type));
    finding_say(inquiry, "Thrown at %s in %s: \"%s\"", units_duration(last->ns).text,
                inquiry_place(inquiry, method, place.file, place.line),
                buffer_text(&last->message));
    finding_locate(inquiry, method, place.file, place.line);
    finding_command(inquiry, "exceptions", "", NULL);
}

static void tell_storm(struct inquiry *inquiry, const struct answer *places)
{
    uint64_t count = 0;
    for (size_t row = 0; row < places->rows; row++)
        count += NUMBER_AT(*places, row, "count");
    finding_begin(inquiry, "exceptions", THROW_NS * share_of(count, inquiry_ns(inquiry)),
                  "%s exceptions were thrown %s, %s a second; the commonest is %s.",
                  units_count(count).text, inquiry_when(inquiry),
                  units_count(rate_of(count, inquiry_ns(inquiry))).text,
                  TEXT_AT(*places, 0, "type"));
    for (size_t row = 0; row < MIN(places->rows, MOST_OF_A_KIND); row++) {
        const char *thrower = TEXT_AT(*places, row, "thrown_in"),
                   *caller = TEXT_AT(*places, row, "called_from"),
                   *catcher = TEXT_AT(*places, row, "caught_in"),
                   *file = TEXT_AT(*places, row, "file");
        uint64_t own = NUMBER_AT(*places, row, "count"), line = NUMBER_AT(*places, row, "line");
        if (row && own < count / 10)
            break;
        bool indirect = caller && thrower && !text_equal(caller, thrower);
        finding_say(inquiry, "%s %s from %s%s%s, %s%s.", units_count(own).text,
                    inquiry_short_type(inquiry, TEXT_AT(*places, row, "type")),
                    indirect ? thrower : "", indirect ? " under " : "",
                    inquiry_place(inquiry, caller ? caller : thrower, file, line),
                    catcher ? "caught in " : "with no handler seen", catcher ? catcher : "");
        if (!row)
            finding_locate(inquiry, caller ? caller : thrower, file, line);
    }
    finding_command(inquiry, "exceptions", "--by place", NULL);
}

static void look_for_crash(struct inquiry *inquiry)
{
    struct last_throw last = {0};
    struct activity activity = inquiry_activity(inquiry);
    for (struct record record; activity_next(&activity, &record);) {
        const struct throw_record *thrown = &record.thrown;

        if (record.kind == RECORD_CATCH)
            last.caught |= record.caught.thread == last.thread;
        if (record.kind != RECORD_THROW ||
            !activity_selects(&activity, thrown->ticks, thrown->thread))
            continue;
        uint64_t ns = activity_ns(&activity, thrown->ticks);

        if (ns < last.ns)
            continue;
        uint32_t stack = activity_stack(&activity, thrown->stack);
        if (passes_on(inquiry, &last, thrown, stack))
            stack = last.stack;
        last = (struct last_throw){ns, thrown->thread, stack, false, last.type, last.message};
        buffer_clear(&last.type);
        buffer_clear(&last.message);
        buffer_add_text(&last.type, thrown->type);
        buffer_add_text(&last.message, thrown->message);
    }
    tell_crash(inquiry, &last);
    buffer_free(&last.type);
    buffer_free(&last.message);
}

void look_for_exceptions(struct inquiry *inquiry)
{
    if (!inquiry_needs(inquiry, "exceptions"))
        return;
    if (has_aborted(inquiry->process))
        look_for_crash(inquiry);
    struct series series = series_of(inquiry, WEIGHT_EXCEPTIONS);
    struct answer places = {0};
    if (series_passes(&series, storm) &&
        inquiry_ask(inquiry, &places, &exceptions_view, "--by place") && places.rows)
        tell_storm(inquiry, &places);
    answer_free(&places);
}
