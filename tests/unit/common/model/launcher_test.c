/* Which launcher submitted a job, and what the job is to it. */
#include "common/model/launcher.h"

#include "common/base/buffer.h"
#include "support/test_main.h"

#define UUID "5b0e7c14-2a9d-4f63-8e11-c07a9d3be642"
#define TASK "/3f/9a1c0de2b7445566778899aabbccdd"
#define PORTAL "/home/ada/ondemand/data/sys/dashboard/batch_connect"
#define SESSION "/output/" UUID "/output.log"
#define SUBMISSION "submission_file_03df708cfc78472d84b87e5cb6c2bcc4.sh"

static const struct {
    struct snapshot job;
    const char *launch; /* launcher|noun|run|step|sample, or NULL for an ordinary job */
} rows[] = {
    {{.name = UUID, .comment = "rule_trim_reads_wildcards_S_12"},
     "snakemake|rule|" UUID "|trim_reads|S_12"},
    {{.name = UUID, .comment = "rule_all_plots"}, "snakemake|rule|" UUID "|all_plots|"},
    {{.name = UUID, .comment = "rule_a_wildcards_S 7, jobherald:notify"},
     "snakemake|rule|" UUID "|a|S 7"},
    {{.name = UUID, .comment = "jobherald:quiet;jobherald:notify rule_a"},
     "snakemake|rule|" UUID "|a|"},
    {{.name = UUID, .comment = "jobherald:notify"}, NULL},
    {{.name = "rna_seq_" UUID, .comment = "rule_a_wildcards_b"},
     "snakemake|rule|rna_seq_" UUID "|a|b"},
    {{.name = UUID, .comment = "rule_align_wildcards_S1", .array_job_id = "7"},
     "snakemake|rule|" UUID "|align|"},
    {{.name = UUID,
      .comment = "rule_g_a_b",
      .std_out = "/r/.snakemake/slurm_logs/group_g_a_b/7.log"},
     "snakemake|group|" UUID "|g_a_b|"},
    {{.name = UUID, .comment = "rule_a", .std_out = "/group_bio/logs/rule_a/7.log"},
     "snakemake|rule|" UUID "|a|"},
    {{.name = UUID, .std_out = "/r/.snakemake/slurm_logs/rule_align/S7/7.log"},
     "snakemake|rule|" UUID "|align|S7"},
    {{.name = UUID, .comment = "align", .std_out = "/r/.snakemake/slurm_logs/rule_align/7.log"},
     "snakemake|rule|" UUID "|align|"},
    {{.name = UUID, .std_out = "/r/.snakemake/slurm_logs/7.log"}, "snakemake|rule|" UUID "||"},
    {{.name = "snakejob.align.3.sh", .command = "/r/.snakemake/tmp.x1_z/snakejob.align.3.sh"},
     "snakemake|rule|/r/.snakemake/tmp.x1_z|align|"},
    {{.name = "snakejob.align.3.sh", .work_dir = "/r"}, "snakemake|rule|/r|align|"},
    {{.name = "snakejob_trim_reads_3",
      .work_dir = "/r",
      .std_out = "/r/.snakemake/slurm_logs/rule_trim_reads/7.log"},
     "snakemake|rule|/r|trim_reads|"},
    {{.name = "snakejob.sh", .work_dir = "/r"}, NULL},
    {{.name = UUID, .std_out = "/r/slurm-7.out"}, NULL},
    {{.name = UUID, .comment = "rules of thumb"}, NULL},
    {{.name = UUID "x", .comment = "rule_a"}, NULL},
    {{.name = "5b0e7c14-2a9d-4f63-8e11-c07a9d3be64z", .comment = "rule_a"}, NULL},
    {{.name = "mining", .comment = "rule_a_wildcards_b"}, NULL},

    {{.name = "nf-RNASEQ_STAR_ALIGN_(S7_(rep_1))", .work_dir = "/work/ada/r/work" TASK},
     "nextflow|process|/work/ada/r|RNASEQ_STAR_ALIGN|S7_(rep_1)"},
    {{.name = "nf-MULTIQC", .work_dir = "/work/ad/a/tmp" TASK},
     "nextflow|process|/work/ad/a/tmp|MULTIQC|"},
    {{.name = "nf-ALIGN_(cut_sho", .work_dir = "/r/work" TASK},
     "nextflow|process|/r|ALIGN|cut_sho"},
    {{.name = "nf-ALIGN_(1)", .work_dir = "/r/work" TASK, .array_job_id = "7"},
     "nextflow|process|/r|ALIGN|"},
    {{.name = "mine", .work_dir = "/r/work" TASK, .command = "/r/work" TASK "/.command.run"},
     "nextflow|process|/r|mine|"},
    {{.name = "nf-A_(b)", .work_dir = "/r", .std_out = "/r/work" TASK "/.command.log"},
     "nextflow|process|/r|A|b"},
    {{.name = "nf-core-rnaseq", .work_dir = "/r", .command = "/r/driver.sh"}, NULL},
    {{.name = "nf-test_(1)", .work_dir = "/r/work/12/2026"}, NULL},
    {{.name = "debug", .work_dir = "/r/work" TASK, .command = "/r/debug.sh"}, NULL},

    {{.name = "submitit", .command = "/r/logs/." SUBMISSION}, "submitit|job||submitit|"},
    {{.name = "sweep", .command = "/r/logs/" SUBMISSION}, "submitit|job||sweep|"},
    {{.name = "submitit", .std_out = "/r/94_3_0_log.out"}, "submitit|job||submitit|"},
    {{.name = "submitit", .command = "/r/submission_file_1.sh"}, NULL},

    {{.name = "sys/dashboard/sys/jupyter", .std_out = PORTAL "/sys/jupyter" SESSION},
     "ondemand|session||jupyter|"},
    {{.name = "mine", .std_out = PORTAL "/owens/sys/bc_desktop/vis" SESSION},
     "ondemand|session||bc_desktop/vis|"},
    {{.name = "mine", .std_out = PORTAL "/dev/rstudio" SESSION}, "ondemand|session||rstudio|"},
    {{.name = "mine", .std_out = PORTAL "/usr/bob/matlab" SESSION}, "ondemand|session||matlab|"},
    {{.name = "ondemand/sys/dashboard/usr/bob/matlab"}, "ondemand|session||matlab|"},
    {{.name = "sys-dashboard-sys-code-server"}, "ondemand|session||code-server|"},
    {{.name = "ondemand/sys/myjobs/default",
      .std_out = "/home/ada/ondemand/data/sys/myjobs/projects/default/1/slurm-7.out"},
     NULL},
    {{.name = "sys/dashboard/project-manager/train"}, NULL},
    /* It was submitted from a terminal in a session. */
    {{.name = "train", .std_out = PORTAL "/sys/jupyter/output/" UUID "/slurm-7.out"}, NULL},

    {{0}, NULL},
};

START_TEST(a_job_shows_its_launcher)
{
    struct launch launch = launch_of(&rows[_i].job);
    struct buffer text = {0};

    ck_assert_int_eq(launcher_is_interactive(&rows[_i].job),
                     span_starts(span_of(rows[_i].launch), "ondemand"));
    if (launch.launcher) {
        struct span parts[] = {launch.run, launch.step, launch.sample};

        buffer_printf(&text, "%s|%s", launch.launcher->id, launch.step_noun);
        for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
            buffer_add(&text, "|");
            if (parts[i].start)
                buffer_append(&text, parts[i].start, span_length(parts[i]));
        }
    }
    ck_assert_pstr_eq(text.data, rows[_i].launch);
    buffer_free(&text);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("launcher");
    TCase *tests = tcase_create("launcher");

    tcase_add_loop_test(tests, a_job_shows_its_launcher, 0, ROWS(rows));
    suite_add_tcase(suite, tests);
    return suite;
}
