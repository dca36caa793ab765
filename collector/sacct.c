/* sacct escapes nothing, and a job's name can hold newlines. So the fields are parted by a random
 * word, which no job can have known. */
#include "collector/sacct.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#include "collector/program.h"
#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/capture/values.h"

#define FORMAT                                                                                     \
    "--format=JobIDRaw,JobID,UID,User,State,ExitCode,Submit,Start,End,Elapsed,Timelimit,TotalCPU," \
    "MaxRSS,TRESUsageInTot,NodeList,Partition,Account,QOS,AllocTRES,JobName,WorkDir,"              \
    "DerivedExitCode"
#define FAIR_LIMIT_MS (4 * SECOND_MS) /* with less time, no answer is no fault of accounting's */
#define RETRY_MS (20 * SECOND_MS)

enum {
    MAX_OUTPUT_BYTES = 256 * 1024 * 1024,
    WHOLE_CODES_VERSION = 2511,
};

bool sacct_take_columns(struct span *text, const char *delimiter, struct span *columns,
                        size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *end = span_find(*text, delimiter);

        if (!end)
            return false;
        columns[i] = span_trim((struct span){text->start, end});
        text->start = end + strlen(delimiter);
    }
    return true;
}

static bool is_over(struct span state)
{
    return !span_in_list(state, "PENDING,RUNNING,SUSPENDED,RESIZING");
}

/* A job's row, and the text of its steps' rows, which follow it. */
struct job_row {
    int64_t id;
    struct span columns[SACCT_COLUMN_COUNT];
    struct span steps;
};

static int64_t time_of(struct span text)
{
    return civil_take(&text);
}

static int compare_rows(const void *first_item, const void *second_item)
{
    const struct job_row *first = first_item;
    const struct job_row *second = second_item;
    int64_t one = time_of(first->columns[SACCT_SUBMITTED]);
    int64_t other = time_of(second->columns[SACCT_SUBMITTED]);

    if (first->id != second->id)
        return first->id < second->id ? -1 : 1;
    if (one != other)
        return one < other ? -1 : 1;
    return span_is(second->columns[SACCT_STATE], "RESIZING") -
           span_is(first->columns[SACCT_STATE], "RESIZING");
}

/* Returns the jobs' rows by id and submit time. The caller frees them. */
static struct job_row *read_job_rows(struct span text, const char *delimiter, size_t *count)
{
    struct job_row *rows = NULL;
    struct job_row row;

    while (sacct_take_columns(&text, delimiter, row.columns, SACCT_COLUMN_COUNT)) {
        struct span step = row.columns[SACCT_ID];

        row.id = span_number(span_split(&step, '.'));
        row.steps = (struct span){text.start, text.start};
        /* In a federation, each cluster that did not get to run the job has a REVOKED row. */
        if (row.id != UNKNOWN && !step.start && !span_is(row.columns[SACCT_STATE], "REVOKED")) {
            rows = array_grow(rows, *count, sizeof(row));
            rows[(*count)++] = row;
        } else if (*count > 0) {
            rows[*count - 1].steps.end = text.start;
        }
    }
    if (rows)
        qsort(rows, *count, sizeof(row), compare_rows);
    return rows;
}

static void set_columns(struct sacct_run *run, const struct span *columns)
{
    struct span words = columns[SACCT_STATE];

    memcpy(run->columns, columns, sizeof(run->columns));
    run->state = span_split(&words, ' ');
    span_split(&words, ' ');
    run->cancelled_by = span_number(words);
}

static bool goes_on_in(const struct sacct_run *run, const struct job_row *row)
{
    return run->id == row->id && span_is(run->state, "RESIZING") &&
           span_number(run->columns[SACCT_UID]) == span_number(row->columns[SACCT_UID]);
}

/* On Slurm 22.05 the new row keeps the run's Start, and so its Elapsed is the whole run's. */
static void join_resized(struct sacct_run *run, const struct span *columns)
{
    struct squeue_row so_far = sacct_run_row(run);
    int64_t seconds = MAX(value_duration(columns[SACCT_RUN_TIME]), 0);

    if (time_of(columns[SACCT_STARTED]) != time_of(so_far.started_at))
        seconds += MAX(value_duration(so_far.run_time), 0);
    set_columns(run, columns);
    run->columns[SACCT_SUBMITTED] = so_far.submitted_at;
    run->columns[SACCT_STARTED] = so_far.started_at;
    run->is_resized = true;
    run->resized_run_time =
        label_printf("%" PRId64 "-%02" PRId64 ":%02" PRId64 ":%02" PRId64, seconds / DAY,
                     seconds % DAY / HOUR, seconds % HOUR / MINUTE, seconds % MINUTE);
}

static void add_steps(struct sacct_run *run, struct span text, const char *delimiter)
{
    struct span columns[SACCT_COLUMN_COUNT];

    while (sacct_take_columns(&text, delimiter, columns, SACCT_COLUMN_COUNT)) {
        struct span name = columns[SACCT_ID];

        if (span_number(span_split(&name, '.')) != run->id || span_length(name) == 0)
            continue;
        ended_steps_add(&run->steps,
                        (struct ended_step){name, columns[SACCT_STARTED], columns[SACCT_ENDED],
                                            columns[SACCT_NODES], columns[SACCT_TASK_MEMORY],
                                            columns[SACCT_USAGE], columns[SACCT_STATE],
                                            columns[SACCT_EXIT_CODE]});
        if (span_is(name, "batch"))
            run->batch_exit_code = columns[SACCT_EXIT_CODE];
    }
}

/* Accounting may hear of a short job's end up to five seconds before its start. Until then the row
 * is root's, has no partition, and is named "allocation". */
static bool is_placeholder(const struct sacct_run *run)
{
    return span_is(run->columns[SACCT_NAME], "allocation") &&
           span_length(run->columns[SACCT_PARTITION]) == 0;
}

/* On Slurm 22.05 a step that ran during a resize stays RESIZING for good. */
static bool is_final(const struct sacct_run *run)
{
    for (size_t i = 0; i < run->steps.count; i++) {
        struct span state = run->steps.items[i].state;

        if (!is_over(state) && !span_is(state, "RESIZING"))
            return false;
    }
    return is_over(run->state);
}

void sacct_read_runs(struct sacct_runs *runs, const char *delimiter, bool has_whole_codes)
{
    size_t count = 0;
    struct job_row *rows = read_job_rows(buffer_span(&runs->output.text), delimiter, &count);
    struct sacct_run *run = NULL;

    for (size_t i = 0; i < count; i++) {
        if (run && goes_on_in(run, &rows[i])) {
            join_resized(run, rows[i].columns);
        } else {
            runs->items = array_grow(runs->items, runs->count, sizeof(*run));
            run = &runs->items[runs->count++];
            *run = (struct sacct_run){.id = rows[i].id, .has_whole_codes = has_whole_codes};
            set_columns(run, rows[i].columns);
        }
        add_steps(run, rows[i].steps, delimiter);
        run->is_final = is_final(run);
        run->is_placeholder = is_placeholder(run);
    }
    free(rows);
}

/* Its version reads like "slurm-wlm 22.05.8". */
bool sacct_ask_if_codes_are_whole(int64_t limit_ms)
{
    const char *argv[] = {"sacct", "--version", NULL};
    struct output output = {0};
    struct error err;
    int64_t version = UNKNOWN;

    if (program_run(&(struct program){argv, limit_ms, .limit_bytes = MAX_OUTPUT_BYTES}, &output,
                    &err) == 0) {
        struct span text = buffer_span(&output.text);
        bool is_slurm = span_starts(span_split(&text, ' '), "slurm");
        int64_t year = span_number(span_split(&text, '.'));
        int64_t month = span_number(span_split(&text, '.'));

        if (is_slurm && year != UNKNOWN && month != UNKNOWN)
            version = MIN(year, 99) * 100 + month;
    }
    output_free(&output);
    return version >= WHOLE_CODES_VERSION;
}

struct label sacct_make_delimiter(void)
{
    uint64_t secret;

    if (getrandom(&secret, sizeof(secret), 0) != sizeof(secret))
        return (struct label){""};
    return label_printf("|%016" PRIx64 "|", secret);
}

struct strings sacct_command(const struct sacct *sacct, const char *delimiter,
                             const char *more_columns, const char *const *selection)
{
    const char *const start[] = {"sacct", "--noheader", "--parsable", "--noconvert",
                                 "--duplicates"};
    struct strings command = {0};

    for (size_t i = 0; i < ARRAY_SIZE(start); i++)
        strings_add(&command, start[i]);
    strings_take(&command, xasprintf(FORMAT "%s", more_columns));
    strings_add(&command, "--delimiter");
    strings_add(&command, delimiter);
    for (; *selection; selection++)
        strings_add(&command, *selection);
    if (sacct->asks_federation)
        strings_add(&command, "--federation");
    else
        strings_add(&command, cluster_option(sacct->cluster).text);
    strings_take(&command, NULL);
    return command;
}

/* A cluster that has no accounting has lost nothing. */
static bool is_outage(const struct sacct *sacct, const struct error *err)
{
    bool is_absent = strstr(err->text, "accounting storage is disabled") ||
                     strstr(err->text, "not found in PATH");

    return !stop_requested() && (sacct->has_worked || !is_absent);
}

static bool ask(struct sacct *sacct, const char *const *selection, int64_t limit_ms,
                struct sacct_runs *runs)
{
    int64_t deadline_ms = clock_monotonic_ms() + limit_ms;
    struct label delimiter = sacct_make_delimiter();
    struct error err;

    sacct_runs_free(runs);
    if (!*delimiter.text)
        return false;

    struct strings command = sacct_command(sacct, delimiter.text, "", selection);
    struct program program = {(const char *const *)command.items, limit_ms,
                              .limit_bytes = MAX_OUTPUT_BYTES};
    int result = program_run(&program, &runs->output, &err);

    strings_free(&command);
    if (result == 0) {
        if (!sacct->has_worked)
            sacct->has_whole_codes =
                sacct_ask_if_codes_are_whole(MAX(deadline_ms - clock_monotonic_ms(), SECOND_MS));
        sacct_read_runs(runs, delimiter.text, sacct->has_whole_codes);
        sacct->has_worked = true;
        sacct->retry_ms = 0;
        sacct->outage = (struct error){""};
        return true;
    }
    if (limit_ms < FAIR_LIMIT_MS && clock_monotonic_ms() >= deadline_ms)
        return false;
    sacct->retry_ms = clock_monotonic_ms() + RETRY_MS;
    if (is_outage(sacct, &err))
        sacct->outage = err;
    if (!sacct->failure_told && !stop_requested())
        log_warning("%s; while that lasts, alerts will not say who cancelled a job, and ends that "
                    "are missed raise no alert",
                    err.text);
    sacct->failure_told = true;
    return false;
}

bool sacct_has_just_failed(const struct sacct *sacct)
{
    return clock_monotonic_ms() < sacct->retry_ms;
}

bool sacct_ask_jobs(struct sacct *sacct, const char *ids, int64_t limit_ms, struct sacct_runs *runs)
{
    return ask(sacct, (const char *[]){"--allusers", "--jobs", ids, NULL}, limit_ms, runs);
}

/* As a Unix time, because a local time stands for two moments when summer time ends. */
struct label sacct_time_argument(int64_t unix_seconds)
{
    return label_printf("uts%" PRId64, unix_seconds);
}

bool sacct_ask_ends(struct sacct *sacct, int64_t since, int64_t until, const char *user,
                    int64_t limit_ms, struct sacct_runs *runs)
{
    struct label start = sacct_time_argument(since);
    struct label end = sacct_time_argument(until);
    const char *states = "--state=" SACCT_ENDED_STATES;
    const char *selection[] = {"--allocations",
                               states,
                               "--starttime",
                               start.text,
                               "--endtime",
                               end.text,
                               user ? "--user" : "--allusers",
                               user,
                               NULL};

    return ask(sacct, selection, limit_ms, runs);
}

bool sacct_run_covers(const struct sacct_run *run, int64_t submit_time)
{
    int64_t first = time_of(run->columns[SACCT_SUBMITTED]);
    int64_t end = time_of(run->columns[SACCT_ENDED]);

    if (submit_time == UNKNOWN || submit_time < first)
        return false;
    return submit_time == first || (run->is_resized && (end == UNKNOWN || submit_time <= end));
}

static int compare_id(const void *id_item, const void *run_item)
{
    int64_t id = *(const int64_t *)id_item;
    const struct sacct_run *run = run_item;

    return (id > run->id) - (id < run->id);
}

const struct sacct_run *sacct_find(const struct sacct_runs *runs, int64_t id,
                                   struct span submitted_at)
{
    if (runs->count == 0)
        return NULL;

    const struct sacct_run *run = bsearch(&id, runs->items, runs->count, sizeof(*run), compare_id);
    const struct sacct_run *found = NULL;

    while (run && run > runs->items && run[-1].id == id)
        run--;
    for (; run && run < runs->items + runs->count && run->id == id; run++)
        if (sacct_run_covers(run, time_of(submitted_at)))
            found = run;
    return found;
}

/* Ids wrap, so the run before must be the same owner's, and have ended not long before. */
const struct sacct_run *sacct_run_before(const struct sacct_runs *runs, const struct sacct_run *run)
{
    if (run == runs->items || run[-1].id != run->id)
        return NULL;

    int64_t gap = time_of(run->columns[SACCT_SUBMITTED]) - time_of(run[-1].columns[SACCT_ENDED]);

    if (span_number(run[-1].columns[SACCT_UID]) != span_number(run->columns[SACCT_UID]) ||
        (is_over(run[-1].state) && gap > DAY))
        return NULL;
    return run - 1;
}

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

/* A job that Slurm ended has 0:0, and only its batch step has the signal. */
struct span sacct_run_exit_code(const struct sacct_run *run)
{
    if (span_is(run->columns[SACCT_EXIT_CODE], "0:0") && run->batch_exit_code.start)
        return run->batch_exit_code;
    return run->columns[SACCT_EXIT_CODE];
}

struct squeue_row sacct_run_row(const struct sacct_run *run)
{
    const struct span *columns = run->columns;
    struct span label = columns[SACCT_LABEL];
    struct span tasks = tasks_of(run);
    struct span login = columns[SACCT_LOGIN];
    struct span code = sacct_run_exit_code(run);
    struct span run_time = columns[SACCT_RUN_TIME];

    if (run->resized_run_time.text[0])
        run_time = span_of(run->resized_run_time.text);
    return (struct squeue_row){
        .id = run->id,
        .uid = span_number(columns[SACCT_UID]),
        .state = run->state,
        .submitted_at = columns[SACCT_SUBMITTED],
        .exit_code = value_exit_code(code),
        .signal = value_signal(code),
        .started_at = columns[SACCT_STARTED],
        .ended_at = columns[SACCT_ENDED],
        .run_time = run_time,
        .time_limit = columns[SACCT_TIME_LIMIT],
        .array_job_id = tasks.start ? span_take_number(&label) : UNKNOWN,
        .array_tasks = tasks,
        .array_task_id = span_number(tasks),
        .het_job_id = het_job_of(run),
        .partition = columns[SACCT_PARTITION],
        .nodes = span_starts(columns[SACCT_NODES], "None") ? span_of("") : columns[SACCT_NODES],
        .login = span_length(login) > 0 ? login : columns[SACCT_UID],
    };
}

struct usage sacct_run_usage(const struct sacct_run *run)
{
    return ended_steps_usage(&run->steps, sacct_run_row(run).nodes, run->columns[SACCT_CPU_TIME]);
}

void sacct_runs_free(struct sacct_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        free(runs->items[i].steps.items);
    free(runs->items);
    output_free(&runs->output);
    *runs = (struct sacct_runs){0};
}
