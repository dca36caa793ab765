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
