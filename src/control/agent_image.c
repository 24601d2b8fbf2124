#include "control/agent_image.h"

#include "base/text.h"
#include "os/embed.h"
#include "os/file.h"
#include "os/install.h"

#include <stdio.h>

OS_EMBED(agent_image, OS_FILE_BYTES(AGENT_PATH));
#ifdef OTHER_AGENT_PATH
OS_EMBED(other_image, OS_FILE_BYTES(OTHER_AGENT_PATH));
#else
OS_EMBED(other_image, "");
#endif

struct reader agent_image(bool is_32_bit)
{
    return is_32_bit == IS_32_BIT
               ? reader_of(agent_image_start,
                           (uintptr_t)agent_image_end - (uintptr_t)agent_image_start)
               : reader_of(other_image_start,
                           (uintptr_t)other_image_end - (uintptr_t)other_image_start);
}

struct file_name {
    char text[64];
};

/* Each build has its own, so a library that a process has loaded is never written over. */
static struct file_name name_of(struct reader image)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, OS_LIBRARY_FILE("clrsight-%016" PRIx64),
             text_hash(image.next, image.left));
    return name;
}

bool agent_image_install(bool is_32_bit, struct buffer *path, struct error *err)
{
    struct reader image = agent_image(is_32_bit);
    return !image.left ||
           os_install_library(name_of(image).text, image.next, image.left, path, err);
}

bool agent_image_install_for_good(bool is_32_bit, const char *folder, struct buffer *path,
                                  struct error *err)
{
    struct reader image = agent_image(is_32_bit);
    return !image.left ||
           os_install_for_good(folder, name_of(image).text, image.next, image.left, path, err);
}
