#include "common/model/unheard.h"

const struct unheard_words unheard_reasons[UNHEARD_REASON_COUNT] = {
    [UNHEARD_NO_ROUTE] = {"no_route", "no route matched"},
    [UNHEARD_DECLINED] = {"declined", "the owner has turned them off, or is unknown"},
    [UNHEARD_MUTED] = {"muted", "a temporary mute matched"},
    [UNHEARD_MUTED_FOR_EVER] = {"muted_for_ever", "a mute with no end matched"},
    [UNHEARD_NO_DESTINATION] = {"no_destination", "a route named no destination that exists"},
};
