/* Whether a method's new code may name the type of one of its values.
 *
 * The JIT does more for a type that an instruction names than for one in a signature. It loads it
 * even if only a pointer or a by-ref leads to it, loads the types that it is nested in, and checks
 * that the method has access. Each of those can make a method throw that would have run. */
#ifndef AGENT_VALUES_NAMING_H
#define AGENT_VALUES_NAMING_H

#include "agent/modules.h"

/* `owner` is the method's type. `indirect` if a pointer or a by-ref leads to the value. */
bool naming_is_harmless(struct module *module, clr_token owner, struct reader type, bool indirect);

#endif
