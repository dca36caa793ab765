#include "cli/why/waiting.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "cli/why/awaited_jobs.h"
#include "cli/why/limits.h"
#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/model/cause.h"
#include "common/model/cause_words.h"
#include "common/model/launcher.h"
#include "common/model/launcher_advice.h"

enum {
    NO_FORECAST = 1, /* Slurm makes none for this reason, so its lack is no news */
    SHOWS_REQUEST = 2,
    SHOWS_NODES = 4,
    SHOWS_THROTTLE = 8,
    SHOWS_RESERVATION = 16,
};

struct reason {
    const char *glob;
    const char *phrase;
    const char *hint;
    unsigned flags;
};

static const struct reason reasons[] = {
#include "cli/why/reasons.def"
};

static struct reason find_reason(const struct found_job *job)
{
    const char *reason = job->seen.snapshot.reason;

    if (!reason && !job->entry.summary.minimal)
        reason = "WaitingForScheduling";
    for (size_t i = 0; reason && i < ARRAY_SIZE(reasons); i++)
        if (fnmatch(reasons[i].glob, reason, FNM_EXTMATCH) == 0)
            return reasons[i];
    return (struct reason){.phrase = "has not started yet", .hint = ""};
}

static void add_request(struct lines *hints, const struct snapshot *job)
{
    struct line line = {0};

    if (job->node_count > 1)
        line_printf(&line, "%" PRId64 " nodes", job->node_count);
    if (job->cpus > 0)
        line_printf_item(&line, ", ", "%" PRId64 " CPU%s", job->cpus, text_plural(job->cpus));
    if (job->gpus > 0)
        line_printf_item(&line, ", ", "%" PRId64 " GPU%s", job->gpus, text_plural(job->gpus));
    if (job->memory_bytes > 0)
        line_printf_item(&line, ", ", "%s", size_label(job->memory_bytes).text);
    if (job->limit_seconds > 0)
        line_printf_item(&line, " and ", "%s", duration_label(job->limit_seconds).text);
    else if (line.text.length > 0)
        line_printf(&line, " and unlimited time");
    if (line.text.length > 0)
        lines_add(hints, "It asks for %s.", line_text(&line));
    line_free(&line);
}

static void add_throttle(struct lines *hints, const struct snapshot *job)
{
    if (launch_of(job).launcher)
        lines_add(hints, "The limit is %" PRId64 ".", job->array_throttle);
    else
        lines_add(hints, "The limit is %" PRId64 ", from the %%%" PRId64 " in its --array.",
                  job->array_throttle, job->array_throttle);
}

static void add_particulars(struct lines *hints, const struct snapshot *job, unsigned flags)
{
    const char *nodes = job->reason ? strchr(job->reason, ':') : NULL;

    if (flags & SHOWS_REQUEST)
        add_request(hints, job);
    if ((flags & SHOWS_NODES) && nodes && nodes[1])
        lines_add(hints, "The nodes that are not available: %.200s.", nodes + 1);
    if ((flags & SHOWS_THROTTLE) && job->array_throttle > 0)
        add_throttle(hints, job);
    if ((flags & SHOWS_RESERVATION) && job->reservation)
        lines_add(hints, "The reservation is %.200s.", job->reservation);
}

/* A forecast that has passed is stale. Returns civil seconds, or UNKNOWN. */
static int64_t expected_start(const struct found_job *job)
{
    struct span forecast = job->row.started_at;
    int64_t start = civil_take(&forecast);

    return start != UNKNOWN && civil_to_unix(start) > time(NULL) ? start : UNKNOWN;
}

static void add_times(struct lines *hints, const struct snapshot *job, int64_t start,
                      unsigned flags)
{
    struct line line = {0};

    if (start != UNKNOWN)
        line_printf(&line, "Slurm expects it to start in %s, at %s.",
                    duration_label(civil_to_unix(start) - time(NULL)).text,
                    civil_label(start).text);
    else if (!(flags & NO_FORECAST))
        line_printf(&line, "Slurm has no estimate of its start yet.");
    if (job->submit_time != UNKNOWN && time(NULL) - civil_to_unix(job->submit_time) >= MINUTE)
        line_printf_item(&line, " ", "It has waited %s.",
                         duration_label(time(NULL) - civil_to_unix(job->submit_time)).text);
    lines_take(hints, &line);
}

static void add_hint(struct lines *hints, const struct snapshot *job, const char *hint)
{
    char text[400];

    cause_words_fill(hint, &(struct event){.snapshot = *job}, text, sizeof(text));
    launcher_reword_advice(job, text, sizeof(text));
    lines_add(hints, "%s", text);
}

struct answer waiting_answer(const struct inquiry *inquiry, const struct found_job *job,
                             const struct seen_job *seen, const struct event *stuck)
{
    const struct snapshot *snapshot = &seen->snapshot;
    struct reason reason = find_reason(job);
    struct answer answer =
        stuck ? answer_of_event(stuck) : answer_of_live_job(seen, "WAITING", reason.phrase);
    struct lines *hints = &answer.message.hints;
    int64_t start = stuck ? UNKNOWN : expected_start(job);

    json_object_set_new(answer.object, "waits_for",
                        awaited_jobs_describe(inquiry->cluster, snapshot, hints));
    limits_describe(inquiry->cluster, snapshot, hints);
    json_object_set_new(answer.object, "expected_start",
                        time_to_json(start == UNKNOWN ? UNKNOWN : civil_to_unix(start)));
    if (stuck)
        return answer;
    add_particulars(hints, snapshot, reason.flags);
    add_hint(hints, snapshot, reason.hint);
    add_times(hints, snapshot, start, reason.flags);
    if (snapshot->reason)
        lines_add(hints, "Slurm's reason: %.200s.", snapshot->reason);
    return answer;
}
