#include "collector/logs/log_end.h"

#include "collector/logs/log_file.h"
#include "collector/logs/log_look.h"
#include "collector/logs/r_output.h"
#include "collector/logs/rule_log.h"
#include "common/base/text.h"

enum {
    BRIEF_RUN_SECONDS = 10
}; /* a longer run may have worked in silence */

/* One call of log_end_read. */
struct reading {
    const struct signatures *signatures;
    const struct log_request *request;
    struct log_findings findings;
    struct diagnosis best;
    struct diagnosis failed_start;
    size_t files_without_work;
    int64_t ends[LOG_FILES]; /* of the run's lines; UNKNOWN where none could be read */
};

/* The text lasts until the next call. */
static struct run_log read_run(const struct log_file *file, int64_t start)
{
    static char tail[LOG_TAIL_BYTES];
    static char head[LOG_HEAD_BYTES];
    int64_t tail_start = MAX(MAX(start, 0), file->size - LOG_TAIL_BYTES);
    struct run_log log = {.tail = log_file_read(file, tail_start, file->size, tail)};

    if (start != UNKNOWN && start < tail_start)
        log.head = log_file_read(file, start, MIN(start + LOG_HEAD_BYTES, tail_start), head);
    return log;
}

/* Runs that no round saw may have written since the file was marked. Each has one notice at most.
 */
static void leave_out_earlier_runs(struct run_log *log)
{
    struct span own = log_find_last_notice(log->tail);
    struct span earlier = {0};

    if (own.start)
        earlier = log_find_last_notice((struct span){log->tail.start, own.start});
    if (earlier.start)
        *log = (struct run_log){.tail = {earlier.end, log->tail.end}};
}

/* Only Slurm's notice shows where the next run's lines begin. Returns false if there is none. */
static bool leave_out_next_run(struct log_file *file, int64_t start)
{
    struct span tail = read_run(file, start).tail;
    struct span notice = log_find_last_notice(tail);

    if (notice.start)
        file->size -= tail.end - notice.end;
    return notice.start != NULL;
}

static bool next_run_has_written(const struct log_request *request, const struct log_file *file)
{
    return request->purpose == LOG_FOR_REQUEUE && request->next_started_at != UNKNOWN &&
           file->modified >= request->next_started_at - LOG_CLOCK_SLACK_SECONDS;
}

static enum strictness strictness_of(const struct log_request *request, int64_t start)
{
    if (request->failed)
        return start == UNKNOWN ? ERROR_AT_END : ERROR_NEAR_END;
    if (request->purpose == LOG_FOR_REQUEUE)
        return FATAL_ERROR_BEFORE_REQUEUE;
    return request->was_ended_by_slurm ? FATAL_ERROR_BEFORE_SIGNAL : FATAL_ERROR_AT_END;
}

/* True if Slurm ended a run that had long worked on in its other file since it last wrote to this
 * one. An error in what the looks have seen of this file was then survived. */
static bool is_outlived(const struct log_request *request, size_t index,
                        const struct log_file *file)
{
    const struct log_status *status = request->status;

    if (!request->was_ended_by_slurm || !status || status->places[index].floor == UNKNOWN)
        return false;

    const struct log_mark *mark = &status->places[index].mark;
    int64_t worked = status->worked_at - mark->modified;
    int64_t silent = status->looked_at - status->worked_at;

    return worked > MAX(silent, LOG_CLOCK_SLACK_SECONDS) && !request->standing &&
           log_file_continues(file, mark);
}

/* The error file comes first, and wins unless the output file's cause is of a stronger kind. */
static bool is_better(const struct diagnosis *found, const struct diagnosis *best)
{
    if (best->signature)
        return found->signature && found->signature->kind > best->signature->kind;
    return found->signature || best->excerpt.count == 0;
}

static void look_for_failed_start(struct reading *reading, struct run_log log)
{
    const struct log_request *request = reading->request;

    if (request->run_seconds == UNKNOWN || request->run_seconds > BRIEF_RUN_SECONDS ||
        !diagnose_shows_no_work(reading->signatures, log))
        return;
    reading->files_without_work++;
    if (!reading->failed_start.signature)
        reading->failed_start = diagnose_failed_start(reading->signatures, log);
}

/* A file that could not be read may show work. */
static bool shows_no_work(const struct reading *reading)
{
    size_t files = 0;

    for (size_t index = 0; index < LOG_FILES; index++)
        files += reading->request->paths[index] != NULL;
    return reading->files_without_work == files;
}

static void read_file(struct reading *reading, size_t index, struct log_file *file)
{
    const struct log_request *request = reading->request;
    bool has_next_run = next_run_has_written(request, file);

    /* A mark that no longer fits shows the next run that the whole file is its own. */
    if (!has_next_run)
        reading->findings.marks[index] = log_file_mark(file);
    else if (!log_file_continues(file, &request->marks[index]))
        reading->findings.marks[index] = request->marks[index];
    if (request->purpose == LOG_FOR_MARKS || request->is_anothers[index])
        return;

    int64_t start = log_file_start_of_run(file, request, index);

    if (has_next_run && !leave_out_next_run(file, start))
        return;
    reading->ends[index] = file->size;

    struct run_log log = read_run(file, start);

    if (request->timed_out && reading->findings.progress.percent == UNKNOWN)
        reading->findings.progress =
            progress_at_end(reading->signatures, log, request->run_seconds);
    if (is_outlived(request, index, file))
        log = read_run(file, MAX(start, request->status->places[index].mark.size));
    if (request->purpose == LOG_FOR_REQUEUE)
        leave_out_earlier_runs(&log);

    struct diagnosis found = diagnose(reading->signatures, log, strictness_of(request, start));

    if (is_better(&found, &reading->best))
        reading->best = found;
    if (strictness_of(request, start) == FATAL_ERROR_AT_END)
        look_for_failed_start(reading, log);
}

/* The cause that stood while the job ran may be out of the end's reach, or in a file that the next
 * run has emptied. */
static void weigh_standing_cause(struct reading *reading)
{
    const struct log_request *request = reading->request;
    const struct signature *items = reading->signatures->items;
    const struct signature *own = reading->best.signature;

    if (!request->standing || request->is_anothers[request->status->cause_file] ||
        (own && !text_equal(own->id, items[request->standing->signature].id)) ||
        !log_look_cause_lasts(reading->signatures, request, reading->ends))
        return;
    if (!own)
        reading->findings.cause = *request->standing;
    reading->findings.status.cause_at = request->status->cause_at;
}

static void date_by_recorded_cause(struct reading *reading)
{
    const struct log_request *request = reading->request;
    const struct signature *own = reading->best.signature;

    if (own && text_equal(own->id, request->recorded.id) &&
        (own->kind == SIGNATURE_DIVERGENCE ||
         log_look_recorded_error_lasts(reading->signatures, request, reading->ends)))
        reading->findings.status.cause_at = request->recorded.cause_at;
}

struct log_findings log_end_read(const struct signatures *signatures,
                                 const struct log_request *request)
{
    struct reading reading = {signatures, request, log_findings_none(), .ends = {UNKNOWN, UNKNOWN}};

    for (size_t index = 0; index < LOG_FILES; index++) {
        struct log_file file;

        if (log_file_open(&file, request->paths[index]))
            read_file(&reading, index, &file);
        log_file_close(&file);
    }
    if (!reading.best.signature && shows_no_work(&reading))
        reading.best = reading.failed_start;
    if (request->failed && request->is_workflow_step)
        rule_log_prefer(signatures, request, &reading.best);
    if (request->failed &&
        (!reading.best.signature || reading.best.signature->kind <= SIGNATURE_GUESS))
        r_output_prefer(signatures, request, &reading.best);
    reading.findings.cause = log_cause_of(signatures, &reading.best);
    weigh_standing_cause(&reading);
    date_by_recorded_cause(&reading);
    return reading.findings;
}
