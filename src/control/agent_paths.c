#include "control/agent_paths.h"

#include "control/agent_image.h"

static bool install(bool is_32_bit, bool for_good, const char *folder, struct buffer *path,
                    struct error *err)
{
    return for_good ? agent_image_install_for_good(is_32_bit, folder, path, err)
                    : agent_image_install(is_32_bit, path, err);
}

bool agent_paths_install(struct agent_paths *agents, bool for_good, const char *folder,
                         struct error *err)
{
    return install(false, for_good, folder, &agents->of_64, err) &&
           install(true, for_good, folder, &agents->of_32, err);
}

const char *agent_path(struct agent_paths *agents, unsigned bits)
{
    return buffer_text((bits ? bits == 32 : IS_32_BIT) ? &agents->of_32 : &agents->of_64);
}

void agent_paths_free(struct agent_paths *agents)
{
    buffer_free(&agents->of_64);
    buffer_free(&agents->of_32);
}
