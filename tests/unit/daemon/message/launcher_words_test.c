/* What an alert says about a job of Snakemake, Nextflow, submitit or Open OnDemand. */
#include <regex.h>

#include "daemon/message/alert.h"
#include "daemon/message/digest.h"
#include "support/herald.h"
#include "unit/common/capture/capture_rig.h"

#define UUID "5b0e7c14-2a9d-4f63-8e11-c07a9d3be642"
#define SNAKEMAKE "workflow-uuid-name.txt"
#define NEXTFLOW "nextflow.txt"
#define SUBMITIT "submitit-limit.txt"
#define SESSION "portal-session-ends.txt"

/* Parts of sed scripts. */
#define STATE(state, code)                                                                         \
    "s/JobState=[A-Z]* Reason=[^ ]*/JobState=" state "/;s/ ExitCode=.*/ ExitCode=" code "/;"
#define OUT_OF_MEMORY STATE("OUT_OF_MEMORY Reason=OutOfMemory", "0:125")
#define TIMED_OUT STATE("TIMEOUT Reason=TimeLimit", "0:15") "s/RunTime=[^ ]*/RunTime=04:00:05/;"
#define FINDINGS(lines) "s/^JobId=/" lines "\\n\\n&/;"
#define ADVICE(text) FINDINGS("Cause=x\\nCauseSummary=broke\\nCauseAdvice=" text)
#define NO_FINDINGS "/^Cause/d;/^Fact/d;/^StepExit/d;/DerivedExit/d;"
#define USED_LITTLE FINDINGS("MaxRAM=1G\\nTotalRAM=1G\\nCPUSeconds=300")
#define ORDINARY "s/JobName=.*/JobName=plain/;s,batch_connect,x,;"
#define WAITS_FOR(reason)                                                                          \
    STATE("PENDING Reason=" reason, "0:0") "s/RunTime=[^ ]*/RunTime=00:00:00/;"

/* `says` is an extended regular expression. */
static const struct {
    const char *file;
    const char *script;
    const char *says;
} alerts[] = {
    {SNAKEMAKE, "",
     "^FAILED: Snakemake rule trim_reads \\(sample S12\\) exited .*\njob 7105 · ada"},
    {SNAKEMAKE, OUT_OF_MEMORY,
     "\\(sample S12\\) ran out of memory after 12m\n"
     "It had 16 GiB. Raise mem_mb for that rule. Snakemake may retry it.\n"},
    {SNAKEMAKE, OUT_OF_MEMORY "s/MinMemoryNode=16G/MinMemoryCPU=4G/", "Raise mem_mb_per_cpu"},
    {SNAKEMAKE, TIMED_OUT, "\nIf it was still making progress, raise runtime for that rule. Snake"},
    {SNAKEMAKE, "s/_wildcards_S12//", "^FAILED: Snakemake rule trim_reads \\(7105\\) exited"},
    {SNAKEMAKE, STATE("NODE_FAIL Reason=NodeDown", "0:0"), "requeued it: run the workflow again"},
    {SNAKEMAKE, STATE("CANCELLED Reason=None", "0:15"), "cancelled after 12m\nLog:"},
    {SNAKEMAKE, STATE("COMPLETED Reason=None", "0:0") USED_LITTLE,
     "of 16 GiB. That rule could ask for less"},
    {SNAKEMAKE, WAITS_FOR("PartitionTimeLimit"),
     "\\(scancel 7105\\), and run the workflow again with a time limit below 1h.\n"},
    {SNAKEMAKE, ADVICE("Submit it again with --exclude for this node, and tell the admins."),
     "\nRun the workflow again on another node, and tell the admins."},
    {SNAKEMAKE, ADVICE("Use a larger GPU. More --mem will not help."),
     "\nUse a larger GPU. More host memory will not help."},
    {SNAKEMAKE, ADVICE("If it asked for none, add --gres=gpu:1. In Apptainer, add --nv."),
     "add a GPU to that rule's resources. In Apptainer, add --nv."},
    {SNAKEMAKE, ADVICE("Add --tmp=9G. Use sbatch -C big. Or lower --memory-limit."),
     "\nOr lower --memory-limit. Snakemake"},
    {"snakemake-7.txt", "",
     "^FAILED: Snakemake rule align \\(6\\) stopped with a KeyError.*align_S7.log"},
    {"snakemake-9.txt", "",
     "^FAILED: Snakemake rule align \\(sample S7\\) stopped with a KeyError"},

    {NEXTFLOW, "",
     "^FAILED: Nextflow process RNASEQ_STAR_ALIGN \\(task S7\\) .* before its time limit.*\n"
     "If it was still making progress, raise the time directive of that process. Nextflow may "
     "retry it.\nWork folder: /scratch/ada/rnaseq/work/3f/"},
    {NEXTFLOW, OUT_OF_MEMORY, "Raise the memory directive"},
    {NEXTFLOW, "s/=140:0/=1:0/", "errors in .command.err"},
    {NEXTFLOW, "s/nf-RNASEQ/nf-NFCORE_RNASEQ_RNASEQ_FASTQ_QC_TRIM_FILTER_SETSTRANDEDNESS/",
     "process …_TRIM_FILTER_SETSTRANDEDNESS_STAR_ALIGN \\(task"},

    {SUBMITIT, "", "^FAILED: submitit job sweep \\(1\\) .* time limit.*\nRaise timeout_min"},
    {SUBMITIT, "", "can requeue it.\nLog:"},
    {SUBMITIT, NO_FINDINGS OUT_OF_MEMORY, "Raise mem_gb in update_parameters.\n"},

    {SESSION, "",
     "^TIMEOUT: Open OnDemand session jupyter \\(7106\\) reached its time limit of 4h[^\n]*\nLog:"},
    {SESSION, OUT_OF_MEMORY, "Ask for more memory when you launch the next session.\n"},
    {SESSION, "s/^CPUSeconds.*/Cause=x\\nCauseSummary=broke/",
     "\\(7106\\) reached its time limit of 4h[^\n]*\nLog:"},
    {SESSION, "s/^CPUSeconds.*/Cause=x\\nCauseSummary=broke/;" STATE("FAILED Reason=None", "1:0"),
     "\\(7106\\) broke"},
};

static bool matches(const char *pattern, const char *text)
{
    regex_t regex;

    ck_assert_int_eq(regcomp(&regex, pattern, REG_EXTENDED), 0);

    bool found = regexec(&regex, text, 0, NULL, 0) == 0;

    regfree(&regex);
    return found;
}

/* A recorded capture, changed by a sed script. */
static const char *record_of(const char *file, const char *script)
{
    return herald_command(&(struct process_options){.program = "/bin/sed"},
                          ARGS(script, sandbox_format(CAPTURES_DIR "/launchers/%s", file)))
        .out;
}

static const char *text_of(struct message message)
{
    const char *text = sandbox_keep(message_text(&message, false));

    message_free(&message);
    return text;
}

static const char *alerts_of(const char *file, const char *script)
{
    const struct event_list *events = &rig_of(record_of(file, script))->events;
    const char *text = "";

    for (size_t i = 0; i < events->count; i++)
        text = sandbox_format("%s%s", text, text_of(alert_compose(events->items[i], false)));
    return text;
}

START_TEST(an_alert_names_the_step_and_advises_in_the_launchers_words)
{
    const char *text = alerts_of(alerts[_i].file, alerts[_i].script);

    ck_assert_msg(matches(alerts[_i].says, text), "no %s in:\n%s", alerts[_i].says, text);
    ck_assert_msg(
        !matches("--(time|mem[ =]|mem-|array|gres|signal|exclude)|Try -c|ubmit |checkpoints|" UUID,
                 text),
        "%s", text);
}
END_TEST

START_TEST(a_job_that_only_looks_alike_keeps_the_options_of_sbatch)
{
    ASSERT_HAS(alerts_of(SNAKEMAKE, OUT_OF_MEMORY "/Comment=/d"),
               UUID " (7105) ran out of memory after 12m\nIt had 16 GiB. Try --mem=24G.\n");
    ASSERT_HAS(alerts_of(SESSION, ORDINARY), "save checkpoints");
}
END_TEST

START_TEST(a_digest_gives_the_id_beside_each_sample)
{
    const char *both = sandbox_format("%s\n%s", record_of(SNAKEMAKE, ""),
                                      record_of(SNAKEMAKE, "s/7105/7106/;s/S12/S13/"));
    const struct event_list *events = &rig_of(both)->events;
    const char *text = text_of(digest_compose(events, false));

    ASSERT_HAS(text, "2 jobs of ada (Snakemake rule trim_reads)");
    ASSERT_HAS(text, "(sample S13) exited with code 1 after 12m · job 7106\n");
    ck_assert(!matches("trim_reads|S13", text_of(digest_compose(events, true))));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("launcher_words");
    TCase *tests = sandbox_add_case(suite, "launcher_words");

    tcase_add_loop_test(tests, an_alert_names_the_step_and_advises_in_the_launchers_words, 0,
                        ROWS(alerts));
    tcase_add_test(tests, a_job_that_only_looks_alike_keeps_the_options_of_sbatch);
    tcase_add_test(tests, a_digest_gives_the_id_beside_each_sample);
    suite_add_tcase(suite, tests);
    return suite;
}
