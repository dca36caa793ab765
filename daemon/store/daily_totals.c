#include "daemon/store/daily_totals.h"

#include "daemon/report/period.h"
#include "daemon/store/shares.h"
#include "daemon/store/sql.h"

/* A row. A name that is unknown is "". */
struct total {
    int64_t day; /* the Unix time of its start */
    const char *cluster;
    const char *account;
    const char *partition;
    const char *cause;
    struct stretch ends;
    int64_t jobs[OUTCOME_COUNT];
    int64_t planned;
    int64_t cpu_seconds[HELD_COUNT];
    int64_t gpu_seconds[HELD_COUNT];
};

/* clang-format off */
#define NAME(member) FIELD(struct total, member, FIELD_TEXT)
#define AMOUNT(column, member) \
    {column, FIELD_NUMBER, offsetof(struct total, member), sizeof(int64_t), 1}
#define HELD(word, held) \
    AMOUNT(word "_cpu_seconds", cpu_seconds[held]), AMOUNT(word "_gpu_seconds", gpu_seconds[held])
/* clang-format on */

static const struct field fields[] = {
    AMOUNT("day", day),
    NAME(cluster),
    NAME(account),
    NAME(partition),
    NAME(cause),
    AMOUNT("since", ends.since),
    AMOUNT("until", ends.before),
    AMOUNT("completed", jobs[OUTCOME_COMPLETED]),
    AMOUNT("failed", jobs[OUTCOME_FAILED]),
    AMOUNT("cancelled", jobs[OUTCOME_CANCELLED]),
    AMOUNT("planned", planned),
    HELD("used", HELD_USED),
    HELD("failed", HELD_FAILED),
    HELD("idle", HELD_IDLE),
    HELD("hung", HELD_HUNG),
    HELD("requeued", HELD_REQUEUED),
};

static const struct fields total_fields = {"total", fields, ARRAY_SIZE(fields)};

/* Fills in the stored amounts of the total's day and names. Returns false if there are none. */
static bool load(struct store *store, struct total *total, struct strings *texts)
{
    return sql_one_object(store,
                          "SELECT {total} FROM daily_totals WHERE day = ? AND cluster = ?"
                          " AND account = ? AND `partition` = ? AND cause = ?",
                          ARGS(COLUMNS(&total_fields), NUMBER(total->day), TEXT(total->cluster),
                               TEXT(total->account), TEXT(total->partition), TEXT(total->cause)),
                          total, texts);
}

static bool is_full(struct store *store, int64_t day)
{
    return sql_one_number(store, "SELECT count(*) FROM daily_totals WHERE day = ?",
                          ARGS(NUMBER(day))) >= MAX_TOTALS_A_DAY;
}

static const char *or_empty(const char *name)
{
    return name ? name : "";
}

struct adding {
    struct store *store;
    struct stretch day; /* of the last share, because finding a day is slow */
    bool day_is_full;
};

static void add_share_cb(void *context, const struct share *share, const struct event *event)
{
    struct adding *adding = context;
    const struct sums *sums = &share->sums;
    struct strings texts = {0};

    (void)event;
    if (!stretch_holds(adding->day, share->at))
        *adding = (struct adding){adding->store, period_day_of(share->at), false};

    struct total total = {adding->day.since,        or_empty(share->cluster),
                          or_empty(share->account), or_empty(share->partition),
                          share->cause.text,        .ends = {share->at, share->at + 1}};

    if (!load(adding->store, &total, &texts) &&
        (adding->day_is_full || is_full(adding->store, total.day))) {
        adding->day_is_full = true;
        total.account = DAILY_TOTALS_OTHER;
        total.partition = DAILY_TOTALS_OTHER;
        if (*total.cause)
            total.cause = DAILY_TOTALS_OTHER;
        load(adding->store, &total, &texts);
    }
    total.ends.since = MIN(total.ends.since, share->at);
    total.ends.before = MAX(total.ends.before, share->at + 1);
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        total.jobs[i] += sums->jobs[i];
    total.planned += sums->planned;
    for (size_t i = 0; i < HELD_COUNT; i++) {
        total.cpu_seconds[i] =
            sums_whole_seconds((double)total.cpu_seconds[i] + sums->cpu_seconds[i]);
        total.gpu_seconds[i] =
            sums_whole_seconds((double)total.gpu_seconds[i] + sums->gpu_seconds[i]);
    }
    sql_run(adding->store, "REPLACE INTO daily_totals ({total}) VALUES ({?total})",
            ARGS(OBJECT(&total_fields, &total)));
    strings_free(&texts);
}

void daily_totals_add(struct store *store, const struct numbers *sequences)
{
    struct adding adding = {.store = store};

    for (size_t i = 0; i < sequences->count; i++)
        shares_of_event(store, sequences->items[i], add_share_cb, &adding);
}

void daily_totals_prune(struct store *store, int64_t before)
{
    sql_run(store, "DELETE FROM daily_totals WHERE day < ?1 AND until <= ?1", ARGS(NUMBER(before)));
}

static struct share share_of_total(const struct total *total)
{
    /* A reader in another zone gets the total on the day that holds its middle. */
    struct share share = {.at = total->ends.since + stretch_seconds(total->ends) / 2,
                          .cluster = total->cluster,
                          .account = *total->account ? total->account : NULL,
                          .partition = *total->partition ? total->partition : NULL,
                          .cause = label_printf("%s", total->cause),
                          .sums.planned = total->planned};

    memcpy(share.sums.jobs, total->jobs, sizeof(total->jobs));
    for (size_t i = 0; i < HELD_COUNT; i++) {
        share.sums.cpu_seconds[i] = (double)total->cpu_seconds[i];
        share.sums.gpu_seconds[i] = (double)total->gpu_seconds[i];
    }
    return share;
}

void daily_totals_each(struct store *store, struct stretch stretch, daily_total_f *visit,
                       void *context)
{
    const struct sql_value *args =
        ARGS(COLUMNS(&total_fields), NUMBER(stretch.since), NUMBER(stretch.before));
    sqlite3_stmt *rows = sql_query(store,
                                   "SELECT {total} FROM daily_totals WHERE day > ?1 - 2 * 86400"
                                   " AND day < ?2 AND until > ?1 AND since < ?2",
                                   args);

    while (sql_row(store, rows)) {
        struct total total;

        sql_object(rows, 0, &total_fields, &total);

        struct share share = share_of_total(&total);

        visit(context, &share, total.ends);
    }
}

int64_t daily_totals_end(struct store *store)
{
    return sql_one_number(store,
                          "SELECT coalesce(max(until), 0) FROM daily_totals"
                          " WHERE day > (SELECT max(day) FROM daily_totals) - 2 * 86400",
                          NULL);
}
