#include "collector/squeue_row.h"

#include <sys/wait.h>

#include "common/base/units.h"

static struct span take(struct span *line)
{
    struct span field = span_split(line, '|');

    return field.start ? span_trim(field) : (struct span){0};
}

/* Depending on its version, squeue prints "3:0" or the status as wait(2) gives it. */
static void read_exit(struct span text, struct squeue_row *row)
{
    int64_t first = span_number(span_split(&text, ':'));

    if (text.start || first == UNKNOWN) {
        row->exit_code = first;
        row->signal = span_number(text);
        return;
    }
    int status = (int)(first & 0xFFFF);

    row->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    row->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

bool squeue_row_parse(struct span line, struct squeue_row *row)
{
    row->id = span_number(take(&line));

    struct span uid = take(&line);

    row->uid = span_number(uid);
    row->state = take(&line);
    row->restarts = span_number(take(&line));
    row->submitted_at = take(&line);
    read_exit(take(&line), row);
    row->started_at = take(&line);
    row->ended_at = take(&line);
    row->run_time = take(&line);
    row->time_limit = take(&line);
    row->array_job_id = span_number(take(&line));
    row->array_tasks = take(&line);
    row->array_task_id = span_number(row->array_tasks);
    row->partition = take(&line);
    row->nodes = take(&line);
    row->login = take(&line);
    row->reason = line;
    row->het_job_id = span_find_byte(line, '|') ? span_number(take(&row->reason)) : UNKNOWN;

    /* "UserId=login(uid)" could not be read back with such a login. */
    if (span_length(row->login) == 0 || span_find_byte(row->login, '(') ||
        span_find_byte(row->login, '='))
        row->login = uid;
    return line.start && row->id != UNKNOWN && row->uid != UNKNOWN && row->restarts != UNKNOWN &&
           span_length(row->state) > 0;
}

enum state_class squeue_row_class(const struct squeue_row *row)
{
    struct span state = row->state;

    return slurm_state_find(label_printf("%.*s", (int)span_length(state), state.start).text)->class;
}
