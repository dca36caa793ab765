/* command_mutes.h - the mutes that commands have set, ready for routing. */
#pragma once

#include "daemon/settings/settings.h"
#include "daemon/store/store.h"

/* Settings that hold those which have not ended by `now`, and nothing else. */
struct settings *command_mutes_load(struct store *store, int64_t now);
