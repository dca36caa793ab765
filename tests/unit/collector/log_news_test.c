/* What the looks at a running job's log show: errors that stand, work, lost ranks, and divergence.
 */
#include "collector/diagnose/log_news.h"

#include "support/fake_clock.h"
#include "support/sandbox.h"
#include "support/test_main.h"

#define TRACEBACK "Traceback (most recent call last):\n"
#define FRAME(file, in) "  File \"" file "\", line 7, in " in "\n    main()\n"
#define TOP TRACEBACK FRAME("/home/a/fit.py", "<module>")
#define INNER TRACEBACK FRAME("/home/a/fit.py", "load")
#define LIBRARY(file) FRAME("/usr/lib/python3.11/" file, "_bootstrap")
#define OWN FRAME("/home/a/fit.py", "work")
#define KEY "KeyError: 'lr'\n"
#define OOM "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB\n"
#define RANK(n)                                                                                    \
    "[rank" #n "]: " TRACEBACK "[rank" #n "]:   File \"fit.py\", line 7, in <module>\n[rank" #n    \
    "]: " OOM
#define EXITED(tasks) "srun: error: n1: " tasks ": Exited with exit code 1\n"
#define STEP(n) "step " #n " loss 0.5\n"
#define STEPS STEP(1) STEP(2) STEP(3)
#define BAR(n, time) "\r " #n "%|##  | " #n "/100 [00:" #time "<01:00, 1." #time "it/s]"
#define WARNING "/a/b.py:3: UserWarning: could not find a font, so step 3 is slow\n"
#define SEGFAULT "/var/spool/slurmd/job1/slurm_script: line 3:  41 Segmentation fault  ./sim\n"
#define RULE "--------------------------------------------------------------------------\n"
#define MPI_FIRST                                                                                  \
    RULE "Primary job  terminated normally, but 1 process returned\na non-zero exit code. Per "    \
         "user-direction, the job has been aborted.\n" RULE
#define MPI_LAST                                                                                   \
    RULE "mpirun detected that one or more processes exited with non-zero status, thus causing\n"  \
         "the job to be terminated. The first process to do so was:\n" RULE
#define ELASTIC "W0101 10:00:00.1 7 torch/distributed/elastic/multiprocessing/api.py:897] "
#define NODE_STACK                                                                                 \
    "    at f (/a/fit.js:1:19)\n    at Function.executeUserEntryPoint [as runMain] "               \
    "(node:internal/modules/run_main:164:12)\n    at node:internal/main/run_main_module:28:49"
#define NODE_NULL "TypeError: Cannot read properties of null (reading 'x')\n" NODE_STACK
#define NODE_END "\n\nNode.js v20.20.2\n"
#define GO_STACK                                                                                   \
    "\ngoroutine 1 [running]:\nmain.(*T).get(...)\n\t/a/m.go:4\nmain.step(0x1, {0x4c8f9e?, 0x0?})" \
    "\n\t/a/m.go:8 +0x77\ncreated by main.main in goroutine 1\n\t/a/m.go:9 +0x169\n"

static struct signatures *signatures;

static void load(void)
{
    struct error err;

    signatures = signatures_load(NULL, &err);
    ck_assert_msg(signatures, "%s", err.text);
}

static void unload(void)
{
    signatures_destroy(signatures);
}

/* It does what the header asks of a caller. */
struct watcher {
    const char *log;
    int64_t task_count;
    size_t seen;
    struct log_memory memory;
    struct log_news news;
    const struct signature *error;
};

static void look(struct watcher *watcher, size_t size)
{
    size_t start = watcher->seen - MIN(watcher->seen, LOG_NEWS_CONTEXT_BYTES);
    struct span text = {watcher->log + start, watcher->log + size};

    watcher->news = log_news_read(signatures, text, size - watcher->seen, watcher->task_count,
                                  &watcher->memory);
    watcher->seen = size;

    const struct signature *found = watcher->news.cause.signature;

    if (watcher->news.shows_work)
        watcher->error = NULL;
    if (!watcher->error && found && found->kind != SIGNATURE_DIVERGENCE)
        watcher->error = found;
}

static const char *standing(const struct watcher *watcher)
{
    const struct signature *found = watcher->error ? watcher->error : watcher->news.cause.signature;

    return sandbox_keep(
        xasprintf("%s%s", found ? found->id : "-", watcher->news.rank_has_gone ? " gone" : ""));
}

/* One look at all of it must show `expected`, and so must looks that end anywhere. */
static void assert_shows(const char *log, int64_t task_count, const char *expected)
{
    size_t size = strlen(log);

    for (unsigned round = 0; round < 3; round++) {
        struct watcher watcher = {.log = log, .task_count = task_count};
        size_t longest = round == 1 ? size / 2 : size / 10;
        unsigned seed = round;

        while (round > 0 && watcher.seen + longest + 1 < size)
            look(&watcher, watcher.seen + 1 + (size_t)rand_r(&seed) % (longest + 1));
        look(&watcher, size);
        ck_assert_msg(strcmp(standing(&watcher), expected) == 0, "%s, not %s, with seed %u: %.900s",
                      standing(&watcher), expected, round, log);
    }
}

/* `line` many times, with its number in place of each @. */
static const char *repeated(const char *before, const char *line, int count, const char *after)
{
    struct buffer text = {0};

    buffer_add(&text, before);
    for (int number = 1; number <= count; number++)
        for (const char *at = line; *at; at++)
            if (*at == '@')
                buffer_printf(&text, "%d", number);
            else
                buffer_append(&text, at, 1);
    buffer_add(&text, after);
    return sandbox_keep(buffer_take(&text));
}

static const struct {
    const char *log;
    int64_t task_count;
    const char *expected;
} errors[] = {
    {STEPS TOP OOM, 1, "gpu_out_of_memory"},
    {STEPS TOP, 1, "-"},
    {STEPS TOP "KeyErr", 1, "-"},
    {STEPS INNER OOM, 1, "-"},
    {"ERROR:root:batch 3 failed\n" TOP KEY, 1, "-"},
    {"2026-01-01 10:00:00,123 - INFO - Epoch 3\n" TOP KEY, 1, "python_exception"},
    {WARNING "  warnings.warn(\n" TOP KEY, 1, "python_exception"},
    {TOP KEY "Retrying in 5 seconds\n", 1, "-"},
    {TOP KEY "Starting the solver\n", 1, "-"},
    {TOP KEY "Job finished at noon\n" WARNING, 1, "python_exception"},
    {TOP KEY STEP(4) STEP(4) STEP(5), 3, "python_exception"},
    {TOP KEY STEP(4) STEP(5) STEP(6), 3, "-"},
    {BAR(50, 10) TOP KEY BAR(51, 11) BAR(51, 12) BAR(51, 13) BAR(51, 14) "\n", 1,
     "python_exception"},
    {TOP KEY "heartbeat 1\nheartbeat 2\nheartbeat 3\nheartbeat 4\n", 1, "python_exception"},
    {"tick 1\n" TOP KEY "tick 2\ntick 3\ntick 4\ntick 5\ntick 6\n", 1, "python_exception"},
    {RANK(1) "[rank0]:[E101 10:00:00.1 ProcessGroupNCCL.cpp:616] [Rank 0] Watchdog caught "
             "collective "
             "operation timeout: WorkNCCL(SeqNum=5) ran for 600000 milliseconds\n"
             "frame #0: c10::Error::Error() + 0x96 (0x7f in /a/libc10.so)\n",
     2, "gpu_out_of_memory"},
    {"Error executing job with overrides: []\n" INNER KEY
     "\nSet the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.\n",
     1, "python_exception"},
    {"+ export HYDRA_FULL_ERROR=1\n+ python fit.py\n", 1, "-"},
    {"HOME=/home/a\nHYDRA_FULL_ERROR=1\n", 1, "-"},
    {"Process Process-2:\n" TRACEBACK LIBRARY("multiprocessing/process.py") OWN KEY, 1,
     "python_exception"},
    {"Process Process-2:\n" TRACEBACK LIBRARY("multiprocessing/process.py") KEY, 1, "-"},
    {"Exception in thread Thread-1:\n" TRACEBACK LIBRARY("threading.py") OWN KEY, 1, "-"},
    {"Exception in thread Thread-1:\n" TRACEBACK LIBRARY("threading.py") OWN OOM, 1,
     "gpu_out_of_memory"},
    {"Exception ignored in: <function Pool.__del__>\n" TOP KEY, 1, "-"},
    {TOP STEP(4) FRAME("/home/a/fit.py", "load") KEY, 2, "python_exception"},
    {"╭── Traceback (most recent call last) ──╮\n│ /a/fit.py:7 in <module> │\n│ ❱ 7 loss = 1 "
     "│\n╰──╯\n" KEY,
     1, "python_exception"},
    {TOP KEY "wandb: epoch 3\nwandb: loss 0.5\nwandb: step 90\nwandb: 0.1 MB of 0.2 MB uploaded\n",
     1, "python_exception"},
    {"ValueError: row 3 is empty\n", 1, "-"},
    {"Caught CUDA out of memory in batch 3\n", 1, "-"},
    {"[E 2026-01-01 10:00:00.1 ServerApp] Uncaught exception\n" INNER KEY, 1, "-"},
    {"2026-01-01 10:00:00,1 - distributed.worker - ERROR - No space left on device\n", 1, "-"},
    {"Exception in thread \"main\" java.lang.IllegalStateException: x\n\tat a.B.c(B.java:3)\n", 1,
     "java_exception"},
    {"java.io.IOException: lost an executor\n\tat a.B.c(B.java:3)\n", 1, "-"},
    {"/a/fit.js:1\nnull.x\n     ^\n\n" NODE_NULL NODE_END, 1, "program_error"},
    {"Error: no reads\n" NODE_STACK " {\n  errno: -2,\n  code: 'ENOENT'\n}" NODE_END, 1,
     "error_message"},
    {NODE_NULL "\n", 1, "-"},
    {NODE_NULL "\nChecking the tools" NODE_END, 1, "-"},
    {"FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory\n"
     "----- Native stack trace -----\n\n 1: 0xb78db3 node::Abort() [node]\n 2: 0x10fb205  [node]\n",
     1, "program_error"},
    {"panic: no reads\n" GO_STACK "exit status 2\n", 1, "program_error"},
    {"fatal error: concurrent map writes\n" GO_STACK GO_STACK, 1, "program_error"},
    {"fatal error: runtime: out of memory\n\nruntime stack:\nruntime.throw({0x4c9129?, 0x291d?})\n"
     "\t/go/panic.go:1229 +0x48 fp=0x7ffde4930f10 sp=0x7ffde4930ee0 pc=0x479c88\n" GO_STACK,
     1, "out_of_memory"},
    {"panic: no reads\ngoroutine 1 [running]:\nruntime/debug.Stack()\n\t/go/stack.go:26 +0x5e\n", 1,
     "-"},
    {"2026/01/01 10:00:00 http: panic serving 10.0.0.2:7: no reads" GO_STACK, 1, "-"},
    {"fatal error: An error occurred (404) when calling HeadObject\n", 1, "-"},
    {TOP KEY "Error in rule align:\n    jobid: 3\n" TOP KEY, 1, "-"},
    {"ERROR ~ Error executing process > 'ALIGN (2)'\n\nCommand error:\n  Segmentation fault\n", 1,
     "-"},
    {"slurm_script: line 2: module: command not found\n", 1, "-"},
    {"cp: cannot create 'a': Disk quota exceeded\n", 1, "-"},
    {"/opt/bin/helper: error while loading shared libraries: libX11.so.6: cannot open\n", 1, "-"},
    {"usage: conda [-h] command\nconda: error: argument command: invalid choice: 'activate'\n", 1,
     "-"},
    {"./solver: error while loading shared libraries: libmpi.so.40: cannot open\n"
     "srun: error: node2: task 1: Exited with exit code 127\n",
     2, "missing_library gone"},
    {"df: /mnt/old: Stale file handle\n", 1, "-"},
    {"Installing signal handlers for SIGSEGV and SIGABRT\n", 1, "-"},
    {"CUDA out of memory, halving the batch size\n", 1, "-"},
    {SEGFAULT, 1, "segmentation_fault"},
    {SEGFAULT "1 0.5 0.25\n2 0.4 0.26\n3 0.3 0.27\n", 1, "-"},
    {"[c1:7] pml_ucx.c:477  Error: Failed to resolve UCX endpoint for rank 4\nError in "
     "NBC_Start_round() (-1)\n",
     8, "network_fault"},
    {"ERROR on proc 3: Bond atoms 1 2 missing on proc 3 at step 90 (src/ntopo.cpp:61)\n", 8,
     "unstable_simulation"},
    {"slurmstepd: error: Detected 1 oom_kill event in StepId=1.0.\nsrun: error: n1: task 2: Out Of "
     "Memory\n",
     4, "out_of_memory gone"},

    {TOP KEY EXITED("task 1"), 3, "python_exception gone"},
    {TOP KEY EXITED("task 1") "entering the barrier\n", 3, "python_exception gone"},
    {TOP KEY EXITED("task 1") STEPS, 3, "-"},
    {"ERROR:root:it failed\n" INNER KEY EXITED("task 1"), 3, "python_exception gone"},
    {STEPS EXITED("task 2"), 3, "child_failed gone"},
    {STEPS EXITED("task 0"), 3, "-"},
    {TOP KEY EXITED("task 0"), 1, "python_exception"},
    {TRACEBACK EXITED("task 0") FRAME("fit.py", "<module>") KEY, 1, "python_exception"},
    {TOP "  File \"fit.py\", line 3, in f\n" EXITED("task 0") "    g()\n" OWN KEY, 1,
     "python_exception"},
    {TOP KEY EXITED("task 0") TOP KEY EXITED("task 0"), 8, "python_exception"},
    {RANK(0) EXITED("task 0"), 2, "gpu_out_of_memory gone"},
    {"rank 1 is up\n" TOP KEY EXITED("task 0"), 2, "python_exception gone"},
    {RANK(0) EXITED("task 0"), 1, "gpu_out_of_memory"},
    {RANK(1) EXITED("tasks 1,3") EXITED("task 0"), 4, "gpu_out_of_memory gone"},
    {RANK(1) EXITED("tasks 1,3") EXITED("task 0") EXITED("task 2"), 4, "gpu_out_of_memory"},
    {TOP KEY EXITED("tasks 0-1"), 4, "python_exception"},
    {TOP KEY EXITED("task 1") "srun: Terminating StepId=1.0\nsrun: error: n1: task 2: Terminated\n",
     4, "python_exception"},
    {"slurmstepd: error: *** STEP 1.0 ON n1 CANCELLED AT 2026-01-01T00:00:00 ***\nsrun: error: n2: "
     "task 1: Killed\n",
     2, "-"},
    {"srun: error: n2: task 1: Terminated\n", 2, "-"},
    {TOP KEY MPI_FIRST, 2, "python_exception gone"},
    {TOP KEY MPI_FIRST MPI_LAST, 2, "python_exception"},
    {RANK(1) ELASTIC "Sending process 8 closing signal SIGTERM\n", 1, "gpu_out_of_memory gone"},
    {RANK(1) ELASTIC "Sending process 8 closing signal SIGTERM\n" ELASTIC
                     "failed (exitcode: 1) local_rank: 1\n",
     1, "gpu_out_of_memory"},
};

START_TEST(only_a_death_that_no_work_follows_stands)
{
    for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
        assert_shows(errors[i].log, errors[i].task_count, errors[i].expected);
}
END_TEST

START_TEST(an_error_stands_however_long_it_and_what_follows_it_are)
{
    assert_shows(repeated(TOP, FRAME("/home/a/layers/number_@/model.py", "forward"), 100, OOM), 1,
                 "gpu_out_of_memory");
    assert_shows(repeated("tick 0\n" TOP OOM, "tick @\n", 2000, ""), 1, "gpu_out_of_memory");
    assert_shows(repeated(TOP OOM, STEP(@), 2000, ""), 1, "-");
    assert_shows(repeated(TOP OOM, EXITED("task @"), 30, EXITED("task 0")), 31,
                 "gpu_out_of_memory");
}
END_TEST

START_TEST(work_is_output_that_is_new)
{
    static const struct {
        const char *before;
        const char *added;
        bool shows_work;
    } cases[] = {
        {STEP(1), STEP(2), true},
        {STEP(1), STEP(1), false},
        {"mesh read\n", "solver built\n", true},
        {"mesh read\n", WARNING, false},
        {"mesh read\n", "ERROR: no font\n", false},
        {"mesh read\n", "....", false},
        {BAR(5, 10) "\r", BAR(6, 11) "\r", true},
        {BAR(5, 10) "\r", BAR(5, 11) "\r", false},
        {"10:00:01 queue holds 3\n", "10:00:02 queue holds 4\n", false},
        {"10:00:01 file 3 of 9\n", "10:00:02 file 4 of 9\n", true},
        {"10:00:01 step 3, 5s\n", "10:00:02 step 3, 6s\n", false},
        {"I0101 10:00:01.1 7 a.py:3] step 3\n", "I0101 10:00:02.1 7 a.py:3] step 4\n", true},
        {"GPU util 99% mem 3.5\n", "GPU util 98% mem 3.5\n", false},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct watcher watcher = {.log = repeated(cases[i].before, "", 0, cases[i].added)};

        look(&watcher, strlen(cases[i].before));
        look(&watcher, strlen(watcher.log));
        ck_assert_msg(watcher.news.shows_work == cases[i].shows_work, "%s", watcher.log);
    }
}
END_TEST

#define LAMMPS "   Step   Temp   E_pair   Press\n"

static const struct {
    const char *before;
    const char *line;
    int count;
    const char *after;
    const char *summary; /* its end */
} numbers[] = {
    {STEP(0), "step @ loss nan\n", 10, "", "loss turn to NaN"},
    {STEP(0), "step @ loss nan\n", 9, "", NULL},
    {"", "step @ loss nan\n", 12, "", NULL},
    {STEP(0), "step @ loss nan\n", 12, STEP(13), NULL},
    {STEP(0), "step @ loss nan\nstep @ loss 0.5\n", 12, "", NULL},
    {STEP(0), "step @ loss nan\n", 12, "mse_loss 3\nmse_loss 2\nmse_loss 1\n", NULL},
    {STEP(0), "step @ loss nan\n", 12, "saved the model\n", "loss turn to NaN"},
    {STEP(0), "[rank@]: step 1 loss nan\n", 12, "", NULL},
    {"[rank1]: loss 2\n", "[rank@]: loss nan\n", 12, "", NULL},
    {"[rank1]: loss 2\n", "[rank1]: loss nan\n[rank2]: loss nan\n", 10, "", "loss turn to NaN"},
    {"", "epoch @ loss=0.5 val_loss=nan best_loss=inf\n", 12, "", NULL},
    {"best_loss=3\n", "epoch @ best_loss=inf\n", 12, "", NULL},
    {"loss 1\n", "loss nanoGPT /loss/nan/@ loss info loss=nan.ckpt loss inference\n", 12, "", NULL},
    {"Loss: 2.5\n", "Loss: NaN\n", 10, "", "loss turn to NaN"},
    {"[0]\ttrain-logloss:0.6\n", "[@]\ttrain-logloss:nan\n", 10, "", "loss turn to NaN"},
    {"Epot = -3.1 eV\n", "Epot = nan eV\n", 10, "", "energy turn to NaN"},
    {"train/loss=2\n", "train/loss=-inf\n", 10, "", "loss become infinite"},
    {"loss tensor(2.1)\n", "loss tensor(nan, device='cuda:0')\n", 10, "", "loss turn to NaN"},
    {"Loss at step 0: 2\n", "Loss at step @: nan\n", 10, "", "loss turn to NaN"},
    {"{'loss': 2.1}\n", "{'loss': nan, 'epoch': 0.@}\n", 10, "", "loss turn to NaN"},
    {"{'loss': 2.1}\n", "{'loss': 0.0, 'grad_norm': nan}\n", 10, "", "loss turn to NaN"},
    {"{'loss': 2.1}\n", "{'loss': 0.01, 'grad_norm': nan}\n", 10, "", NULL},
    {"| lm loss: 2.1E+00 |\n", " iteration @/ 500 | lm loss: NAN | loss scale: 1.0 |\n", 10, "",
     "loss turn to NaN"},
    {"- loss: 2.1\n", "\r\033[1m@/90\033[0m ━━ 1s 2ms/step - loss: nan", 10, "\n",
     "loss turn to NaN"},
    {"1it/s, loss=2, val_loss=2]\n", "\r 5%|# | @/90 [00:01<00:09, 1it/s, loss=nan, val_loss=2]",
     10, "\n", "loss turn to NaN"},
    {"1it/s, loss=2, val_loss=2]\n", "\r 5%|# | @/90 [00:01<00:09, 1it/s, loss=2, val_loss=nan]",
     12, "\n", NULL},
    {"50/50 - loss: 2.1\n", "Epoch @/90\n50/50 - 3s - loss: nan\n", 10, "", "loss turn to NaN"},
    {"50/50 - loss: 2.1\n", "Epoch 7/90\n50/50 - @s - loss: nan\n", 12, "", NULL},
    {"1it/s, loss=2]\n", "\r 5%|# | 5/90 [00:@<00:09, 1it/s, loss=nan]", 12, "\n", NULL},
    {"GAMG:  Solving for p, Initial residual = 1\n",
     "GAMG:  Solving for p, Initial residual = -nan\ndiagonal:  Solving for rho, Initial residual "
     "= 0\n",
     10, "", "residual turn to NaN"},
    {" total energy = -15.8 Ry\n", " total energy =   NaN Ry\n", 10, "", "energy turn to NaN"},
    {" SCF Done:  E(RB3LYP) =  -76.4\n", " SCF Done:  E(RB3LYP) =  NaN\n", 10, "",
     "energy turn to NaN"},
    {LAMMPS "0 1.4 -6.7 5\n", "@00 -nan -nan -nan\n", 10, "", "energy turn to NaN"},
    {LAMMPS "0 1.4 -6.7 5\n", "@00 1.4 -6.7 -nan\n", 10, "", NULL},
};

START_TEST(a_number_that_stays_no_number_has_diverged)
{
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
        const char *log =
            repeated(numbers[i].before, numbers[i].line, numbers[i].count, numbers[i].after);
        const struct signature *found =
            diagnose(signatures, (struct run_log){.tail = span_of(log)}, FATAL_ERROR_AT_END)
                .signature;

        assert_shows(log, 1, numbers[i].summary ? "diverged" : "-");
        ck_assert_msg(!found == !numbers[i].summary, "%s", log);
        if (found)
            ASSERT_HAS(found->summary, numbers[i].summary);
    }
}
END_TEST

START_TEST(the_head_of_a_log_shows_that_its_loss_was_a_number)
{
    struct run_log log = {.tail = span_of(repeated("", "step @ loss nan\n", 20, ""))};

    ck_assert_ptr_null(diagnose(signatures, log, FATAL_ERROR_AT_END).signature);
    log.head = span_of(STEPS);
    ck_assert_str_eq(diagnose(signatures, log, FATAL_ERROR_AT_END).line, "step 20 loss nan");
    log.tail = span_of(repeated("", "step @ loss nan\n", 20, TOP KEY));
    ck_assert_str_eq(diagnose(signatures, log, FATAL_ERROR_AT_END).signature->id,
                     "python_exception");
}
END_TEST

#define ENDED(why)                                                                                 \
    "slurmstepd: error: *** JOB 1 ON n1 CANCELLED AT 2026-01-01T00:00:00 DUE TO " why " ***\n"
#define REQUEUED ENDED("JOB REQUEUE")
#define LOST_PEER TOP "RuntimeError: [gloo/pair.cc:534] Connection closed by peer [10.0.0.2]:7\n"

START_TEST(a_requeued_run_shows_only_an_error_of_its_own)
{
    static const char *const cases[][2] = {
        {TOP KEY REQUEUED, "python_exception"},
        {WARNING TOP KEY "train.py failed, requeueing\n" REQUEUED, "python_exception"},
        {SEGFAULT "Exit 139. Requeuing job 1 (attempt 2)\n" REQUEUED, "segmentation_fault"},
        {STEPS ENDED("PREEMPTION") TOP KEY "failed, requeueing\n" REQUEUED, "python_exception"},
        {TOP KEY REQUEUED STEPS ENDED("PREEMPTION"), "-"},
        {STEPS LOST_PEER REQUEUED, "rank_timeout"},
        {STEPS LOST_PEER ENDED("NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS"), "-"},
        {STEPS "Handling auto-requeue signal: 10\n" LOST_PEER "requeing job 1...\n" REQUEUED, "-"},
        {STEPS
         "submitit WARNING (2026) - Caught signal SIGUSR2 on n1: this job is timed-out.\n" LOST_PEER
             REQUEUED,
         "-"},
        {STEPS TOP "RuntimeError: DataLoader worker (pid 8) is killed by signal: User defined "
                   "signal 1.\n" REQUEUED,
         "-"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct run_log log = {.tail = span_of(cases[i][0])};
        const struct signature *found =
            diagnose(signatures, log, FATAL_ERROR_BEFORE_SIGNAL).signature;

        ck_assert_msg(strcmp(found ? found->id : "-", cases[i][1]) == 0, "%s", cases[i][0]);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("log_news");
    TCase *tests = sandbox_add_case(suite, "log_news");

    /* So that no search runs out of time. */
    tcase_add_checked_fixture(tests, fake_clock_start, NULL);
    tcase_add_checked_fixture(tests, load, unload);
    tcase_add_test(tests, only_a_death_that_no_work_follows_stands);
    tcase_add_test(tests, an_error_stands_however_long_it_and_what_follows_it_are);
    tcase_add_test(tests, work_is_output_that_is_new);
    tcase_add_test(tests, a_number_that_stays_no_number_has_diverged);
    tcase_add_test(tests, the_head_of_a_log_shows_that_its_loss_was_a_number);
    tcase_add_test(tests, a_requeued_run_shows_only_an_error_of_its_own);
    return suite;
}
