#include "common/base/error.h"

int error_set(struct error *err, const char *format, ...)
{
    FORMAT_INTO(err->text, format);
    return -1;
}

int error_prefix(struct error *err, const char *format, ...)
{
    struct error reason = *err;
    struct error prefix;

    FORMAT_INTO(prefix.text, format);
    return error_set(err, "%s: %s", prefix.text, reason.text);
}
