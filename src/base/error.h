/* An error that the user can act on: the cause, and the remedy. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/common.h"

struct error {
    char message[1024];
    char hint[512];               /* may be empty */
    char quoted[128], marks[128]; /* optional: a line of the input, and carets to go under it */
    bool usage;                   /* the command line is at fault, not a file or a process */
};

/* All return false, so that failing takes one statement. `hint` is copied, and may be NULL. */
bool error_set(struct error *err, const char *hint, const char *format, ...) PRINTF_LIKE(3, 4);
bool error_usage(struct error *err, const char *hint, const char *format, ...) PRINTF_LIKE(3, 4);

/* Ends the message with the text of errno. */
bool error_system(struct error *err, const char *hint, const char *format, ...) PRINTF_LIKE(3, 4);

/* Puts `subject` and a colon before the message. */
bool error_prefix(struct error *err, const char *subject);

/* Replaces the hint. */
bool error_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
