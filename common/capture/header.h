/* header.h - what a site writes around scontrol's output:
 *
 *     [banner]JOB DETAILS FOR JOB 242645
 *
 *     captured Mon Aug 25 09:41:01 SAST 2025
 *
 *     MaxRAM=2.6G
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/span.h"
#include "common/model/snapshot.h"

/* Reads the date on a "captured" line, in whatever order date(1) wrote it. Returns civil seconds,
 * or UNKNOWN for a date that is unreadable or ambiguous (01/02/2025). Sets *zone if the text names
 * one. */
int64_t captured_date_parse(struct span text, struct span *zone);

#define HEADER_MARK "JOB DETAILS FOR JOB"

enum {
    MAX_HEADER_BYTES = 1024 /* from the mark to the end of the captured line */
};

/* The lines between a header and its record. Sizes are bytes; what is missing is UNKNOWN. */
struct usage {
    int64_t task_memory;
    int64_t total_memory;
    int64_t virtual_memory;
    int64_t task_read_bytes; /* the mean of its tasks */
    int64_t task_written_bytes;
    struct activity activity;
    struct log_sample log;
    int64_t stalled_seconds; /* as in struct sample */
};

struct usage usage_none(void);

struct header {
    char job_id[32]; /* as the header has it: "242645", "49_1", "52+1", "all", or empty */
    char zone[16];
    int64_t captured_at; /* civil seconds */
    bool has_usage;
    struct usage usage; /* only with has_usage */

    /* The header as written, if it is short, and where its ":MM:SS" is; else 0. */
    char text[96];
    size_t length;
    size_t minutes_at;
    int64_t line_count;
};

/* For text that has no header. */
struct header header_none(void);

enum header_match {
    HEADER_NO,
    HEADER_TORN, /* the text ends before that can be told */
    HEADER_YES,
};

/* `text` starts with HEADER_MARK. It is a header only if a captured line follows; then this
 * fills in `header`, and sets *after to the start of the next line. */
enum header_match header_read(struct span text, struct header *header, const char **after);

/* A quicker way for the usual case: true if `text` starts with header->text, but for the minutes
 * and seconds. Then `header` is updated to the new one, which is header->length bytes long. */
bool header_read_again(struct span text, struct header *header);

/* True if `text` starts with a whole header. */
bool header_starts(struct span text);

/* The mark of the first whole header in `text`, or NULL. */
const char *header_find(struct span text);

/* Appends the lines that header_read_usage reads. */
void usage_write(const struct usage *usage, struct buffer *out);

/* Returns true if the unindented `line` belongs to the usage block, and notes what it says. */
bool header_read_usage(struct span line, struct header *header);

enum {
    MAX_FINDINGS_BYTES = 16 * 1024 /* before one record; further lines are passed over */
};

/* The lines between a header and its record that say what the collector has learned beyond
 * scontrol's text, such as "Cause=gpu_out_of_memory". */
enum finding {
    FINDING_CAUSE,
    FINDING_CAUSE_NAME,
    FINDING_CAUSE_SUMMARY,
    FINDING_CAUSE_ADVICE,
    FINDING_CAUSE_LINE,
    FINDING_CAUSE_SHARED,
    FINDING_FACTS,
    FINDING_FACT_SUMMARY,
    FINDING_FACT_ADVICE,
    FINDING_EXCERPT, /* the only one that may come several times, once for each of its lines */
    FINDING_CANCELLED_BY,
    FINDING_FAILED_STEP,
    FINDING_REQUEUE_CAUSE,
    FINDING_LEFT_NODES,
    FINDING_EXIT_CODE_OR,
    FINDING_STEP_EXIT_CODE_OR,
    FINDING_STEP_EXIT_CODE, /* outweighs DerivedExitCode, and has no member of its own */
    FINDING_COUNT
};

/* Which finding the line is, with its value; FINDING_COUNT if it is none. */
enum finding finding_read(struct span line, struct span *value);
const char *finding_label(enum finding finding);
/* The snapshot's member for the finding, which must not be FINDING_STEP_EXIT_CODE. */
const char **finding_member(enum finding finding, struct snapshot *snapshot);
