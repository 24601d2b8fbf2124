/* The variables that make a runtime load the agent. */
#ifndef CONTROL_ENVIRONMENT_H
#define CONTROL_ENVIRONMENT_H

#include "format/options.h"

/* Appends the NAME=VALUE settings for a program that would otherwise have `inherited`. Fails if
 * that would displace another profiler. */
bool environment_for_agent(const struct options *options, const struct words *inherited,
                           const char *library, struct words *settings, struct error *err);

/* `dotnet test` kills a test host 100 ms after its last test, which would cut its recording short.
 * Appends the setting that gives it longer, unless the user has one. */
void environment_spare_test_hosts(const struct options *options, const struct words *inherited,
                                  struct words *settings);

void environment_set(struct words *settings, const char *name, const char *value);

/* The same, in place of the setting of that name if there is one. */
void environment_replace(struct words *settings, const char *name, const char *value);

/* NULL if it is unset. */
const char *environment_find(const struct words *settings, const char *name);

struct environment_name {
    char text[128];
};

struct environment_name environment_name_of(const char *setting);

/* Appends a copy in which COR_*, which .NET Framework reads, has taken the place of CORECLR_*. */
void environment_of_framework(const struct words *environment, struct words *renamed);

/* Appends a copy as .NET 11 and later read it: a profiler's DOTNET_* have taken the place of its
 * CORECLR_*. */
void environment_of_net11(const struct words *environment, struct words *renamed);

/* Appends a list of notification profilers, without our agent. */
void environment_other_notified(const char *others, struct buffer *list);

/* As the runtime reads a switch: a hexadecimal number, and anything else counts as unset. */
bool environment_is_on(const struct words *environment, const char *name);
bool environment_is_off(const struct words *environment, const char *name);

/* Whether the main slot's variables are meant for our agent, even if they have a slip in them. */
bool environment_means_agent(const struct words *environment);

/* Fails if it gives the main slot to another profiler. */
bool environment_leaves_main_slot(const struct words *environment, struct error *err);

#endif
