/* entry_writer.h - puts entries into their files. An end, or the first sight of a requeue, is held
 * until the next flush, which first asks accounting and the job's log what more there is to say. */
#pragma once

#include "collector/capture_directory.h"
#include "collector/log_readers.h"
#include "collector/sacct.h"

enum log_reading {
    LOGS_OFF,
    LOGS_CAUSE,
    LOGS_QUOTE, /* the error line too */
};

struct entry_writer {
    struct capture_directory *captures;
    enum log_reading logs;
    /* Where accounting works but is late, "someone" has cancelled a job. For a daemon that takes a
     * cancellation with no name for the owner's. */
    bool names_someone;
    struct log_readers readers;
    struct sacct sacct;

    /* Private. */
    struct held_entry *held;
    size_t held_count;
    struct capture_entry reader;
    bool failed;
    struct error failure;
};

/* Returns false, and does nothing, if the entry says nothing that the job's file does not. */
bool entry_writer_add(struct entry_writer *writer, const struct capture_entry *entry, int64_t id,
                      int64_t uid);

/* True if it holds an end of this owner; with UNKNOWN, of any. */
bool entry_writer_is_holding(const struct entry_writer *writer, int64_t uid);

/* Writes all that is held. Returns false if any write since the last flush has failed. */
bool entry_writer_settle(struct entry_writer *writer);
/* The same, and then starts afresh. Returns -1 with the first such failure. */
int entry_writer_flush(struct entry_writer *writer, struct error *err);

/* Leaves `captures` and the signatures alone. */
void entry_writer_free(struct entry_writer *writer);
