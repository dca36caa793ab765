/* health.h - the one list of what must hold for an alert to arrive. Pure.
 * `status`, its exit code, the metric `healthy` and the health events all follow its findings. */
#pragma once

#include <jansson.h>

#include "common/base/base.h"

/* The subjects of findings that are about no watch and no destination. */
#define HEALTH_OF_DAEMON "the daemon"
#define HEALTH_OF_SETTINGS "the settings"
#define HEALTH_OF_STATE "the database"

#define HEALTH_UNHEARD "nobody would hear if alerts stopped"
#define HEALTH_UNHEARD_REMEDY                                                                      \
    "Health events reach no destination: add a channel or a mail list, or route health to one, "   \
    "and do not mute it."

/* Tests each condition on the facts that status_gather has put into `status`, and sets its members
 * `healthy`, `problems` and `findings`. A finding has:
 *
 *   condition                 its name in the list
 *   subject                   a watch's or destination's name, or one of the three above
 *   is_problem                false for a warning, under which alerts still arrive
 *   summary, cause, remedy    the last two may be null. Only the cause names a file */
void health_judge(json_t *status, int64_t now);

/* How long the finding must last before it raises `unhealthy`; UNKNOWN if it never does. */
int64_t health_patience_ms(const json_t *finding);
/* True if the finding is about a watch. */
bool health_is_of_watch(const json_t *finding);
