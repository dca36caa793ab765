#include "common/capture/no_capture.h"

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define UNPACK " data, not a capture; unpack it first"
#define NEEDS "; jobherald reads the output of `scontrol show job`"

static bool is_binary(struct span head)
{
    size_t odd = 0;

    for (const char *at = head.start; at < head.end; at++)
        odd += (unsigned char)*at < ' ' && !is_space(*at) && *at != '\033';
    return odd * 20 > span_length(head);
}

const char *no_capture_cause(struct span head)
{
    static const struct {
        const char *bytes;
        size_t length;
        const char *cause;
    } starts[] = {
        {MAGIC("\x1F\x8B"), "gzip" UNPACK},
        {MAGIC("\xFD"
               "7zXZ"),
         "xz" UNPACK},
        {MAGIC("BZh"), "bzip2" UNPACK},
        {MAGIC("\x28\xB5\x2F\xFD"), "zstd" UNPACK},
        {MAGIC("PK\x03\x04"), "zip" UNPACK},
        {MAGIC("%PDF"), "a PDF, not a capture"},
        {MAGIC("{"), "JSON, not a capture" NEEDS ", without --json"},
    };
    static const struct {
        const char *text;
        const char *cause;
    } holds[] = {
        {"No jobs in the system", "no job in it: scontrol said \"No jobs in the system\""},
        {"Invalid job id", "no job in it: scontrol said \"Invalid job id specified\""},
        {"slurm_load_jobs error", "no job in it, only an error from scontrol"},
        {"JobID", "looks like sacct output, not a capture" NEEDS},
        {"JOBID", "looks like squeue output, not a capture" NEEDS},
        {"#SBATCH", "looks like a job script, not a capture"},
        {"slurmstepd", "looks like a job's log, not a capture"},
    };

    if (span_length(head) == 0)
        return "the file is empty";
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
        if (span_length(head) >= starts[i].length &&
            memcmp(head.start, starts[i].bytes, starts[i].length) == 0)
            return starts[i].cause;
    if (is_binary(head))
        return "binary data, not a capture";
    for (size_t i = 0; i < ARRAY_SIZE(holds); i++)
        if (span_find(head, holds[i].text))
            return holds[i].cause;
    return "text with no capture header and no job record in it (a job's log?)" NEEDS;
}
