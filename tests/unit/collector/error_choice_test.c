/* Which error of a log is chosen, and what is said of it: its facts, location and excerpt. */
#include "collector/diagnose/diagnose.h"

#include "support/sandbox.h"
#include "support/test_main.h"

#define TRACEBACK "Traceback (most recent call last):\n"
#define FRAME(file, line, in, source)                                                              \
    "  File \"" file "\", line " #line ", in " in "\n    " source "\n"
#define TOP(line) TRACEBACK FRAME("/home/a/fit.py", line, "<module>", "main()")
#define INNER(line, source) TRACEBACK FRAME("/home/a/fit.py", line, "load", source)
#define LIBRARY FRAME("/env/lib/python3.11/site-packages/pandas/frame.py", 99, "get", "raise")
#define DURING "\nDuring handling of the above exception, another exception occurred:\n\n"
#define DIRECT "\nThe above exception was the direct cause of the following exception:\n\n"
#define KEY_ERROR TOP(7) "KeyError: 'lr'\n"
#define SAID_OF_KEY_ERROR "stopped with a KeyError at fit.py line 7"
#define RULE "--------------------------------------------------------------------------\n"
#define TIMED_OUT                                                                                  \
    "slurmstepd: error: *** JOB 1 ON n CANCELLED AT 2026-01-01T00:00:00 DUE TO TIME LIMIT ***\n"
#define OOM_NOTICE "slurmstepd: error: Detected 2 oom_kill events in StepId=1.batch\n"
#define OPENACC                                                                                    \
    "Current file:  /a/flow.f90\n    function: step\n    line:  12\nThis file was compiled: "      \
    "-acc=gpu\n"
#define JULIA_ERROR "ERROR: LoadError: DivideError: integer division\n"
#define CRASH_REPORT(path) "** This crash report has been saved to disk as " path " **\n"
#define SHELL "/var/spool/slurmd/job1/slurm_script: line 3: "
#define BAR(percent) "\r" #percent "%|##   | " #percent "/100 [00:01<00:01, 9.5it/s]"

static void destroy(void *signatures)
{
    signatures_destroy(signatures);
}

static struct diagnosis diagnose_with(const char *site, const char *log, enum strictness strictness)
{
    struct error err;

    if (site)
        sandbox_write("site.txt", site);

    struct signatures *signatures = signatures_load(site ? "site.txt" : NULL, &err);

    ck_assert_msg(signatures, "%s", err.text);
    sandbox_defer(destroy, signatures);
    return diagnose(signatures, (struct run_log){.tail = span_of(log)}, strictness);
}

static const char *summary_of(struct diagnosis found)
{
    struct buffer summary = {0};

    if (!found.signature)
        return "-";
    facts_summary(found.fact_summary, found.signature->summary, &found.facts, &summary);
    return sandbox_keep(buffer_take(&summary));
}

static const char *excerpt_of(struct diagnosis found)
{
    struct buffer text = {0};

    for (size_t i = 0; i < found.excerpt.count; i++)
        buffer_add_item(&text, "\n", found.excerpt.lines[i]);
    return sandbox_keep(buffer_take(&text));
}

static const char *const failed[][2] = {
    {"fit.py: error: unrecognized arguments: --rate=0.1\n",
     "gave fit.py arguments that it refuses, at --rate"},
    {"fit.py: error: unrecognized arguments: -phunter2\n", "gave fit.py arguments that it refuses"},
    {"fit.py: error: the following arguments are required: -d/--data\n",
     "did not give fit.py the option --data"},
    {SHELL "--epochs=3: command not found\n", "ran the option --epochs as if it were a command"},
    {SHELL "41 Segmentation fault      (core dumped) ./sim a\n",
     "crashed with a segmentation fault in sim"},
    {SHELL "41 Killed      KEY=hunter2 ./sim\n", "had a process killed"},
    {SHELL "[: : integer expression expected\n",
     "stopped with an error at line 3 of its batch script"},
    {"Error in eval(expr) : object 'meta' not found\nExecution halted\n",
     "used the object meta, which R could not find"},
    {"Exception in thread \"main\" java.lang.NullPointerException\n"
     "\tat java.base/java.util.Objects.check(Objects.java:2)\n\tat lab.Sim.step(Sim.java:88)\n",
     "stopped with a NullPointerException in Java at Sim.java line 88"},
    {"g++: error: main.cpp: No such file or directory\n", "could not find main.cpp"},
    {"FATAL:   could not open image /a/tools.sif: failed to retrieve path\n",
     "could not start its container, because it could not open tools.sif"},
    {"ModuleNotFoundError: No module named 'hf_transfer'\n",
     "could not import the Python module hf_transfer"},
    /* Neither a key, a message, nor a secret that its line repeats becomes a fact. */
    {TOP(7) "KeyError: 'smith.csv: No such file or directory'\n",
     "could not find a file or folder at fit.py line 7"},
    {TOP(7) "ValueError: john.smith not found\n", "stopped with a ValueError at fit.py line 7"},
    {TOP(7) "ValueError: smith: command not found\n", "could not find a command"},
    {TOP(7) "FileNotFoundError: no record of\n   smith/john\n",
     "could not find a file or folder at fit.py line 7"},
    {"token=hunter2 sh: hunter2: command not found\n", "could not find a command"},
    /* The place */
    {TOP(7) LIBRARY "KeyError: 'a'\n", SAID_OF_KEY_ERROR},
    {TOP(7) FRAME("io.py", 3, "f", "x[9]") "IndexError: 9\n",
     "stopped with an IndexError at io.py line 3"},
    {TRACEBACK FRAME("/var/spool/slurmd/job1/slurm_script", 4, "<module>", "f()") LIBRARY
     "json.decoder.JSONDecodeError: empty\n",
     "stopped with a JSONDecodeError"},
    {"  File \"a.py\", line 2\n    print 1\n          ^\nSyntaxError: invalid syntax\n",
     "has a Python syntax error at a.py line 2"},
    {TOP(7) "ValueError: skipping is not allowed\n", "stopped with a ValueError at fit.py line 7"},
    {"run.sh: line 2: OUT: unbound variable\n",
     "read the unset shell variable OUT at run.sh line 2"},
    {SHELL "OUT: unbound variable\n", "read the unset shell variable OUT"},
    {"At line 12 of file md.f90 (unit = 9)\nFortran runtime error: End of file\n",
     "stopped with a Fortran runtime error at md.f90 line 12"},
    {"ERROR: LoadError: BoundsError: at [9]\nStacktrace:\n [1] getindex\n   @ ./array.jl:8\n"
     " [2] top-level scope\n   @ ~/a.jl:4\n",
     "stopped with a BoundsError in Julia at a.jl line 4"},

    /* What is missing */
    {TOP(1) "ModuleNotFoundError: No module named 'einops'\n",
     "could not import the Python module einops"},
    {TOP(1) "ModuleNotFoundError: No module named '@here <b>'\n", "could not find a Python module"},
    {SHELL "samtools: command not found\n", "could not find the command samtools"},
    {"./a: error while loading shared libraries: libm9.so.3: cannot open shared object file\n",
     "could not load the shared library libm9.so.3"},
    {"Error in library(sf) : there is no package called ‘sf’\nExecution halted\n",
     "could not find the R package sf"},
    {TOP(7) "FileNotFoundError: [Errno 2] No such file or directory: 'data/a.csv'\n",
     "could not find a.csv at fit.py line 7"},
    {"Error in file(file, \"rt\") : cannot open the connection\nCalls: read.csv -> file\n"
     "In addition: Warning message:\nIn file(file, \"rt\") :\n"
     "  cannot open file 'in/b.csv': No such file or directory\nExecution halted\n",
     "could not find b.csv"},
    {"a.c:1:10: fatal error: mesh.h: No such file or directory\ncompilation terminated.\n"
     "make: *** [<builtin>: a] Error 1\n",
     "could not compile, because mesh.h is missing"},
    {"/usr/bin/ld: cannot find -lmesh: No such file or directory\n"
     "collect2: error: ld returned 1 exit status\nmake: *** [<builtin>: a] Error 1\n",
     "could not link, because the library mesh is missing"},
    {"[E::hts_open_format] Failed to open file a.bam\nsamtools sort: failed to create \"a.bam\": "
     "File exists\n",
     "stopped with an error"},
    {"Lmod has detected the following error: The following module(s) are unknown:\n\"gsl/9\"\n\n"
     "Also make sure that all modulefiles written in TCL start with the string\n#%Module\n",
     "could not load the module gsl/9"},
    {"Error in rule align:\n    jobid: 0\n    shell:\n        bwa || echo 'ERROR: a'\n\n"
     "Exiting because a job execution failed. Look above for error message\n",
     "failed in the rule align"},
    {"ERROR ~ Error executing process > 'RNA:TRIM (a)'\nCaused by:\n  Process `RNA:TRIM (a)` "
     "terminated with an error exit status (1)\nCommand executed:\n  trim a\nCommand error:\n"
     "  a has one read\nWork dir:\n  /w/1\n",
     "failed in the process TRIM"},

    /* The first error of the final run of errors */
    {KEY_ERROR SHELL "--seed: command not found\n", SAID_OF_KEY_ERROR},
    {SHELL "nvidia-smi: command not found\n" KEY_ERROR, SAID_OF_KEY_ERROR},
    {KEY_ERROR TOP(9) "RuntimeError: the reader stopped\n", SAID_OF_KEY_ERROR},
    {TOP(9) "RuntimeError: no\nepoch 1\n" KEY_ERROR, SAID_OF_KEY_ERROR},
    {"a: /lib/libc.so.6: version `GLIBC_2.34' not found\nSegmentation fault\n",
     "needs a newer libc.so.6"},
    {KEY_ERROR "slurmstepd: error: Detected 1 oom_kill event in StepId=1.0\n", "ran out of memory"},
    {INNER(3, "x[0]") "IndexError: 0\n" DIRECT TOP(7) "RuntimeError: could not load\n",
     "stopped with an IndexError at fit.py line 3"},
    {INNER(3, "cache[k]") "IndexError: 0\n" DURING KEY_ERROR, SAID_OF_KEY_ERROR},
    {INNER(3, "open(cache)") "FileNotFoundError: a\n" DURING KEY_ERROR, SAID_OF_KEY_ERROR},
    {TRACEBACK LIBRARY "KeyError: 'lr'\n" DIRECT KEY_ERROR, SAID_OF_KEY_ERROR},
    {"multiprocessing.pool.RemoteTraceback:\n\"\"\"\n" INNER(
         3, "f()") "KeyError: 'lr'\n\"\"\"\n" DIRECT KEY_ERROR,
     "stopped with a KeyError at fit.py line 3"},
    {TOP(9) "KeyError: Caught KeyError in DataLoader worker process 0.\nOriginal " KEY_ERROR,
     SAID_OF_KEY_ERROR},
    {"Exception in thread \"main\" java.lang.RuntimeException: a\n\tat a.B.main(B.java:3)\n"
     "Caused by: java.lang.NullPointerException\n\t... 1 more\n",
     "stopped with a NullPointerException in Java"},
    {RULE "mpirun noticed that process rank 5 with PID 7 on node c exited on signal 9.\n" RULE,
     "had a process killed"},
    {"\rRead 2 MB     Error in x[[k]] : subscript out of bounds\n", "stopped with an error in R"},
    {KEY_ERROR "rank 0 up\n" TIMED_OUT, SAID_OF_KEY_ERROR},
    {"epoch 1\n" TIMED_OUT INNER(3, "f()") "FileNotFoundError: a\n", "-"},
    {TOP(9) "ValueError: a\n" TIMED_OUT "started again\n" KEY_ERROR, SAID_OF_KEY_ERROR},

    {INNER(3, "import a") "ValueError: no plugin\n" KEY_ERROR, SAID_OF_KEY_ERROR},
    {TRACEBACK FRAME("/usr/lib/python3.11/threading.py", 9, "_bootstrap_inner", "run()")
         FRAME("feed.py", 4, "read", "f()") "IndexError: 0\n" KEY_ERROR,
     "stopped with an IndexError at feed.py line 4"},
    {TOP(1) "ModuleNotFoundError: No module named 'a'\n" TOP(
         1) "ModuleNotFoundError: No module named 'b'\n",
     "could not import the Python module a"},
    {"Lmod has detected the following error: These module(s) or extension(s) exist\n"
     "but cannot be loaded as requested: \"R/4\"\n   Try: \"module spider R/4\"\n",
     "could not load the module R/4"},

    /* Errors that look alike */
    {"execvp error on file ./sim (Permission denied)\n", "was not allowed to run sim"},
    {"execvp error on file ./sim (No such file or directory)\n", "could not find the command sim"},
    {OPENACC, "stopped with an OpenACC error at flow.f90 line 12"},
    {OPENACC "Rebuild this file with -gpu=cc80\n",
     "uses a build that does not fit the GPU or its driver"},
    {TRACEBACK FRAME("/sw/easybuild/bin/arch.py", 2, "<module>",
                     "f()") "KeyError: 'os'\n" JULIA_ERROR,
     "stopped with a DivideError in Julia"},
    {TRACEBACK FRAME("/sw/easybuild/software/trim/trim.py", 2, "<module>",
                     "f()") "KeyError: 'a'\n" JULIA_ERROR,
     "stopped with a KeyError at trim.py line 2"},
    {KEY_ERROR JULIA_ERROR, SAID_OF_KEY_ERROR},
    {"# noon: ERROR: the sheet has no rows\n", "stopped with an error"},
    {"reading\n# stop on any error: see below\n", "-"},
    {"#\n#  SIGSEGV (0xb) at pc=0x1, pid=7\n#\n", "crashed with a segmentation fault"},
    {"epoch 1\n" TIMED_OUT OOM_NOTICE, "ran out of memory"},
    {"epoch 1\n" TIMED_OUT OOM_NOTICE "started again\nreading\n" KEY_ERROR, SAID_OF_KEY_ERROR},
    {CRASH_REPORT("/a/dump.1") TIMED_OUT, "crashed, and wrote a crash report"},
    {CRASH_REPORT("/a/ServiceHost/dump.1") TIMED_OUT, "-"},

    /* Particular programs */
    {TOP(9) "nbclient.exceptions.CellExecutionError: in this cell:\nCell In[2], line 1\n----> 1 "
            "x[9]\n\nIndexError: 9\n",
     "stopped with an IndexError"},
    {"run.sh: 4: .: Can't open ./paths\n", "could not find paths"},
    {"run.sh: 4: cd: can't cd to /a/run7\n", "could not find run7"},
    {RULE "A process or daemon was unable to complete a TCP connection\nto n2\n" RULE,
     "had ranks that could not reach each other over the network"},
    {"[n1] mca_btl_tcp_frag_send: writev error (0x10, 80)\n\tBad address(1)\n[n1:7] send.c:3 "
     "FATAL\n",
     "gave MPI a buffer that is not valid"},
    {"Error in rule sort:\n    shell:\n        tr '\n' ' '\n    (command exited with non-zero exit "
     "code)\n",
     "failed in the rule sort"},
    {"a: /lib/libc.so.6: version `GLIBC_2.34' not found\nThere was a crash.\nThis is the entire "
     "stack trace of all threads:\n *** Break *** segmentation violation\n",
     "needs a newer libc.so.6"},
    {"File ~/fit.py:7, in load(a)\n      6 b = 1\n----> 7 c[a]\n\nFile "
     "/env/site-packages/t.py:1200, in get(k)\n-> 1200 raise KeyError(k)\n\nKeyError: 'lr'\n",
     SAID_OF_KEY_ERROR},
    {"Error using readtable (line 9)\nThe sheet\nhas no\nrows.\n\nError in fit (line 4)\n",
     "stopped with an error in MATLAB at fit line 4"},
    {"Error using check (line 9)\nNo rows.\n\nError in fit (line 4)\n",
     "stopped with an error in MATLAB at check line 9"},
    {"a.o: undefined reference to `mesh::Grid::refine(int)'\n",
     "could not link, because nothing defines refine"},
    {"a.o: undefined reference to `std::vector<int>::at(int)'\n", "failed to compile something"},
    {"libm9.so: undefined reference to `std::f()@GLIBCXX_3.4.30'\n",
     "needs a newer system library"},

    /* No error word */
    {"reading\nThe folder is not empty, pass --force\n", "stopped with a complaint"},
    {"The folder is not empty, pass --force\nreading the second sheet\n", "-"},
    {"a\nLoading required package: sf\n", "-"},
    {"the sheet lists 3 plates, and the run has four\n", "stopped with a complaint"},
    {"Loading the five sample sheets from disk\n", "-"},
};

START_TEST(the_summary_names_the_error_of_a_failed_job)
{
    ck_assert_str_eq(summary_of(diagnose_with(NULL, failed[_i][0], ERROR_NEAR_END)), failed[_i][1]);
}
END_TEST

static const char *const completed[][2] = {
    {KEY_ERROR RULE "Primary job  terminated normally, but 1 process returned\na non-zero exit "
                    "code.\n" RULE,
     SAID_OF_KEY_ERROR},
    {KEY_ERROR RULE "Results\nare in out\n" RULE, "-"},
    {TOP(7) "KeyError: one of:\na\nb\nPlease choose again.\n", SAID_OF_KEY_ERROR},
    {TOP(7) "KeyError: one of:\na\nepoch 1\n", "-"},
    {BAR(10) KEY_ERROR BAR(11) "\nJob finished at noon\n", SAID_OF_KEY_ERROR},
    {BAR(10) KEY_ERROR BAR(100) "\n", "-"},
    {KEY_ERROR BAR(11) BAR(12) BAR(13) BAR(14), "-"},
    {KEY_ERROR "Training finished after 3 seconds\n", SAID_OF_KEY_ERROR},
    {INNER(7, "f()") "KeyError: 'lr'\nTraining finished after 3 seconds\n", "-"},
    {"ERROR:root:no plot\n" KEY_ERROR "Training finished after 3 seconds\n", "-"},
    {"epoch 1\n" TIMED_OUT INNER(3, "f()") "FileNotFoundError: a\n", "-"},
    {TRACEBACK LIBRARY "EOFError\n", "-"},
    {INNER(3, "f()") LIBRARY "EOFError\n", "stopped with an EOFError at fit.py line 3"},
    {"MeanAbsoluteError: 0.21\n", "-"},
    {TIMED_OUT OOM_NOTICE "saved\n", "-"},
    {"# ERROR: no plot\n", "-"},
    {"The folder is not empty, pass --force\n", "-"},
};

START_TEST(only_the_rest_of_an_error_may_follow_it_in_a_completed_job)
{
    struct diagnosis found = diagnose_with(NULL, completed[_i][0], FATAL_ERROR_AT_END);

    ck_assert_str_eq(summary_of(found), completed[_i][1]);
    ck_assert(found.signature || found.excerpt.count == 0);
}
END_TEST

static const struct {
    const char *log;
    const char *location;
    const char *excerpt;
} excerpts[] = {
    {"reading\n" TOP(7) LIBRARY "ValueError: password=hunter2 is one of:\n  a\n  b\n  c\n  d\n",
     "/home/a/fit.py:7",
     "File \"/home/a/fit.py\", line 7, in <module>\nmain()\n"
     "ValueError: password=*** is one of:\na\nb\nc"},
    {TOP(7) "MemoryError\n", "/home/a/fit.py:7",
     "File \"/home/a/fit.py\", line 7, in <module>\nmain()\nMemoryError"},
    {"step 1\nthe grid is odd\n" RULE "MPI_ABORT was invoked on rank 1\n" RULE, "",
     "the grid is odd\nMPI_ABORT was invoked on rank 1"},
    {"a\nb\nc\nd\ne\nf\ng token=1\n----\nsrun: error: n1: task 0: Exited with exit code 1\n", "",
     "b\nc\nd\ne\nf\ng token=***"},
    {TRACEBACK FRAME("/etc/site.py", 2, "<module>", "f()") "KeyError: 'os'\n" JULIA_ERROR, "",
     "ERROR: LoadError: DivideError: integer division"},
    {"File ~/fit.py:7, in f()\n      6 b = 1\n----> 7 c[a]\n\nKeyError: 1\n", "~/fit.py:7",
     "File ~/fit.py:7, in f()\n----> 7 c[a]\nKeyError: 1"},
    {"Cell In[2], line 1\n----> 1 c[a]\n      2 b = 1\n\nKeyError: 1\n", "",
     "----> 1 c[a]\nKeyError: 1"},
    {"epoch 1\nepoch 2\nsaving\n", "", "epoch 2\nsaving"},
};

START_TEST(the_excerpt_is_the_error_or_else_the_last_lines)
{
    struct diagnosis found = diagnose_with(NULL, excerpts[_i].log, ERROR_NEAR_END);

    ck_assert_str_eq(found.location, excerpts[_i].location);
    ck_assert_str_eq(excerpt_of(found), excerpts[_i].excerpt);
}
END_TEST

static const char *const long_traces[][3] = {
    {"Exception in thread \"main\" java.lang.StackOverflowError\n",
     "\tat org.example.trees.Walker.visitEveryChildOfThisNodeInTurn(Walker.java:1234)\n",
     "stopped with a StackOverflowError in Java"},
    {KEY_ERROR, "srun: error: node-0001.cluster.example: task 1: Exited with exit code 1\n",
     SAID_OF_KEY_ERROR},
    {KEY_ERROR, "the next sample was read from its file, and was written to the other one\n", "-"},
};

START_TEST(a_long_trace_is_read_to_its_start)
{
    const char *log =
        sandbox_format("%s%s", long_traces[_i][0], sandbox_repeat(long_traces[_i][1], 1200));

    ck_assert_uint_gt(strlen(log), LOG_FIRST_JUDGED_BYTES + LOG_CONTEXT_BYTES);
    ck_assert_str_eq(summary_of(diagnose_with(NULL, log, ERROR_NEAR_END)), long_traces[_i][2]);
    ck_assert_str_eq(summary_of(diagnose_with(NULL, log, FATAL_ERROR_AT_END)), long_traces[_i][2]);
}
END_TEST

START_TEST(nothing_is_read_beyond_the_limit)
{
    const char *log =
        sandbox_format(KEY_ERROR "WARNING: %s\n", sandbox_repeat("so on...", LOG_JUDGED_BYTES / 8));

    ck_assert_str_eq(summary_of(diagnose_with(NULL, log, ERROR_NEAR_END)), "-");
}
END_TEST

START_TEST(a_sites_signature_has_facts_but_none_that_it_masks)
{
    static const char site[] = "[purged]\nsummary = lost a file\nfact_summary = lost {file}\n"
                               "fact_advice = Recall {file}.\nmatch = purged: (?<file>\\S+)\n"
                               "[secret]\nmatch = patient\\d+|^lab_\\w+$\n";
    struct diagnosis found = diagnose_with(site, "purged: /scratch/a.nc\n", ERROR_NEAR_END);

    ck_assert_str_eq(summary_of(found), "lost a.nc");
    ck_assert_str_eq(found.fact_advice, "Recall {file}.");
    found = diagnose_with(site, "purged: /scratch/patient7.nc\n", ERROR_NEAR_END);
    ck_assert_str_eq(summary_of(found), "lost a file");
    ck_assert_ptr_null(found.fact_advice);
    found = diagnose_with(site, "purged: /scratch/lab_key\n", ERROR_NEAR_END);
    ck_assert_str_eq(summary_of(found), "lost a file");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("error_choice");
    TCase *tests = sandbox_add_case(suite, "error_choice");

    /* So that no search runs out of time. */
    tcase_add_checked_fixture(tests, fake_clock_start, NULL);
    tcase_add_loop_test(tests, the_summary_names_the_error_of_a_failed_job, 0, ROWS(failed));
    tcase_add_loop_test(tests, only_the_rest_of_an_error_may_follow_it_in_a_completed_job, 0,
                        ROWS(completed));
    tcase_add_loop_test(tests, the_excerpt_is_the_error_or_else_the_last_lines, 0, ROWS(excerpts));
    tcase_add_loop_test(tests, a_long_trace_is_read_to_its_start, 0, ROWS(long_traces));
    tcase_add_test(tests, nothing_is_read_beyond_the_limit);
    tcase_add_test(tests, a_sites_signature_has_facts_but_none_that_it_masks);
    return suite;
}
