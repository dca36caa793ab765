#include "collector/logs/log_findings.h"

#include <stdlib.h>
#include <time.h>

#include "common/base/units.h"

#define LARGEST_FIGURE (INT64_C(1) << 56)
#define END_TEXT(text) ((text)[sizeof(text) - 1] = '\0')

static struct log_status log_status_none(void)
{
    struct log_status status = {.looked_at = UNKNOWN,
                                .bytes = UNKNOWN,
                                .written_at = UNKNOWN,
                                .worked_at = UNKNOWN,
                                .cause_at = UNKNOWN,
                                .cause_file = UNKNOWN,
                                .cause_modified = UNKNOWN};

    for (size_t file = 0; file < LOG_FILES; file++)
        status.places[file] = (struct log_place){.floor = UNKNOWN, .diverged_at = UNKNOWN};
    return status;
}

bool log_status_has_lost_rank(const struct log_status *status)
{
    return status->places[0].rank_gone == 1 || status->places[1].rank_gone == 1;
}

struct log_findings log_findings_none(void)
{
    return (struct log_findings){
        .cause.signature = UNKNOWN, .progress = {UNKNOWN, UNKNOWN}, .status = log_status_none()};
}

const struct log_cause *log_findings_standing(const struct log_findings *findings)
{
    if (findings->cause.signature == UNKNOWN || findings->status.cause_at == UNKNOWN ||
        findings->status.cause_file == UNKNOWN)
        return NULL;
    return &findings->cause;
}

/* Text that does not fit is left out, since a cut template or fact would mislead. */
static void keep_whole(char *kept, size_t size, const char *text)
{
    if (text && strlen(text) < size)
        memcpy(kept, text, strlen(text) + 1);
}

struct log_cause log_cause_of(const struct signatures *signatures,
                              const struct diagnosis *diagnosis)
{
    struct log_cause cause = {.signature = UNKNOWN, .excerpt = diagnosis->excerpt};
    struct buffer facts = {0};

    if (!diagnosis->signature)
        return cause;

    char *quote = diagnosis_quote(signatures, diagnosis);

    cause.signature = diagnosis->signature - signatures->items;
    facts_write(&diagnosis->facts, &facts);
    keep_whole(cause.facts, sizeof(cause.facts), buffer_text(&facts));
    keep_whole(cause.fact_summary, sizeof(cause.fact_summary), diagnosis->fact_summary);
    keep_whole(cause.fact_advice, sizeof(cause.fact_advice), diagnosis->fact_advice);
    keep_whole(cause.quote, sizeof(cause.quote), quote);
    buffer_free(&facts);
    free(quote);
    return cause;
}

bool log_cause_is_error(const struct signatures *signatures, const struct log_cause *cause)
{
    return cause && cause->signature != UNKNOWN &&
           signatures->items[cause->signature].kind != SIGNATURE_DIVERGENCE;
}

static void confine(int64_t *number, int64_t most)
{
    if (*number < 0 || *number > most)
        *number = UNKNOWN;
}

static void confine_time(int64_t *moment)
{
    *moment = MAX(MIN(*moment, time(NULL)), UNKNOWN);
}

static void confine_cause(struct log_cause *cause, const struct signatures *signatures)
{
    confine(&cause->signature, (int64_t)signatures->count - 1);
    END_TEXT(cause->quote);
    END_TEXT(cause->facts);
    END_TEXT(cause->fact_summary);
    END_TEXT(cause->fact_advice);
    cause->excerpt.count = MIN(cause->excerpt.count, EXCERPT_LINES);
    for (size_t i = 0; i < EXCERPT_LINES; i++)
        END_TEXT(cause->excerpt.lines[i]);
}

static void confine_status(struct log_status *status)
{
    for (struct log_place *place = status->places; place < status->places + LOG_FILES; place++) {
        confine(&place->mark.size, LARGEST_FIGURE);
        confine(&place->floor, place->mark.size);
        confine_time(&place->diverged_at);
    }
    confine(&status->bytes, LARGEST_FIGURE);
    confine(&status->cause_file, LOG_FILES - 1);
    confine(&status->cause_modified, LARGEST_FIGURE);
    confine_time(&status->looked_at);
    confine_time(&status->written_at);
    confine_time(&status->worked_at);
    confine_time(&status->cause_at);
}

void log_findings_confine(struct log_findings *findings, const struct signatures *signatures)
{
    for (size_t file = 0; file < LOG_FILES; file++)
        confine(&findings->marks[file].size, LARGEST_FIGURE);
    confine_cause(&findings->cause, signatures);
    confine(&findings->progress.percent, 100);
    confine(&findings->progress.seconds_left, INT32_MAX);
    confine_status(&findings->status);
}
