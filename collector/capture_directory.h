/* capture_directory.h - the directory of captures, one file a job. The files are the collector's
 * only state: what it remembers of them is a cache. */
#pragma once

#include <stdio.h>

#include "collector/capture_entry.h"
#include "collector/job_list.h"
#include "common/capture/file_job.h"
#include "common/capture/heartbeat.h"

enum {
    JOB_FILE_MAX_ENTRIES = 200 /* a scrontab job runs for ever under one id */
};

/* A job's file, parsed. It has few entries, yet all that a daemon needs if it reads the file only
 * once, long after. A zeroed one is empty. */
struct job_file {
    char *text;
    struct stored_entry *entries;
    size_t count;
};

/* Takes over `text`. What is not one snapshot under a header is left out. */
struct job_file job_file_parse(char *text);
void job_file_free(struct job_file *file);

/* The file's last entry that is not minimal; NULL if there is none. */
const struct stored_entry *job_file_last_full(const struct job_file *file);
/* The first entry that shows the run with that many restarts running; NULL if there is none. */
const struct stored_entry *job_file_first_running(const struct job_file *file, int64_t restarts);
/* The last entry of that run with a look at its log; NULL if there is none. */
const struct stored_entry *job_file_last_look(const struct job_file *file, int64_t restarts);

/* Adds an entry, whose text must outlive the file. */
void job_file_add(struct job_file *file, struct span text, struct entry_summary summary);
/* Appends the banner and the entries that are still needed. Of each run those are the end, the last
 * state before that, the last running entry, the last with memory and the one with the most; also
 * the last with a look at its log, those with other findings, the first running one if the job was
 * renamed, and the one that shows a scrontab run's failure. */
void job_file_write(const struct job_file *file, struct buffer *out);

struct capture_directory;

/* Makes the directory if it is missing, and locks it against a second collector. */
struct capture_directory *capture_directory_open(const char *path, struct error *err);
void capture_directory_close(struct capture_directory *captures);

/* Opens the directory anew if it has been removed or replaced. */
int capture_directory_refresh(struct capture_directory *captures, struct error *err);

/* What is remembered of each file's last entry: only those members of its summary that a round
 * needs, because there may be very many files. */
struct last_entry {
    enum state_class class;
    bool waits_on_user_limit;
    bool minimal;
    int64_t captured_at;
    int64_t stalled_seconds;
    int64_t run_hash;
    int64_t run_state_hash;
    int64_t details_hash;
    int64_t record_hash;
};

/* The last entry in the job's file, with a run_state_hash of UNKNOWN if there is none. */
struct last_entry capture_directory_last(struct capture_directory *captures, int64_t id);

/* Sets the record_hash of that last entry, in the cache. */
void capture_directory_note_record_hash(struct capture_directory *captures, int64_t id,
                                        int64_t record_hash);

/* An empty file in the directory that has no name, to write and read; NULL with errno if that
 * fails. */
FILE *capture_directory_scratch(const struct capture_directory *captures);

/* The job's file, which the caller frees. It is empty unless the collector wrote it. */
struct job_file capture_directory_read(const struct capture_directory *captures, int64_t id);
/* Replaces the job's file by one that ends with `entry`. A file that the collector did not write is
 * first renamed to ID.old.txt. */
int capture_directory_add(struct capture_directory *captures, int64_t id,
                          const struct capture_entry *entry, struct error *err);

/* These read and replace NAME.txt, a file that is about no job. */
void capture_directory_read_named(const struct capture_directory *captures, const char *name,
                                  struct buffer *text);
int capture_directory_write_named(const struct capture_directory *captures, const char *name,
                                  struct span text, struct error *err);

/* False if there is none. */
bool capture_directory_heartbeat(const struct capture_directory *captures,
                                 struct heartbeat *heartbeat);
int capture_directory_set_heartbeat(struct capture_directory *captures,
                                    const struct heartbeat *heartbeat, struct error *err);
/* Succeeds if there is no heartbeat file. */
int capture_directory_remove_heartbeat(const struct capture_directory *captures, struct error *err);

/* The Unix time up to which accounting has been searched, from the file .accounted; or UNKNOWN. A
 * failure to write that file only means that more is searched the next time. */
int64_t capture_directory_accounted(const struct capture_directory *captures);
void capture_directory_set_accounted(const struct capture_directory *captures, int64_t time);

/* Drops from the cache the jobs that Slurm no longer lists. */
void capture_directory_forget(struct capture_directory *captures, const struct job_list *listed);

/* Removes the collector's own files of the jobs that are not listed, if they were last written
 * before `cutoff`. */
int capture_directory_prune(struct capture_directory *captures, const struct job_list *listed,
                            time_t cutoff, struct error *err);
