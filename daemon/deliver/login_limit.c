#include "daemon/deliver/login_limit.h"

#include "common/base/text.h"
#include "daemon/deliver/pacing.h"

static bool share_login(const struct destination_settings *first,
                        const struct destination_settings *second)
{
    return text_equal(first->username, second->username) && text_equal(first->url, second->url);
}

/* Keeps the newest posts of both. */
static void merge_posts(struct destination_state *all, const struct destination_state *one)
{
    int64_t merged[RECENT_POSTS];
    const int64_t *left = all->recent_posts;
    const int64_t *right = one->recent_posts;

    for (int i = 0; i < RECENT_POSTS; i++)
        merged[i] = *left >= *right ? *left++ : *right++;
    memcpy(all->recent_posts, merged, sizeof(merged));
}

int64_t login_limit_earliest(const struct cycle *cycle,
                             const struct destination_settings *destination)
{
    const struct settings *settings = cycle->settings;
    struct destination_state all = {0};
    struct pace pace = {.period_ms = MINUTE_MS};

    for (size_t i = 0; destination->username && i < settings->destination_count; i++) {
        if (!share_login(destination, &settings->destinations[i]))
            continue;

        struct destination_state one =
            destinations_load(cycle->store, settings->destinations[i].name);

        merge_posts(&all, &one);
        pace.period_posts = MAX(pace.period_posts, one.login_limit);
    }
    return pacing_earliest(&all, &pace);
}
