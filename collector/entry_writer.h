/* entry_writer.h - puts entries into their files. An end, or the first sight of a requeue, is
 * pending until the next flush, which first asks accounting and the job's log what more there is to
 * say, as far as the round's budget allows. A delayed end stays pending for a few rounds, because
 * scontrol may yet give a better one. */
#pragma once

#include "collector/budget.h"
#include "collector/capture_directory.h"
#include "collector/collector.h"
#include "collector/log_watch.h"
#include "collector/sacct.h"

/* A zeroed one, with the first two members set, is ready. */
struct entry_writer {
    const struct collector_options *options;
    struct capture_directory *captures;
    struct sacct sacct;
    struct budget budget;
    struct log_readers readers;
    struct log_watch watch;
    struct map pending; /* struct pending_entry, by job id */
    size_t written;     /* counts the entries that were news */

    /* Private. */
    size_t ready_count;     /* pending entries that are not delayed */
    int64_t first_ready_ms; /* monotonic: since when the oldest of those has waited */
    int64_t lag_over_ms;    /* when accounting should have heard of this round's ends, or 0 */
    bool failed;
    struct error failure;
};

/* Renews the budget, and the count of what was written. */
void entry_writer_begin_round(struct entry_writer *writer);

/* Takes an entry that was made for `row`, in place of a delayed end of the same run. Returns false,
 * and writes nothing, if the entry says nothing that the job's file does not. A running job's entry
 * gets what this round's look at its log has shown. */
bool entry_writer_add(struct entry_writer *writer, struct capture_entry *entry,
                      const struct squeue_row *row);

/* Gives the job's pending entry what `runs` say of it, so that sacct need not be asked again. */
void entry_writer_take_accounting(struct entry_writer *writer, int64_t id,
                                  const struct sacct_runs *runs);

/* Delays an end that has only squeue's fields by one more round. Returns false if it has waited
 * enough, and the caller must add it. */
bool entry_writer_delay(struct entry_writer *writer, const struct capture_entry *entry,
                        const struct squeue_row *row);
/* Makes ready the delayed ends that the list's first squeue no longer shows. Returns how many. */
size_t entry_writer_expire(struct entry_writer *writer, const struct job_list *list);

/* True if the next flush will write an end of this owner; with UNKNOWN, of any owner. */
bool entry_writer_has_ready_end(const struct entry_writer *writer, int64_t uid);

/* True if a ready entry has waited so long that the caller should flush before it asks for more. */
bool entry_writer_is_overdue(const struct entry_writer *writer);

/* Writes the entries that are ready. Returns false if any write since the last flush has failed. */
bool entry_writer_settle(struct entry_writer *writer);
/* The same, but returns -1 with the first such failure, and then forgets it. */
int entry_writer_flush(struct entry_writer *writer, struct error *err);

/* Leaves `captures` alone. */
void entry_writer_free(struct entry_writer *writer);
