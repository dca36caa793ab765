#include "collect/job_list.h"

static int compare_ids(const void *first, const void *second)
{
    int64_t first_id = ((const struct listed_job *)first)->id;
    int64_t second_id = ((const struct listed_job *)second)->id;

    return (first_id > second_id) - (first_id < second_id);
}

struct listed_job *roster_find(const struct roster *roster, int64_t id)
{
    struct listed_job key = {.id = id};

    if (roster->count == 0)
        return NULL;
    return bsearch(&key, roster->jobs, roster->count, sizeof(key), compare_ids);
}

static void note_line(struct listed_job *job, enum moment moment, struct span line)
{
    job->is_range |= job->lines[moment].start != NULL;
    job->lines[moment] = line;
}

/* Makes one job of the new ones that share an id. */
static void sort_and_merge(struct roster *roster, enum moment moment)
{
    size_t kept = 0;

    if (roster->count > 0)
        qsort(roster->jobs, roster->count, sizeof(*roster->jobs), compare_ids);
    for (size_t i = 0; i < roster->count; i++) {
        if (kept > 0 && roster->jobs[kept - 1].id == roster->jobs[i].id)
            note_line(&roster->jobs[kept - 1], moment, roster->jobs[i].lines[moment]);
        else
            roster->jobs[kept++] = roster->jobs[i];
    }
    roster->count = kept;
}

int roster_add(struct roster *roster, enum moment moment, struct span text, struct error *err)
{
    struct roster sorted = *roster;
    struct sighting sighting;

    for (struct span rest = text; span_length(rest) > 0;) {
        struct span line = span_split(&rest, '\n');

        if (!sighting_parse(line, &sighting))
            return error_set(err, "squeue: cannot read the line \"%.*s\"",
                             (int)MIN(span_length(line), 200), line.start);
    }
    while (span_length(text) > 0) {
        struct span line = span_split(&text, '\n');

        sighting_parse(line, &sighting);
        sorted.jobs = roster->jobs;

        struct listed_job *job = roster_find(&sorted, sighting.id);

        if (!job && roster->count > 0 && roster->jobs[roster->count - 1].id == sighting.id)
            job = &roster->jobs[roster->count - 1];
        if (!job) {
            roster->jobs = array_grow(roster->jobs, roster->count, sizeof(*job));
            job = &roster->jobs[roster->count++];
            *job = (struct listed_job){.id = sighting.id, .used_memory = UNKNOWN};
        }
        note_line(job, moment, line);
    }
    sort_and_merge(roster, moment);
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

void roster_find_records(struct roster *roster, struct span listing)
{
    struct listed_job *open = NULL;
    struct start start;

    for (struct span rest = listing; (start = take_start(&rest)).id != UNKNOWN;) {
        struct listed_job *job = roster_find(roster, start.id);

        if (job)
            job->starts++;
    }
    do {
        start = take_start(&listing);

        struct listed_job *job = roster_find(roster, start.id);

        if (open) {
            open->record.end = start.at;
            open->exact = start.id == UNKNOWN || starts_truly(job);
        }
        open = starts_truly(job) ? job : NULL;
        if (open)
            open->record.start = start.at;
    } while (start.id != UNKNOWN);
}

struct span roster_take_answer(struct span *answer, int64_t id)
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

bool roster_sighting(const struct listed_job *job, enum moment moment, struct sighting *sighting)
{
    if (!sighting_parse(job->lines[moment], sighting))
        return false;
    if (job->is_range)
        sighting->array_task_id = UNKNOWN;
    return true;
}

void roster_free(struct roster *roster)
{
    free(roster->jobs);
    *roster = (struct roster){0};
}
