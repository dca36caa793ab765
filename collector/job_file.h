/* job_file.h - what a job's file holds: few entries, yet all that a daemon needs if it reads the
 * file only once, long after. Pure. */
#pragma once

#include "collector/capture_entry.h"

/* The first line. It marks the files that the collector may replace and remove. */
#define JOB_FILE_BANNER "jobherald capture\n"

enum {
    JOB_FILE_MAX_ENTRIES = 200 /* a scrontab job runs for ever under one id */
};

/* Summarises the file's last entry with `reader`'s parser. False if there is none. */
bool job_file_last(struct span file, struct capture_entry *reader, struct entry_summary *last);

/* The file's last entry that is not minimal; absent if there is none. */
struct span job_file_last_full(struct span file, struct capture_entry *reader);

/* The first entry that passes the test, with its summary; absent if there is none. */
typedef bool entry_test_f(const struct entry_summary *summary, const void *wanted);
struct span job_file_find(struct span file, struct capture_entry *reader, entry_test_f *test,
                          const void *wanted, struct entry_summary *summary);

/* Appends to `out` the file as it is with `entry` added. Of each run it keeps the end, the last
 * state before that, the last running entry, the last with memory and the one with the most; also
 * those with findings, the first running one if the job was renamed, and the one that shows a
 * scrontab run's failure. */
void job_file_add(struct span file, struct capture_entry *entry, struct buffer *out);
