/* Opening a module's metadata for writing moves all its tables, which the runtime reads without a
 * lock. So that is done before anything can use the module, or else while the program is suspended.
 */
#ifndef AGENT_WRITABLE_H
#define AGENT_WRITABLE_H

#include "agent/modules.h"
#include "agent/probe.h"

/* Before a probe wants any of its methods, and with no lock held. If it is false, the module must
 * be left alone, and the recording says why. */
bool writable_prepare(struct instance *instance, struct module *module);

#endif
