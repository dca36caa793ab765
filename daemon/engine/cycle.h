/* cycle.h - the daemon's work, one cycle at a time: record answers, take in batches, plan posts,
 * commit, and only then send. It knows nothing of timers or signals. */
#pragma once

#include "common/base/thread.h"
#include "daemon/control/server.h"
#include "daemon/deliver/current_cycle.h"
#include "daemon/settings/settings.h"
#include "daemon/store/store.h"

struct engine;

/* Takes over `settings`, also on failure. */
struct engine *engine_create(struct settings *settings, struct waker waker, struct error *err);
/* Accepts NULL. */
void engine_destroy(struct engine *engine);

/* Takes over new settings, which apply from the next cycle. */
void engine_reload(struct engine *engine, struct settings *settings);
/* Notes, for `status`, why a reload failed. */
void engine_reload_failed(struct engine *engine, const char *why);

enum cycle_kind {
    CYCLE_WOKEN, /* something has happened, or has come due */
    CYCLE_TICK,  /* about once a second: upkeep too */
    CYCLE_FLUSH, /* before a reload or a stop: save all that was read, and post nothing new */
};

/* Returns the milliseconds until a post is due (INT64_MAX: none is), or -1 if the cycle failed and
 * must be taken again later. */
int64_t engine_run_cycle(struct engine *engine, enum cycle_kind kind, struct error *err);

/* True if the state is not on a local disk. */
bool engine_state_is_shared(const struct engine *engine);
/* True if the state is damaged, so that no cycle will succeed. */
bool engine_is_broken(const struct engine *engine);
/* True while a post awaits its answer. */
bool engine_is_posting(const struct engine *engine);
