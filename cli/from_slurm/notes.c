#include "cli/from_slurm/notes.h"

#include <inttypes.h>

#include "cli/from_slurm/estimate.h"
#include "common/base/json.h"
#include "common/base/text.h"

static void forget_hours(json_t *sums)
{
    static const char *const unknown[] = {"idle_cpu_hours", "idle_gpu_hours", "hung_cpu_hours",
                                          "hung_gpu_hours"};

    for (size_t i = 0; i < ARRAY_SIZE(unknown); i++)
        json_object_set_new(sums, unknown[i], json_null());
}

static void forget_hours_of_each(const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        forget_hours(json_array_get(list, i));
}

static void forget_hours_of_period(json_t *period)
{
    const char *key;
    json_t *rows;

    forget_hours(period);
    forget_hours_of_each(json_object_get(period, "days"));
    json_object_foreach (json_object_get(period, "by"), key, rows)
        forget_hours_of_each(rows);
}

static void add_estimate(json_t *document, json_t *notes, const int64_t *messages)
{
    int64_t channel = messages[AUDIENCE_CHANNEL];
    int64_t owners = messages[AUDIENCE_OWNERS];

    json_object_set_new(
        document, "estimated_messages",
        json_pack("{sI sI}", "channel", (json_int_t)channel, "owners", (json_int_t)owners));
    json_add_line(notes,
                  "With its defaults, jobherald would have sent about %" PRId64 " message%s to a "
                  "channel, and about %" PRId64 " to the jobs' owners.",
                  channel, text_plural(channel), owners);
    json_add_line(notes, "That is an estimate from the jobs' ends. It lacks the warnings about "
                         "running and waiting jobs, nodes and incidents.");
}

/* Takes the commonest cause such as "exit 127 or 255" as its example. */
static void explain_exit_codes(const json_t *document, json_t *notes)
{
    const json_t *causes = json_object_get(json_object_get(document, "by"), "cause");

    for (size_t i = 0; i < json_array_size(causes); i++) {
        const char *cause = text_member(json_array_get(causes, i), "cause");
        struct span rest = span_of(cause);

        if (!span_is(span_split(&rest, ' '), "exit") || !span_find(rest, " or "))
            continue;

        int64_t code = span_take_number(&rest);

        json_add_line(notes,
                      "Before Slurm 25.11, sacct takes 128 off a high exit code, so it cannot tell "
                      "%" PRId64 " from %" PRId64 ". The cause \"%s\" counts the jobs with either.",
                      code, code + 128, cause);
        return;
    }
}

void notes_add(json_t *document, const int64_t *messages, bool may_lack_others)
{
    json_t *notes = json_array();

    forget_hours_of_period(document);
    if (json_is_object(json_object_get(document, "previous")))
        forget_hours_of_period(json_object_get(document, "previous"));
    json_set_text(document, "source", "sacct");
    explain_exit_codes(document, notes);
    if (may_lack_others)
        json_add_line(notes,
                      "This report may be incomplete: sacct showed no jobs but your own, and "
                      "sacctmgr did not say whether PrivateData=jobs hides the others.");
    if (text_member(document, "last_day"))
        add_estimate(document, notes, messages);
    else
        json_object_set_new(document, "estimated_messages", json_null());
    json_add_line(notes, "This report is from Slurm's accounting alone. It knows no cause that "
                         "only a job's log shows, and no hours of hung or idle jobs. It counts a "
                         "time limit as a loss even where another job carried on.");
    json_object_set_new(document, "notes", notes);
}
