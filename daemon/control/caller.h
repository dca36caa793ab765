/* caller.h - who is at the other end of a connection, and whether they may ask what they do. */
#pragma once

#include "daemon/control/call.h"

/* Root and the daemon's user. It asks nothing of NSS. */
bool caller_is_privileged(uid_t uid);
/* Fills in the call's login and rights from its uid, which can block. `admin_group` may be NULL.
 * Returns false if it has failed the call. */
bool caller_identify(struct call *call, int fd, const char *admin_group);
