/* mute.h - the rules for a mute, whether a file or a command sets it. */
#pragma once

#include <jansson.h>

#include "daemon/settings/problems.h"
#include "daemon/settings/settings.h"

/* What no single key can say. */
void mute_check(struct place place, const struct mute_settings *mute);

/* Adds one to `mutes`, whose filters are then to be prepared. `keys` is an object of texts, as a
 * section would hold them. With `destinations`, its `to` is checked against those. */
struct mute_settings *mute_add(struct settings *mutes, const char *name, const json_t *keys,
                               const struct settings *destinations, struct place place);
