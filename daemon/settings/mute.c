#include "daemon/settings/mute.h"

#include "daemon/settings/destination.h"
#include "daemon/settings/doubts.h"
#include "daemon/settings/value.h"

void mute_check(struct place place, const struct mute_settings *mute)
{
    if (mute->until != UNKNOWN && mute->starts >= mute->until)
        problem_error(place, "this mute ends before it starts");
    doubt_mute(place, mute);
}

struct mute_settings *mute_add(struct settings *mutes, const char *name, const json_t *keys,
                               const struct settings *destinations, struct place place)
{
    struct mute_settings *mute = settings_add_section(mutes, SECTION_MUTE, name);

    FOR_EACH_SETTING (key, SECTION_MUTE) {
        const char *text = json_string_value(json_object_get(keys, key->name));

        if (text)
            setting_store(&(struct setting_value){key, text, .place = place}, mute);
    }
    if (destinations)
        destination_resolve_all(destinations, place, &mute->to);
    mute_check(place, mute);
    return mute;
}
