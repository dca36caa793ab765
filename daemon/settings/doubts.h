/* doubts.h - warnings of settings that are valid, but can hardly be meant. They are never errors,
 * because a file that loaded once must go on loading. */
#pragma once

#include "daemon/settings/value.h"

/* `place` is the section's. */
void doubt_mute(struct place place, const struct mute_settings *mute);
void doubt_metrics_file(struct place place, const char *path);
/* `place` is the first route's. */
void doubt_routes(struct place place, const struct settings *settings);
