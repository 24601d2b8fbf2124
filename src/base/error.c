#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF_LIKE(3, 0)
static void fill(struct error *err, const char *hint, const char *format, va_list args)
{
    vsnprintf(err->message, sizeof err->message, format, args);
    snprintf(err->hint, sizeof err->hint, "%s", hint ? hint : "");
    err->usage = false;
}

bool error_set(struct error *err, const char *hint, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fill(err, hint, format, args);
    va_end(args);
    return false;
}

bool error_usage(struct error *err, const char *hint, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fill(err, hint, format, args);
    va_end(args);
    err->usage = true;
    return false;
}

bool error_system(struct error *err, const char *hint, const char *format, ...)
{
    int cause = errno;
    va_list args;
    va_start(args, format);
    fill(err, hint, format, args);
    va_end(args);
    size_t used = strlen(err->message);
    snprintf(err->message + used, sizeof err->message - used, ": %s", strerror(cause));
    errno = cause;
    return false;
}

bool error_prefix(struct error *err, const char *subject)
{
    struct error cause = *err;
    return (cause.usage ? error_usage : error_set)(err, cause.hint, "%s: %s", subject,
                                                   cause.message);
}

bool error_hint(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->hint, sizeof err->hint, format, args);
    va_end(args);
    return false;
}
