/* Whether the probes were watching during the time that is asked about. */
#ifndef CHECK_STRETCH_H
#define CHECK_STRETCH_H

#include "check/survey.h"

/* A rule or a comparison is about the stretch that the user chose to record, but there must be one;
 * and a test must be all in it. `is_part` is set if the program also ran outside it. */
bool stretch_check(const struct recording *recording, const struct selection *selection,
                   enum source source, const struct survey *survey, bool *is_part,
                   struct error *err);

#endif
