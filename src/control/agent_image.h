/* The agent travels inside the tool, so that one file is a whole installation. */
#ifndef CONTROL_AGENT_IMAGE_H
#define CONTROL_AGENT_IMAGE_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/reader.h"

/* On Windows there is an agent for 64-bit programs and one for 32-bit ones. Elsewhere the second is
 * empty. */
struct reader agent_image(bool is_32_bit);

/* Puts it on disk, unless this build's is there already, and appends its path. For an empty one it
 * does nothing. */
bool agent_image_install(bool is_32_bit, struct buffer *path, struct error *err);

/* The same, at a path that outlasts a reboot. `folder` may be NULL. */
bool agent_image_install_for_good(bool is_32_bit, const char *folder, struct buffer *path,
                                  struct error *err);

#endif
