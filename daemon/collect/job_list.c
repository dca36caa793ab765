#include "collect/job_list.h"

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
}

/* Makes one job of the new ones that share an id. */
static void sort_and_merge(struct job_list *list, enum moment moment)
{
    size_t kept = 0;

    if (list->count > 0)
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

        squeue_row_parse(line, &row);
        sorted.jobs = list->jobs;

        struct listed_job *job = job_list_find(&sorted, row.id);

        if (!job && list->count > 0 && list->jobs[list->count - 1].id == row.id)
            job = &list->jobs[list->count - 1];
        if (!job) {
            list->jobs = array_grow(list->jobs, list->count, sizeof(*job));
            job = &list->jobs[list->count++];
            *job = (struct listed_job){.id = row.id, .usage = usage_none()};
        }
        note_line(job, moment, line);
    }
    sort_and_merge(list, moment);
    return 0;
}

struct start {
    const char *at; /* the end of the text if there is none */
    int64_t id;
    bool is_member; /* of an array or a heterogeneous job */
};

/* Takes all up to and including the next line that starts "JobId=N " off the front. */
static struct start take_start(struct span *text)
{
    const char *end = text->end;

    while (text->start < end) {
        const char *newline = span_find_byte(*text, '\n');
        struct span line = {text->start, newline ? newline : end};
        struct start start = {.at = line.start};

        text->start = newline ? newline + 1 : end;
        if (!span_starts(line, "JobId="))
            continue;
        line.start += strlen("JobId=");
        start.id = span_take_number(&line);
        if (start.id == UNKNOWN || !span_take_byte(&line, ' '))
            continue;
        start.is_member = span_starts(line, "ArrayJobId=") || span_starts(line, "HetJobId=");
        return start;
    }
    return (struct start){.at = end, .id = UNKNOWN};
}

static bool starts_truly(const struct listed_job *job)
{
    return job && job->starts == 1 && job->lines[BEFORE].start && job->lines[AFTER].start;
}

void job_list_find_records(struct job_list *list, struct span listing)
{
    struct listed_job *open = NULL;
    struct start start;

    for (struct span rest = listing; (start = take_start(&rest)).id != UNKNOWN;) {
        struct listed_job *job = job_list_find(list, start.id);

        if (job)
            job->starts++;
    }
    do {
        start = take_start(&listing);

        struct listed_job *job = job_list_find(list, start.id);

        if (open) {
            open->record.end = start.at;
            open->exact = start.id == UNKNOWN || starts_truly(job);
        }
        open = starts_truly(job) ? job : NULL;
        if (open)
            open->record.start = start.at;
    } while (start.id != UNKNOWN);
}

struct span job_list_take_answer(struct span *answer, int64_t id)
{
    struct start start;
    struct start next;

    do
        start = take_start(answer);
    while (start.id != UNKNOWN && start.id != id);
    if (start.id == UNKNOWN)
        return (struct span){0};

    struct span rest = *answer;

    do
        next = take_start(&rest);
    while (next.id != UNKNOWN && !(start.is_member && next.is_member));
    return (struct span){start.at, next.at};
}

bool job_list_row(const struct listed_job *job, enum moment moment, struct squeue_row *row)
{
    if (!squeue_row_parse(job->lines[moment], row))
        return false;
    if (job->is_range)
        row->array_task_id = UNKNOWN;
    return true;
}

void job_list_free(struct job_list *list)
{
    free(list->jobs);
    *list = (struct job_list){0};
}
