#include "daemon/engine/silence.h"

#include "common/base/clock.h"
#include "daemon/engine/watch.h"
#include "daemon/store/jobs.h"

enum {
    SEARCHES_PER_WAIT = 4 /* in each vanished_after */
};

void silence_forget(struct silence *silence)
{
    stray_search_destroy(silence->search);
    *silence = (struct silence){0};
}

/* What lay there long before the daemon started has not arrived, unless it was reported then. */
static void start_search(struct watch *watch, struct cycle *cycle, bool is_stale)
{
    struct silence *silence = &watch->silence;
    int64_t wait_seconds = cycle->settings->thresholds.vanished_after_ms / SECOND_MS + 1;
    int64_t after = MAX(watch->newest_capture_at, watch->source.cutoff_ms / SECOND_MS - 1);

    if (!is_stale)
        after = MAX(after, watch->started_file_ms / SECOND_MS - wait_seconds);
    silence->search_after = after;
    silence->search = stray_search_start(cycle->settings, &watch->settings, after);
    silence->jobs_were_running = jobs_were_left_running(
        cycle->store, watch->source.id, watch_history_ends_at(watch, cycle), wait_seconds);
}

static void unusable_cb(void *strays, const char *path, const struct cursor *cursor,
                        struct file_problem problem)
{
    char *why = xasprintf("cannot be used: %s", problem.text);

    strays_add(strays, path, why, cursor->modified, false);
    free(why);
}

static void end_search(struct watch *watch, struct cycle *cycle)
{
    struct silence *silence = &watch->silence;
    struct strays found = *stray_search_result(silence->search);

    stray_search_destroy(silence->search);
    silence->search = NULL;
    cursors_each_unusable(cycle->store, watch->source.id, silence->search_after, unusable_cb,
                          &found);
    if (silence->strays.count == 0) {
        /* A file's time is cut to the second, and its host's clock may be wrong. */
        int64_t age_ms = clock_file_ms() - (found.oldest_at + 1) * SECOND_MS;

        silence->strays_since_ms = MAX(cycle->now_ms - MAX(age_ms, 0), silence->began_ms);
    } else if (found.newest_at > silence->strays.newest_at) {
        silence->strays_are_many = true;
    }
    silence->strays_are_many |= found.count > 1 || found.has_capture;
    silence->strays_are_many &= found.count > 0;
    silence->strays = found;
    silence->is_examined = true;
}

enum silence_verdict silence_judge(struct watch *watch, struct cycle *cycle, int64_t began_ms,
                                   bool is_stale)
{
    struct silence *silence = &watch->silence;
    int64_t wait_ms = cycle->settings->thresholds.vanished_after_ms;

    if (silence->began_ms != began_ms) {
        silence_forget(silence);
        silence->began_ms = began_ms;
        silence->search_due_ms = is_stale ? 0 : began_ms + wait_ms / SEARCHES_PER_WAIT;
    }
    if (silence->search && stray_search_result(silence->search))
        end_search(watch, cycle);
    if (!silence->search && cycle->now_ms >= silence->search_due_ms) {
        start_search(watch, cycle, is_stale);
        silence->search_due_ms = cycle->now_ms + wait_ms / SEARCHES_PER_WAIT;
    }
    if (!silence->is_examined)
        return SILENCE_UNDECIDED;

    bool has_strays = silence->strays.count > 0;
    bool is_long = is_stale || cycle->now_ms - began_ms >= wait_ms;

    if (silence->jobs_were_running && is_long)
        return SILENCE_JOBS_UNSEEN;
    if (has_strays && is_stale)
        return SILENCE_ONLY_STRAYS;
    if (silence->strays_are_many && cycle->now_ms - silence->strays_since_ms >= wait_ms)
        return SILENCE_ONLY_STRAYS;
    return SILENCE_HARMLESS;
}
