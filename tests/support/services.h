/* services.h - how each kind of receiver is addressed, and whose rules it follows. */
#pragma once

#include "support/rules.h"

struct service {
    const char *type;
    const char *target; /* as the settings give it */
    void (*judge)(struct verdict *verdict);
    const char *posted_to; /* a glob for the requests' targets, if they differ */
    const char *keys;      /* that its section needs beyond the URL; may be NULL */
};

extern const struct service services[RECEIVER_KIND_COUNT];
