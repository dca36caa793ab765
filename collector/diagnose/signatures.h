/* signatures.h - the lines that explain a job's death: signatures.txt, and a site's own. */
#pragma once

#include "collector/diagnose/patterns.h"
#include "common/base/string_list.h"

/* From the least telling to the most. */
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
    int shown; /* the telling line: -1 for the one before the match, 1 for the one after */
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
