#include "base/text.h"
#include "fuzz.h"

static const struct {
    const char *name;
    fuzz_target *run;
} targets[] = {
    {"assembly", fuzz_assembly},
    {"bare_code", fuzz_bare_code},
    {"condition", fuzz_condition},
    {"control", fuzz_control},
    {"diagnostics", fuzz_diagnostics},
    {"eh_frame", fuzz_eh_frame},
    {"event_log", fuzz_event_log},
    {"executable", fuzz_executable},
    {"heap", fuzz_heap},
    {"http", fuzz_http},
    {"il", fuzz_il},
    {"inlinings", fuzz_inlinings},
    {"keys", fuzz_keys},
    {"landmarks", fuzz_landmarks},
    {"library", fuzz_library},
    {"made_up", fuzz_made_up},
    {"metadata", fuzz_metadata},
    {"options", fuzz_options},
    {"parcel", fuzz_parcel},
    {"payloads", fuzz_payloads},
    {"pdb", fuzz_pdb},
    {"proc", fuzz_proc},
    {"prologs", fuzz_prologs},
    {"recording", fuzz_recording},
    {"reply", fuzz_reply},
    {"rows", fuzz_rows},
    {"rules", fuzz_rules},
    {"span", fuzz_span},
    {"spool", fuzz_spool},
    {"sql", fuzz_sql},
    {"text", fuzz_text},
    {"unwind_data", fuzz_unwind_data},
    {"values", fuzz_values},
};

fuzz_target *fuzz_find_target(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (text_equal(targets[i].name, name))
            return targets[i].run;
    }
    return NULL;
}
