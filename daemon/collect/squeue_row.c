#include "collect/squeue_row.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "common/units.h"

static struct span take(struct span *line)
{
    struct span field = span_split(line, '|');

    return field.start ? span_trim(field) : (struct span){0};
}

/* Depending on its version, squeue prints "3:0" or the status as wait(2) gives it. */
static void read_exit(struct span text, struct sighting *sighting)
{
    int64_t first = span_number(span_split(&text, ':'));

    if (text.start || first == UNKNOWN) {
        sighting->exit_code = first;
        sighting->signal = span_number(text);
        return;
    }
    int status = (int)(first & 0xFFFF);

    sighting->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    sighting->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

bool sighting_parse(struct span line, struct sighting *sighting)
{
    sighting->id = span_number(take(&line));

    struct span uid = take(&line);

    sighting->uid = span_number(uid);
    sighting->state = take(&line);
    sighting->restarts = span_number(take(&line));
    sighting->submitted_at = take(&line);
    read_exit(take(&line), sighting);
    sighting->started_at = take(&line);
    sighting->ended_at = take(&line);
    sighting->run_time = take(&line);
    sighting->time_limit = take(&line);
    sighting->array_job_id = span_number(take(&line));
    sighting->array_task_id = span_number(take(&line));
    sighting->partition = take(&line);
    sighting->nodes = take(&line);
    sighting->login = take(&line);

    /* "UserId=login(uid)" could not be read back with such a login. */
    if (span_length(sighting->login) == 0 || span_find_byte(sighting->login, '(') ||
        span_find_byte(sighting->login, '='))
        sighting->login = uid;
    return line.start && sighting->id != UNKNOWN && sighting->uid != UNKNOWN &&
           sighting->restarts != UNKNOWN && span_length(sighting->state) > 0;
}

enum state_class sighting_class(const struct sighting *sighting)
{
    struct span state = sighting->state;

    return state_find(label_printf("%.*s", (int)span_length(state), state.start).text)->class;
}

static void add_value(struct buffer *out, const char *key, struct span value)
{
    buffer_add(out, key);
    buffer_append(out, value.start, span_length(value));
}

/* squeue's "1:05" is scontrol's "00:01:05". */
static void add_duration(struct buffer *out, const char *key, struct span value)
{
    static const char zeros[] = "00:00:00";

    buffer_add(out, key);
    if (span_find_byte(value, ':') && span_length(value) < strlen(zeros))
        buffer_append(out, zeros, strlen(zeros) - span_length(value));
    buffer_append(out, value.start, span_length(value));
}

void sighting_write_record(const struct sighting *sighting, struct buffer *out)
{
    buffer_printf(out, "JobId=%" PRId64 " ", sighting->id);
    if (sighting->array_job_id != UNKNOWN && sighting->array_task_id != UNKNOWN)
        buffer_printf(out, "ArrayJobId=%" PRId64 " ArrayTaskId=%" PRId64 " ",
                      sighting->array_job_id, sighting->array_task_id);
    add_value(out, "JobName=\n   UserId=", sighting->login);
    buffer_printf(out, "(%" PRId64 ") GroupId=(null)", sighting->uid);
    add_value(out, "\n   JobState=", sighting->state);
    buffer_printf(out, "\n   Restarts=%" PRId64, sighting->restarts);
    if (sighting->exit_code != UNKNOWN && sighting->signal != UNKNOWN)
        buffer_printf(out, " ExitCode=%" PRId64 ":%" PRId64, sighting->exit_code, sighting->signal);
    add_duration(out, "\n   RunTime=", sighting->run_time);
    add_duration(out, " TimeLimit=", sighting->time_limit);
    add_value(out, "\n   SubmitTime=", sighting->submitted_at);
    add_value(out, "\n   StartTime=", sighting->started_at);
    add_value(out, " EndTime=", sighting->ended_at);
    add_value(out, "\n   Partition=", sighting->partition);
    add_value(out, "\n   NodeList=", sighting->nodes);
    buffer_add(out, "\n   Source=squeue\n\n");
}
