#include "daemon/store/end_counts.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "daemon/store/shares.h"
#include "daemon/store/sql.h"

enum {
    MAX_LABEL_BYTES = 64
};

/* It is a map's key, so the bytes after each text are zero. */
struct series {
    char cluster[MAX_LABEL_BYTES + 1];
    char partition[MAX_LABEL_BYTES + 1];
    char cause[MAX_LABEL_BYTES + 1];
    unsigned char outcome;
};

/* What a transaction changes. An end that it both adds and withdraws changes nothing. */
struct change {
    struct series series;
    int64_t jobs;
    double cpu_seconds;
    double gpu_seconds;
};

static void set_label(char label[MAX_LABEL_BYTES + 1], const char *value)
{
    if (!value || !*value)
        value = END_LABEL_NONE;
    memset(label, 0, MAX_LABEL_BYTES + 1);
    memcpy(label, value, text_fit(value, MAX_LABEL_BYTES));
}

static void add_share(struct store *store, const struct share *share, int sign)
{
    struct series series = {.outcome = (unsigned char)share->outcome};

    if (sums_jobs(&share->sums) == 0)
        return;
    set_label(series.cluster, share->cluster);
    set_label(series.partition, share->partition);
    if (share->partition && strchr(share->partition, ','))
        set_label(series.partition, END_LABEL_SEVERAL);
    set_label(series.cause, share->outcome == OUTCOME_FAILED ? share->cause_id : NULL);

    struct change *change = map_get(&store->uncounted_ends, MAP_KEY(series), sizeof(*change));

    change->series = series;
    change->jobs += sign * sums_jobs(&share->sums);
    change->cpu_seconds += sign * share->sums.cpu_seconds[HELD_FAILED];
    change->gpu_seconds += sign * share->sums.gpu_seconds[HELD_FAILED];
}

static void add_cb(void *store, const struct share *share, const struct event *event)
{
    (void)event;
    add_share(store, share, 1);
}

static void withdraw_cb(void *store, const struct share *share, const struct event *event)
{
    (void)event;
    add_share(store, share, -1);
}

void end_counts_add(struct store *store, int64_t sequence, const struct event *event)
{
    if (event_kinds[event->kind].about != ABOUT_END)
        return;
    /* How many tasks a range stands for depends on the array's other records. */
    if (snapshot_is_task_range(&event->snapshot)) {
        *(int64_t *)map_get(&store->uncounted_ranges, MAP_KEY(sequence), sizeof(sequence)) =
            sequence;
        return;
    }

    struct share share = share_at(event, 0);

    add_share(store, &share, 1);
}

void end_counts_withdraw(struct store *store, int64_t sequence)
{
    if (!map_find(&store->uncounted_ranges, MAP_KEY(sequence)))
        shares_of_event(store, sequence, withdraw_cb, store);
}

static int64_t gain(double amount)
{
    return sums_whole_seconds(MAX(amount, 0));
}

/* Returns false if the series has no row. */
static bool update_row(struct store *store, const struct change *change)
{
    const struct series *series = &change->series;

    return sql_run(store,
                   "UPDATE end_counts SET jobs = jobs + ?, cpu_seconds = cpu_seconds + ?,"
                   " gpu_seconds = gpu_seconds + ?, withdrawn_jobs = withdrawn_jobs + ?,"
                   " withdrawn_cpu_seconds = withdrawn_cpu_seconds + ?,"
                   " withdrawn_gpu_seconds = withdrawn_gpu_seconds + ?"
                   " WHERE cluster = ? AND `partition` = ? AND outcome = ? AND cause = ?",
                   ARGS(NUMBER(MAX(change->jobs, 0)), NUMBER(gain(change->cpu_seconds)),
                        NUMBER(gain(change->gpu_seconds)), NUMBER(MAX(-change->jobs, 0)),
                        NUMBER(gain(-change->cpu_seconds)), NUMBER(gain(-change->gpu_seconds)),
                        TEXT(series->cluster), TEXT(series->partition),
                        TEXT(outcome_names[series->outcome]), TEXT(series->cause))) > 0;
}

static void add_row(struct store *store, const struct series *series)
{
    sql_run(store, "INSERT OR IGNORE INTO end_counts VALUES (?, ?, ?, ?, 0, 0, 0, 0, 0, 0)",
            ARGS(TEXT(series->cluster), TEXT(series->partition),
                 TEXT(outcome_names[series->outcome]), TEXT(series->cause)));
}

#define HAS_PLACE(column)                                                                          \
    "SELECT coalesce(max(" column " = ?1), 0) OR count(DISTINCT " column ") < ?2 FROM end_counts"

/* Makes the label safe to show, and replaces it if `has_place` finds the cap reached. */
static void cap_label(struct store *store, const char *has_place, char *label, int64_t cap)
{
    char *harmless = text_harmless(label, MAX_LABEL_BYTES);

    set_label(label, harmless);
    free(harmless);
    if (strcmp(label, END_LABEL_NONE) != 0 &&
        sql_one_number(store, has_place, ARGS(TEXT(label), NUMBER(cap))) != 1)
        set_label(label, END_LABEL_OTHER);
}

static void save_change(struct store *store, struct change *change)
{
    struct series *series = &change->series;

    if (update_row(store, change))
        return;
    cap_label(store, HAS_PLACE("cluster"), series->cluster, MAX_COUNTED_CLUSTERS);
    cap_label(store, HAS_PLACE("`partition`"), series->partition, MAX_COUNTED_PARTITIONS);
    cap_label(store, HAS_PLACE("cause"), series->cause, MAX_COUNTED_CAUSES);
    if (update_row(store, change))
        return;
    if (sql_one_number(store, "SELECT count(*) FROM end_counts", NULL) >= MAX_END_SERIES) {
        set_label(series->partition, END_LABEL_OTHER);
        if (series->outcome == OUTCOME_FAILED && strcmp(series->cause, "planned") != 0)
            set_label(series->cause, END_LABEL_OTHER);
    }
    add_row(store, series);
    update_row(store, change);

    /* Prometheus sees no rise in a new series, so the count of failures must first exist as 0. */
    series->outcome = OUTCOME_FAILED;
    set_label(series->cause, END_LABEL_NONE);
    add_row(store, series);
}

void end_counts_save(struct store *store)
{
    MAP_EACH (int64_t, sequence, &store->uncounted_ranges)
        shares_of_event(store, *sequence, add_cb, store);
    MAP_EACH (struct change, change, &store->uncounted_ends)
        if (change->jobs != 0 || change->cpu_seconds != 0 || change->gpu_seconds != 0)
            save_change(store, change);
    map_free(&store->uncounted_ranges);
    map_free(&store->uncounted_ends);
}

json_t *end_counts_to_json(struct store *store)
{
    enum {
        LABELS = 4
    };
    json_t *list = json_array();
    sqlite3_stmt *rows =
        sql_query(store,
                  "SELECT cluster, `partition`, outcome, cause, jobs,"
                  " CASE outcome WHEN 'failed' THEN cpu_seconds END AS lost_cpu_seconds,"
                  " CASE outcome WHEN 'failed' THEN gpu_seconds END AS lost_gpu_seconds,"
                  " nullif(withdrawn_jobs, 0) AS withdrawn_jobs,"
                  " nullif(withdrawn_cpu_seconds, 0) AS withdrawn_lost_cpu_seconds,"
                  " nullif(withdrawn_gpu_seconds, 0) AS withdrawn_lost_gpu_seconds FROM end_counts",
                  NULL);

    while (sql_row(store, rows)) {
        json_t *series = json_object();

        for (int i = 0; i < sqlite3_column_count(rows); i++) {
            const char *name = sqlite3_column_name(rows, i);

            if (i < LABELS)
                json_set_text(series, name, sql_text(rows, i));
            else
                json_object_set_new(series, name, number_to_json(sql_number(rows, i)));
        }
        json_array_append_new(list, series);
    }
    return list;
}
