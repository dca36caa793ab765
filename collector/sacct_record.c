#include "collector/sacct_record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "common/base/text.h"
#include "common/capture/values.h"

enum {
    MAX_TEXT_BYTES = 1024
};

/* The "3" of "15_3", or the "3-20%2" of "16_[3-20%2]"; absent for a job of no array. */
static struct span tasks_of(const struct sacct_run *run)
{
    struct span tasks = run->columns[SACCT_LABEL];

    span_split(&tasks, '_');
    if (span_take_byte(&tasks, '['))
        tasks = span_split(&tasks, ']');
    return tasks;
}

/* The 27 of "27+1"; UNKNOWN for a plain job. */
static int64_t het_job_of(const struct sacct_run *run)
{
    struct span label = run->columns[SACCT_LABEL];
    int64_t id = span_take_number(&label);

    return span_starts(label, "+") ? id : UNKNOWN;
}

struct squeue_row sacct_record_row(const struct sacct_run *run, int64_t restarts)
{
    const struct span *columns = run->columns;
    struct span label = columns[SACCT_LABEL];
    struct span login = columns[SACCT_LOGIN];
    /* A job that Slurm ended has 0:0, and only its script the signal. */
    struct span code = span_is(columns[SACCT_EXIT_CODE], "0:0") && run->batch_exit_code.start
                           ? run->batch_exit_code
                           : columns[SACCT_EXIT_CODE];

    return (struct squeue_row){
        .id = run->id,
        .uid = span_number(columns[SACCT_UID]),
        .state = run->state,
        .restarts = restarts,
        .submitted_at = columns[SACCT_SUBMITTED],
        .exit_code = value_exit_code(code),
        .signal = value_signal(code),
        .started_at = columns[SACCT_STARTED],
        .ended_at = columns[SACCT_ENDED],
        .run_time = columns[SACCT_RUN_TIME],
        .time_limit = columns[SACCT_TIME_LIMIT],
        .array_job_id = tasks_of(run).start ? span_take_number(&label) : UNKNOWN,
        .array_tasks = tasks_of(run),
        .array_task_id = span_number(tasks_of(run)),
        .het_job_id = het_job_of(run),
        .partition = columns[SACCT_PARTITION],
        .nodes = span_starts(columns[SACCT_NODES], "None") ? span_of("") : columns[SACCT_NODES],
        .login = span_length(login) > 0 ? login : columns[SACCT_UID],
    };
}

static void add(struct buffer *out, const char *key, struct span value)
{
    char *text = xstrndup(value.start ? value.start : "", span_length(value));
    char *line = text_harmless(text, MAX_TEXT_BYTES);

    buffer_printf(out, "%s%s", key, line);
    free(line);
    free(text);
}

static void write_record(struct buffer *out, const struct sacct_run *run,
                         const struct squeue_row *row)
{
    const struct span *columns = run->columns;

    buffer_printf(out, "JobId=%" PRId64, row->id);
    if (row->array_job_id != UNKNOWN) {
        buffer_printf(out, " ArrayJobId=%" PRId64, row->array_job_id);
        add(out, " ArrayTaskId=", tasks_of(run));
    }
    if (row->het_job_id != UNKNOWN)
        buffer_printf(out, " HetJobId=%" PRId64 " HetJobOffset=%" PRId64, row->het_job_id,
                      row->id - row->het_job_id);
    add(out, " JobName=", columns[SACCT_NAME]);
    add(out, "\n   UserId=", row->login);
    buffer_printf(out, "(%" PRId64 ") GroupId=(null)", row->uid);
    add(out, "\n   Priority=0 Account=", columns[SACCT_ACCOUNT]);
    add(out, " QOS=", columns[SACCT_QOS]);
    add(out, "\n   JobState=", row->state);
    buffer_printf(out, "\n   Restarts=%" PRId64, row->restarts);
    /* Only the first component has the script. */
    if (span_length(row->nodes) > 0 && (row->het_job_id == UNKNOWN || row->het_job_id == row->id))
        buffer_printf(out, " BatchFlag=%d", run->batch_exit_code.start != NULL);
    buffer_printf(out, " ExitCode=%" PRId64 ":%" PRId64, row->exit_code, row->signal);
    add(out, "\n   RunTime=", row->run_time);
    add(out, " TimeLimit=", row->time_limit);
    add(out, "\n   SubmitTime=", row->submitted_at);
    add(out, "\n   StartTime=", row->started_at);
    add(out, " EndTime=", row->ended_at);
    add(out, "\n   Partition=", row->partition);
    add(out, "\n   NodeList=", row->nodes);
    add(out, "\n   Source=sacct\n   NumNodes=", value_tres(columns[SACCT_RESOURCES], "node"));
    add(out, " NumCPUs=", value_tres(columns[SACCT_RESOURCES], "cpu"));
    add(out, "\n   AllocTRES=", columns[SACCT_RESOURCES]);
    add(out, "\n   WorkDir=", columns[SACCT_WORK_DIR]);
    buffer_add(out, "\n\n");
}

bool sacct_record_make_entry(struct capture_entry *entry, const struct sacct_run *run,
                             const struct squeue_row *row, struct span earlier)
{
    struct entry_header header = {time(NULL), NULL};
    struct buffer record = {0};

    /* A row cannot hold a range of tasks. */
    bool is_range = row->array_job_id != UNKNOWN && row->array_task_id == UNKNOWN;

    if (!is_range && entry_carry_forward(entry, row, earlier, header) && !entry->summary.minimal)
        return true;
    write_record(&record, run, row);

    bool made = entry_from_record(entry, row, buffer_span(&record), true, header) ||
                entry_from_row(entry, row, header);

    buffer_free(&record);
    return made;
}
