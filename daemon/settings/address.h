/* address.h - e-mail addresses, as the settings give them. Pure. */
#pragma once

#include "common/base/span.h"

/* True for one bare address, which can then stand in a header or an SMTP command as it is. */
bool address_is_valid(struct span address);

struct sender {
    struct span name; /* may be empty */
    struct span address;
};

/* Takes "ADDRESS" or "NAME <ADDRESS>" apart. The address may not be valid. */
struct sender sender_split(const char *text);
