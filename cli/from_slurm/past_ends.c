/* sacct lists rows by their submit times, so the rows of one job are far apart, and may come on
 * different days. Two kinds of row therefore wait: one that ended in a resize, for the rest of its
 * run, and one that may have been requeued, for a question about its job. */
#include "cli/from_slurm/past_ends.h"

#include <inttypes.h>
#include <signal.h>

#include "cli/from_slurm/run_snapshot.h"
#include "collector/sacct_stream.h"
#include "common/base/calendar.h"
#include "common/capture/values.h"

#define LIMIT_MS (15 * MINUTE_MS)

enum {
    JOBS_PER_CALL = 500,
    NARROWEST_SECONDS = MINUTE,
};

/* A run that has ended. */
struct ended_run {
    struct buffer text; /* its rows */
    int64_t id;
    int64_t uid;
    int64_t submit_time; /* of its last row; these two are civil seconds */
    int64_t end_time;
    int64_t at;
    const char *state; /* in place of accounting's, or NULL */
    bool was_requeued;
};

struct past_ends {
    const char *asked_cluster;
    struct past_ends_sink sink;
    struct label delimiter;
    struct label cluster; /* as accounting names it */
    bool has_whole_codes;
    bool has_steps;
    int64_t widest_seconds; /* that slurmdbd answers for */
    struct map resized;     /* by job id, a struct buffer with the rows so far */
    struct ended_run undecided[JOBS_PER_CALL];
    size_t undecided_count;
    struct snapshot_room room;

    /* Of the call that is under way. */
    struct stretch asked;
    bool only_probes;
    bool has_records;
    struct error trouble; /* of a question that was asked during it */
};

static int64_t time_in(const struct sacct_record *record, size_t column)
{
    struct span text = record->columns[column];

    return civil_take(&text);
}

/* The moment in the stretch at which the clock showed that time, or UNKNOWN. When summer time ends,
 * a clock shows some times twice. */
static int64_t moment_in(struct stretch stretch, int64_t civil)
{
    const int64_t edges[] = {stretch.since, stretch.before - 1};

    for (size_t i = 0; civil != UNKNOWN && i < ARRAY_SIZE(edges); i++) {
        int64_t moment = civil - (civil_from_unix(edges[i]) - edges[i]);

        if (stretch_holds(stretch, moment) && civil_from_unix(moment) == civil)
            return moment;
    }
    return UNKNOWN;
}

/* Frees the run's text. */
static void give(struct past_ends *ends, struct ended_run *run)
{
    struct sacct_runs runs = {.output.text = run->text};

    sacct_read_runs(&runs, ends->delimiter.text, ends->has_whole_codes);
    if (runs.count > 0) {
        ends->has_steps |= runs.items[runs.count - 1].batch_exit_code.start != NULL;

        struct run_source source = {&runs, run->state, ends->has_steps};
        struct past_end end = {run_snapshot_make(source, &ends->room), ends->cluster.text, run->at,
                               run->uid, run->was_requeued};

        ends->sink.end(ends->sink.context, &end);
    }
    sacct_runs_free(&runs);
}

static void tick_cb(void *context)
{
    const struct past_ends *ends = context;

    ends->sink.tick(ends->sink.context);
}

static int ask(struct past_ends *ends, void (*record_cb)(void *, const struct sacct_record *),
               const char *const *selection, struct error *err)
{
    struct sacct_stream stream = {
        ends->asked_cluster, ends->delimiter.text, LIMIT_MS, record_cb, tick_cb, ends};

    return sacct_stream_run(&stream, selection, err);
}

/* Ids wrap, so the next run must be the same owner's, and have been submitted soon. */
static void next_run_cb(void *context, const struct sacct_record *record)
{
    struct past_ends *ends = context;
    int64_t id = span_number(record->columns[SACCT_ID]);
    int64_t uid = span_number(record->columns[SACCT_UID]);
    int64_t submit_time = time_in(record, SACCT_SUBMITTED);

    for (size_t i = 0; i < ends->undecided_count; i++) {
        struct ended_run *run = &ends->undecided[i];

        run->was_requeued |= run->id == id && run->uid == uid && submit_time > run->submit_time &&
                             submit_time - run->end_time <= DAY;
    }
}

static void decide(struct past_ends *ends)
{
    struct buffer ids = {0};

    for (size_t i = 0; i < ends->undecided_count; i++)
        buffer_printf_item(&ids, ",", "%" PRId64, ends->undecided[i].id);

    const char *selection[] = {"--allusers", "--allocations", "--jobs", buffer_text(&ids), NULL};
    struct error err;

    if (ends->undecided_count > 0 && !*ends->trouble.text &&
        ask(ends, next_run_cb, selection, &err) < 0)
        ends->trouble = err;
    for (size_t i = 0; i < ends->undecided_count; i++)
        give(ends, &ends->undecided[i]);
    ends->undecided_count = 0;
    buffer_free(&ids);
}

/* Accounting does not say that a job is scrontab's, but each of its runs is due on the minute. */
static bool may_be_cron(const struct sacct_record *record)
{
    int64_t eligible = time_in(record, SACCT_ELIGIBLE);

    return eligible == UNKNOWN || eligible % MINUTE == 0;
}

/* The end that a REQUEUED row hides, or NULL. SIGTERM is what the requeue itself leaves. */
static const char *hidden_failure(const struct sacct_record *record)
{
    struct span code = record->columns[SACCT_EXIT_CODE];
    int64_t signal = value_signal(code);

    if (signal == SIGNAL_OUT_OF_MEMORY)
        return "OUT_OF_MEMORY";
    if (value_exit_code(code) > 0 || (signal > 0 && signal != SIGTERM))
        return "FAILED";
    return NULL;
}

/* A scrontab run's failure is an end. Any other run that Slurm may run again has ended its job only
 * if no run follows. */
static void judge(struct past_ends *ends, const struct sacct_record *record, struct ended_run run)
{
    struct span state = record->columns[SACCT_STATE];
    bool is_undecided = span_starts(state, "NODE_FAIL") || span_starts(state, "PREEMPTED");

    if (span_is(state, "REQUEUED")) {
        run.state = hidden_failure(record);
        run.was_requeued = !run.state;
        is_undecided = run.state && !may_be_cron(record);
    }
    if (!is_undecided) {
        give(ends, &run);
        return;
    }
    ends->undecided[ends->undecided_count++] = run;
    if (ends->undecided_count == JOBS_PER_CALL)
        decide(ends);
}

static void end_cb(void *context, const struct sacct_record *record)
{
    struct past_ends *ends = context;
    struct span cluster = record->columns[SACCT_CLUSTER];
    struct ended_run run = {.id = span_number(record->columns[SACCT_ID]),
                            .uid = span_number(record->columns[SACCT_UID]),
                            .submit_time = time_in(record, SACCT_SUBMITTED),
                            .end_time = time_in(record, SACCT_ENDED)};

    run.at = moment_in(ends->asked, run.end_time);
    if (run.at == UNKNOWN)
        return;
    ends->has_records = true;
    if (ends->only_probes)
        return;
    if (!*ends->cluster.text)
        ends->cluster = label_printf("%.*s", (int)span_length(cluster), cluster.start);

    struct buffer *earlier = map_find(&ends->resized, MAP_KEY(run.id));

    if (earlier) {
        run.text = *earlier;
        map_remove(&ends->resized, earlier);
    }
    buffer_append(&run.text, record->text.start, span_length(record->text));
    if (span_is(record->columns[SACCT_STATE], "RESIZING"))
        *(struct buffer *)map_get(&ends->resized, MAP_KEY(run.id), sizeof(run.text)) = run.text;
    else
        judge(ends, record, run);
}

/* sacct's end time is the last second that it includes. */
static int read_at_once(struct past_ends *ends, struct stretch stretch, struct error *err)
{
    struct label start = sacct_time_argument(stretch.since);
    struct label end = sacct_time_argument(stretch.before - 1);
    const char *states = "--state=" SACCT_ENDED_STATES ",RS";
    const char *without_steps = ends->only_probes ? "--allocations" : NULL;
    const char *selection[] = {"--allusers", states,   "--starttime", start.text,
                               "--endtime",  end.text, without_steps, NULL};

    ends->asked = stretch;
    ends->has_records = false;
    if (ask(ends, end_cb, selection, err) < 0)
        return -1;
    decide(ends);
    if (*ends->trouble.text)
        return error_set(err, "%s", ends->trouble.text);
    return 0;
}

/* These are slurmdbd's words for MaxQueryTimeRange, and for an answer that it cannot send. */
static bool asks_for_less(const struct error *err)
{
    return strstr(err->text, "Too wide of a date range") || strstr(err->text, "exceeds size limit");
}

static int read_in_parts(struct past_ends *ends, struct stretch rest, bool *has_any,
                         struct error *err)
{
    while (stretch_seconds(rest) > 0) {
        struct stretch part = {rest.since, MIN(rest.before, rest.since + ends->widest_seconds)};

        if (read_at_once(ends, part, err) == 0)
            rest.since = part.before;
        else if (asks_for_less(err) && !ends->has_records &&
                 stretch_seconds(part) > NARROWEST_SECONDS)
            ends->widest_seconds = (stretch_seconds(part) + 1) / 2;
        else
            return -1;
        *has_any |= ends->has_records;
    }
    return 0;
}

int past_ends_read(struct past_ends *ends, struct stretch stretch, struct error *err)
{
    bool has_any = false;

    ends->only_probes = false;
    return read_in_parts(ends, stretch, &has_any, err);
}

int past_ends_probe(struct past_ends *ends, struct stretch stretch, bool *has_any,
                    struct error *err)
{
    ends->only_probes = true;
    return read_in_parts(ends, stretch, has_any, err);
}

struct past_ends *past_ends_create(const char *cluster, struct past_ends_sink sink,
                                   struct error *err)
{
    struct label delimiter = sacct_make_delimiter();

    if (!*delimiter.text) {
        error_set(err, "the kernel gives no random bytes");
        return NULL;
    }

    struct past_ends *ends = xcalloc(1, sizeof(*ends));

    ends->asked_cluster = cluster;
    ends->sink = sink;
    ends->delimiter = delimiter;
    ends->has_whole_codes = sacct_ask_if_codes_are_whole(SACCT_SEARCH_LIMIT_MS);
    ends->widest_seconds = 2 * DAY;
    return ends;
}

void past_ends_destroy(struct past_ends *ends)
{
    if (!ends)
        return;
    MAP_EACH (struct buffer, rows, &ends->resized)
        buffer_free(rows);
    map_free(&ends->resized);
    for (size_t i = 0; i < ends->undecided_count; i++)
        buffer_free(&ends->undecided[i].text);
    snapshot_room_free(&ends->room);
    free(ends);
}
