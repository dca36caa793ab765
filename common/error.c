#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

int error_set(struct error *err, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(err->text, sizeof(err->text), format, arguments);
    va_end(arguments);
    return -1;
}

int error_prefix(struct error *err, const char *format, ...)
{
    struct error reason = *err;
    struct error prefix;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(prefix.text, sizeof(prefix.text), format, arguments);
    va_end(arguments);
    return error_set(err, "%s: %s", prefix.text, reason.text);
}
