#include "agent/domains.h"

#include "agent/runtime.h"
#include "base/text.h"

static os_mutex lock = OS_MUTEX_INIT;
static struct domain_list alive;
static _Atomic clr_id first;

void domain_describe(clr_id domain, struct buffer *name)
{
    com_char wide[1024] = {0};
    uint32_t length;
    COM_CALL(runtime.info, GetAppDomainInfo, domain, COUNT_OF(wide), &length, wide, NULL);
    clr_add_name(name, wide, COUNT_OF(wide));
}

static bool is_internal(clr_id domain)
{
    static const char *const names[] = {"System.Private.CoreLib.dll", "mscorlib.dll",
                                        "EE Shared Assembly Repository", NULL};
    struct buffer name = {0};
    domain_describe(domain, &name);
    bool internal = text_matches_any(names, buffer_text(&name));
    buffer_free(&name);
    return internal;
}

bool domains_add(clr_id domain)
{
    if (is_internal(domain))
        return false;
    os_lock(&lock);
    (void)ARRAY_PUSH(alive, domain);
    if (!first && !runtime.attached)
        first = domain;
    os_unlock(&lock);
    return true;
}

bool domains_remove(clr_id domain)
{
    os_lock(&lock);
    size_t kept = 0;
    ARRAY_EACH (one, alive) {
        if (*one != domain)
            alive.items[kept++] = *one;
    }
    alive.count = kept;
    os_unlock(&lock);
    return !is_internal(domain);
}

bool domains_list(struct domain_list *out)
{
    bool room = true;
    os_lock(&lock);
    ARRAY_EACH (one, alive)
        room = room && ARRAY_PUSH(*out, *one);
    os_unlock(&lock);
    return room;
}

clr_id domain_of_module(const struct module *module)
{
    clr_id assembly = 0, domain = 0;
    if (COM_SUCCEEDS(runtime.info, GetModuleInfo2, module->id, NULL, 0, NULL, NULL, &assembly,
                     NULL))
        COM_CALL(runtime.info, GetAssemblyInfo, assembly, 0, NULL, NULL, &domain, NULL);
    return domain;
}

/* The runtime's own list of a module's domains cannot be asked for during a GC. */
bool domains_of_module(const struct module *module, struct domain_list *out)
{
    clr_id domain = domain_of_module(module);
    if (domain && runtime.framework && is_internal(domain))
        return domains_list(out);
    return !domain || ARRAY_PUSH(*out, domain);
}

/* A profiler cannot ask what an assembly is granted. But the first domain is fully trusted, and so
 * is all in the global assembly cache. */
bool domains_may_restrict(const struct module *module)
{
    return runtime.framework && !module_is_installed(module) &&
           !text_matches("*\\assembly\\GAC_*", module->path) &&
           (!first || domain_of_module(module) != first);
}
