#include "cli/why/awaited_jobs.h"

#include <inttypes.h>

#include "cli/why/inquiry.h"
#include "common/model/dependency.h"
#include "daemon/message/message.h"

enum {
    MAX_DESCRIBED = 6
};

/* The job, or the tasks, that one condition names. */
struct awaited {
    struct label name;
    int64_t waiting;
    int64_t running;
    int64_t ended;
};

static struct label label_of(const struct condition *condition)
{
    if (condition->task == UNKNOWN)
        return condition->job_id;
    return label_printf("%s_%" PRId64, condition->job_id.text, condition->task);
}

static const char *goal_of(const struct condition *condition)
{
    if (span_in_list(condition->type, "afterok,aftercorr"))
        return "succeed";
    if (span_is(condition->type, "afternotok"))
        return "fail";
    if (span_is(condition->type, "after"))
        return "start";
    return "end";
}

/* Each line is "ID|ARRAY|TASK|STATE|NAME". */
static struct awaited find_awaited(struct span lines, const struct condition *condition)
{
    struct awaited found = {0};

    while (lines.start) {
        struct span line = span_split(&lines, '\n');
        struct span id = span_split(&line, '|');
        struct span array = span_split(&line, '|');
        int64_t task = span_number(span_split(&line, '|'));
        struct span state = span_split(&line, '|');

        if (!line.start || !span_is(condition->is_on_array ? array : id, condition->job_id.text) ||
            (condition->task != UNKNOWN && condition->task != task))
            continue;

        struct label word = label_printf("%.*s", (int)span_length(state), state.start);
        enum state_class class = slurm_state_find(word.text)->class;
        char *name = xstrndup(line.start, span_length(line));

        found.name = short_label(name, MAX_NAME_BYTES);
        free(name);
        if (class == STATE_WAITING || class == STATE_HELD_FLAG)
            found.waiting++;
        else if (class == STATE_ENDED)
            found.ended++;
        else
            found.running++;
    }
    return found;
}

static const char *verb_for(int64_t count)
{
    return count == 1 ? "is" : "are";
}

static void add_sentence(struct lines *hints, const struct condition *condition,
                         struct awaited found)
{
    struct label id = label_of(condition);
    struct line line = {0};

    line_printf(&line, "It needs %s",
                span_is(condition->type, "aftercorr") ? "the matching task of " : "");
    if (found.name.text[0])
        line_printf(&line, "%s (%s)", found.name.text, id.text);
    else
        line_printf(&line, "job %s", id.text);
    line_printf(&line, " to %s.", goal_of(condition));
    if (condition->has_failed)
        line_printf(&line, " To see what became of that: " AS_COMMAND("jobherald why %s"), id.text);
    else if (found.waiting + found.running + found.ended > 1)
        line_printf(&line, " Of its tasks, %" PRId64 " %s running and %" PRId64 " %s waiting.",
                    found.running, verb_for(found.running), found.waiting, verb_for(found.waiting));
    else if (found.running > 0)
        line_printf(&line, " That job is running.");
    else if (found.waiting > 0)
        line_printf(&line, " That job is waiting too: " AS_COMMAND("jobherald why %s"), id.text);
    lines_take(hints, &line);
}

static struct output ask_squeue(const char *cluster, const char *ids)
{
    struct cluster_option option = cluster_option(cluster);
    const char *argv[] = {"squeue",
                          option.text,
                          "--noheader",
                          "--all",
                          "--array",
                          "--states=all",
                          "--format=%A|%F|%K|%T|%j",
                          "--jobs",
                          ids,
                          NULL};
    struct output output = {0};
    struct error err;

    /* Without an answer, the jobs go by their ids alone. */
    if (*ids)
        inquiry_run(argv, &output, &err);
    return output;
}

json_t *awaited_jobs_describe(const char *cluster, const struct snapshot *job, struct lines *hints)
{
    struct condition described[MAX_DESCRIBED];
    struct condition condition = {0};
    struct buffer ids = {0};
    json_t *labels = json_array();
    size_t count = 0;

    for (struct span rest = span_of(job->dependency); dependency_take(&rest, &condition);) {
        json_array_append_new(labels, json_string(label_of(&condition).text));
        if (count < MAX_DESCRIBED) {
            described[count++] = condition;
            buffer_add_item(&ids, ",", condition.job_id.text);
        }
    }

    struct output output = ask_squeue(cluster, buffer_text(&ids));

    for (size_t i = 0; i < count; i++)
        add_sentence(hints, &described[i], find_awaited(buffer_span(&output.text), &described[i]));
    if (json_array_size(labels) > count)
        lines_add(hints, "It depends on %zu more.", json_array_size(labels) - count);
    if (count > 1 && dependency_needs_one(job->dependency))
        lines_add(hints, "Any one of those is enough.");
    if (job->dependency && strstr(job->dependency, "singleton"))
        lines_add(hints, "It needs its owner's earlier jobs of the same name to end.");
    output_free(&output);
    buffer_free(&ids);
    return labels;
}
