/* The AppDomains. Only .NET Framework has more than one, and there they come and go. Thread-safe.
 */
#ifndef AGENT_DOMAINS_H
#define AGENT_DOMAINS_H

#include "agent/modules.h"

struct domain_list {
    clr_id *items;
    size_t count, capacity;
};

/* Both return false for one that the runtime keeps for its own ends, and that runs no code. */
bool domains_add(clr_id domain);
bool domains_remove(clr_id domain);

void domain_describe(clr_id domain, struct buffer *name);

/* Appends those that the module may have statics in. A domain-neutral one has a set in each. */
bool domains_of_module(const struct module *module, struct domain_list *out);

/* Appends all that are known to be alive, the first one first. */
bool domains_list(struct domain_list *out);

/* Whether the module may be in a sandbox, where code that cannot be verified throws. */
bool domains_may_restrict(const struct module *module);

/* 0 if the runtime does not say. */
clr_id domain_of_module(const struct module *module);

#endif
