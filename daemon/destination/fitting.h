/* fitting.h - how many of a message's events its service has room to name. Pure. */
#pragma once

#include "daemon/destination/type.h"

struct fit {
    size_t kept;            /* the first so many events stay in the message */
    bool is_storm;          /* some of those are marked `is_counted`, and are not named */
    struct request request; /* for those; the caller takes it over */
};

/* Renders the post. If the service would not show all that names its events, this puts the most
 * urgent first in post->events, and renders as many as fit. */
struct fit fitting_render(const struct destination_type *type, const struct post *post);
