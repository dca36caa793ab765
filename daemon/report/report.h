/* report.h - adds up how jobs ended, over a period and the one before it. Pure, but for this
 * machine's zone. It never counts by person. Its memory grows with the days and the names, and not
 * with the jobs. document.h turns it into JSON.
 *
 * Shares and coverage may come in any order. What lies outside both periods is left out. */
#pragma once

#include "common/base/map.h"
#include "daemon/report/period.h"
#include "daemon/report/share.h"

enum report_key {
    BY_ACCOUNT,
    BY_PARTITION,
    BY_NODE,
    BY_CAUSE,
    BY_CLUSTER,
    REPORT_KEY_COUNT
};

extern const char *const report_keys[REPORT_KEY_COUNT];
/* REPORT_KEY_COUNT if there is none. */
enum report_key report_key_named(const char *name);

/* The row of the jobs whose account, partition or cluster is unknown. */
#define REPORT_NO_NAME "(none)"

struct report_row {
    struct sums sums;
    char name[];
};

struct report_day {
    struct stretch stretch;
    struct sums sums;
};

/* The sums of one period. */
struct report_sums {
    struct stretch stretch;
    struct sums all;
    struct map days;                   /* struct report_day, by stretch.since */
    struct map rows[REPORT_KEY_COUNT]; /* struct report_row, by name */
};

struct report_cluster {
    struct stretches heard;   /* the time in which some of its ends are known */
    struct stretches covered; /* and that in which all are */
    char name[];
};

/* Only this folder reads the members. */
struct report {
    struct report_sums current;
    struct report_sums previous;
    struct map clusters; /* struct report_cluster, by name */
    int64_t nodes_since;
    char *account;
    struct stretch last_day; /* of the last share, because finding a day is slow */
};

/* With an `account`, only that account's jobs count. report_destroy accepts NULL. */
struct report *report_create(struct period period, const char *account);
void report_destroy(struct report *report);

/* The share may be a total of many jobs. */
void report_add_share(struct report *report, const struct share *share);

/* Notes that the report is given all of the cluster's ends in `stretch`. Any other time has no
 * data. An empty stretch only notes that the cluster belongs in the report. */
void report_cover(struct report *report, const char *cluster, struct stretch stretch);
/* Notes that only some of the ends in `stretch` are given, though report_cover has said all. */
void report_doubt(struct report *report, const char *cluster, struct stretch stretch);
/* Notes that shares from before `moment` may be totals, which name no nodes. */
void report_lack_nodes_before(struct report *report, int64_t moment);
