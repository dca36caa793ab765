#include "collector/job_list.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "common/base/units.h"
#include "common/model/array.h"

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
    row->het_job_id = span_number(take(&row->reason));
    row->session = span_number(take(&row->reason));
    row->dependency = take(&row->reason);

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

bool squeue_row_is_revoked(const struct squeue_row *row)
{
    return span_is(row->state, "REVOKED");
}

static int compare_ids(const void *first, const void *second)
{
    int64_t first_id = ((const struct listed_job *)first)->id;
    int64_t second_id = ((const struct listed_job *)second)->id;

    return (first_id > second_id) - (first_id < second_id);
}

struct listed_job *job_list_find(const struct job_list *list, int64_t id)
{
    struct listed_job key = {.id = id};

    if (list->count == 0)
        return NULL;
    return bsearch(&key, list->jobs, list->count, sizeof(key), compare_ids);
}

static void note_line(struct listed_job *job, enum moment moment, struct span line)
{
    job->is_range |= job->lines[moment].start != NULL;
    job->lines[moment] = line;
    job->rows += moment == BEFORE;
}

/* Jobs that were appended for lines with the same id become one job. */
static void sort_and_merge(struct job_list *list, enum moment moment)
{
    size_t kept = 0;
    bool is_sorted = true;

    for (size_t i = 1; i < list->count; i++)
        is_sorted &= list->jobs[i - 1].id <= list->jobs[i].id;
    if (!is_sorted)
        qsort(list->jobs, list->count, sizeof(*list->jobs), compare_ids);
    for (size_t i = 0; i < list->count; i++) {
        if (kept > 0 && list->jobs[kept - 1].id == list->jobs[i].id)
            note_line(&list->jobs[kept - 1], moment, list->jobs[i].lines[moment]);
        else
            list->jobs[kept++] = list->jobs[i];
    }
    list->count = kept;
}

int job_list_add(struct job_list *list, enum moment moment, struct span text, struct error *err)
{
    struct job_list sorted = *list;
    struct squeue_row row;

    if (span_length(text) > 0 && text.end[-1] != '\n')
        return error_set(err, "squeue: its output breaks off inside a line");
    for (struct span rest = text; span_length(rest) > 0;) {
        struct span line = span_split(&rest, '\n');

        if (!squeue_row_parse(line, &row))
            return error_set(err, "squeue: cannot read the line \"%.*s\"",
                             (int)MIN(span_length(line), 200), line.start);
    }
    while (span_length(text) > 0) {
        struct span line = span_split(&text, '\n');
        struct span first_field = span_trim(line);

        row.id = span_take_number(&first_field);
        sorted.jobs = list->jobs;

        struct listed_job *job = job_list_find(&sorted, row.id);

        if (!job && list->count > 0 && list->jobs[list->count - 1].id == row.id)
            job = &list->jobs[list->count - 1];
        if (!job) {
            list->jobs = array_grow(list->jobs, list->count, sizeof(*job));
            job = &list->jobs[list->count++];
            *job = (struct listed_job){.id = row.id};
        }
        note_line(job, moment, line);
    }
    sort_and_merge(list, moment);
    for (struct listed_job *job = list->jobs; job < list->jobs + list->count; job++)
        if (job->is_repeated)
            note_line(job, AFTER, job->lines[BEFORE]);
    return 0;
}

static bool note_repeat(const struct job_list *list, struct span line)
{
    struct span id = line;
    struct listed_job *job = job_list_find(list, span_take_number(&id));

    if (!job || job->is_range || span_length(job->lines[BEFORE]) != span_length(line) ||
        memcmp(job->lines[BEFORE].start, line.start, span_length(line)) != 0)
        return false;
    job->is_repeated = true;
    return true;
}

void job_list_drop_repeats(void *context, struct buffer *text)
{
    struct job_list *list = context;
    struct span rest = {buffer_text(text) + list->kept_bytes, buffer_text(text) + text->length};

    while (span_find_byte(rest, '\n')) {
        struct span line = span_split(&rest, '\n');

        if (note_repeat(list, line))
            continue;
        memmove(text->data + list->kept_bytes, line.start, span_length(line) + 1);
        list->kept_bytes += span_length(line) + 1;
    }
    if (rest.start && rest.start < rest.end)
        memmove(text->data + list->kept_bytes, rest.start, span_length(rest));
    buffer_resize(text, list->kept_bytes + span_length(rest));
}

bool job_list_row(const struct listed_job *job, enum moment moment, struct squeue_row *row)
{
    if (!squeue_row_parse(job->lines[moment], row))
        return false;
    if (job->is_range)
        row->array_task_id = UNKNOWN;
    return true;
}

bool job_list_find_row(const struct job_list *list, int64_t id, enum moment moment,
                       struct squeue_row *row)
{
    const struct listed_job *job = job_list_find(list, id);

    return job && job_list_row(job, moment, row);
}

void job_list_free(struct job_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->jobs[i].usage);
    free(list->jobs);
    *list = (struct job_list){0};
}

struct named_job {
    int64_t id;
    int64_t task;       /* or UNKNOWN */
    int64_t het_job_id; /* of a component, or UNKNOWN */
};

/* The components of a heterogeneous job have ids in a row. */
static struct named_job read_label(const char *label)
{
    struct span rest = span_of(label);
    struct named_job job = {span_take_number(&rest), UNKNOWN, UNKNOWN};

    if (span_take_byte(&rest, '+')) {
        job.het_job_id = job.id;
        job.id += span_number(rest);
    } else if (span_take_byte(&rest, '_')) {
        job.task = span_number(rest);
    }
    return job;
}

/* A list that Slurm has cut short may include any task. */
static bool may_include_task(const struct squeue_row *row, int64_t task)
{
    if (row->array_task_id != UNKNOWN)
        return row->array_task_id == task;

    char *list = NULL;

    if (span_length(row->array_tasks) > 0)
        list = xstrndup(row->array_tasks.start, span_length(row->array_tasks));

    bool may_include = task_list_count(list) == UNKNOWN || task_list_holds(list, task);

    free(list);
    return may_include;
}

static bool names(struct named_job job, const struct squeue_row *row)
{
    if (job.het_job_id != UNKNOWN)
        return job.id == row->id && job.het_job_id == row->het_job_id;
    if (job.task != UNKNOWN)
        return job.id == row->array_job_id && may_include_task(row, job.task);
    return job.id == row->id || job.id == row->array_job_id || job.id == row->het_job_id;
}

bool named_jobs_include(const struct strings *labels, const struct squeue_row *row)
{
    for (size_t i = 0; i < labels->count; i++)
        if (names(read_label(labels->items[i]), row))
            return true;
    return labels->count == 0;
}

char *named_jobs_ids(const struct strings *labels)
{
    struct buffer ids = {0};

    for (size_t i = 0; i < labels->count; i++)
        buffer_printf_item(&ids, ",", "%" PRId64, read_label(labels->items[i]).id);
    return buffer_take(&ids);
}
