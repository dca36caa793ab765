#include "daemon/message/array_summary.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "common/model/cause.h"

enum {
    MAX_CAUSES = 6,
    MAX_TASKS_BYTES = 120, /* under one cause */
    MAX_LIST_BYTES = 500,  /* so that the command fits every service */
};

#define PLAIN_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"

static void add_count(struct buffer *out, int64_t count, const char *words)
{
    if (count > 0)
        buffer_printf(out, ", %" PRId64 " %s", count, words);
}

void array_summary_add_counts(struct buffer *out, const struct event *event)
{
    const struct array_outcome *tasks = event->tasks;
    int64_t completed = tasks->completed;
    int64_t total = tasks->total;
    char cancelled[120];

    if (total != UNKNOWN)
        buffer_printf(out, ": %" PRId64 " of %" PRId64 " task%s completed", completed, total,
                      text_plural(total));
    else
        buffer_printf(out, ": %" PRId64 " task%s seen to complete", completed,
                      text_plural(completed));
    cause_words_fill("cancelled{by}", event, cancelled, sizeof(cancelled));
    add_count(out, tasks->failed, "failed");
    add_count(out, tasks->cancelled, cancelled);
    add_count(out, tasks->cancelled_waiting, "of those while waiting");
    add_count(out, tasks->running, "running");
    add_count(out, tasks->waiting, "waiting");
}

static void add_tasks(struct line *line, const char *name, const char *tasks, int64_t count)
{
    const char *cut = NULL;

    if (strlen(tasks) > MAX_TASKS_BYTES)
        cut = memrchr(tasks, ',', MAX_TASKS_BYTES);
    if (cut)
        line_printf_item(line, FACT_SEPARATOR, "%s: %.*s,… (%" PRId64 " in all)", name,
                         (int)(cut - tasks), tasks, count);
    else if (*tasks)
        line_printf_item(line, FACT_SEPARATOR, "%s: %s", name, tasks);
}

static void add_causes(struct lines *hints, const struct array_outcome *tasks)
{
    struct line line = {0};
    int64_t others = 0;

    for (size_t i = 0; i < tasks->cause_count; i++) {
        const struct array_cause *cause = &tasks->causes[i];

        if (i < MAX_CAUSES)
            add_tasks(&line, short_label(cause->name, MAX_WORD_BYTES).text, cause->tasks,
                      cause->count);
        else
            others += cause->count;
    }
    if (others > 0)
        line_printf_item(&line, FACT_SEPARATOR, "%" PRId64 " of other causes", others);
    lines_take(hints, &line);
    add_tasks(&line,
              "Perhaps cancelled while waiting, but never seen to end, so not counted as failed",
              tasks->unseen_tasks, tasks->unseen);
    lines_take(hints, &line);
}

static bool is_script(const struct snapshot *job, struct span word)
{
    struct snapshot nameless = {.command = job->command, .work_dir = job->work_dir};
    struct span script = snapshot_title(&nameless);
    size_t length = span_length(script);

    return length > 0 && span_length(word) >= length &&
           memcmp(word.end - length, script.start, length) == 0 && *word.start != '-';
}

/* Writes the command that submits the tasks of `list` again, or returns false. Slurm keeps the
 * submit line without its quotes, so only a line that needed none can be given back. --export may
 * hold a secret. */
static bool write_command(struct buffer *out, const struct snapshot *job, const char *list)
{
    struct span words = span_of(job->submit_line);
    struct span program = span_split(&words, ' ');
    bool had_array = false;

    if (!words.start || !job->work_dir || strchr(job->work_dir, '\'') ||
        strlen(job->work_dir) > 200 || !span_find(program, "sbatch") ||
        job->submit_line[strspn(job->submit_line, PLAIN_IN_SHELL " ")] ||
        span_find(words, "--wrap") || span_find(words, "--export") ||
        span_find(words, "--comment") || span_find(words, "after") ||
        (job->name && strchr(job->name, ' ')))
        return false;

    const char *quote = job->work_dir[strspn(job->work_dir, PLAIN_IN_SHELL)] ? "'" : "";

    buffer_printf(out, "cd %s%s%s && sbatch --array=%s", quote, job->work_dir, quote, list);
    for (bool in_options = true; words.start;) {
        struct span word = span_split(&words, ' ');

        /* The script's own arguments may look like sbatch's. */
        in_options &= !is_script(job, word);
        if (in_options && !had_array && (span_starts(word, "--array") || span_starts(word, "-a"))) {
            had_array = true;
            if (span_is(word, "--array") || span_is(word, "-a"))
                span_split(&words, ' ');
        } else {
            buffer_printf(out, " %.*s", (int)span_length(word), word.start);
        }
    }
    return true;
}

static bool can_be_copied(const struct line *line)
{
    struct line shown = line_inert(line, MESSAGE_MAX_LINE_BYTES);
    bool is_same = strcmp(line_text(&shown), line_text(line)) == 0;

    line_free(&shown);
    return is_same;
}

static void add_resubmission(struct lines *hints, const struct snapshot *job, const char *list,
                             bool minimal)
{
    struct buffer command = {0};
    struct line line = {0};

    if (!*list)
        return;
    if (!minimal && write_command(&command, job, list))
        line_printf(&line, "Submit again: " AS_COMMAND("%s"), buffer_text(&command));
    if (strlen(list) > MAX_LIST_BYTES)
        lines_add(hints,
                  "Submit again with " AS_COMMAND(
                      "--array=$(jobherald explain --failed-tasks %" PRId64 ")"),
                  span_number(span_of(job->array_job_id)));
    else if (line.text.length > 0 && can_be_copied(&line))
        lines_take(hints, &line);
    else
        lines_add(hints, "Submit again with " AS_COMMAND("--array=%s"), list);
    line_free(&line);
    buffer_free(&command);
}

void array_summary_compose(struct message *message, const struct event *event, bool minimal)
{
    const struct array_outcome *tasks = event->tasks;

    if (tasks->failed > 0)
        message->tone = TONE_BAD;
    else if (tasks->cancelled + tasks->unseen > 0)
        message->tone = TONE_WARNING;
    else
        message->tone = TONE_GOOD;
    add_causes(&message->hints, tasks);
    add_resubmission(&message->hints, &event->snapshot, tasks->resubmit, minimal);
    lines_add_each(&message->hints, PIECE_USERS, event->text.blocks);
}
