/* Jobs come and go for a long time. With a short retention, only the ids may pile up. */
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>

#include "load.h"
#include "sink.h"
#include "subject.h"

enum {
    LIVE_JOBS = 2000,
    APPENDS = 333,
    ENDS = 15, /* a second, of which one in five is a failure */
    MINUTES = 24,
    SETTLED_AFTER = 4, /* minutes, by when retention and the deletion of files have both begun */
};

struct sample {
    double megabytes;
    int descriptors;
    double ids;
    double id_bytes;
    double other_bytes;
};

static void measure_database(struct sample *sample)
{
    sqlite3 *db = NULL;
    sqlite3_stmt *row = NULL;

    sqlite3_open_v2("state/state.db", &db, SQLITE_OPEN_READONLY, NULL);
    sqlite3_prepare_v2(db,
                       "SELECT (SELECT count(*) FROM event_ids),"
                       " (SELECT sum(pgsize) FROM dbstat WHERE name = 'event_ids'),"
                       " page_count * page_size FROM pragma_page_count, pragma_page_size",
                       -1, &row, NULL);
    require(sqlite3_step(row) == SQLITE_ROW, "cannot measure the database: %s", sqlite3_errmsg(db));
    sample->ids = sqlite3_column_double(row, 0);
    sample->id_bytes = sqlite3_column_double(row, 1);
    sample->other_bytes = sqlite3_column_double(row, 2) - sample->id_bytes;
    sqlite3_finalize(row);
    sqlite3_close(db);
}

void bench_soak(void)
{
    struct load load = load_create(LIVE_JOBS);
    struct sample settled = {0};
    struct sample last = {0};

    printf("Soak: %d jobs at a time, %d ending each second, retention of a minute\n"
           "  minute  resident  descriptors       ids   their bytes   other bytes\n",
           LIVE_JOBS, ENDS);
    load.keep_files = 60 * ENDS;
    sink_reset();
    pid_t pid =
        peer_start(PEER_JOBHERALD, "[daemon]\nretention = 1m\nmetrics_file = state/metrics", 0);
    for (int minute = 1; minute <= MINUTES; minute++) {
        load_run(&load, (struct rates){60, APPENDS, ENDS, ENDS / 5.0});
        sink_await(load.failures, "jobherald");
        last.megabytes = subject_megabytes(pid, "VmRSS");
        last.descriptors = subject_descriptors(pid);
        measure_database(&last);
        if (minute == SETTLED_AFTER)
            settled = last;
        if (minute % 2 == 0)
            printf("  %6d %6.1f MB %12d %9.0f %13.0f %13.0f\n", minute, last.megabytes,
                   last.descriptors, last.ids, last.id_bytes, last.other_bytes);
    }
    require(sink_repeats() == 0, "jobherald repeated itself");
    subject_finish(pid, SIGTERM);
    load_free(&load);
    printf(
        "  From minute %d on: memory %+.1f MB, descriptors %+d, ids %.0f bytes each, all else in "
        "the database %+.1f%%\n",
        SETTLED_AFTER, last.megabytes - settled.megabytes, last.descriptors - settled.descriptors,
        last.id_bytes / last.ids, (last.other_bytes / settled.other_bytes - 1) * 100);
}
