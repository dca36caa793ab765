/* mute.h - the rules for a mute, whether a file or a command sets it. */
#pragma once

#include "daemon/settings/problems.h"
#include "daemon/settings/settings.h"

/* What no single key can say. */
void mute_check(struct place place, const struct mute_settings *mute);
