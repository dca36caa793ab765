#include "common/capture/findings.h"

#define MEMBER(name) offsetof(struct snapshot, name)

static const struct {
    const char *label;
    size_t offset;
} findings[FINDING_COUNT] = {
    [FINDING_CAUSE] = {"Cause=", MEMBER(log_cause)},
    [FINDING_CAUSE_NAME] = {"CauseLabel=", MEMBER(log_cause_name)},
    [FINDING_CAUSE_SUMMARY] = {"CauseSummary=", MEMBER(log_summary)},
    [FINDING_CAUSE_ADVICE] = {"CauseAdvice=", MEMBER(log_advice)},
    [FINDING_CAUSE_LINE] = {"CauseLine=", MEMBER(log_line)},
    [FINDING_CANCELLED_BY] = {"CancelledBy=", MEMBER(cancelled_by)},
    [FINDING_FAILED_STEP] = {"FailedStep=", MEMBER(failed_step)},
    [FINDING_REQUEUE_CAUSE] = {"RequeueCause=", MEMBER(requeue_cause)},
    [FINDING_LEFT_NODES] = {"LeftNodes=", MEMBER(left_nodes)},
    [FINDING_STEP_EXIT_CODE] = {"StepExitCode=", 0},
};

enum finding finding_read(struct span line, struct span *value)
{
    enum finding finding = 0;

    while (finding < FINDING_COUNT && !span_starts(line, findings[finding].label))
        finding++;
    if (finding < FINDING_COUNT)
        *value = span_trim((struct span){line.start + strlen(findings[finding].label), line.end});
    return finding;
}

const char *finding_label(enum finding finding)
{
    return findings[finding].label;
}

const char **finding_member(enum finding finding, struct snapshot *snapshot)
{
    return (const char **)((char *)snapshot + findings[finding].offset);
}
