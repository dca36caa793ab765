/* signatures.h - the lines that explain a job's death: signatures.txt, and a site's own. */
#pragma once

#include <stdbool.h>

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/string_list.h"

/* A list of regular expressions, with a bound on the work of each match. A zeroed one is empty. */
struct patterns {
    struct pattern *items;
    size_t count;
};

int patterns_add(struct patterns *patterns, const char *text, struct error *err);
void patterns_free(struct patterns *patterns);

/* What the first pattern that fits `text` matches; absent if none does. A pattern that reaches its
 * bound does not fit. */
struct span patterns_find(const struct patterns *patterns, struct span text);
bool patterns_fit(const struct patterns *patterns, const char *text);

/* `text` with every match replaced, or NULL if that is too much work. The caller frees it. */
char *patterns_replace(const struct patterns *patterns, const char *text, const char *replacement);

/* From the weakest evidence of a cause to the strongest. */
enum signature_kind {
    SIGNATURE_SETUP,       /* often survived; explains a later signature that is `after_setup` */
    SIGNATURE_CONSEQUENCE, /* the job has failed, but the reason may be above */
    SIGNATURE_WEAK,        /* counts only near the end, and gives way to a cause just above */
    SIGNATURE_CAUSE,
};

struct signature {
    char *id;
    char *name;
    char *summary; /* follows the job's name */
    char *advice;  /* may be NULL */
    enum signature_kind kind;
    bool survivable; /* so it says nothing of a job that exited with 0 */
    bool after_setup;
    int shown; /* the error line: -1 for the one before the match, 1 for the one after */
    struct patterns match;
    struct patterns after_frame; /* these fit only the line that ends a traceback */
    struct strings examples;
};

/* The sections that hold no signature. signatures.txt says what each is for. */
enum line_class {
    LINES_PREFIX,
    LINES_FRAME,
    LINES_NOISE,
    LINES_PROGRESS,
    LINES_SUCCEEDED,
    LINES_SURVIVED,
    LINES_CANCELLED,
    LINES_STEP_CANCELLED,
    LINES_TASK_KILLED,
    LINES_SECRET,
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
