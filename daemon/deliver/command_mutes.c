#include "daemon/deliver/command_mutes.h"

#include "daemon/settings/mute.h"
#include "daemon/store/mutes.h"

/* Its keys were checked when it was set. */
static void mute_cb(void *mutes, const struct stored_mute *stored)
{
    if (!stored->keys)
        return;

    json_t *keys = json_loads(stored->keys, 0, NULL);
    struct problems problems = {0};
    struct settings_report report = {0};
    struct mute_settings *mute =
        mute_add(mutes, stored->name, keys, NULL, (struct place){&problems, .file = ""});

    mute->starts = stored->starts;
    mute->until = stored->until;
    mute->description = xasprintf("set by %s%s%s", stored->set_by, stored->why ? ": " : "",
                                  stored->why ? stored->why : "");
    problems_report(&problems, &report);
    settings_report_free(&report);
    json_decref(keys);
}

struct settings *command_mutes_load(struct store *store, int64_t now)
{
    struct settings *mutes = settings_create();

    mutes_each(store, now, mute_cb, mutes);
    settings_prepare_filters(mutes);
    return mutes;
}
