/* capture_directory.h - the directory of captures, one file a job. The files are the collector's
 * only state: what it remembers of them is a cache. */
#pragma once

#include "collect/capture_entry.h"
#include "collect/job_list.h"

struct folder;

/* Makes the directory if it is missing, and locks it against a second collector. */
struct folder *folder_open(const char *path, struct error *err);
void folder_close(struct folder *folder);

/* Opens the directory anew if it has been removed or replaced. */
int folder_refresh(struct folder *folder, struct error *err);

/* The last entry in the job's file, with a phase of UNKNOWN if there is none. */
struct summary folder_last(struct folder *folder, int64_t id);

/* Replaces the job's file by one that ends with `entry`. A file that the collector did not write is
 * first renamed to ID.old.txt. */
int folder_add(struct folder *folder, int64_t id, struct entry *entry, struct error *err);

/* Drops from the cache the jobs that Slurm no longer lists. */
void folder_forget(struct folder *folder, const struct roster *listed);

/* Removes the collector's own files of such jobs, if they were last written before `cutoff`. */
int folder_prune(struct folder *folder, const struct roster *listed, time_t cutoff,
                 struct error *err);
