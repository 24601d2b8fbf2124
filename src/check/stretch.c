#include "check/stretch.h"

#include "model/pauses.h"
#include "model/test_choice.h"

bool stretch_check(const struct recording *recording, const struct selection *selection,
                   enum source source, const struct survey *survey, bool *is_part,
                   struct error *err)
{
    if (source == SOURCE_HEAP)
        return true;
    bool pausable = source != SOURCE_PAUSES; /* GCs are always recorded */
    bool ran = false, watched = false, missed = false, unknown = false;
    EACH_SELECTED (process, selection, recording) {
        struct time_range range = selection_range(selection, recording, process);
        if (selection->tests)
            test_choice_narrow(selection->tests, process, &range.from_ns, &range.to_ns);
        if (!time_range_ns(range))
            continue;
        uint64_t paused_ns = pausable ? pauses_ns(recording, process, range) : 0;
        ran = true;
        watched |= paused_ns < time_range_ns(range);
        missed |= paused_ns > 0;
        unknown |= pausable && pauses_are_unknown(process);
        *is_part |= paused_ns || (!selection->tests &&
                                  (process->attached || process->end.reason == END_FINISHED));
    }
    if (!ran && !selects_all_time(selection))
        return error_set(
            err,
            "`clrsight info FILE` tells how long it is, and `clrsight tests FILE` when tests ran.",
            "the recording has nothing of that between --from and --to");
    if (unknown && !survey->entries.count)
        return error_set(err, "Record without pauses, or raise --keep.",
                         "the probes may have been paused all that time; --keep has evicted the "
                         "marks that tell");
    return !missed || (watched && !selection->tests) ||
           error_set(err, "Record without --paused, or resume earlier.",
                     "the probes were paused %s",
                     selection->tests ? "while that test ran" : "all that time");
}
