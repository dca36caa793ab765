#include "cli/from_slurm/run_snapshot.h"

#include <inttypes.h>
#include <signal.h>

#include "collector/exit_codes.h"
#include "collector/findings.h"
#include "common/capture/to_snapshot.h"

/* The text of the values that no column holds as scontrol would. */
struct number_texts {
    struct label exit_code;
    struct label array_id;
    struct label het_id;
    struct label het_offset;
};

static struct span number_text(struct label *label, int64_t number)
{
    *label = label_printf("%" PRId64, number);
    return span_of(label->text);
}

static void set_columns(struct span *values, const struct sacct_run *run,
                        const struct squeue_row *row)
{
    values[KEY_JOB_ID] = run->columns[SACCT_ID];
    values[KEY_NAME] = run->columns[SACCT_NAME];
    values[KEY_USER] = row->login;
    values[KEY_ACCOUNT] = run->columns[SACCT_ACCOUNT];
    values[KEY_QOS] = run->columns[SACCT_QOS];
    values[KEY_STATE] = row->state;
    values[KEY_RESTARTS] = span_of("0");
    values[KEY_RUN_TIME] = row->run_time;
    values[KEY_TIME_LIMIT] = row->time_limit;
    values[KEY_SUBMIT_TIME] = row->submitted_at;
    values[KEY_START_TIME] = row->started_at;
    values[KEY_END_TIME] = row->ended_at;
    values[KEY_PARTITION] = row->partition;
    values[KEY_NODE_LIST] = row->nodes;
    values[KEY_ALLOC_TRES] = run->columns[SACCT_RESOURCES];
    values[KEY_WORK_DIR] = run->columns[SACCT_WORK_DIR];
}

static void set_ids(struct span *values, const struct squeue_row *row, struct number_texts *numbers)
{
    if (row->array_job_id != UNKNOWN) {
        values[KEY_ARRAY_JOB_ID] = number_text(&numbers->array_id, row->array_job_id);
        values[KEY_ARRAY_TASK_ID] = row->array_tasks;
    }
    if (row->het_job_id != UNKNOWN) {
        values[KEY_HET_JOB_ID] = number_text(&numbers->het_id, row->het_job_id);
        values[KEY_HET_OFFSET] = number_text(&numbers->het_offset, row->id - row->het_job_id);
    }
}

/* Of a heterogeneous job, only the first component has the script. */
static bool shows_its_script(const struct squeue_row *row)
{
    return span_length(row->nodes) > 0 &&
           (row->het_job_id == UNKNOWN || row->het_job_id == row->id);
}

/* Before 25.11 almost any code may be 128 higher, and a daemon, which asks the controller, has no
 * such doubt. So it is kept only where programs often give the higher code: 255, or a shell's code
 * for a crash, a kill or the signal before a time limit. */
static bool is_often_higher(int64_t code)
{
    return code == SIGILL || (code >= SIGABRT && code <= SIGTERM) || code == 127;
}

struct snapshot run_snapshot_make(struct run_source source, struct snapshot_room *room)
{
    const struct sacct_run *run = &source.runs->items[source.runs->count - 1];
    struct squeue_row row = sacct_run_row(run);
    struct exit_code end = exit_codes_of_job(run, NULL, UNKNOWN);
    struct header header = header_none();
    struct record record = {.closed = true};
    struct number_texts numbers;
    struct snapshot job;

    set_columns(record.values, run, &row);
    set_ids(record.values, &row, &numbers);
    if (source.state)
        record.values[KEY_STATE] = span_of(source.state);
    if (source.has_steps && shows_its_script(&row))
        record.values[KEY_BATCH_FLAG] = span_of(run->batch_exit_code.start ? "1" : "0");
    if (end.code != UNKNOWN && end.signal != UNKNOWN) {
        numbers.exit_code = label_printf("%" PRId64 ":%" PRId64, end.code, end.signal);
        record.values[KEY_EXIT_CODE] = span_of(numbers.exit_code.text);
    }

    /* The findings depend on the snapshot. Most runs have no step or canceller to find. */
    record_to_snapshot(&record, &header, (struct span){0}, &room->text, &job);
    if (run->cancelled_by != UNKNOWN || run->steps.count > (run->batch_exit_code.start != NULL)) {
        buffer_resize(&room->findings, 0);
        findings_add_accounting(&job, row.uid, source.runs, &room->findings);
        record_to_snapshot(&record, &header, buffer_span(&room->findings), &room->text, &job);
    }
    if (end.alternative != UNKNOWN && is_often_higher(end.code))
        job.exit_code_or = number_text(&room->other_exit_code, end.alternative).start;
    /* A list of tasks can be longer than any value in a capture. */
    if (span_length(row.array_tasks) > MAX_VALUE_BYTES) {
        buffer_resize(&room->tasks, 0);
        buffer_append(&room->tasks, row.array_tasks.start, span_length(row.array_tasks));
        job.array_task_id = buffer_text(&room->tasks);
    }
    return job;
}

void snapshot_room_free(struct snapshot_room *room)
{
    buffer_free(&room->text);
    buffer_free(&room->findings);
    buffer_free(&room->tasks);
}
