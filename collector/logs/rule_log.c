#include "collector/logs/rule_log.h"

#include "collector/logs/log_file.h"
#include "common/base/text.h"
#include "common/model/launcher.h"

#define NAMES_THE_LOG "The error is in the rule's own log, {code_file}."

enum {
    REPORT_BYTES = 64 * 1024 /* the end of the job's log, where Snakemake reports the failure */
};

/* The first path in the last line such as "    log: a.log, b.log (check log file(s) for ...)". */
static struct span path_in_report(struct span report)
{
    static const char label[] = "\n    log: ";
    const char *found = span_find_last(report, label);

    if (!found)
        return (struct span){0};

    struct span rest = {found + strlen(label), report.end};
    struct span line = span_split(&rest, '\n');
    const char *remark = span_find(line, " (check log");

    if (remark)
        line.end = remark;
    return span_split(&line, ',');
}

/* NULL if the job's log names none. The caller frees it. */
static char *find_rule_log(const struct log_request *request)
{
    static char room[REPORT_BYTES];
    struct log_file file;

    if (!request->work_dir || !log_file_open(&file, request->paths[LOG_FILES - 1]))
        return NULL;

    struct span path =
        path_in_report(log_file_read(&file, MAX(file.size - REPORT_BYTES, 0), file.size, room));

    log_file_close(&file);
    if (span_length(path) == 0)
        return NULL;
    if (span_starts(path, "/"))
        return xstrndup(path.start, span_length(path));
    return xasprintf("%s/%.*s", request->work_dir, (int)span_length(path), path.start);
}

static bool is_from_this_run(const struct log_request *request, const struct log_file *file)
{
    return file->modified >= request->started_at - LOG_CLOCK_SLACK_SECONDS &&
           (request->ended_at == UNKNOWN ||
            file->modified <= request->ended_at + LOG_CLOCK_SLACK_SECONDS);
}

static struct diagnosis diagnose_rule_log(const struct signatures *signatures,
                                          const struct log_request *request, const char *path)
{
    static char room[LOG_TAIL_BYTES];
    struct log_file file;
    struct run_log log = {0};

    if (log_file_open(&file, path) && is_from_this_run(request, &file))
        log.tail = log_file_read(&file, MAX(file.size - LOG_TAIL_BYTES, 0), file.size, room);
    log_file_close(&file);
    if (span_length(log.tail) == 0)
        return (struct diagnosis){0};
    return diagnose(signatures, log, ERROR_NEAR_END);
}

/* The file's name comes after the cause's own advice. The new template lasts until the next call.
 */
static void name_the_log(struct diagnosis *found, const char *path)
{
    static char advice[sizeof(((struct log_cause *)NULL)->fact_advice)];
    const char *own = found->fact_advice ? found->fact_advice : found->signature->advice;

    /* The log's name takes the place of any other file of that kind. */
    if (found->facts.values[FACT_CODE_FILE][0]) {
        found->fact_summary = NULL;
        own = found->signature->advice;
    }
    if (!facts_set(&found->facts, FACT_CODE_FILE, span_of(path)))
        return;
    found->fact_advice = NAMES_THE_LOG;
    if (own && snprintf(advice, sizeof(advice), "%s " NAMES_THE_LOG, own) < (int)sizeof(advice))
        found->fact_advice = advice;
}

void rule_log_prefer(const struct signatures *signatures, const struct log_request *request,
                     struct diagnosis *best)
{
    if (!best->signature || !text_equal(best->signature->id, CAUSE_WORKFLOW_STEP))
        return;

    char *path = find_rule_log(request);
    struct diagnosis found = diagnose_rule_log(signatures, request, path);

    if (found.signature) {
        name_the_log(&found, path);
        *best = found;
    } else if (path || span_starts(span_of(best->line), "Error in ")) {
        best->excerpt = found.excerpt;
        best->line[0] = '\0';
        /* The signature's advice may also name the rule's output, which not every reader may see.
         */
        if (best->facts.values[FACT_CODE_FILE][0])
            best->fact_advice = NAMES_THE_LOG;
    }
    free(path);
}
