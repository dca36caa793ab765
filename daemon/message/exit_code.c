#include "daemon/message/exit_code.h"

#include <inttypes.h>
#include <signal.h>

#include "common/base/text.h"

enum {
    BY_SIGNAL = 128 /* a shell adds this to the number of the signal that killed a command */
};

/* The exit codes that a log's causes lead to. */
static const struct {
    int64_t code;
    const char *causes; /* NULL for any */
} usual_codes[] = {
    {1, NULL},
    {2, "bad_arguments,missing_file,missing_script,shell_syntax,build_failed"},
    {126, "permission_denied"},
    {127, "command_not_found,missing_library,missing_file,missing_script"},
    {BY_SIGNAL + SIGILL, "illegal_instruction"},
    {BY_SIGNAL + SIGABRT, "aborted,failed_assertion,cpp_exception"},
    {BY_SIGNAL + SIGBUS, "bus_error"},
    {BY_SIGNAL + SIGFPE, "arithmetic_error"},
    {BY_SIGNAL + SIGKILL, "killed,out_of_memory"},
    {BY_SIGNAL + SIGSEGV, "segmentation_fault"},
};

struct snapshot exit_code_settle(const struct snapshot *job)
{
    int64_t other = span_number(span_of(job->exit_code_or));
    struct snapshot settled = *job;

    if (!job->log_cause || other == UNKNOWN)
        return settled;
    for (size_t i = 0; i < ARRAY_SIZE(usual_codes); i++) {
        int64_t code = usual_codes[i].code;
        const char *causes = usual_codes[i].causes;

        if ((code == job->exit_code || code == other) &&
            (!causes || span_in_list(span_of(job->log_cause), causes))) {
            settled.exit_code = code;
            settled.exit_code_or = NULL;
        }
    }
    return settled;
}

void exit_code_add_doubt(struct lines *hints, int64_t code, const char *alternative)
{
    int64_t other = span_number(span_of(alternative));

    if (code > 0 && other != UNKNOWN)
        lines_add(hints, "Slurm's accounting cannot tell exit %" PRId64 " from %" PRId64 ".", code,
                  other);
}
