#include "collector/row_record.h"

#include <inttypes.h>

#include "common/capture/record.h"

static void add_value(struct buffer *out, const char *key, struct span value)
{
    buffer_add(out, key);
    if (value.start)
        buffer_append(out, value.start, span_length(value));
}

static void add_if_known(struct buffer *out, const char *key, struct span value)
{
    if (value.start)
        add_value(out, key, value);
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

static void add_identity(struct buffer *out, const struct squeue_row *row, const struct span *known)
{
    buffer_printf(out, "JobId=%" PRId64, row->id);
    if (row->array_job_id != UNKNOWN && row->array_task_id != UNKNOWN)
        buffer_printf(out, " ArrayJobId=%" PRId64 " ArrayTaskId=%" PRId64, row->array_job_id,
                      row->array_task_id);
    add_if_known(out, " ArrayTaskThrottle=", known[KEY_ARRAY_THROTTLE]);
    add_if_known(out, " HetJobId=", known[KEY_HET_JOB_ID]);
    add_if_known(out, " HetJobOffset=", known[KEY_HET_OFFSET]);
    add_value(out, " JobName=", known[KEY_NAME]);
    add_value(out, "\n   UserId=", row->login);
    buffer_printf(out, "(%" PRId64 ") GroupId=(null)", row->uid);
}

static void add_state(struct buffer *out, const struct squeue_row *row, const struct span *known)
{
    add_value(out, "\n   JobState=", row->state);
    buffer_printf(out, "\n   Restarts=%" PRId64, row->restarts);
    add_if_known(out, " BatchFlag=", known[KEY_BATCH_FLAG]);
    if (row->exit_code != UNKNOWN && row->signal != UNKNOWN)
        buffer_printf(out, " ExitCode=%" PRId64 ":%" PRId64, row->exit_code, row->signal);
    add_if_known(out, "\n   Account=", known[KEY_ACCOUNT]);
    add_if_known(out, " QOS=", known[KEY_QOS]);
    add_duration(out, "\n   RunTime=", row->run_time);
    add_duration(out, " TimeLimit=", row->time_limit);
    add_value(out, "\n   SubmitTime=", row->submitted_at);
    add_value(out, "\n   StartTime=", row->started_at);
    add_value(out, " EndTime=", row->ended_at);
    add_if_known(out, "\n   CronJob=", known[KEY_CRON_JOB]);
    add_value(out, "\n   Partition=", row->partition);
    add_value(out, "\n   NodeList=", row->nodes);
    buffer_add(out, "\n   Source=squeue\n");
}

/* From the resources on, a record says what was asked for, and that outlasts a state. */
static void add_requests(struct buffer *out, const struct squeue_row *row, struct span text,
                         const struct span *known)
{
    bool same_run = span_number(known[KEY_RESTARTS]) == row->restarts;
    /* A range's paths hold a stand-in for the task's number. */
    bool same_task = span_number(known[KEY_ARRAY_TASK_ID]) == row->array_task_id;
    bool reached = false;

    while (span_length(text) > 0) {
        struct span line = span_split(&text, '\n');
        const char *value;
        enum key key = key_read(span_trim(line), &value);

        reached |= key == KEY_NUM_NODES || key_is_free_text(key);
        if (!reached || !value || (key == KEY_NODES && !same_run))
            continue;
        if ((key == KEY_STD_OUT || key == KEY_STD_ERR) && !same_task)
            line.end = value;
        buffer_append(out, line.start, span_length(line));
        buffer_add(out, "\n");
    }
}

void row_record_write(const struct squeue_row *row, struct span known, struct buffer *out)
{
    struct record record = {0};

    if (known.start)
        record_split(known, &record);
    add_identity(out, row, record.values);
    add_state(out, row, record.values);
    add_requests(out, row, known, record.values);
    buffer_add(out, "\n");
}
