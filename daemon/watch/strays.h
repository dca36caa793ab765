/* strays.h - looks for what has arrived in a quiet watch in place of captures: links, and captures
 * whose names miss the pattern. The reader passes over both. A search has a thread of its own. */
#pragma once

#include "daemon/settings/settings.h"

/* A zeroed one is empty. */
struct strays {
    int64_t count;
    bool has_capture;  /* one of them is known to hold a job's record */
    int64_t oldest_at; /* Unix times at which they were modified */
    int64_t newest_at;
    char example[400]; /* the most telling one and what is wrong with it; harmless */
};

/* `why` follows the path in the example. */
void strays_add(struct strays *strays, const char *path, const char *why, int64_t modified_at,
                bool is_capture);

struct stray_search;

/* Only what was modified after that Unix time counts, and nothing that another watch reads. */
struct stray_search *stray_search_start(const struct settings *settings,
                                        const struct watch_settings *watch, int64_t after);
/* NULL until the search has ended. It lives as long as the search. */
const struct strays *stray_search_result(const struct stray_search *search);
/* Does not wait for the thread. Accepts NULL. */
void stray_search_destroy(struct stray_search *search);
