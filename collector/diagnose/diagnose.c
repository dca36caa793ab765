/* log_lines.c splits the log, and blocks.c marks what each line is part of. choice.c chooses the
 * error, and describe.c describes it. */
#include "collector/diagnose/diagnose.h"

#include "collector/diagnose/choice.h"
#include "collector/diagnose/describe.h"
#include "collector/diagnose/divergence.h"
#include "collector/diagnose/excerpt.h"
#include "collector/diagnose/failed_start.h"
#include "common/base/clock.h"

enum {
    TIME_LIMIT_MS = 1000,
    WIDENING = 4,
    AT_END_BYTES = 1024,
    NO_WORK_BYTES = 4096, /* a longer log is taken to show work */
};

static struct diagnosis find_error(const struct signatures *signatures, struct span tail,
                                   enum strictness strictness)
{
    int64_t deadline_ms = clock_monotonic_ms() + TIME_LIMIT_MS;
    struct diagnosis diagnosis = {0};

    for (size_t judged = LOG_FIRST_JUDGED_BYTES; judged <= LOG_JUDGED_BYTES; judged *= WIDENING) {
        struct span text = {tail.end - MIN(span_length(tail), judged + LOG_CONTEXT_BYTES),
                            tail.end};
        struct log_lines lines;

        if (!log_lines_read(&lines, signatures, text, judged, deadline_ms))
            break;

        struct choice choice = choose_error(signatures, &lines, strictness, deadline_ms);

        if (choice.signature || !diagnosis.signature)
            diagnosis = describe_choice(signatures, &lines, &choice, deadline_ms);
        log_lines_free(&lines);
        if (!choice.may_be_further_up || span_length(tail) <= judged)
            break;
    }
    return diagnosis;
}

static struct diagnosis find_divergence(const struct signatures *signatures, struct run_log log,
                                        enum strictness strictness)
{
    struct divergence divergence = {0};

    if (!metrics_find_non_number(log.tail))
        return (struct diagnosis){0};
    divergence_read(&divergence, log.head);

    struct span last_bad = divergence_read(&divergence, log.tail);

    if (!last_bad.start ||
        (strictness == ERROR_AT_END && log.tail.end - last_bad.end > AT_END_BYTES))
        return (struct diagnosis){0};
    return divergence_diagnose(signatures, &divergence, last_bad);
}

struct diagnosis diagnose(const struct signatures *signatures, struct run_log log,
                          enum strictness strictness)
{
    struct diagnosis error = find_error(signatures, log.tail, strictness);

    if (error.signature)
        return error;

    struct diagnosis divergence = find_divergence(signatures, log, strictness);

    return divergence.signature ? divergence : error;
}

static bool read_short_log(struct log_lines *lines, const struct signatures *signatures,
                           struct run_log log)
{
    return span_length(log.tail) <= NO_WORK_BYTES &&
           log_lines_read(lines, signatures, log.tail, NO_WORK_BYTES,
                          clock_monotonic_ms() + TIME_LIMIT_MS);
}

bool diagnose_shows_no_work(const struct signatures *signatures, struct run_log log)
{
    struct log_lines lines;

    if (!read_short_log(&lines, signatures, log))
        return false;

    bool shows_none = failed_start_shows_no_work(signatures, &lines);

    log_lines_free(&lines);
    return shows_none;
}

struct diagnosis diagnose_failed_start(const struct signatures *signatures, struct run_log log)
{
    struct log_lines lines;

    if (!read_short_log(&lines, signatures, log))
        return (struct diagnosis){0};

    struct choice choice = failed_start_choose(signatures, &lines);
    struct diagnosis diagnosis =
        describe_choice(signatures, &lines, &choice, clock_monotonic_ms() + TIME_LIMIT_MS);

    log_lines_free(&lines);
    return diagnosis;
}

char *diagnosis_quote(const struct signatures *signatures, const struct diagnosis *diagnosis)
{
    char quote[QUOTE_BYTES + 1];

    excerpt_quote(signatures, diagnosis->line, quote);
    return xstrdup(quote);
}
