/* host_claim.h - the file that keeps other hosts away from a state on a shared filesystem.
 *
 * SQLite's processes share memory through a mapped file, which works only within one mount on one
 * host. Locks cannot enforce that, since `nolock` and `localflock` keep them to each host. */
#pragma once

#include "common/base/error.h"

/* Fails, with the remedy, if the state is claimed from another host or mount. */
int host_claim_check(const char *directory, struct error *err);

/* Claims it, unless that check fails. The caller holds the state's lock. */
int host_claim_take(const char *directory, struct error *err);

/* Removes the claim if it is this process's, so that any host may start next. */
void host_claim_release(const char *directory);
