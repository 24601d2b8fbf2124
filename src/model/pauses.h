/* When a process's probes were switched off, by --paused or `ctl pause`. */
#ifndef MODEL_PAUSES_H
#define MODEL_PAUSES_H

#include "model/selection.h"

/* How much of the range they were paused for; 0 if that is not known. */
uint64_t pauses_ns(const struct recording *recording, const struct process *process,
                   struct time_range range);

/* Whether --keep has evicted the marks that tell. What is kept is then all paused, or none of it.
 */
bool pauses_are_unknown(const struct process *process);

#endif
