/* file_job.h - the job that a capture file is for. Pure.
 *
 * A job's text can imitate whole headers and records, but it cannot choose its file's name, nor
 * come before the first header and the first record's ids. So a file that is named for the job in
 * its first header holds only that job's headers, and only its owner's records of that job, array
 * or heterogeneous job. */
#pragma once

#include "common/model/snapshot.h"

/* The first line of the collector's files. It marks those that the collector may replace and
 * remove, and in which no job's text can pass for a record. */
#define JOB_FILE_BANNER "jobherald capture\n"

enum file_kind {
    FILE_UNSEEN,       /* neither a header nor a record has shown */
    FILE_OF_ANY_JOB,   /* all that it holds is believed */
    FILE_OF_COLLECTOR, /* likewise, and rightly */
    FILE_OF_HEADER,    /* it is for one job, and no record of that has shown */
    FILE_OF_JOB,
    FILE_DISPUTED, /* it is for one job, whose name may have forged its owner; nothing is believed
                    */
};

/* It is small and has no pointers, since the daemon keeps one for each file. A zeroed one is for a
 * file that has not been read. Slurm's ids have 32 bits, and 0 stands for none. */
struct file_job {
    enum file_kind kind;
    uint32_t id; /* in the first header; of "49_1" or "52+1", the first number */
    /* These are from the first record. */
    uint32_t array_id;
    uint32_t het_id;
    int64_t owner; /* as snapshot_owner_hash */
};

/* Each returns false if the header or record does not belong in the file, and learns from the
 * first. `path` is the file's; it may be NULL. */
bool file_job_admits_header(struct file_job *file, const char *path, const char *header_id);
bool file_job_admits_record(struct file_job *file, const struct snapshot *record);

/* True if an admitted record is of another task or component than the file's own. */
bool file_job_is_sibling(const struct file_job *file, const struct snapshot *record);

/* True once the rest of the file can teach no more. */
bool file_job_is_settled(const struct file_job *file);
