/* Slurm is asked in this order, and only as far as the job needs: squeue, sstat, scontrol, sacct.
 * Nothing waits for an accounting that lags. */
#include "cli/why/inquiry.h"

#include <inttypes.h>
#include <unistd.h>

#include "collector/exit_codes.h"
#include "collector/findings.h"
#include "collector/listing.h"
#include "collector/sstat.h"
#include "common/base/calendar.h"

#define COMMAND_LIMIT_MS (20 * SECOND_MS)
#define EXTRA_LIMIT_MS (4 * SECOND_MS) /* for accounting, when the controller has the job */

enum {
    MAX_OUTPUT_BYTES = 512 * 1024 * 1024,
    MAX_CANDIDATES = 8, /* texts in scontrol's output that start with one job's id */
};

int inquiry_run(const char *const *argv, struct output *output, struct error *err)
{
    output_free(output);
    return program_run(&(struct program){argv, COMMAND_LIMIT_MS, .limit_bytes = MAX_OUTPUT_BYTES},
                       output, err);
}

static bool is_unknown_job(const struct output *output)
{
    return strstr(buffer_text(&output->complaints), "Invalid job id") != NULL;
}

void inquiry_ask_squeue(struct inquiry *inquiry, const char *selection)
{
    struct cluster_option cluster = cluster_option(inquiry->cluster);
    const char *argv[] = {"squeue",       cluster.text, "--noheader",      "--all",   "--array",
                          "--states=all", "--Format",   SQUEUE_ROW_FORMAT, selection, NULL};
    struct error err;

    if (inquiry_run(argv, &inquiry->listed, &err) == 0)
        return;
    if (!is_unknown_job(&inquiry->listed))
        inquiry->squeue_failure = err;
    output_free(&inquiry->listed);
}

static bool is_named(const struct inquiry *inquiry, const struct squeue_row *row)
{
    struct label label = inquiry->label;

    return named_jobs_include(&(struct strings){(char *[]){label.text}, 1}, row);
}

/* The label as all of Slurm's commands take it: a component goes by its own id. */
static struct label slurm_id(const struct inquiry *inquiry)
{
    struct span rest = span_of(inquiry->label.text);
    int64_t id = span_take_number(&rest);

    if (span_take_byte(&rest, '+'))
        return label_printf("%" PRId64, id + span_number(rest));
    return inquiry->label;
}

void inquiry_list_label(struct inquiry *inquiry)
{
    inquiry_ask_squeue(inquiry, label_printf("--jobs=%s", slurm_id(inquiry).text).text);
}

static struct found_job *add_job(struct inquiry *inquiry, const struct squeue_row *row)
{
    struct found_job *job = map_get(&inquiry->jobs, MAP_KEY(row->id), sizeof(*job));

    job->row = *row;
    inquiry->is_whole_array |= span_length(row->array_tasks) > 0 &&
                               is_digit(*row->array_tasks.start) &&
                               row->array_job_id == span_number(span_of(inquiry->label.text));
    return job;
}

static void add_listed_jobs(struct inquiry *inquiry)
{
    struct squeue_row row;

    for (struct span rest = buffer_span(&inquiry->listed.text); span_find_byte(rest, '\n');) {
        struct span line = span_split(&rest, '\n');

        if (!squeue_row_parse(line, &row) || !is_named(inquiry, &row))
            continue;
        /* Only accounting shows what became of a job that another cluster has taken. */
        if (squeue_row_is_revoked(&row)) {
            inquiry->sacct.asks_federation = true;
            continue;
        }
        /* A range of tasks has a line for each, all with one id. */
        if (map_find(&inquiry->jobs, MAP_KEY(row.id)))
            row.array_task_id = UNKNOWN;
        add_job(inquiry, &row)->line = (struct span){line.start, rest.start};
    }
}

static void remove_jobs(struct inquiry *inquiry)
{
    MAP_EACH (struct found_job, job, &inquiry->jobs) {
        buffer_free(&job->entry.text);
        free(job->seen.text);
        lines_free(&job->notes);
        for (size_t file = 0; file < LOG_FILES; file++)
            free(job->lost_logs[file]);
    }
    map_free(&inquiry->jobs);
}

/* Returns the caller's running jobs, with their usage. An array's summary shows none. */
static struct job_list measure(struct inquiry *inquiry)
{
    struct slurm_config config = {0};
    struct sstat sstat = {.failure_told = true};
    struct job_list list = {0};
    struct error err;

    MAP_EACH (struct found_job, job, &inquiry->jobs)
        if (!inquiry->is_whole_array && job->row.uid == geteuid() &&
            squeue_row_class(&job->row) == STATE_RUNNING)
            job_list_add(&list, AFTER, job->line, &err);
    /* sstat knows only this host's cluster, where the same ids are other jobs'. */
    if (list.count > 0 && inquiry->cluster)
        slurm_config_refresh(&config, inquiry->cluster);
    if (!config.is_remote)
        sstat_measure(&sstat, &list, COMMAND_LIMIT_MS, &(struct allowance){0});
    sstat_free(&sstat);
    return list;
}

static int ask_scontrol(const struct inquiry *inquiry, struct output *output, struct error *err)
{
    struct cluster_option cluster = cluster_option(inquiry->cluster);
    struct label id = slurm_id(inquiry);
    const char *detailed[] = {"scontrol", cluster.text, "-a", "-d", "show", "job", id.text, NULL};
    const char *plain[] = {"scontrol", cluster.text, "-a", "show", "job", id.text, NULL};

    if (inquiry_run(detailed, output, err) == 0)
        return 0;
    /* With -d scontrol loads the nodes, which PrivateData=nodes forbids. */
    if (output->status == 0 || is_unknown_job(output))
        return -1;
    return inquiry_run(plain, output, err);
}

/* For each id, the text from the first line that starts with it. An array can have very many. */
static struct map index_records(struct span text)
{
    struct map starts = {0};

    for (struct span rest = text; rest.start;) {
        struct span line = span_split(&rest, '\n');
        struct span number = line;

        if (!span_starts(span_split(&number, '='), "JobId"))
            continue;

        int64_t id = span_take_number(&number);
        struct span *start = map_get(&starts, MAP_KEY(id), sizeof(*start));

        if (!start->start)
            *start = (struct span){line.start, text.end};
    }
    return starts;
}

static bool make_from_record(struct found_job *job, const struct map *starts,
                             struct entry_header header)
{
    const struct span *start = map_find(starts, MAP_KEY(job->row.id));
    struct span rest = start ? *start : (struct span){0};

    for (int i = 0; i < MAX_CANDIDATES && rest.start; i++) {
        struct span record = listing_take_candidate(&rest, job->row.id);

        if (record.start && entry_from_record(&job->entry, &job->row, record, true, header))
            return true;
    }
    return false;
}

/* Returns false if a job has only squeue's fields, since scontrol's record does not agree. */
static bool make_listed_entries(struct inquiry *inquiry, const struct output *records,
                                const struct job_list *measured)
{
    struct map starts = index_records(buffer_span(&records->text));
    bool all_agree = true;

    MAP_EACH (struct found_job, job, &inquiry->jobs) {
        const struct listed_job *running = job_list_find(measured, job->row.id);
        struct entry_header header = {time(NULL), running ? running->usage : NULL};

        if (make_from_record(job, &starts, header))
            continue;
        all_agree = false;
        if (!entry_from_row(&job->entry, &job->row, NULL, header)) {
            buffer_free(&job->entry.text);
            map_remove(&inquiry->jobs, job);
        }
    }
    map_free(&starts);
    return all_agree;
}

static void describe_listed_jobs(struct inquiry *inquiry)
{
    struct job_list measured = measure(inquiry);
    struct output records = {0};
    struct error err;
    bool has_failed = ask_scontrol(inquiry, &records, &err) < 0;
    bool is_forgotten = has_failed && is_unknown_job(&records);
    bool all_agree = make_listed_entries(inquiry, &records, &measured);

    /* The job has changed between the two commands, as one that has just ended does. */
    if (is_forgotten || (!has_failed && !all_agree)) {
        remove_jobs(inquiry);
        inquiry_list_label(inquiry);
        add_listed_jobs(inquiry);
        make_listed_entries(inquiry, &records, &measured);
    } else if (has_failed) {
        lines_add(&inquiry->notes, "The job's details and its log's path are missing (%s).",
                  err.text);
    }
    output_free(&records);
    job_list_free(&measured);
}

static int64_t submit_time_of(const struct squeue_row *row)
{
    struct span text = row->submitted_at;

    return civil_take(&text);
}

/* Slurm's ids wrap, so accounting may have older jobs of the same id. This is a row of the present
 * one; its id is UNKNOWN if there is none. */
static struct squeue_row newest_row(const struct inquiry *inquiry)
{
    const struct found_job *listed = map_first(&inquiry->jobs);
    struct squeue_row newest = {.id = UNKNOWN};

    if (listed)
        return listed->row;
    for (size_t i = 0; i < inquiry->runs.count; i++) {
        struct squeue_row row = sacct_run_row(&inquiry->runs.items[i]);

        if (is_named(inquiry, &row) &&
            (newest.id == UNKNOWN || submit_time_of(&row) >= submit_time_of(&newest)))
            newest = row;
    }
    return newest;
}

static bool is_same_submission(const struct squeue_row *one, const struct squeue_row *other)
{
    bool in_array = one->array_job_id != UNKNOWN && one->array_job_id == other->array_job_id;
    bool in_het_job = one->het_job_id > 0 && one->het_job_id == other->het_job_id;

    return one->uid == other->uid && (one->id == other->id || in_array || in_het_job);
}

static void add_forgotten_job(struct inquiry *inquiry, const struct sacct_run *run)
{
    const struct sacct_run *before = sacct_run_before(&inquiry->runs, run);
    struct exit_code end = exit_codes_of_job(run, before, UNKNOWN);
    struct squeue_row row = sacct_run_row(run);
    struct capture_entry entry = {0};
    struct buffer finding = {0};

    row.exit_code = end.code;
    for (; before; before = sacct_run_before(&inquiry->runs, before))
        row.restarts++;
    if (!entry_from_accounting(&entry, &row, NULL, run, (struct entry_header){time(NULL), NULL})) {
        buffer_free(&entry.text);
        return;
    }
    if (end.alternative != UNKNOWN)
        neutralise_finding(FINDING_EXIT_CODE_OR, label_printf("%" PRId64, end.alternative).text,
                           &finding);
    entry_add_findings(&entry, buffer_span(&finding));
    buffer_free(&finding);
    add_job(inquiry, &row)->entry = entry;
}

/* Returns the state of a job that accounting has not seen end, and which is left out; or absent. */
static struct span add_forgotten_jobs(struct inquiry *inquiry)
{
    const struct sacct_runs *runs = &inquiry->runs;
    struct squeue_row newest = newest_row(inquiry);
    struct span unended = {0};

    for (size_t i = 0; i < runs->count; i++) {
        const struct sacct_run *run = &runs->items[i];
        struct squeue_row row = sacct_run_row(run);
        bool is_last_run = i + 1 == runs->count || run[1].id != run->id;

        if (!is_last_run || map_find(&inquiry->jobs, MAP_KEY(run->id)) ||
            !is_named(inquiry, &row) || !is_same_submission(&row, &newest))
            continue;
        if (squeue_row_class(&row) == STATE_ENDED)
            add_forgotten_job(inquiry, run);
        else
            unended = run->state;
    }
    return unended;
}

/* Accounting adds how a run ended, and the parts of a job that the controller has forgotten. */
static void ask_accounting_if_needed(struct inquiry *inquiry)
{
    bool is_only_source = map_count(&inquiry->jobs) == 0;
    bool is_needed = is_only_source || inquiry->is_whole_array;
    int64_t limit_ms = is_needed ? SACCT_SEARCH_LIMIT_MS : EXTRA_LIMIT_MS;

    MAP_EACH (const struct found_job, job, &inquiry->jobs)
        is_needed |= job->entry.summary.class == STATE_ENDED || job->row.restarts > 0 ||
                     job->row.het_job_id > 0;
    if (!is_needed)
        return;

    struct label id = slurm_id(inquiry);
    char *task = strchr(id.text, '_');

    inquiry->has_accounting = sacct_ask_jobs(&inquiry->sacct, id.text, limit_ms, &inquiry->runs);
    /* A task that never started is in the row of a range, which only the array's id finds. */
    if (is_only_source && task && inquiry->has_accounting && inquiry->runs.count == 0) {
        *task = '\0';
        sacct_ask_jobs(&inquiry->sacct, id.text, limit_ms, &inquiry->runs);
    }
}

static int explain_absence(const struct inquiry *inquiry, struct span unended, struct error *err)
{
    const char *label = inquiry->label.text;

    if (inquiry->squeue_failure.text[0])
        return error_set(err, "cannot ask Slurm about job %s: %s", label,
                         inquiry->squeue_failure.text);
    if (unended.start)
        return error_set(err,
                         "Slurm no longer shows job %s, and accounting has not recorded its end: "
                         "it still says %.*s",
                         label, (int)span_length(unended), unended.start);
    if (inquiry->sacct.outage.text[0])
        return error_set(err, "Slurm no longer shows job %s, and accounting cannot be asked: %s",
                         label, inquiry->sacct.outage.text);
    if (!inquiry->has_accounting)
        return error_set(err,
                         "Slurm does not know job %s. It forgets a job some minutes after its end, "
                         "and this cluster has no accounting. If you have the job's log: jobherald "
                         "diagnose LOG",
                         label);
    if (strchr(label, '_'))
        return error_set(err,
                         "neither Slurm nor its accounting shows a task %s. One that is cancelled "
                         "while it waits may leave no record of its own",
                         label);
    return error_set(err, "neither Slurm nor its accounting shows a job %s", label);
}

void found_job_add_findings(struct found_job *job, struct buffer *findings)
{
    if (findings->length > 0) {
        entry_add_findings(&job->entry, buffer_span(findings));
        free(job->seen.text);
        job->seen = entry_read_snapshot(buffer_span(&job->entry.text));
    }
    buffer_free(findings);
}

static int compare_ids(const void *first_item, const void *second_item)
{
    const struct found_job *first = first_item;
    const struct found_job *second = second_item;

    return (first->row.id > second->row.id) - (first->row.id < second->row.id);
}

int inquiry_find_jobs(struct inquiry *inquiry, struct error *err)
{
    add_listed_jobs(inquiry);
    if (map_count(&inquiry->jobs) > 0)
        describe_listed_jobs(inquiry);
    ask_accounting_if_needed(inquiry);

    struct span unended = add_forgotten_jobs(inquiry);

    if (map_count(&inquiry->jobs) == 0)
        return explain_absence(inquiry, unended, err);
    map_sort(&inquiry->jobs, compare_ids);
    MAP_EACH (struct found_job, job, &inquiry->jobs) {
        struct buffer findings = {0};

        job->seen = entry_read_snapshot(buffer_span(&job->entry.text));
        if (job->entry.summary.class == STATE_ENDED || job->row.restarts > 0)
            findings_add_accounting(&job->seen.snapshot, job->row.uid, &inquiry->runs, &findings);
        found_job_add_findings(job, &findings);
    }
    if (inquiry->squeue_failure.text[0])
        lines_add(&inquiry->notes, "This is from accounting alone, which may lag (%s).",
                  inquiry->squeue_failure.text);
    if (inquiry->sacct.outage.text[0])
        lines_add(&inquiry->notes,
                  "What accounting knows, such as the use of memory, is missing (%s).",
                  inquiry->sacct.outage.text);
    return 0;
}

void inquiry_free(struct inquiry *inquiry)
{
    remove_jobs(inquiry);
    lines_free(&inquiry->notes);
    output_free(&inquiry->listed);
    sacct_runs_free(&inquiry->runs);
}
