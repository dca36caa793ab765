#include "cli/why/last_failure.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/base/calendar.h"

#define FAILED_STATES "FAILED,TIMEOUT,OUT_OF_MEMORY,NODE_FAIL,PREEMPTED,BOOT_FAIL,DEADLINE"

/* Accounting is searched in these steps, since a long search is slow and a site may forbid it. */
static const int search_days[] = {1, 7, 30};

struct search {
    struct inquiry *inquiry;
    struct map seen_ids; /* of jobs whose last run has been looked at */
    int64_t ended_at;    /* of the latest failure so far, in civil seconds; 0 if there is none */
    int64_t id;
};

static bool has_failed(const struct squeue_row *row)
{
    /* A job that Slurm still cleans up after has its exit code already. */
    return span_in_list(row->state, FAILED_STATES) ||
           (span_is(row->state, "COMPLETING") && row->exit_code > 0);
}

static struct label label_of(const struct squeue_row *row)
{
    if (row->array_task_id != UNKNOWN)
        return label_printf("%" PRId64 "_%" PRId64, row->array_job_id, row->array_task_id);
    return label_printf("%" PRId64, row->het_job_id > 0 ? row->het_job_id : row->id);
}

/* A job's last run must be offered before its others. */
static void offer(struct search *search, const struct squeue_row *row)
{
    struct span end = row->ended_at;
    int64_t ended_at = civil_take(&end);

    if (row->uid != geteuid() || map_find(&search->seen_ids, MAP_KEY(row->id)))
        return;
    map_get(&search->seen_ids, MAP_KEY(row->id), 0);
    if (!has_failed(row) || ended_at < search->ended_at ||
        (ended_at == search->ended_at && row->id < search->id))
        return;
    search->ended_at = ended_at;
    search->id = row->id;
    search->inquiry->label = label_of(row);
}

/* Returns how many days back it has looked. */
static int search_accounting(struct search *search, const char *user)
{
    struct sacct_runs ends = {0};
    int64_t now = time(NULL);
    int days = 0;

    for (size_t step = 0; step < ARRAY_SIZE(search_days) && search->ended_at == 0; step++) {
        if (!sacct_ask_ends(&search->inquiry->sacct, now - (int64_t)search_days[step] * DAY,
                            now - (int64_t)days * DAY, user, SACCT_SEARCH_LIMIT_MS, &ends))
            break;
        days = search_days[step];
        for (size_t i = ends.count; i-- > 0;) {
            struct squeue_row row = sacct_run_row(&ends.items[i]);

            offer(search, &row);
        }
    }
    sacct_runs_free(&ends);
    return days;
}

static int explain_absence(const struct inquiry *inquiry, int days, struct error *err)
{
    if (inquiry->squeue_failure.text[0])
        return error_set(err, "cannot ask Slurm about your jobs: %s", inquiry->squeue_failure.text);
    if (days == 1)
        return error_set(err, "none of your jobs has failed in the last day");
    if (days > 1)
        return error_set(err, "none of your jobs has failed in the last %d days", days);
    if (inquiry->sacct.outage.text[0])
        return error_set(err,
                         "Slurm shows no failed job of yours, and accounting cannot be asked about "
                         "older ones: %s",
                         inquiry->sacct.outage.text);
    return error_set(err, "Slurm shows no failed job of yours. It forgets a job some minutes after "
                          "its end, and this cluster has no accounting");
}

int last_failure_find(struct inquiry *inquiry, struct error *err)
{
    struct label uid = label_printf("%lld", (long long)geteuid());
    struct search search = {.inquiry = inquiry};
    struct squeue_row row;

    inquiry_ask_squeue(inquiry, label_printf("--user=%s", uid.text).text);
    for (struct span rest = buffer_span(&inquiry->listed.text); rest.start;)
        if (squeue_row_parse(span_split(&rest, '\n'), &row))
            offer(&search, &row);

    /* What the controller still has is later than what it has forgotten. */
    int days = search_accounting(&search, uid.text);

    map_free(&search.seen_ids);
    if (search.ended_at == 0)
        return explain_absence(inquiry, days, err);
    return 0;
}
