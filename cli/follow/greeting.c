#include "cli/follow/greeting.h"

#include <signal.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "daemon/deliver/pacing.h"
#include "daemon/deliver/test_message.h"
#include "daemon/store/meta.h"
#include "daemon/store/open.h"
#include "daemon/transport/libcurl.h"

/* What is left of a penalty from an earlier run, which a greeting must respect too; or 0. */
static int64_t penalty_left_ms(const char *state_dir,
                               const struct destination_settings *destination)
{
    struct error err;
    struct store *store = store_open_readonly(state_dir, &err);

    if (!store)
        return 0;

    struct destination_state state = destinations_load(store, destination->name);
    int64_t now_ms = clock_wall_ms() + meta_queue_clock_lead_ms(store);

    store_close(store);
    return pacing_has_penalty(&state, destination) ? MAX(state.hold_ms - now_ms, 0) : 0;
}

static bool greet(const struct settings *settings, const struct destination_settings *destination,
                  struct event_text text)
{
    int64_t wait_ms = penalty_left_ms(settings->state_dir, destination);

    if (wait_ms > 0) {
        log_warning(
            "%s has asked for fewer posts, so it gets no greeting, and its alerts wait for %s",
            destination->name, duration_label(wait_ms / SECOND_MS + 1).text);
        return true;
    }
    if (destination->type->grouping == GROUPING_PER_OWNER) {
        log_error("%s: your login cannot be part of an address; give the whole address",
                  destination->name);
        return false;
    }

    struct answer answer = test_message_send(destination, text, (struct person){0});

    if (answer.verdict == VERDICT_ACCEPTED && !answer.left_out[0])
        return true;
    log_error("%s did not take the greeting, so nothing is followed: %s. %s", destination->name,
              answer.text, answer.remedy ? answer.remedy : "");
    return false;
}

bool greeting_send(const struct settings *settings, const char *jobs)
{
    struct sigaction on_broken_pipe;
    struct error err;

    sigaction(SIGPIPE, NULL, &on_broken_pipe);
    if (libcurl_start(&err) < 0) {
        log_error("%s", err.text);
        return false;
    }

    char *summary = xasprintf("jobherald is following %s", jobs);
    struct event_text text = {summary, .hints = "Alerts will come here."};
    bool is_fine = true;

    for (size_t i = 0; i < settings->destination_count && is_fine; i++)
        if (!destination_type_of(&settings->destinations[i])->transport->prints)
            is_fine = greet(settings, &settings->destinations[i], text);
    free(summary);
    /* libcurl_start has it ignored, which Slurm's commands would inherit. */
    sigaction(SIGPIPE, &on_broken_pipe, NULL);
    return is_fine;
}
