/* keys.h - the keys of `scontrol show job` that we use, or must step over with care. */
#pragma once

#include "common/span.h"

enum key {
    KEY_UNKNOWN,
    /* On the first line, before the name. */
    KEY_JOB_ID,
    KEY_ARRAY_JOB_ID,
    KEY_ARRAY_TASK_ID,
    KEY_HET_JOB_ID,
    KEY_HET_OFFSET,
    KEY_NAME,
    /* Words that Slurm chooses. */
    KEY_USER,
    KEY_PRIORITY,
    KEY_ACCOUNT,
    KEY_QOS,
    KEY_STATE,
    KEY_REASON,
    KEY_FAILED_NODE,
    KEY_DEPENDENCY,
    KEY_REQUEUE,
    KEY_RESTARTS,
    KEY_BATCH_FLAG,
    KEY_EXIT_CODE,
    KEY_DERIVED_EXIT_CODE,
    KEY_RUN_TIME,
    KEY_TIME_LIMIT,
    KEY_SUBMIT_TIME,
    KEY_START_TIME,
    KEY_END_TIME,
    KEY_CRON_JOB,
    KEY_LAST_SCHED_EVAL,
    KEY_PARTITION,
    KEY_NODE_LIST,
    KEY_NUM_NODES,
    KEY_NUM_CPUS,
    KEY_NUM_TASKS,
    KEY_REQ_TRES,
    KEY_ALLOC_TRES,
    KEY_JOB_GRES,
    KEY_NODES,
    KEY_MIN_CPUS_NODE,
    KEY_GRES,
    /* Free text, chosen by the job's owner. */
    KEY_COMMAND,
    KEY_SUBMIT_LINE,
    KEY_WORK_DIR,
    KEY_OTHER_TEXT,
    KEY_COMMENT,
    KEY_EXTRA,
    KEY_STD_ERR,
    KEY_STD_IN,
    KEY_STD_OUT,
    /* Words again, after the free text. */
    KEY_TRES_PER_JOB,
    KEY_TRES_PER_NODE,
    KEY_TRES_PER_TASK,
    KEY_MAIL_USER,
    KEY_MAIL_TYPE,
    KEY_COUNT,
};

/* The key of the "Key=value" that `text` starts with. Sets *value to just after the "=", or to
 * NULL if the first word has none. */
enum key key_read(struct span text, const char **value);

/* The key that opens the line on which Slurm prints `key`. */
enum key key_line(enum key key);

bool key_is_free_text(enum key key);
