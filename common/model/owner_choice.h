/* owner_choice.h - what an owner has asked for with `jobherald me`. A zeroed one asks for nothing.
 */
#pragma once

#include <stdint.h>

#define OFF_FOR_EVER INT64_MAX

struct owner_choice {
    int64_t off_until; /* Unix time */
    const char *via;   /* a destination's name, or NULL */
    int64_t events;    /* a set of kinds; 0 for those of the routes */
};
