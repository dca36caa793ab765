/* keys.h - the keys of `scontrol show job` that we use, or must step over with care. */
#pragma once

#include "common/base/span.h"

/* Where a key stands in a record, in the order that Slurm prints them. */
enum key_place {
    PLACE_UNKNOWN,
    PLACE_IDS,       /* on the first line, before the name */
    PLACE_OWNER,     /* the name and the user */
    PLACE_STATE,     /* words that Slurm chooses, up to SubmitTime's line */
    PLACE_RESOURCES, /* and those after that line */
    /* Free text, chosen by the job's owner. */
    PLACE_COMMAND,
    PLACE_SUBMIT_LINE,
    PLACE_WORK_DIR,
    PLACE_OTHER_TEXT, /* AdminComment and the like, in no fixed order */
    PLACE_COMMENT,
    PLACE_EXTRA,
    PLACE_STD_ERR,
    PLACE_STD_IN,
    PLACE_STD_OUT,
    PLACE_AFTER_TEXT, /* words again */
};

/* The order of these means nothing. */
enum key {
    KEY_UNKNOWN,
#define READ(type, member, format, key, ...) key,
#define DERIVED(...)
#include "common/model/fields.def"
#undef READ
#undef DERIVED
    /* Keys that have no field of their own. */
    KEY_PRIORITY,
    KEY_REQUEUE,
    KEY_RUN_TIME,
    KEY_LAST_SCHED_EVAL,
    KEY_NUM_CPUS,
    KEY_ELIGIBLE_TIME,
    KEY_BATCH_HOST,

    KEY_REQ_TRES,
    KEY_ALLOC_TRES,
    KEY_JOB_GRES,
    KEY_NODES,
    KEY_MIN_CPUS_NODE,
    KEY_GRES,
    KEY_OTHER_TEXT,
    KEY_EXTRA,

    KEY_TRES_PER_JOB,
    KEY_TRES_PER_NODE,
    KEY_TRES_PER_TASK,
    KEY_MAIL_USER,
    KEY_COUNT,
};

struct key_row {
    const char *spelling;
    enum key line; /* the key that opens the line on which Slurm prints this one */
    enum key_place place;
};

extern const struct key_row keys[KEY_COUNT];

/* The key of the "Key=value" that `text` starts with. Sets *value to just after the "=", or to
 * NULL if the first word has none. */
enum key key_read(struct span text, const char **value);

static inline bool key_is_free_text(enum key key)
{
    return keys[key].place >= PLACE_COMMAND && keys[key].place < PLACE_AFTER_TEXT;
}
