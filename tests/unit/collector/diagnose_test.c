/* Every signature's examples, the look-alikes, and how one match is chosen among several. */
#include "collector/diagnose/diagnose.h"

#include <stdlib.h>

#include "support/sandbox.h"
#include "support/test_main.h"

#define OOM "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB\n"
#define FRAMES "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n    f()\n"
#define KEY_ERROR FRAMES "KeyError: 'lr'\n"
#define TMPDIR "slurmstepd: error: TMPDIR [/a] is not writeable\n"
#define STEP_CANCELLED                                                                             \
    "slurmstepd: error: *** STEP 1.0 ON n1 CANCELLED AT 2026-01-01T00:00:00 ***\n"
#define TASK_KILLED "srun: error: n1: task 0: Killed\n"
#define CONDA "CondaError: Run 'conda init' before 'conda activate'\n"

static void destroy(void *signatures)
{
    signatures_destroy(signatures);
}

static const struct signatures *load(const char *site)
{
    struct error err;

    if (site)
        sandbox_write("site.txt", site);

    struct signatures *signatures = signatures_load(site ? "site.txt" : NULL, &err);

    ck_assert_msg(signatures, "%s", err.text);
    sandbox_defer(destroy, signatures);
    return signatures;
}

static const char *cause_in(const struct signatures *signatures, const char *log,
                            enum strictness strictness)
{
    const struct signature *found =
        diagnose(signatures, (struct run_log){.tail = span_of(log)}, strictness).signature;

    return found ? found->id : "-";
}

START_TEST(each_signature_is_found_in_its_examples)
{
    const struct signatures *all = load(NULL);

    for (const struct signature *own = all->items; own < all->items + all->count; own++) {
        ck_assert_msg(own->examples.count > 0, "%s lacks an example", own->id);
        for (size_t i = 0; i < own->examples.count; i++) {
            const char *log = own->examples.items[i];

            ck_assert_msg(
                diagnose(all, (struct run_log){.tail = span_of(log)}, ERROR_NEAR_END).signature ==
                    own,
                "%s gives %s", log, cause_in(all, log, ERROR_NEAR_END));
        }
    }
}
END_TEST

START_TEST(the_manual_lists_every_id)
{
    const struct signatures *all = load(NULL);
    const char *manual = sandbox_read(SOURCE_DIR "/docs/alerts.md");

    for (size_t i = 0; i < all->count; i++)
        ck_assert_msg(strstr(manual, sandbox_keep(xasprintf("`%s`", all->items[i].id))),
                      "%s is missing", all->items[i].id);
}
END_TEST

START_TEST(a_look_alike_is_no_cause)
{
    static const char *const lines[] = {
        "W tensorflow/dso_loader.cc:64] Could not load dynamic library 'libnvinfer.so.7'; dlerror: "
        "libnvinfer.so.7: cannot open shared object file: No such file or directory",
        "n1:7:7 [0] NCCL INFO NET/Plugin : Plugin load (libnccl-net.so) returned 2 : "
        "libnccl-net.so: cannot open shared object file: No such file or directory",
        "E cuda_dnn.cc:9342] Unable to register cuDNN factory: Attempting to register factory",
        "a.py:52: UserWarning: CUDA initialization: Found no NVIDIA driver on your system.",
        "NOTE: Process `FASTP (2)` terminated with an error exit status (137) -- Execution is "
        "retried (1)",
        "slurmstepd-node1: error: *** JOB 17 ON node1 CANCELLED AT 2026-12-25T16:36:07 ***",
        "srun: error: node1: task 0: Exited with exit code 1",
        "[W::bam_hdr_read] EOF marker is absent. The input is probably truncated",
        "bash: libtinfo.so.6: no version information available (required by /bin/bash)",
        FRAMES "BrokenPipeError: [Errno 32] Broken pipe",
        "Exception ignored in: <function Pool.__del__>\n" FRAMES
        "OSError: [Errno 9] Bad file descriptor",
        "+ grep 'CUDA out of memory' log",
        "/home/a/.bashrc: line 13: pyenv: command not found",
        "Note: The following floating-point exceptions are signalling: IEEE_DENORMAL",
        "wandb: ERROR Error while calling W&B API",
        "slurmstepd: error: couldn't chdir to `/a': No such file or directory: going to /tmp "
        "instead",
        "slurmstepd: error: TMPDIR [/scratch/a] is not writeable",
        "slurmstepd-node2: error: TMPDIR [/a] is not a directory\n"
        "slurmstepd-node2: error: Setting TMPDIR to /tmp",
        "[2026-01-01T00:00:00.123] error: TMPDIR [/a] is not writeable\n"
        "[2026-01-01T00:00:00.124] error: Setting TMPDIR to /tmp",
        "[2026-01-01T00:00:00.123] error: Cannot get cgroup accounting data for 0",
        "slurmstepd: error: Can't propagate RLIMIT_NOFILE of 65536 from submit host: Operation not "
        "permitted",
        "slurmstepd: error: _get_joules_task: can't get info from slurmd",
        "slurmstepd: error: unable to open '/sys/fs/cgroup/a/tasks': No such file or directory",
        "slurmstepd: error: Exceeded step memory limit at some point.",
        "slurm_script: line 2:  9476 Killed                  srun --overlap vmstat 1",
        "rm: cannot remove 'a': Permission denied",
        "non-fatal ERRORs: 0",
        "Norm of error: 0.001",
        "Error rate on the test set: 0.02",
        "Error = 1e-9",
        "Error between the two solutions: 0.0001",
        "12 passed, 0 failed",
        "Directory out does not exist, creating it",
        "Usage: 12 GB of 100 GB",
    };
    const struct signatures *all = load(NULL);

    for (int i = 0; i < ROWS(lines); i++)
        ck_assert_msg(strcmp(cause_in(all, lines[i], ERROR_NEAR_END), "-") == 0, "%s", lines[i]);
}
END_TEST

static const struct {
    const char *log;
    const char *failed;
    const char *completed;
} logs[] = {
    {"", "-", "-"},
    {TMPDIR KEY_ERROR, "python_exception", "python_exception"},
    {TMPDIR "slurmstepd: error: execve(): a: No such file or directory\n", "command_not_found",
     "-"},
    {"slurmstepd: error: TaskProlog failed status=1\n", "error_message", "-"},
    {TASK_KILLED, "killed", "killed"},
    {TASK_KILLED STEP_CANCELLED "srun: error: n2: task 1: Killed\n", "killed", "killed"},
    {STEP_CANCELLED TASK_KILLED, "-", "-"},
    /* With --kill-on-bad-exit, accounting shows only that the step was cancelled. */
    {"srun: error: n1: task 1: Exited with exit code 3\nsrun: Terminating "
     "StepId=1.0\n" STEP_CANCELLED TASK_KILLED,
     "child_failed", "child_failed"},
    {"srun: error: n1: task 1: Interrupt\nsrun: Terminating StepId=1.0\n", "-", "-"},
    {"srun: forcing job termination\n 1 0 0\nsrun: error: n1: tasks 0-3: Killed\n" TASK_KILLED, "-",
     "-"},
    {STEP_CANCELLED "a\nb\nc\nd\ne\n" TASK_KILLED, "killed", "killed"},
    {KEY_ERROR STEP_CANCELLED TASK_KILLED, "python_exception", "python_exception"},
    {STEP_CANCELLED "srun: error: n1: task 0: Segmentation fault\n", "segmentation_fault",
     "segmentation_fault"},
    {"slurmstepd: error: StepId=1.0 exceeded memory limit (9 > 8), being killed\n" STEP_CANCELLED
         TASK_KILLED,
     "out_of_memory", "out_of_memory"},
    {" 5%|#  | 5/100\r 6%|#  | 6/100" OOM, "gpu_out_of_memory", "gpu_out_of_memory"},
    {"\033[31m 3: [rank3]: KeyError: 'a'\033[0m\r\n", "python_exception", "python_exception"},
    {OOM "epoch 1\nepoch 2\n", "-", "-"},
    {OOM "epoch 1\n" KEY_ERROR, "python_exception", "python_exception"},
    {KEY_ERROR "Job finished at noon\nDone\n", "python_exception", "python_exception"},
    {KEY_ERROR "Results are in out/\n", "python_exception", "-"},
    {KEY_ERROR "cp: cannot stat 'out': No such file or directory\n", "python_exception",
     "python_exception"},
    {FRAMES OOM FRAMES "torch.distributed.elastic.multiprocessing.errors.ChildFailedError:\n===="
                       "\na.py FAILED\n  rank : 0\n",
     "gpu_out_of_memory", "gpu_out_of_memory"},
    {CONDA "start\n" FRAMES "ModuleNotFoundError: No module named 'a'\n", "conda_not_activated",
     "conda_not_activated"},
    {"Command error:\n  Traceback (most recent call last):\n    File \"a.py\", line 1, in f\n      "
     "g()\n  KeyError: 'a'\n\nWork dir:\n  /w/8b\n",
     "python_exception", "python_exception"},
    {"/home/a/.bashrc: line 2: PS1: unbound variable\n", "unset_variable", "unset_variable"},
    {KEY_ERROR " Normal termination of Gaussian 16\n", "-", "-"},
    {KEY_ERROR "Job completed successfully\n", "python_exception", "-"},
    {"ValueError: in user code:\n  a.py:8 call\n    f()\n  b.py:9 f\n    g()\n\n    ValueError: "
     "Input 0 is incompatible\n",
     "python_exception", "python_exception"},
    {CONDA KEY_ERROR, "python_exception", "python_exception"},
    {CONDA "start\n", "-", "-"},
    {"run.sh: line 2: nvidia-smi: command not found\n", "command_not_found", "-"},
    {"Error in f() : no data\n", "r_error", "-"},
    {"Error in f() : no data\nExecution halted\n", "r_error", "r_error"},
    {KEY_ERROR "going on\nslurmstepd: error: *** JOB 1 ON n CANCELLED AT 2026-01-01T00:00:00 DUE "
               "TO TIME LIMIT ***\n",
     "-", "-"},
};

START_TEST(the_last_error_that_was_not_survived_is_the_cause)
{
    const struct signatures *all = load(NULL);

    ck_assert_str_eq(cause_in(all, logs[_i].log, ERROR_NEAR_END), logs[_i].failed);
    ck_assert_str_eq(cause_in(all, logs[_i].log, FATAL_ERROR_AT_END), logs[_i].completed);
}
END_TEST

#define SHELL "/var/spool/slurmd/job00007/slurm_script: line 3: "
#define TYPO SHELL "pyhton3: command not found\n"
#define DATE "Fri Jan  1 01:28:00 UTC 2027\n"

static const struct {
    const char *log;
    const char *cause;
} starts[] = {
    {TYPO, "command_not_found"},
    {TYPO "done\n", "command_not_found"},
    {"Starting on n1\n" DATE TYPO "Job completed successfully\n" DATE, "command_not_found"},
    {"slurm_script: 3: pyhton3: not found\ndone\n", "command_not_found"},
    {SHELL "nvidia-smi: command not found\n" SHELL "./sim: Permission denied\n",
     "permission_denied"},
    {SHELL "module: command not found\n" SHELL "./sim: No such file or directory\n",
     "missing_file"},
    {SHELL "module: command not found\n" SHELL "gmx: command not found\n", "unknown_module"},
    {"./sim: error while loading shared libraries: libx.so: cannot open\ndone\n",
     "missing_library"},
    {"python3: can't open file 'a.py': [Errno 2] No such file or directory\ndone\n",
     "missing_script"},
    {SHELL "module: command not found\ndone\n", "-"},
    {SHELL "nvidia-smi: command not found\ndone\n", "-"},
    {SHELL "venv/bin/activate: No such file or directory\ndone\n", "-"},
    {SHELL "./cleanup.sh: Permission denied\n", "-"},
    {"/home/a/.bashrc: line 13: direnv: command not found\ndone\n", "-"},
    {"rm: cannot remove 'a': No such file or directory\n", "-"},
    {"energy -1.5\n" TYPO "done\n", "-"},
    {TYPO "energy -1.5\n", "-"},
    {"done\n" TYPO, "-"},
    {"", "-"},
};

START_TEST(a_program_that_never_started_is_a_cause_if_no_work_shows)
{
    struct run_log log = {.tail = span_of(starts[_i].log)};
    const struct signature *found = diagnose_failed_start(load(NULL), log).signature;

    ck_assert_str_eq(found ? found->id : "-", starts[_i].cause);
}
END_TEST

#define TIMED_OUT(what)                                                                            \
    "slurmstepd: error: *** " what " ON n CANCELLED AT 2026-01-01T00:00:00 DUE TO TIME LIMIT "     \
    "***\n"

static const struct {
    const char *log;
    const char *cause;
} timeouts[] = {
    {OOM TIMED_OUT("JOB 1"), "gpu_out_of_memory"},
    {OOM TIMED_OUT("STEP 1.0") TIMED_OUT("JOB 1") KEY_ERROR, "gpu_out_of_memory"},
    {OOM, "gpu_out_of_memory"},
    {"epoch 1\n" TIMED_OUT("JOB 1") KEY_ERROR, "-"},
    {"epoch 1\n" TIMED_OUT("STEP 1.0") KEY_ERROR TIMED_OUT("JOB 1"), "-"},
    {OOM "epoch 2\n" TIMED_OUT("JOB 1"), "-"},
};

START_TEST(what_follows_slurms_signal_is_no_cause)
{
    ck_assert_str_eq(cause_in(load(NULL), timeouts[_i].log, FATAL_ERROR_BEFORE_SIGNAL),
                     timeouts[_i].cause);
}
END_TEST

#define REQUEUED                                                                                   \
    "slurmstepd: error: *** JOB 1 ON n CANCELLED AT 2026-01-01T00:00:00 DUE TO JOB REQUEUE ***\n"

static const struct {
    const char *log;
    const char *cause;
} requeues[] = {
    {KEY_ERROR "exit was 1\nnode3\n" REQUEUED, "python_exception"},
    {KEY_ERROR "Attempt 2 of 5 stopped at step 40\n" REQUEUED, "python_exception"},
    {KEY_ERROR "Will resume from the last checkpoint\n", "python_exception"},
    {"UserWarning: slow\n" KEY_ERROR "Back to the queue\n" REQUEUED, "python_exception"},
    {"job: line 2: 71 Segmentation fault ./md\nmd returned 139\n" REQUEUED, "segmentation_fault"},
    {KEY_ERROR "step 40 loss 0.3\nBack to the queue\n" REQUEUED, "-"},
    {KEY_ERROR "Solving\nCheckpoint saved, requeueing\n" REQUEUED, "-"},
    {KEY_ERROR "Solving\nWrote the restart file\nBack to the queue\n" REQUEUED, "-"},
    {KEY_ERROR "a\nb\nc\nd\ne\nf\ng\nh\ni\n" REQUEUED, "-"},
};

START_TEST(a_scripts_last_words_hide_no_crash_before_a_requeue)
{
    ck_assert_str_eq(cause_in(load(NULL), requeues[_i].log, FATAL_ERROR_BEFORE_REQUEUE),
                     requeues[_i].cause);
}
END_TEST

static const char *const harmless_repeats[] = {
    "WARNING: CUDA out of memory, so the cache is emptied\n",
    "WARNING: CUDA out of memory, so the cache is emptied\r",
    "Exception ignored in: <function Loader.__del__>\n" FRAMES "AssertionError: not a child\n",
};

/* Each round cuts the log at another place. */
START_TEST(what_is_harmless_stays_so_where_the_tail_cuts_it)
{
    const struct signatures *all = load(NULL);
    const char *unit = harmless_repeats[_i];
    /* One long warning fills most of the tail, which keeps the test quick. */
    const char *log = sandbox_format(
        "%sWARNING: %s\n", sandbox_repeat(unit, (size_t)2 * LOG_CONTEXT_BYTES / strlen(unit) + 1),
        sandbox_repeat("so on...", (LOG_JUDGED_BYTES - LOG_CONTEXT_BYTES) / 8 + 1));

    for (size_t shift = 0; shift < strlen(unit); shift += 23) {
        const char *shifted = sandbox_format("%s%s", log, sandbox_repeat("\n", shift));

        ck_assert_str_eq(cause_in(all, shifted + strlen(shifted) - LOG_TAIL_BYTES, ERROR_NEAR_END),
                         "-");
    }
    ck_assert_str_eq(cause_in(all, sandbox_format("%s" OOM, log), FATAL_ERROR_AT_END),
                     "gpu_out_of_memory");
}
END_TEST

static const struct {
    const char *log;
    const char *quote;
} quotes[] = {
    {KEY_ERROR, "KeyError: 'lr'"},
    {"Error in f(x) :\n  object 'y' not found\nExecution halted",
     "Error in f(x) : object 'y' not found"},
    {"Bad index.\n\nError in f (line 4)\n y = x(9);\n\nError in g (line 1)\nf()", "Bad index."},
    {"ValueError: bad token hf_"
     "abcdefghijklmnop",
     "ValueError: bad token ***"},
    {"ValueError: {'password': 'hunter2'}", "ValueError: {'password': '***'}"},
    {"OSError: https://me:pw@host/a?sig=1", "OSError: https://***@host/a?***"},
    {"KeyError: '0123456789abcdef0123456789abcdef01234567'", "KeyError: '***'"},
    {"OSError: Authorization: Bearer abc.def", "OSError: Authorization: Bearer ***"},
    {"OSError: --password\u00A0hunter2", "OSError: --password ***"},
    {"OSError: --password\xA0hunter2", "OSError: --password ***"},
    {"OSError:\u2003Bearer\u202Fabc --key\u3000xyz", "OSError: Bearer *** --key ***"},
    {"OSError: pass\u200Bword=hunter2 in café", "OSError: password=*** in café"},
    {"OSError: /scratch/Proj2/Run_A/checkpoints/epoch_10_step_5000.pt",
     "OSError: /scratch/Proj2/Run_A/checkpoints/epoch_10_step_5000.pt"},
};

START_TEST(a_quote_is_the_telling_line_without_its_secrets)
{
    const struct signatures *all = load(NULL);
    struct diagnosis found =
        diagnose(all, (struct run_log){.tail = span_of(quotes[_i].log)}, ERROR_NEAR_END);

    ck_assert_str_eq(sandbox_keep(diagnosis_quote(all, &found)), quotes[_i].quote);
}
END_TEST

START_TEST(a_sites_signatures_come_first)
{
    const struct signatures *all =
        load("\xef\xbb\xbf# Ours\r\n[noise]\r\nmatch = ^Error: harmless\r\n"
             " [tape]\r\n Summary=waited for a tape\r\n match = WARNING ; #7 offline \r\n"
             "[slow]\nsummary = x\nmatch = ^(a+)+$\n");

    ck_assert_str_eq(cause_in(all, "WARNING ; #7 offline\nError: harmless\n", ERROR_NEAR_END),
                     "tape");
    ck_assert_str_eq(
        cause_in(all, sandbox_format(OOM "%s!", sandbox_repeat("a", 900)), ERROR_NEAR_END),
        "gpu_out_of_memory");
}
END_TEST

START_TEST(a_space_is_a_space_and_quoted_words_lose_their_quotes)
{
    const struct signatures *all = load(
        "[tape]\u00A0\nsummary\u2009=\u3000\"waited for {word}\"\nkind = 'cause'\n"
        "advice = \"tape\" is \"slow\"\nwords = \"tape\", “disk”\nmatch = {word}\u2003offline\n"
        "[json]\nsummary = x\nmatch = \"status\": 500\nmatch = \\\"gone\"\n");
    const struct signature *found =
        diagnose(all, (struct run_log){.tail = span_of("disk\u00A0offline\n")}, ERROR_NEAR_END)
            .signature;

    ck_assert_ptr_nonnull(found);
    ck_assert_str_eq(found->summary, "waited for disk");
    ck_assert_str_eq(found->advice, "\"tape\" is \"slow\"");
    ck_assert_str_eq(cause_in(all, "{\"status\": 500}\n", ERROR_NEAR_END), "json");
    ck_assert_str_eq(cause_in(all, "it is \"gone\"\n", ERROR_NEAR_END), "json");
    ck_assert_str_eq(cause_in(all, "CUDA\u00A0out\u202Fof\u2007memory\n", ERROR_NEAR_END),
                     "gpu_out_of_memory");
}
END_TEST

static const char *const mistakes[][2] = {
    {"[secret]\n\nmatch = \"lab_\\w+\"\n", "site.txt:3: a pattern takes no quotes"},
    {"[secret]\nmatch = lab_\\w+  # ours\n", "site.txt:2: a comment needs a line of its own"},
    {"[noise]\nmatch = 'a' ; ours\n", "site.txt:2: a pattern takes no quotes"},
    {"[a]\nsummary = x\nafter_frame = “a”\n", "site.txt:3: a pattern takes no quotes"},
    {"match = a\n", "site.txt:1: expected a heading"},
    {"\n[a]\nsummary = x\n\nmatch = a(\n", "site.txt:5: the pattern is wrong at character 2"},
    {"[a]\nsummary = x\nmatch = a\n\n[b]\nmatch = a\n", "site.txt:5: [b] needs a summary"},
    {"[a]\nsumary = x\n", "site.txt:2: unknown key \"sumary\""},
    {"[a]\nkind = strong\n", "site.txt:2: \"strong\" is not one of"},
    {"[a]\nsummary = x\nmatch = a\nfact_summary = {fille}\n",
     "site.txt:1: [a] names {fille}, which is no kind of fact"},
    {"[a]\nsummary = x\nmatch = a\nfact_advice = {file}\n",
     "site.txt:1: [a] names {file}, but no pattern has a group"},
    {"[Tape Robot]\n", "site.txt:1: an id is"},
};

START_TEST(a_mistake_is_named_with_its_line)
{
    struct error err;

    sandbox_write("site.txt", mistakes[_i][0]);
    ck_assert_ptr_null(signatures_load("site.txt", &err));
    ASSERT_HAS(err.text, mistakes[_i][1]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("diagnose");
    TCase *tests = sandbox_add_case(suite, "diagnose");

    /* So that no search runs out of time. */
    tcase_add_checked_fixture(tests, fake_clock_start, NULL);
    tcase_add_test(tests, each_signature_is_found_in_its_examples);
    tcase_add_test(tests, the_manual_lists_every_id);
    tcase_add_test(tests, a_look_alike_is_no_cause);
    tcase_add_loop_test(tests, the_last_error_that_was_not_survived_is_the_cause, 0, ROWS(logs));
    tcase_add_loop_test(tests, a_program_that_never_started_is_a_cause_if_no_work_shows, 0,
                        ROWS(starts));
    tcase_add_loop_test(tests, what_follows_slurms_signal_is_no_cause, 0, ROWS(timeouts));
    tcase_add_loop_test(tests, a_scripts_last_words_hide_no_crash_before_a_requeue, 0,
                        ROWS(requeues));
    tcase_add_loop_test(tests, a_quote_is_the_telling_line_without_its_secrets, 0, ROWS(quotes));
    tcase_add_loop_test(tests, what_is_harmless_stays_so_where_the_tail_cuts_it, 0,
                        ROWS(harmless_repeats));
    tcase_add_test(tests, a_sites_signatures_come_first);
    tcase_add_test(tests, a_space_is_a_space_and_quoted_words_lose_their_quotes);
    tcase_add_loop_test(tests, a_mistake_is_named_with_its_line, 0, ROWS(mistakes));
    return suite;
}
