/* The message about one event, which tells of a whole array, of a job, or of a subject that is no
 * job. hints.c writes the sentences about a job. */
#include "daemon/message/alert.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/text.h"
#include "common/model/array_doom.h"
#include "common/model/cause.h"
#include "common/model/cause_words.h"
#include "common/model/launcher.h"
#include "daemon/message/blocked.h"
#include "daemon/message/event_lists.h"
#include "daemon/message/exit_code.h"
#include "daemon/message/hints.h"
#include "daemon/message/incident_alert.h"
#include "daemon/message/job_title.h"
#include "daemon/message/workflow.h"

enum {
    MAX_LONG_FACT_BYTES = 200,
    MAX_SUMMARY_BYTES = 300,
    MAX_CAUSES = 6,        /* in an array's summary */
    MAX_TASKS_BYTES = 120, /* under one cause */
    MAX_LIST_BYTES = 500,  /* so that the command fits every service */
};

/* Appends ": 173 of 200 tasks completed, 27 failed". */
static void add_task_counts(struct buffer *out, const struct event *event)
{
    const struct array_outcome *tasks = event->tasks;
    int64_t completed = tasks->completed;
    int64_t total = tasks->total;
    const struct array_cause *doom = array_doom_cause(tasks);
    char cancelled[120];

    if (event->kind == EVENT_ARRAY_DOOMED && doom)
        buffer_printf(out, " looks doomed (%s)", short_label(doom->name, MAX_WORD_BYTES).text);
    if (total != UNKNOWN)
        buffer_printf(out, ": %" PRId64 " of %" PRId64 " task%s completed", completed, total,
                      text_plural(total));
    else
        buffer_printf(out, ": %" PRId64 " task%s seen to complete", completed,
                      text_plural(completed));
    cause_words_fill("cancelled{by}", event, cancelled, sizeof(cancelled));
    add_count(out, tasks->failed, "failed");
    add_count(out, tasks->completed_with_errors, "exited with 0 after an error");
    add_count(out, tasks->continued, "reached the time limit as planned");
    add_count(out, tasks->cancelled, cancelled);
    add_count(out, tasks->cancelled_waiting, "of those while waiting");
    add_count(out, tasks->unseen, "not seen");
    add_count(out, tasks->running, "running");
    add_count(out, tasks->waiting, "waiting");
}

/* "3,7-9", or the start of a long list. */
static void add_tasks(struct line *line, const char *tasks, int64_t count)
{
    const char *cut = NULL;

    if (strlen(tasks) > MAX_TASKS_BYTES)
        cut = memrchr(tasks, ',', MAX_TASKS_BYTES);
    if (cut)
        line_printf(line, "%.*s,… (%" PRId64 " in all)", (int)(cut - tasks), tasks, count);
    else
        line_printf(line, "%s", tasks);
}

/* "Tasks 2-3: missing module. Task 2 could not import the Python module einops." */
static void add_cause(struct lines *hints, const struct array_cause *cause, enum fact_access access)
{
    char *example = array_cause_example(cause, access);
    struct label name = short_label(cause->name, MAX_WORD_BYTES);
    struct line line = {0};

    line_printf(&line, "Task" AS_OURS("%s") " ", text_plural(cause->count));
    add_tasks(&line, cause->tasks, cause->count);
    if (example && cause->count == 1)
        line_printf(&line, ": %s.", example);
    else if (example)
        line_printf(&line, ": %s. Task %s %s.", name.text, cause->example_task, example);
    else
        line_printf(&line, ": %s.", name.text);
    lines_take(hints, &line);
    free(example);
}

static void add_causes(struct lines *hints, const struct event *summary)
{
    const struct array_outcome *tasks = summary->tasks;
    struct line unseen = {0};
    int64_t others = 0;

    for (size_t i = 0; i < tasks->cause_count; i++) {
        if (i < MAX_CAUSES)
            add_cause(hints, &tasks->causes[i], summary->fact_access);
        else
            others += tasks->causes[i].count;
    }
    if (others > 0)
        lines_add(hints, "%" PRId64 " more had other causes.", others);
    if (!*tasks->unseen_tasks)
        return;
    line_printf(&unseen, "Not seen, perhaps cancelled while waiting: ");
    add_tasks(&unseen, tasks->unseen_tasks, tasks->unseen);
    lines_take(hints, &unseen);
}

static void add_resubmission(struct lines *hints, const struct snapshot *job, const char *list)
{
    if (strlen(list) > MAX_LIST_BYTES)
        lines_add(hints,
                  "Submit again with " AS_COMMAND(
                      "--array=$(jobherald explain --failed-tasks %" PRId64 ")"),
                  span_number(span_of(job->array_job_id)));
    else if (*list)
        lines_add(hints, "Submit again with " AS_COMMAND("--array=%s"), list);
}

/* A launcher finds its tasks' files by the array's id, so --array cannot run them again. */
static void add_tasks_to_rerun(struct lines *hints, const char *list)
{
    if (*list && strlen(list) <= MAX_LIST_BYTES)
        lines_add(hints, "Tasks that did not succeed: %.*s", (int)strcspn(list, "%"), list);
}

static void add_cancellation(struct lines *hints, const struct snapshot *job)
{
    lines_add(hints, "The other tasks will probably fail in the same way. To cancel them:");
    lines_add(hints, AS_COMMAND("scancel %" PRId64), span_number(span_of(job->array_job_id)));
}

/* The tasks are sound, so they need not lose their place in the queue. */
static void add_hold(struct lines *hints, const struct snapshot *job)
{
    lines_add(hints, "To keep the other tasks waiting until that is fixed:");
    lines_add(hints, AS_COMMAND("scontrol hold %" PRId64), span_number(span_of(job->array_job_id)));
}

/* True if the lines of causes and the command may leave out a task that did not complete. */
static bool needs_task_lists(const struct event *summary)
{
    const struct array_outcome *tasks = summary->tasks;

    if (summary->kind != EVENT_ARRAY_DOOMED)
        return strlen(tasks->resubmit) > MAX_LIST_BYTES;
    return strlen(tasks->resubmit) > MAX_TASKS_BYTES || tasks->cause_count > 1 ||
           tasks->cancelled > 0;
}

/* Adds all of a list of tasks, in as many lines as that takes. */
static void add_task_list(struct lines *hints, const char *heading, const char *tasks)
{
    while (*tasks) {
        const char *end = tasks + strnlen(tasks, LIST_LINE_BYTES);

        if (*end)
            end = strchrnul(end, ',');
        lines_add(hints, AS_OURS("%s") ": %.*s", heading, (int)(end - tasks), tasks);
        tasks = *end ? end + 1 : end;
    }
}

enum tone alert_tone(const struct event *event)
{
    const struct array_outcome *tasks = event->tasks;

    if (event_is_planned(event))
        return TONE_NEUTRAL;
    if (event->text.steps)
        return workflow_tone(event);
    if (!tasks)
        return event_kinds[event->kind].tone;
    if (tasks->failed > 0)
        return TONE_BAD;
    if (tasks->completed_with_errors > 0 || tasks->cancelled > 0 || tasks->unseen > 0)
        return TONE_WARNING;
    return TONE_GOOD;
}

void alert_add_tasks(struct lines *hints, const struct event *summary)
{
    const struct array_outcome *tasks = summary->tasks;
    bool has_others = summary->lists_completed && tasks->completed != tasks->total;

    add_causes(hints, summary);
    incident_alert_add_for_tasks(hints, summary);
    if (summary->kind == EVENT_ARRAY_DOOMED && summary->causes_in_incident)
        add_hold(hints, &summary->snapshot);
    else if (summary->kind == EVENT_ARRAY_DOOMED)
        add_cancellation(hints, &summary->snapshot);
    else if (launch_of(&summary->snapshot).launcher)
        add_tasks_to_rerun(hints, tasks->resubmit);
    else
        add_resubmission(hints, &summary->snapshot, tasks->resubmit);
    blocked_add_lines(hints, summary, false);
    if (summary->is_counted) {
        if (has_others || *tasks->retried_tasks)
            lines_add(hints, "To list every task: " AS_COMMAND("jobherald explain --json %" PRId64),
                      span_number(span_of(summary->snapshot.array_job_id)));
        return;
    }
    if (needs_task_lists(summary)) {
        add_task_list(hints, "Failed tasks", tasks->failed_tasks);
        add_task_list(hints, "Tasks that exited with 0 after an error",
                      tasks->completed_with_errors_tasks);
        add_task_list(hints, "Cancelled tasks", tasks->cancelled_tasks);
    }
    add_task_list(hints, "Tasks that a later job carries on", tasks->continued_tasks);
    add_task_list(hints, "Tasks that failed, and were then requeued", tasks->retried_tasks);
    if (has_others)
        add_task_list(hints, "Completed tasks", tasks->completed_tasks);
}

static char *summary_of_withdrawn(const struct event *event)
{
    char *causes = incident_alert_causes(event);
    char *claim = text_harmless(event->text.summary, MAX_SUMMARY_BYTES);
    char *summary = xasprintf("%s; withdrawn, because an incident explains it: %s", claim, causes);

    free(claim);
    free(causes);
    return summary;
}

char *alert_summary(const struct event *event, bool minimal)
{
    if (event->text.steps)
        return workflow_title(event, minimal);
    if (event->kind == EVENT_INCIDENT)
        return incident_alert_summary(event);
    if (event->incident)
        return summary_of_withdrawn(event);
    if (!event_has_job(event)) {
        const char *summary = event->text.summary;

        if (minimal && event->subject_is_path == 1)
            summary = event_kinds[event->kind].phrase;
        return text_harmless(summary ? summary : event_kinds[event->kind].name, MAX_SUMMARY_BYTES);
    }

    char *subject = job_subject(&event->snapshot, event->tasks ? "array" : "job", minimal);
    struct buffer out = {0};

    buffer_add(&out, subject);
    free(subject);
    if (event->tasks)
        add_task_counts(&out, event);
    else
        buffer_printf(&out, " %s", cause_of(event).phrase);
    return buffer_take(&out);
}

static void add_fact(struct line *facts, const char *prefix, const char *text, size_t max_bytes)
{
    if (!text || !*text)
        return;

    char *harmless = text_harmless(text, max_bytes);

    line_printf_item(facts, FACT_SEPARATOR, AS_OURS("%s") "%s", prefix, harmless);
    free(harmless);
}

static void add_gpus(struct line *facts, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    const char *type = job->gpu_type ? job->gpu_type : event->job.known_gpu_type;
    const char *index = job->gpu_index ? job->gpu_index : event->job.known_gpu_index;

    if (job->gpus <= 0)
        return;
    line_separate(facts, FACT_SEPARATOR);
    if (*type)
        line_printf(facts, "%" PRId64 " x %s GPU", job->gpus,
                    short_label(type, MAX_WORD_BYTES).text);
    else
        line_printf(facts, "%" PRId64 " GPU%s", job->gpus, text_plural(job->gpus));
    /* Each node numbers its own GPUs, so an index means something only on one node. */
    if (*index && job->node_count <= 1)
        line_printf(facts, " (%s)", short_label(index, MAX_WORD_BYTES).text);
}

/* Adds the fields that have a label in common/model/fields.def. */
static void add_fields(struct line *facts, const struct snapshot *job, bool minimal)
{
    for (size_t i = 0; i < snapshot_fields.count; i++) {
        const struct field_display *display = &snapshot_displays[i];
        const void *member = field_in(&snapshot_fields.items[i], job);

        if (!display->label || (minimal && display->hidden_by_minimal))
            continue;
        if (snapshot_fields.items[i].type == FIELD_TEXT)
            add_fact(facts, display->label, *(const char *const *)member,
                     display->is_long ? MAX_LONG_FACT_BYTES : MAX_WORD_BYTES);
        else if (*(const int64_t *)member != UNKNOWN)
            add_fact(facts, display->label, label_printf("%" PRId64, *(const int64_t *)member).text,
                     MAX_WORD_BYTES);
    }
}

static void add_facts(struct message *message, const struct event *event, const struct cause *cause,
                      bool minimal)
{
    const struct snapshot *job = &event->snapshot;
    const struct snapshot settled = exit_code_settle(job);
    struct line facts = {0};

    add_fact(&facts, "", job_id_beside_subject(job, minimal).text, MAX_LONG_FACT_BYTES);
    /* The title names the log's cause in place of the exit code or signal. */
    if (cause->from_log && job->exit_code > 0)
        line_printf_item(&facts, FACT_SEPARATOR, "exit %s",
                         exit_code_label(settled.exit_code, settled.exit_code_or).text);
    else if (cause->from_log && job->signal > 0 && event->kind == EVENT_FAILED)
        line_printf_item(&facts, FACT_SEPARATOR, "signal %" PRId64, job->signal);
    add_fields(&facts, job, minimal);
    add_gpus(&facts, event);
    if (job->cpus > 0)
        line_printf_item(&facts, FACT_SEPARATOR, "%" PRId64 " CPU%s", job->cpus,
                         text_plural(job->cpus));
    add_cluster_fact(&facts, event->cluster);
    lines_take(&message->facts, &facts);
}

static void add_places(struct message *message, const struct snapshot *job,
                       const struct cause *cause)
{
    const char *in = useful_path(job, job->std_in);
    const char *out = useful_path(job, job->std_out);
    const char *err = useful_path(job, job->std_err);
    const struct launcher *launcher = launch_of(job).launcher;
    const char *doubt = job->log_is_guess == 1 ? ", probably" : "";

    if (!runs_the_script(job) || (cause->no_log && !cause->files_unopened))
        return;
    if (launcher && launcher->has_own_folder && job->work_dir)
        lines_add(&message->places, "Work folder: " AS_PATH("%s"), job->work_dir);
    if (in && cause->files_unopened)
        lines_add(&message->places, "Input file: " AS_PATH("%s"), in);
    if (out)
        lines_add(&message->places, AS_OURS("%s%s: ") AS_PATH("%s"),
                  cause->no_log ? "Output file" : "Log", doubt, out);
    if (err && !text_equal(err, out))
        lines_add(&message->places, AS_OURS("%s%s: ") AS_PATH("%s"),
                  cause->no_log ? "Error file" : "Errors", doubt, err);

    char *diagnosed = job->log_cause ? snapshot_default_log(job) : NULL;

    if (diagnosed)
        lines_add(&message->places, "Log: " AS_PATH("%s"), diagnosed);
    free(diagnosed);
}

/* `written` is Slurm's own text, for a time in a format that we cannot read. */
static void add_time(struct lines *footer, const char *verb, int64_t civil, const char *written,
                     const struct snapshot *job)
{
    struct label zone = zone_suffix(job);

    if (civil != UNKNOWN)
        lines_add(footer, "%s %s%s", verb, civil_label(civil).text, zone.text);
    else if (written)
        lines_add(footer, "%s %s%s", verb, short_label(written, MAX_WORD_BYTES).text, zone.text);
}

static void add_footer(struct lines *footer, const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    const char *seen = event->kind == EVENT_VANISHED ? "Last seen" : "Seen";

    if (event_kind_in(event->kind, EVENTS_ENDS | EVENT_BIT(EVENT_COMPLETED_WITH_ERRORS)))
        add_time(footer, "Ended", job->end_time, job->ended_at, job);
    else if (event->kind == EVENT_STARTED)
        add_time(footer, "Started", job->start_time, job->started_at, job);
    if (footer->count == 0)
        add_time(footer, seen, job->sample.captured_at, NULL, job);
}

static void add_quote(struct lines *places, const struct snapshot *job)
{
    const char *quote = job->log_excerpt ? job->log_excerpt : job->log_line;

    if (quote && strchr(quote, '\n')) {
        lines_add(places, "From the log:");
        lines_add_each(places, PIECE_USERS, quote);
    } else if (quote) {
        lines_add(places, "From the log: %s", quote);
    }
}

static void add_job(struct message *message, const struct event *event, bool minimal)
{
    struct cause cause = cause_of(event);

    add_facts(message, event, &cause, minimal);
    hints_compose(&message->hints, event, &cause);
    if (event->shows_log_line)
        add_quote(&message->places, &event->snapshot);
    if (!minimal)
        add_places(message, &event->snapshot, &cause);
    add_footer(&message->footer, event);
}

static void add_subject(struct message *message, const struct event *event, bool minimal)
{
    /* A report's sentences name owners and accounts. */
    enum piece_type hints_type = event->kind == EVENT_REPORT ? PIECE_USERS : PIECE_OURS;
    struct line facts = {0};

    add_cluster_fact(&facts, event->cluster);
    lines_take(&message->facts, &facts);
    if (event->text.path_hint && !minimal)
        lines_add(&message->hints, AS_OURS("%s"), event->text.path_hint);
    if (event->kind == EVENT_INCIDENT)
        incident_alert_add_hints(&message->hints, event);
    lines_add_each(&message->hints, hints_type, event->text.hints);
    if (event->observed_at > 0)
        lines_add(&message->footer, "Seen %s UTC", civil_label(event->observed_at).text);
}

struct message alert_compose(const struct event *event, bool minimal)
{
    char *summary = alert_summary(event, minimal);
    struct message message = {.tone = alert_tone(event)};

    line_printf(&message.title, "%s: %s", event_kinds[event->kind].heading, summary);
    free(summary);
    if (event->tasks) {
        add_facts(&message, event, &(struct cause){0}, minimal);
        alert_add_tasks(&message.hints, event);
    } else if (event->text.steps) {
        add_facts(&message, event, &(struct cause){0}, minimal);
        workflow_add_steps(&message.hints, event, minimal);
        if (!minimal)
            workflow_add_log(&message.places, event);
    } else if (event_has_job(event)) {
        add_job(&message, event, minimal);
    } else {
        add_subject(&message, event, minimal);
    }
    message_add_site_lines(&message, &event, 1);
    if (event->text.passed_on)
        lines_add(&message.hints, "Sent here because its owner could not be reached by %s.",
                  event->text.passed_on);
    return message;
}
