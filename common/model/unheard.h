/* unheard.h - why routing sent an event nowhere. Where several reasons apply, the later one counts.
 */
#pragma once

enum unheard_reason {
    UNHEARD_NO_ROUTE,
    UNHEARD_DECLINED,
    UNHEARD_MUTED,
    UNHEARD_MUTED_FOR_EVER,
    UNHEARD_NO_DESTINATION,
    UNHEARD_REASON_COUNT
};

extern const struct unheard_words {
    const char *name;   /* stored, and a metric's label */
    const char *phrase; /* follows "because" */
} unheard_reasons[UNHEARD_REASON_COUNT];
