/* `jobherald why`, with stand-ins for Slurm's commands. */
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <utime.h>

#include "support/fake_slurm.h"
#include "support/herald.h"

#define SUBMITTED "2026-01-02T03:04:05"
#define ENDED "2026-01-02T03:04:14"
#define ENDED_UNIX 1767323054 /* the commands run in UTC */
#define TRACEBACK(last)                                                                            \
    "Traceback (most recent call last):\n  File \"/home/alice/fit.py\", line 3, in <module>\n"     \
    "    main()\n" last "\n"
#define NO_EINOPS TRACEBACK("ModuleNotFoundError: No module named 'einops'")

/* Each line of the file "rows" has the columns that are not as usual, as "State=FAILED;End=...".
 * ~ stands for a newline. */
#define SACCT                                                                                      \
    "[ \"$1\" != --version ] || exec echo slurm 25.11.0\n"                                         \
    "exec awk -F';' -v format=\"${5#*=}\" -v delimiter=\"$7\" -v uid=$(id -u) -v dir=$PWD '{\n"    \
    "  split(\"\", v); v[\"UID\"] = uid; v[\"User\"] = \"alice\"; v[\"JobName\"] = \"fit\"\n"      \
    "  v[\"Submit\"] = v[\"Start\"] = \"" SUBMITTED "\"; v[\"End\"] = \"" ENDED "\"\n"             \
    "  v[\"Elapsed\"] = \"00:00:09\"; v[\"Timelimit\"] = \"00:10:00\"; v[\"WorkDir\"] = dir\n"     \
    "  v[\"NodeList\"] = \"node1\"; v[\"Partition\"] = \"main\"; v[\"State\"] = \"FAILED\"\n"      \
    "  v[\"ExitCode\"] = \"1:0\"; v[\"JobIDRaw\"] = v[\"JobID\"] = $1\n"                           \
    "  for (i = 2; i <= NF; i++) {\n"                                                              \
    "    gsub(/~/, \"\\n\", $i); split($i, pair, \"=\"); v[pair[1]] = pair[2] }\n"                 \
    "  count = split(format, names, \",\")\n"                                                      \
    "  for (i = 1; i <= count; i++) printf \"%s%s\", v[names[i]], delimiter; print \"\" }' rows"

/* What is left out is as in a job of the caller's that failed with 1, and wrote to ID.log. */
struct staged {
    int id;
    const char *state;
    const char *reason;
    const char *dependency;
    const char *name;
    const char *tasks; /* of the array 49 */
    const char *start;
    const char *end;
    const char *log;
    bool is_anothers;
    bool is_component; /* of the heterogeneous job 52 */
};

static const char *either(const char *text, const char *otherwise)
{
    return text ? text : otherwise;
}

static void add_job(struct staged job)
{
    const char *state = either(job.state, "FAILED");
    const char *start = either(job.start, SUBMITTED);
    const char *end = either(job.end, ENDED);
    const char *log = sandbox_absolute(either(job.log, sandbox_format("%d.log", job.id)));
    const char *nodes = strcmp(state, "PENDING") == 0 ? "" : "node1";
    const char *run_time = *nodes ? "00:09" : "00:00";
    const char *ids = "";
    int code = strcmp(state, "FAILED") == 0 || strcmp(state, "COMPLETING") == 0;
    int uid = (int)geteuid() + job.is_anothers;

    if (strcmp(state, "TIMEOUT") == 0)
        run_time = "10:00";
    if (job.tasks)
        ids = sandbox_format(" ArrayJobId=49 ArrayTaskId=%s%s", job.tasks,
                             strchr(job.tasks, '%') ? " ArrayTaskThrottle=2" : "");
    if (job.is_component)
        ids = sandbox_format(" HetJobId=52 HetJobOffset=%d", job.id - 52);
    sandbox_append("listed", sandbox_format("%d|%d|%s|0|" SUBMITTED
                                            "|%d|%s|%s|0:09|10:00|%d|%s|main|%s|alice|"
                                            "%s|1|\n",
                                            job.id, uid, state, code * 256, start, end,
                                            job.tasks ? 49 : job.id, either(job.tasks, "N/A"),
                                            nodes, job.is_component ? "52" : "N/A"));
    sandbox_append(
        "records",
        sandbox_format("JobId=%d%s JobName=%s\n   UserId=alice(%d) GroupId=alice(1001)\n"
                       "   Priority=1 Account=lab QOS=normal\n"
                       "   JobState=%s Reason=%s Dependency=%s\n"
                       "   Requeue=1 Restarts=0 BatchFlag=1 ExitCode=%d:0\n"
                       "   RunTime=00:%s TimeLimit=00:10:00\n   SubmitTime=" SUBMITTED "\n"
                       "   StartTime=%s EndTime=%s\n   Partition=main\n   NodeList=%s\n"
                       "   NumNodes=1 NumCPUs=2\n   TRES=cpu=2,mem=8M,node=1\n"
                       "   Command=/job.sh\n   WorkDir=/\n   StdErr=%s\n   StdIn=/dev/null\n"
                       "   StdOut=%s\n\n",
                       job.id, ids, either(job.name, "fit"), uid, state, either(job.reason, "None"),
                       either(job.dependency, "(null)"), code, run_time, start, end, nodes, log,
                       log));
}

/* The controller has no job yet, and there is no accounting. */
static void stage(void)
{
    fake_slurm_stage("", "", NULL);
    sandbox_write("listed", "");
    sandbox_write("records", "");
    fake_slurm_program("squeue", "case $* in *--format=*) cat awaited ;; *) cat listed ;; esac");
    fake_slurm_program(
        "scontrol", "case $* in *partition*) exec cat partition ;; *job) exec cat records ;; esac\n"
                    "for id; do :; done\n"
                    "awk -v RS= -v ORS='\\n\\n' \"/JobId=${id%_*} /\" records");
}

static void stage_accounting(const char *rows)
{
    sandbox_write("rows", rows);
    fake_slurm_program("sacct", SACCT);
}

static void write_log(const char *path, const char *text, int seconds_after_end)
{
    time_t at = ENDED_UNIX + seconds_after_end;

    sandbox_write(path, text);
    ck_assert_int_eq(utime(path, &(struct utimbuf){at, at}), 0);
}

static struct command_result run_with(const char *variable, bool terminal, const char *const *args)
{
    const char *path = sandbox_format("PATH=%s:/usr/bin:/bin", sandbox_absolute("bin"));

    sandbox_write("calls", "");
    return herald_command(
        &(struct process_options){.env = ARGS(either(variable, path), path, "TZ=UTC"),
                                  .terminal = terminal},
        args);
}

#define WHY(...) run_with(NULL, false, ARGS("why", __VA_ARGS__))

static const char *says(const char *label)
{
    struct command_result result = WHY(label);

    ASSERT_STATUS(result, 0);
    ck_assert_str_eq(result.err, "");
    return result.out;
}

static const char *fails(const char *label)
{
    struct command_result result = WHY(label);

    ASSERT_STATUS(result, 1);
    ck_assert_str_eq(result.out, "");
    return result.err;
}

static int calls_of(const char *command)
{
    return test_count(sandbox_read("calls"), command);
}

static const char *text_of(const json_t *object, const char *name)
{
    return either(json_string_value(json_object_get(object, name)), "(none)");
}

START_TEST(a_failure_is_told_as_its_alert_with_the_logs_lines)
{
    stage();
    add_job((struct staged){.id = 7});
    stage_accounting("7;State=RUNNING\n"); /* it lags */
    write_log("7.log", NO_EINOPS, 0);

    const char *out = says("7");

    ASSERT_HAS(out, "  | ModuleNotFoundError: No module named 'einops'\n");
    ASSERT_HAS(out, sandbox_format("Log: %s\n", sandbox_absolute("7.log")));
    ASSERT_LACKS(out, "\033");
    ck_assert_int_eq(calls_of("squeue "), 1);
    ck_assert_int_eq(calls_of("scontrol "), 1);
    ck_assert_int_eq(calls_of("sacct --noheader"), 1);

    json_t *answer = json_array_get(herald_parse_lines(WHY("--json", "7").out), 0);

    ck_assert_str_eq(text_of(answer, "cause"), "missing_python_module");
    ASSERT_HAS(out, sandbox_format("FAILED: %s\n", text_of(answer, "summary")));
    ASSERT_STATUS(run_with(NULL, false, ARGS("capture", "captures", "--once", "--logs", "quote")),
                  0);

    json_t *alert =
        json_array_get(herald_parse_lines(HERALD("replay", "--json", "captures").out), 0);

    ck_assert_str_eq(text_of(answer, "id"), text_of(alert, "id"));
    ck_assert_str_eq(text_of(answer, "summary"), text_of(alert, "summary"));
    ck_assert(json_equal(json_object_get(answer, "hints"), json_object_get(alert, "hints")));
}
END_TEST

START_TEST(a_completed_job_has_errors_only_if_its_log_ends_in_one)
{
    stage();
    add_job((struct staged){.id = 7, .state = "COMPLETED"});
    write_log("7.log", "Done\n", 0);
    ASSERT_HAS(says("7"), "COMPLETED: fit (7) completed after 9s\n");
    ASSERT_LACKS(says("7"), "Done");
    write_log("7.log", NO_EINOPS, 0);
    ASSERT_HAS(says("7"), "COMPLETED WITH ERRORS: fit (7) exited with 0");
    ASSERT_LACKS(says("7"), "COMPLETED: ");
}
END_TEST

#define LATER_JOB(id, eligible, state, name, last)                                                 \
    id "|" SUBMITTED "|" eligible "|" state "|" name "|/|" last "|\n"
#define LEG_ENDED "2026-01-02T03:14:05"
#define LATER_ROW(line) "8;State=TIMEOUT;WorkDir=/;Eligible=" LEG_ENDED ";SubmitLine=" line "\n"

static const struct {
    const char *job;
    bool is_forgotten;
    bool is_planned;
} later_jobs[] = {
    {LATER_JOB("8", LEG_ENDED, "RUNNING", "fit", "/job.sh 2"), false, true},
    {LATER_JOB("8", LEG_ENDED, "RUNNING", "fit", "/clean.sh"), false, false},
    {LATER_JOB("8", SUBMITTED, "RUNNING", "fit", "/job.sh"), false, false},
    {LATER_ROW("sbatch -d afterany:7 job.sh"), true, true},
    {LATER_ROW("sbatch -d afterany:7 --wrap ls"), true, false},
    {LATER_ROW("sbatch --comment a~b -d afterany:7 --wrap ls"), true, false},
};

START_TEST(a_leg_whose_successor_was_released_is_planned)
{
    stage();
    if (later_jobs[_i].is_forgotten) {
        stage_accounting("7;State=TIMEOUT;ExitCode=0:0;Elapsed=00:10:00;WorkDir=/;"
                         "End=" LEG_ENDED
                         "\n7.batch;JobName=batch;State=CANCELLED;ExitCode=0:15\n");
        sandbox_append("rows", later_jobs[_i].job);
    } else {
        add_job((struct staged){.id = 7, .state = "TIMEOUT", .end = LEG_ENDED});
        sandbox_write("later", later_jobs[_i].job);
        fake_slurm_program("squeue", "case $* in *Eligible*) ;; *) exec cat listed ;; esac\n"
                                     "for format; do :; done; sed \"s/|/${format##*:}/g\" later");
    }

    const char *out = says("7");

    ck_assert_msg(later_jobs[_i].is_planned == (strstr(out, "as planned, and job 8") != NULL), "%s",
                  out);
    ck_assert_msg(later_jobs[_i].is_planned == !strstr(out, "--time="), "%s", out);
}
END_TEST

START_TEST(a_job_that_is_just_ending_is_told_as_it_ends)
{
    stage();
    add_job((struct staged){.id = 7, .state = "COMPLETING", .reason = "NonZeroExitCode"});
    write_log("7.log", NO_EINOPS, 0);
    ASSERT_HAS(says("7"), "FAILED: fit (7) could not ");

    /* It ends between squeue and scontrol. */
    sandbox_copy("listed", "earlier");
    stage();
    add_job((struct staged){.id = 7});
    fake_slurm_program("squeue", "cat earlier; cp listed earlier");
    ASSERT_HAS(says("7"), "FAILED: fit (7) could not ");
}
END_TEST

START_TEST(a_log_that_may_not_be_the_jobs_own_is_not_read)
{
    stage();
    add_job((struct staged){.id = 7, .log = "shared.log"});
    add_job((struct staged){.id = 8, .is_anothers = true});
    ASSERT_HAS(says("7"), "The log cannot be read from here: No such file");
    write_log("shared.log", NO_EINOPS, 1);
    ASSERT_HAS(says("7"), "einops");
    write_log("shared.log", NO_EINOPS, 30);
    ASSERT_HAS(says("7"), "It has changed since the job ended");
    ASSERT_LACKS(says("7"), "einops");

    write_log("8.log", NO_EINOPS, 0);
    if (geteuid() == 0)
        ck_assert_int_eq(chown("8.log", 1, 1), 0);
    ASSERT_HAS(says("8"), "The job belongs to alice, so its log was not read.");
    ASSERT_LACKS(says("8"), "einops");
}
END_TEST

START_TEST(a_name_and_a_log_cannot_drive_the_terminal)
{
    stage();
    add_job((struct staged){.id = 7, .name = "a\033]0;x\a\302\233b", .log = "7\302\233.log"});
    add_job((struct staged){.id = 8, .state = "RUNNING", .name = "a\033]0;x\a\302\233b"});
    write_log("7\302\233.log", TRACEBACK("ValueError: \033]0;x\a\302\233 odd"), 0);

    const char *const outputs[] = {run_with("TERM=xterm", true, ARGS("why", "7")).out,
                                   run_with("TERM=xterm", true, ARGS("why", "8")).out,
                                   WHY("--json", "7").out};

    ASSERT_HAS(outputs[0], "\033[1;31mFAILED: ");
    ASSERT_HAS(outputs[0], "ValueError: ");
    for (int i = 0; i < ROWS(outputs); i++) {
        ASSERT_LACKS(outputs[i], "\033]");
        ASSERT_LACKS(outputs[i], "\a");
        ASSERT_LACKS(outputs[i], "\302\233");
    }
}
END_TEST

START_TEST(an_array_is_summed_up_with_an_example_of_each_cause)
{
    stage();
    add_job((struct staged){.id = 49, .tasks = "5-6", .state = "PENDING", .reason = "Resources"});
    add_job((struct staged){.id = 52, .tasks = "3"});
    add_job((struct staged){.id = 53, .tasks = "4", .state = "TIMEOUT"});
    stage_accounting("50;JobID=49_1;State=COMPLETED;ExitCode=0:0\n51;JobID=49_2\n51.batch\n");
    write_log("slurm-49_2.out", NO_EINOPS, 0);
    write_log("52.log", NO_EINOPS, 0);

    const char *out = says("49");

    ASSERT_HAS(out, "SO FAR: fit (49): 1 of 6 tasks completed, 3 failed, 2 waiting\n");
    ASSERT_HAS(out, "Tasks 2-3: ");
    ASSERT_HAS(out, "--array=2-4");
    ASSERT_HAS(out, "\nFAILED: fit (49_2) could not ");
    ASSERT_HAS(out, "\nTIMEOUT: fit (49_4)");
    ASSERT_HAS(out, "\nWAITING: fit (49_[5-6])");
    ASSERT_LACKS(out, "(49_3)");
    ASSERT_LACKS(out, "Without accounting");
    ck_assert_int_eq(calls_of("scontrol "), 1);

    ASSERT_HAS(says("49_3"), "FAILED: fit (49_3) could not ");
    ASSERT_LACKS(says("49_3"), "49_2");
    ASSERT_HAS(says("49_6"), "WAITING: fit (49_6) ");
    ASSERT_HAS(fails("49_9"), "shows a task 49_9");

    fake_slurm_program("sacct", "echo Slurm accounting storage is disabled >&2; exit 1");
    ASSERT_HAS(says("49"), "Without accounting");
}
END_TEST

START_TEST(tasks_that_were_cancelled_while_waiting_are_found_in_accounting)
{
    stage();
    stage_accounting("50;JobID=49_1\n49;JobID=49_[2-9%2];State=CANCELLED;ExitCode=0:0;"
                     "NodeList=None assigned;Start=" ENDED ";Elapsed=00:00:00\n");
    ASSERT_HAS(says("49"), "Submit again with --array=1-9%2\n");

    /* sacct finds the row of a range only by the array's id. */
    fake_slurm_program("sacct", "case $* in *49_7*) exit ;; esac\n" SACCT);
    ASSERT_HAS(says("49_7"), "CANCELLED: fit (49_7) was cancelled before it started");
}
END_TEST

START_TEST(each_component_of_a_heterogeneous_job_is_told)
{
    stage();
    add_job((struct staged){.id = 52, .is_component = true, .state = "COMPLETED"});
    add_job((struct staged){.id = 53, .is_component = true, .state = "CANCELLED"});
    ASSERT_HAS(says("52"), "COMPLETED: fit (52+0)");
    ASSERT_HAS(says("52"), "\n\nCANCELLED: fit (52+1)");
    ASSERT_LACKS(says("52+1"), "COMPLETED");
}
END_TEST

START_TEST(with_no_id_it_takes_the_last_failure)
{
    stage();
    ASSERT_HAS(fails(NULL), "no failed job of yours. It forgets");
    add_job((struct staged){.id = 9, .state = "CANCELLED", .end = "2026-01-02T05:00:00"});
    stage_accounting("3;State=COMPLETED\n");
    ASSERT_HAS(fails(NULL), "none of your jobs has failed in the last 30 days");

    /* Job 5 has been run again, and has completed. */
    stage_accounting("3\n4;End=2026-01-02T03:04:10\n5;State=NODE_FAIL;End=2026-01-02T03:05:00\n"
                     "5;State=COMPLETED;Submit=2026-01-02T03:05:00;End=2026-01-02T03:06:00\n");
    ASSERT_HAS(says(NULL), "FAILED: fit (3) ");

    add_job((struct staged){.id = 6, .state = "TIMEOUT", .end = "2026-01-02T04:00:00"});
    add_job((struct staged){.id = 7});
    add_job((struct staged){.id = 8, .is_anothers = true, .end = "2026-01-02T06:00:00"});
    ASSERT_HAS(says(NULL), "TIMEOUT: fit (6) ");
    ck_assert_int_eq(calls_of("squeue "), 2); /* the second looks for its next leg */
    ck_assert_int_eq(calls_of("--starttime"), 0);
}
END_TEST

static const struct {
    const char *file;
    int seconds_after_end;
    const char *label; /* before its path; NULL if it is not taken for the job's log */
} lost_logs[] = {
    {"slurm-4711.out", 0, "Log"},
    {"fit.o4711", 0, "Log, probably"},
    {"logs/fit_4711.err", 5, "Log, probably"},
    {"gpt2_4711.log", 0, "Log, probably"},
    {"slurm-4000_4711.out", 0, NULL},
    {"node4711.log", 0, NULL},
    {"slurm-47110.out", 0, NULL},
    {"slurm-4711_2.out", 0, NULL},
    {"model-4711.pt", 0, NULL},
    {"slurm-4711.out", -60, NULL},
    {"slurm-4711.out", 86400, NULL},
};

START_TEST(a_forgotten_jobs_log_is_sought_by_its_id)
{
    stage();
    /* The first row is another user's job, from before Slurm's ids wrapped. */
    stage_accounting("4711;UID=99999;Submit=2020-01-01T00:00:00;State=TIMEOUT\n4711\n4711.batch\n");
    write_log(lost_logs[_i].file, NO_EINOPS, lost_logs[_i].seconds_after_end);

    const char *out = says("4711");

    if (lost_logs[_i].label) {
        ASSERT_HAS(out, "FAILED: fit (4711) could not ");
        ASSERT_HAS(out, sandbox_format("%s: %s\n", lost_logs[_i].label,
                                       sandbox_absolute(lost_logs[_i].file)));
    } else {
        ASSERT_HAS(out, "FAILED: fit (4711) exited with code 1 after 9s\n");
        ASSERT_HAS(out, "Slurm has forgotten where this job's log is");
    }
    ck_assert_int_eq(calls_of("scontrol "), 0);
}
END_TEST

static const struct {
    const char *reason;
    const char *title;
    const char *hint;
} waits[] = {
    {"Priority", "WAITING: fit (7) waits behind", "It asks for 2 CPUs, 8 MiB and 10m."},
    {"None", "has not been looked at", "no estimate of its start"},
    {"JobHeldUser", "is held by its owner", "scontrol release 7\n"},
    {"ReqNodeNotAvail,_Reserved_for_maintenance", "before maintenance", "a shorter --time"},
    {"ReqNodeNotAvail,_UnavailableNodes:node[1-2]", "nodes that are down", "available: node[1-2]."},
    {"QOSMaxJobsPerUserLimit", "only so many jobs", "The QOS small sets MaxJobsPerUser to 2."},
    {"QOSMaxGRESPerUser", "only so much", "The QOS small sets MaxTRESPerUser to 2."},
    {"AssocGrpCpuLimit", "its account has too little room",
     "the account lab sets GrpTRES to cpu=4."},
    {"PartitionTimeLimit", "STUCK: fit (7) cannot start", "main sets MaxTime to 00:05:00."},
    {"SomethingNew", "has not started yet", "Slurm's reason: SomethingNew."},
};

START_TEST(a_waiting_jobs_reason_is_put_in_plain_words)
{
    stage();
    add_job((struct staged){.id = 7, .state = "PENDING", .reason = waits[_i].reason});
    sandbox_write("partition",
                  "PartitionName=main\n   QoS=small\n   MaxTime=00:05:00 MinNodes=0\n");
    fake_slurm_program("sacctmgr",
                       "case $* in *names=normal,small*) printf 'normal|\\nsmall|2\\n';;"
                       "*accounts=lab*) printf 'c||cpu=4\\nc|bob|cpu=1\\n' ;; esac");

    const char *out = says("7");

    ASSERT_HAS(out, waits[_i].title);
    ASSERT_HAS(out, waits[_i].hint);
    ASSERT_LACKS(out, "cpu=1");
    ASSERT_LACKS(out, "expects"); /* that forecast has passed */
    ASSERT_LACKS(out, "Log:");
    ck_assert_int_eq(calls_of("sacct "), 0);
}
END_TEST

START_TEST(a_throttle_is_put_down_to_sbatch_only_if_the_owner_ran_that)
{
    stage();
    add_job((struct staged){49, "PENDING", "JobArrayTaskLimit", .tasks = "5-6%2",
                            .name = _i ? "submitit" : "fit", .log = "49_%a_0_log.out"});

    const char *out = says("49");

    ASSERT_HAS(out, _i ? "The limit is 2.\n" : "The limit is 2, from the %2 in its --array.\n");
    ck_assert_int_eq(test_count(out, "--"), !_i);
}
END_TEST

START_TEST(a_waiting_job_has_its_forecast_and_the_jobs_that_it_needs)
{
    stage();
    add_job((struct staged){7, "PENDING", "Resources", .start = "2100-01-01T00:00:00"});
    add_job((struct staged){8, "PENDING", "Dependency",
                            .dependency = "afterok:3(unfulfilled),afterany:4_*(unfulfilled)"});
    add_job((struct staged){9, "PENDING", "DependencyNeverSatisfied",
                            .dependency = "afterok:2(failed)"});
    sandbox_write("awaited", "3|3|N/A|RUNNING|prep\n5|4|1|RUNNING|sweep\n4|4|2|PENDING|sweep\n");
    ASSERT_HAS(says("7"), ", at 2100-01-01 00:00:00.");
    ASSERT_HAS(WHY("--json", "7").out, "\"expected_start\": \"2100-01-01T00:00:00Z\"");
    ASSERT_HAS(says("8"),
               "It needs prep (3) to succeed. That job is running.\n"
               "It needs sweep (4) to end. Of its tasks, 1 is running and 1 is waiting.\n");
    ASSERT_HAS(WHY("--json", "8").out, "\"waits_for\": [\"3\", \"4\"]");
    ASSERT_HAS(says("9"), "STUCK: fit (9) will never start");
    ASSERT_HAS(says("9"), "jobherald why 2\n");
}
END_TEST

START_TEST(a_running_job_has_its_use_so_far)
{
    stage();
    add_job((struct staged){.id = 1, .state = "RUNNING"});
    add_job((struct staged){.id = 2, .state = "RUNNING", .is_anothers = true});
    ASSERT_HAS(says("1"),
               "RUNNING: fit (1) has run for 9s of its 10m time limit\nMemory: 5 of 8 MiB");
    ASSERT_HAS(says("2"), "so its use was not measured");
    ck_assert_int_eq(calls_of("sstat "), 0);

    /* sstat would give the figures of this cluster's job 1. */
    ASSERT_HAS(run_with("SLURM_CLUSTERS=far", false, ARGS("why", "1")).out, "gives no figures");
    ck_assert_int_eq(calls_of("sstat "), 0);
}
END_TEST

START_TEST(it_fits_in_with_private_nodes_and_other_clusters)
{
    stage();
    add_job((struct staged){.id = 7});
    write_log("7.log", NO_EINOPS, 0);
    fake_slurm_program("scontrol", "[ \"$2\" != -d ] && cat records");
    ASSERT_HAS(says("7"), "einops");
    ASSERT_HAS(run_with("SLURM_CLUSTERS=far", false, ARGS("why", "7")).out, "cluster far");
    ck_assert_int_eq(calls_of("--clusters=far"), calls_of("\n"));
    ASSERT_STATUS(run_with("SLURM_CLUSTERS=far,near", false, ARGS("why", "7")), 2);
}
END_TEST

#define SITE_SIGNATURE "[purge]\nname = purge\nsummary = lost its input\nmatch = ^Purged\n"

static const struct {
    const char *settings;
    const char *signatures;
    bool is_used;
} sites[] = {
    {"signatures = site.txt\n", SITE_SIGNATURE, true},
    {"user = unknown-on-this-host\nsignatures = site.txt\n", SITE_SIGNATURE, true},
    {"logs = facts\n", SITE_SIGNATURE, false},
    {"signatures = missing.txt\n", SITE_SIGNATURE, false},
    {"signatures = site.txt\n", "[purge]\nmatch = (\n", false},
};

START_TEST(the_sites_signatures_are_used_if_they_can_be)
{
    stage();
    add_job((struct staged){.id = 7});
    write_log("7.log", "Purged: input.dat\n", 0);
    sandbox_mkdir("etc");
    sandbox_write("etc/capture.ini", sites[_i].settings);
    sandbox_write("etc/site.txt", sites[_i].signatures);

    struct command_result result =
        run_with("JOBHERALD_CAPTURE_SETTINGS=etc/capture.ini", false, ARGS("why", "7"));

    ASSERT_STATUS(result, 0);
    ck_assert_str_eq(result.err, "");
    ck_assert_int_eq(test_count(result.out, "lost its input"), sites[_i].is_used);
}
END_TEST

START_TEST(it_says_what_it_could_not_ask)
{
    stage();
    fake_slurm_program("squeue", "echo error: Invalid job id specified >&2; exit 1");
    ASSERT_HAS(fails("7"), "this cluster has no accounting");
    fake_slurm_program("sacct", "echo Connection refused >&2; exit 1");
    ASSERT_HAS(fails("7"), "accounting cannot be asked: sacct: Connection refused");
    fake_slurm_program("sacct", "echo sacct: error: Connection refused >&2; exit 1");
    ASSERT_HAS(fails("7"), "accounting cannot be asked: sacct: Connection refused");
    stage_accounting("");
    ASSERT_HAS(fails("7"), "neither Slurm nor its accounting shows a job 7");
    stage_accounting("7;State=RUNNING\n");
    ASSERT_HAS(fails("7"), "it still says RUNNING");

    fake_slurm_program("squeue", "echo Unable to contact slurm controller >&2; exit 1");
    ASSERT_HAS(fails("7"), "cannot ask Slurm about job 7: squeue: Unable to contact");
    stage_accounting("7\n");
    ASSERT_HAS(says("7"), "This is from accounting alone");
    ASSERT_HAS(run_with("PATH=/nowhere", false, ARGS("why")).err, "squeue: not found in PATH");

    ASSERT_STATUS(WHY("7", "8"), 2);
    ASSERT_STATUS(WHY("7.batch"), 2);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("why");
    TCase *ended = sandbox_add_case(suite, "ended");
    TCase *live = sandbox_add_case(suite, "live");
    TCase *slurm = sandbox_add_case(suite, "slurm");

    tcase_add_test(ended, a_failure_is_told_as_its_alert_with_the_logs_lines);
    tcase_add_test(ended, a_completed_job_has_errors_only_if_its_log_ends_in_one);
    tcase_add_loop_test(ended, a_leg_whose_successor_was_released_is_planned, 0, ROWS(later_jobs));
    tcase_add_test(ended, a_job_that_is_just_ending_is_told_as_it_ends);
    tcase_add_test(ended, a_log_that_may_not_be_the_jobs_own_is_not_read);
    tcase_add_test(ended, a_name_and_a_log_cannot_drive_the_terminal);
    tcase_add_test(ended, an_array_is_summed_up_with_an_example_of_each_cause);
    tcase_add_test(ended, tasks_that_were_cancelled_while_waiting_are_found_in_accounting);
    tcase_add_test(ended, each_component_of_a_heterogeneous_job_is_told);
    tcase_add_test(ended, with_no_id_it_takes_the_last_failure);
    tcase_add_loop_test(ended, a_forgotten_jobs_log_is_sought_by_its_id, 0, ROWS(lost_logs));
    tcase_add_loop_test(ended, the_sites_signatures_are_used_if_they_can_be, 0, ROWS(sites));
    tcase_add_loop_test(live, a_waiting_jobs_reason_is_put_in_plain_words, 0, ROWS(waits));
    tcase_add_loop_test(live, a_throttle_is_put_down_to_sbatch_only_if_the_owner_ran_that, 0, 2);
    tcase_add_test(live, a_waiting_job_has_its_forecast_and_the_jobs_that_it_needs);
    tcase_add_test(live, a_running_job_has_its_use_so_far);
    tcase_add_test(slurm, it_fits_in_with_private_nodes_and_other_clusters);
    tcase_add_test(slurm, it_says_what_it_could_not_ask);
    return suite;
}
