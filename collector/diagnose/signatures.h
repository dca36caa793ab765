/* signatures.h - the lines that explain a job's death: signatures.txt, and a site's own. */
#pragma once

#include <stdbool.h>

#include "collector/diagnose/patterns.h"
#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/string_list.h"

/* From the weakest evidence of a cause to the strongest. */
enum signature_kind {
    SIGNATURE_DIVERGENCE,  /* no error: it is tried on a number that has stopped being one */
    SIGNATURE_GUESS,       /* tried on the last line of a failed job, if nothing else fits */
    SIGNATURE_SETUP,       /* often survived; explains a later signature that is `after_setup` */
    SIGNATURE_CONSEQUENCE, /* the job has failed, but the reason may be above */
    SIGNATURE_WEAK,        /* counts only near the end, and gives way to a cause just above */
    SIGNATURE_CAUSE,       /* gives way only to a cause that comes right before it */
    SIGNATURE_ROOT,        /* follows from no error of another signature */
};

struct signature {
    char *id;
    char *name;
    char *summary;                 /* follows the job's name */
    char *advice;                  /* may be NULL */
    struct strings fact_summaries; /* templates: the first whose facts are known is used */
    struct strings fact_advices;
    enum signature_kind kind;
    bool tells_place; /* the place in its traceback is a fact */
    bool survivable;  /* so it says nothing of a job that exited with 0 */
    bool after_setup;
    bool is_shared; /* of a site's own; common/model/shared_causes.def lists the built-in ones */
    int shown;      /* the error line: -1 for the one before the match, 1 for the one after */
    struct patterns match;
    struct patterns after_frame; /* these fit only the line that ends a traceback */
    struct patterns only_line;   /* of a guess: these fit only if no line comes before */
    struct patterns fact;        /* capture facts from the match, and the rest of its message */
    struct patterns fact_above;
    struct strings examples;
};

/* The sections that hold no signature. signatures.txt says what each is for. */
enum line_class {
    LINES_PREFIX,
    LINES_FRAME,
    LINES_TOP_FRAME,
    LINES_WORKER_FRAME,
    LINES_SITE_FRAME,
    LINES_LIBRARY,
    LINES_EXCEPTION,
    LINES_CAUGHT,
    LINES_CHAINED,
    LINES_WRAPPER,
    LINES_INNERMOST,
    LINES_HEADING,
    LINES_EXPLANATION,
    LINES_TRACE,
    LINES_STACK,
    LINES_REDRAW,
    LINES_AFTERWORD,
    LINES_NOISE,
    LINES_PROGRESS,
    LINES_SUCCEEDED,
    LINES_SURVIVED,
    LINES_CANCELLED,
    LINES_LATE_NOTICE,
    LINES_STEP_CANCELLED,
    LINES_TASK_KILLED,
    LINES_FREE_TEXT,
    LINES_SECRET,
    LINES_SIGNALLED,
    LINES_LOST_NODE,
    LINES_SAVED,
    LINES_NEXT_ATTEMPT,
    LINES_LOGGER,
    LINES_ANNOUNCEMENT,
    LINES_OUTLIVED,
    LINES_ENDING,
    LINES_BELOW_STACK,
    LINES_GOES_ON,
    LINES_WORKFLOW,
    LINES_ADVANCE,
    LINES_HEARTBEAT,
    LINES_WARNING,
    LINES_TASK_ENDED,
    LINES_RANKS_STOPPING,
    LINES_RANKS_STOPPED,
    LINES_SIDE_TASK,
    LINES_NOT_STARTED,
    LINES_SIDE_COMMAND,
    LINES_OPENING,
    LINES_CLOSING,
    LINE_CLASS_COUNT
};

struct signatures {
    struct signature *items; /* the site's come first */
    size_t count;
    size_t site_count;
    struct patterns site_noise;
    struct patterns classes[LINE_CLASS_COUNT];
};

/* `site_path` may be NULL. An error names the file and the line. */
struct signatures *signatures_load(const char *site_path, struct error *err);
/* Accepts NULL. */
void signatures_destroy(struct signatures *signatures);

bool signatures_fit(const struct signatures *signatures, enum line_class class, const char *text);
