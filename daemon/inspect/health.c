#include "daemon/inspect/health.h"

#include <inttypes.h>

#include "common/base/json.h"
#include "common/base/string_list.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "daemon/store/meta.h"
#include "daemon/store/watches.h"

enum {
    MISSED_HEARTBEATS = 3
};

/* One condition's look at one subject. The condition holds unless it sets `summary`. */
struct probe {
    const json_t *facts; /* the status, or one of its watches or destinations */
    const char *name;    /* of the subject */
    int64_t now;
    struct strings texts;

    const char *summary;
    const char *cause;
    const char *remedy;
};

#define probe_printf(probe, ...) strings_take(&(probe)->texts, xasprintf(__VA_ARGS__))

static void daemon_runs(struct probe *probe)
{
    if (!flag_member(probe->facts, "running"))
        probe->summary = "the daemon is not running";
}

static void daemon_works(struct probe *probe)
{
    int64_t silence = probe->now - time_member(probe->facts, "heartbeat_at");

    if (flag_member(probe->facts, "running") && !text_member(probe->facts, "save_error") &&
        silence > (int64_t)MISSED_HEARTBEATS * HEARTBEAT_SECONDS)
        probe->summary = probe_printf(probe, "the daemon has saved nothing for %s: it hangs",
                                      duration_label(silence).text);
}

static void state_is_saved(struct probe *probe)
{
    probe->summary = text_member(probe->facts, "save_error");
    probe->remedy = "Make room on the disk of state_dir, or fix the error in the daemon's log. "
                    "No alert is lost, but none is sent until it can be saved.";
}

static void settings_load(struct probe *probe)
{
    probe->cause = text_member(probe->facts, "reload_error");
    if (probe->cause)
        probe->summary = "the last reload failed";
    probe->remedy = "The settings from before that reload stay in force, but a restart would fail. "
                    "Fix the mistake, and reload.";
}

static void metrics_are_written(struct probe *probe)
{
    probe->cause = text_member(probe->facts, "metrics_error");
    if (probe->cause)
        probe->summary = "metrics_file cannot be written";
    probe->remedy = "Alerts still arrive, but your monitoring sees old metrics or none.";
}

static void health_is_heard(struct probe *probe)
{
    if (!flag_member(probe->facts, "health_is_heard"))
        probe->summary = HEALTH_UNHEARD;
    probe->remedy = HEALTH_UNHEARD_REMEDY;
}

static void watch_is_readable(struct probe *probe)
{
    probe->cause = text_member(probe->facts, "problem");
    if (probe->cause)
        probe->summary = probe_printf(probe, "watch %s", probe->name);
}

static void watch_is_fresh(struct probe *probe)
{
    probe->cause = text_member(probe->facts, "stale_cause");
    probe->remedy = text_member(probe->facts, "stale_remedy");
    if (probe->cause || flag_member(probe->facts, "stale"))
        probe->summary = probe_printf(probe, "watch %s is stale", probe->name);
}

static void accounting_answers(struct probe *probe)
{
    probe->cause = text_member(probe->facts, "accounting_problem");
    if (probe->cause)
        probe->summary =
            probe_printf(probe, "Slurm's accounting is down for watch %s", probe->name);
    probe->remedy = "Meanwhile alerts do not say who cancelled a job, which step failed or what "
                    "it used in all, and ends that the collector missed are not reported.";
}

/* Logs that the site has chosen not to read are no finding. */
static void logs_are_readable(struct probe *probe)
{
    const char *why = text_member(probe->facts, "logs_unread");

    if (text_equal(why, LOGS_UNREAD_NO_RIGHTS)) {
        probe->cause = "its collector has no right to become their owners";
        probe->remedy = "Alerts will not name the error in another user's job. Run the collector "
                        "as root, with CAP_SETUID and CAP_SETGID, as the packaged unit does. Or "
                        "set logs = off in its capture.ini.";
    } else if (text_equal(why, LOGS_UNREAD_HOMES_HIDDEN)) {
        probe->cause = "/home is hidden from its collector";
        probe->remedy = "Alerts will not name the error of a job whose log is there. Give the "
                        "collector's unit ProtectHome=read-only, as the packaged unit has.";
    }
    if (probe->cause)
        probe->summary = probe_printf(probe, "jobs' logs cannot be read for watch %s", probe->name);
}

static void destination_is_configured(struct probe *probe)
{
    int64_t queued = number_member(probe->facts, "queued");

    if (text_equal(text_member(probe->facts, "state"), "removed") && queued > 0)
        probe->summary = probe_printf(probe,
                                      "destination %s is not in the settings, but has %" PRId64
                                      " queued: put it back, or run jobherald queue drop",
                                      probe->name, queued);
}

static void destination_is_not(struct probe *probe, const char *state)
{
    const char *answer = text_member(probe->facts, "last_answer");

    if (!text_equal(text_member(probe->facts, "state"), state))
        return;
    probe->summary = probe_printf(probe, "destination %s is %s", probe->name, state);
    probe->cause = answer ? answer : "see the log";
    probe->remedy = text_member(probe->facts, "remedy");
}

static void destination_is_open(struct probe *probe)
{
    destination_is_not(probe, "blocked");
}

static void destination_answers(struct probe *probe)
{
    destination_is_not(probe, "retrying");
}

static void destination_loses_none(struct probe *probe)
{
    destination_is_not(probe, "losing alerts");
}

static void destination_reaches_owners(struct probe *probe)
{
    destination_is_not(probe, "refusing every owner");
    probe->remedy = "Their alerts go to its fallback. Check the owners' addresses, and that the "
                    "server takes mail for them.";
}

#define WATCHES "watches"
#define DESTINATIONS "destinations"

enum {
    PROBLEM = true,
    WARNING = false,
};

/* A condition with NO_EVENT cannot be told by the daemon, or is no emergency. One with OWN_EVENT
 * raises that kind at the moment that its facts change, and with more detail. */
#define NO_EVENT UNKNOWN
#define OWN_EVENT(kind) UNKNOWN

static const struct condition {
    const char *name;
    const char *subject; /* or the member of the status that lists the subjects */
    void (*test)(struct probe *probe);
    bool is_problem;
    int64_t patience_ms;
} conditions[] = {
    {"daemon_runs", HEALTH_OF_DAEMON, daemon_runs, PROBLEM, NO_EVENT},
    {"daemon_works", HEALTH_OF_DAEMON, daemon_works, PROBLEM, NO_EVENT},
    {"state_is_saved", HEALTH_OF_STATE, state_is_saved, PROBLEM, 3 * SECOND_MS},
    /* Whoever made the mistake is probably fixing it. */
    {"settings_load", HEALTH_OF_SETTINGS, settings_load, PROBLEM, 5 * MINUTE_MS},
    {"watch_is_readable", WATCHES, watch_is_readable, PROBLEM, OWN_EVENT(watch_unreadable)},
    {"watch_is_fresh", WATCHES, watch_is_fresh, PROBLEM, OWN_EVENT(watch_stale)},
    {"destination_is_configured", DESTINATIONS, destination_is_configured, PROBLEM, NO_EVENT},
    {"destination_is_open", DESTINATIONS, destination_is_open, PROBLEM,
     OWN_EVENT(destination_blocked)},
    {"destination_answers", DESTINATIONS, destination_answers, PROBLEM, 30 * MINUTE_MS},
    {"destination_loses_none", DESTINATIONS, destination_loses_none, PROBLEM,
     OWN_EVENT(destination_blocked)},
    {"destination_reaches_owners", DESTINATIONS, destination_reaches_owners, PROBLEM, 0},
    {"accounting_answers", WATCHES, accounting_answers, WARNING, NO_EVENT},
    {"logs_are_readable", WATCHES, logs_are_readable, WARNING, NO_EVENT},
    {"metrics_are_written", HEALTH_OF_DAEMON, metrics_are_written, WARNING, NO_EVENT},
    {"health_is_heard", HEALTH_OF_DAEMON, health_is_heard, WARNING, NO_EVENT},
};

static void test(json_t *status, const struct condition *condition, struct probe probe)
{
    json_t *problems = json_object_get(status, "problems");

    condition->test(&probe);
    if (probe.summary)
        json_array_append_new(
            json_object_get(status, "findings"),
            json_pack("{ss so sb so so so}", "condition", condition->name, "subject",
                      line_to_json(probe.name), "is_problem", condition->is_problem, "summary",
                      line_to_json(probe.summary), "cause", line_to_json(probe.cause), "remedy",
                      line_to_json(probe.remedy)));
    if (probe.summary && condition->is_problem && probe.cause)
        json_add_line(problems, "%s: %s", probe.summary, probe.cause);
    else if (probe.summary && condition->is_problem)
        json_add_line(problems, "%s", probe.summary);
    strings_free(&probe.texts);
}

void health_judge(json_t *status, int64_t now)
{
    json_object_set_new(status, "problems", json_array());
    json_object_set_new(status, "findings", json_array());
    for (const struct condition *condition = conditions;
         condition < conditions + ARRAY_SIZE(conditions); condition++) {
        const json_t *subjects = json_object_get(status, condition->subject);
        const json_t *facts;
        size_t index;

        if (!subjects)
            test(status, condition, (struct probe){status, condition->subject, .now = now});
        json_array_foreach (subjects, index, facts)
            test(status, condition, (struct probe){facts, text_member(facts, "name"), .now = now});
    }

    bool is_healthy = json_array_size(json_object_get(status, "problems")) == 0;

    json_object_set_new(status, "healthy", json_boolean(is_healthy));
}

static const struct condition *condition_of(const json_t *finding)
{
    const struct condition *condition = conditions;

    while (!text_equal(condition->name, text_member(finding, "condition")))
        condition++;
    return condition;
}

int64_t health_patience_ms(const json_t *finding)
{
    return condition_of(finding)->patience_ms;
}

bool health_is_of_watch(const json_t *finding)
{
    return text_equal(condition_of(finding)->subject, WATCHES);
}
