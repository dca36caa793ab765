/* owner_mutes.h - the mutes that bear on one owner's jobs, for `me`. */
#pragma once

#include "daemon/control/call.h"
#include "daemon/route/reach.h"

/* Those in force that cover one of `jobs`, everywhere or at one of `ways`. Who set a mute, and why,
 * is for admins, and is left out. */
json_t *owner_mutes_to_json(const struct router *router, const struct event_list *jobs,
                            struct ways ways);
void owner_mutes_print(struct call *call, const json_t *mutes);
