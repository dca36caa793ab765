#include "daemon/deliver/pacing.h"

#include "common/base/hash.h"
#include "daemon/settings/url.h"

#define SOON_MS (10 * SECOND_MS)

/* Quick retries could use up a period and then leave minutes of silence, so its last two fifths
 * are spread over the time that it has left. */
static int64_t period_allows(const struct destination_state *state, const struct pace *pace)
{
    int64_t newest = state->recent_posts[0];
    int64_t used = 0;

    while (used < pace->period_posts &&
           state->recent_posts[used] > MAX(newest - pace->period_ms, 0))
        used++;
    if (used == 0 || used < pace->period_posts * 3 / 5)
        return 0;

    int64_t left_ms = state->recent_posts[used - 1] + pace->period_ms - newest;
    return newest + left_ms / MAX(pace->period_posts - used + 1, 1);
}

int64_t pacing_earliest(const struct destination_state *state, const struct pace *pace)
{
    int64_t earliest = state->hold_ms;

    if (pace->gap_ms > 0)
        earliest = MAX(earliest, state->last_post_ms + pace->gap_ms);
    if (pace->burst > 0)
        earliest = MAX(earliest, state->bucket_ms - (pace->burst - 1) * pace->refill_ms);
    if (pace->period_posts > 0)
        earliest = MAX(earliest, period_allows(state, pace));
    return earliest;
}

int64_t pacing_capacity(const struct destination_state *state, const struct pace *pace,
                        int64_t now_ms)
{
    struct destination_state future = *state;
    int64_t posts = 0;

    for (int64_t at = now_ms; at < now_ms + SOON_MS && posts < RECENT_POSTS; posts++) {
        pacing_note_post(&future, pace, at);
        at = MAX(at, pacing_earliest(&future, pace));
    }
    return posts;
}

void pacing_note_post(struct destination_state *state, const struct pace *pace, int64_t now_ms)
{
    state->last_post_ms = now_ms;
    state->bucket_ms = MAX(state->bucket_ms, now_ms) + pace->refill_ms;
    memmove(state->recent_posts + 1, state->recent_posts,
            sizeof(state->recent_posts) - sizeof(*state->recent_posts));
    state->recent_posts[0] = now_ms;
}

void pacing_note_answer(struct destination_state *state, const struct pace *pace,
                        const struct answer *answer, int64_t now_ms)
{
    /* The service counts from the arrival, which we know only to be no later than this. */
    state->last_post_ms = now_ms;
    state->recent_posts[0] = now_ms;
    if (answer->never_sent)
        memmove(state->recent_posts, state->recent_posts + 1,
                sizeof(state->recent_posts) - sizeof(*state->recent_posts));
    if (!answer->maybe_posted)
        state->bucket_ms -= pace->refill_ms;
}

/* A server counts the posts with a token apart from those of the host's address. */
static int64_t server_hash(const struct destination_settings *destination)
{
    char *server = url_server(destination->url);
    int64_t hash = hash_text(server) ^ (destination->token != NULL);

    free(server);
    return hash;
}

void pacing_penalise(struct destination_state *state,
                     const struct destination_settings *destination, struct penalty penalty,
                     int64_t now_ms)
{
    const struct pace *pace = &destination_type_of(destination)->pace;

    state->penalty_ms = MAX(MIN(2 * state->penalty_ms, penalty.most_ms), penalty.least_ms);
    state->penalty_server = server_hash(destination);
    state->hold_ms = MAX(state->hold_ms, now_ms + state->penalty_ms);
    /* Others may share the allowance, and none of it is left. */
    state->bucket_ms = now_ms + pace->burst * pace->refill_ms;
}

bool pacing_has_penalty(const struct destination_state *state,
                        const struct destination_settings *destination)
{
    /* A URL whose file cannot be read for now is not known to have changed. */
    return state->penalty_ms > 0 && (!destination->url || destination->problem[0] ||
                                     state->penalty_server == server_hash(destination));
}

/* Leaves several tries before give_up_after runs out. */
static int64_t longest_wait(const struct destination_settings *destination)
{
    return MAX(destination->give_up_after_ms / 4, SECOND_MS / 10);
}

int64_t pacing_within_limits(const struct destination_settings *destination, int64_t wait_ms)
{
    wait_ms = MAX(MIN(wait_ms, destination->retry_max_ms), destination->retry_min_ms);
    return MIN(wait_ms, longest_wait(destination));
}

int64_t pacing_backoff(const struct destination_settings *destination, int64_t failures,
                       double chance)
{
    int64_t base = destination->retry_min_ms;

    for (int64_t i = 1; i < failures && base < destination->retry_max_ms; i++)
        base *= 2;
    int64_t longer = (int64_t)((double)base * (1 + chance / 2));
    int64_t cap = (int64_t)((double)destination->retry_max_ms * (1 - chance / 5));

    return pacing_within_limits(destination, MIN(longer, cap));
}

int64_t pacing_probe_interval(const struct destination_settings *destination)
{
    return MIN(MAX(2 * destination->retry_max_ms, MINUTE_MS), longest_wait(destination));
}
