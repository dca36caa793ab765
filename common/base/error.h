/* error.h - why a call failed. A function that takes one returns -1 (or NULL) and fills it in. */
#pragma once

#include "common/base/base.h"

struct error {
    char text[768];
};

/* Both return -1. error_prefix puts "PREFIX: " before the reason that is already there. */
int error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2);
int error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);
