/* The collector's pure parts, and its way of running commands. */

#include "collector/capture_directory.h"
#include "collector/job_list.h"
#include "collector/listing.h"
#include "collector/program.h"
#include "common/capture/stream.h"
#include "support/sandbox.h"
#include "support/test_main.h"

#define SUBMITTED "2026-01-02T03:04:05"

static const struct entry_header no_memory = {.captured_at = 1767323045};

static const char *queue_line(int id, const char *state, int restarts, const char *exit_code)
{
    return sandbox_format("%d|1001|%s|%d|" SUBMITTED "|%s|" SUBMITTED "|" SUBMITTED
                          "|1:05|1-00:00:00|%d|N/A|main|node1|alice|\n",
                          id, state, restarts, exit_code, id);
}

static struct squeue_row squeue_row_of(const char *line)
{
    struct squeue_row row;

    ck_assert(squeue_row_parse(span_of(line), &row));
    return row;
}

static const char *record_of(int id, const char *name, const char *comment)
{
    return sandbox_format(
        "JobId=%d JobName=%s\n   UserId=alice(1001) GroupId=alice(1001) MCS_label=N/A\n"
        "   JobState=FAILED Reason=NonZeroExitCode Dependency=(null)\n"
        "   Requeue=1 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=3:0\n"
        "   RunTime=00:01:05 TimeLimit=1-00:00:00 TimeMin=N/A\n"
        "   SubmitTime=" SUBMITTED " EligibleTime=" SUBMITTED "\n"
        "   Command=/true/job.sh\n   WorkDir=/true\n   Comment=%s \n"
        "   StdErr=/true/err\n   StdIn=/dev/null\n   StdOut=/true/out\n   Power=\n\n",
        id, name, comment);
}

static const struct {
    const char *printed;
    const char *written;
} exit_codes[] = {
    {"768", "ExitCode=3:0"}, {"9", "ExitCode=0:9"},   {"253", "ExitCode=0:125"},
    {"0", "ExitCode=0:0"},   {"3:0", "ExitCode=3:0"}, {"0:15", "ExitCode=0:15"},
};

START_TEST(a_minimal_record_holds_what_squeue_said)
{
    struct squeue_row row = squeue_row_of(queue_line(7, "FAILED", 2, exit_codes[_i].printed));
    struct capture_entry entry = {0};

    ck_assert(entry_from_row(&entry, &row, NULL, no_memory));
    ASSERT_HAS(entry.text.data, sandbox_format("Restarts=2 %s\n", exit_codes[_i].written));
    ASSERT_HAS(entry.text.data, "RunTime=00:01:05 TimeLimit=1-00:00:00\n");
    ck_assert_int_eq(entry.summary.class, STATE_ENDED);
    buffer_free(&entry.text);
}
END_TEST

START_TEST(a_record_from_accounting_has_its_fields_each_on_one_line)
{
    static const char *const columns[SACCT_COLUMN_COUNT] = {
        "28",      "27+1",     "1001",         "alice",      "FAILED", "3:0", SUBMITTED, SUBMITTED,
        SUBMITTED, "00:01:05", "01:00:00",     "",           "",       "",    "node1",   "main",
        "lab",     "normal",   "cpu=2,node=1", "a\nJobId=8", "/work"};
    struct sacct_run run = {.id = 28, .state = span_of("FAILED")};
    struct capture_entry entry = {0};

    for (size_t i = 0; i < SACCT_COLUMN_COUNT; i++)
        run.columns[i] = span_of(columns[i]);

    struct squeue_row row = sacct_run_row(&run);

    ck_assert(entry_from_accounting(&entry, &row, NULL, &run, no_memory));
    ck_assert_str_eq(strstr(entry.text.data, "JobId="),
                     "JobId=28 HetJobId=27 HetJobOffset=1 JobName=a JobId:8\n"
                     "   UserId=alice(1001) GroupId=(null)\n"
                     "   Priority=0 Account=lab QOS=normal\n"
                     "   JobState=FAILED\n"
                     "   Restarts=0 ExitCode=3:0\n"
                     "   RunTime=00:01:05 TimeLimit=01:00:00\n"
                     "   SubmitTime=" SUBMITTED "\n"
                     "   StartTime=" SUBMITTED " EndTime=" SUBMITTED "\n"
                     "   Partition=main\n"
                     "   NodeList=node1\n"
                     "   Source=sacct\n"
                     "   NumNodes=1 NumCPUs=2\n"
                     "   AllocTRES=cpu=2,node=1\n"
                     "   WorkDir=/work\n\n");
    buffer_free(&entry.text);
}
END_TEST

/* Every record has a line of its own. A job's id in another's comment puts it in doubt. */
static const struct {
    const char *before;
    const char *after;
    const char *listing;
    const char *found; /* for jobs 1 to 3: E exact, C perhaps cut, - in doubt or unknown */
} listings[] = {
    {"123", "123", "JobId=1 a\nJobId=2 b\nJobId=3 c\n", "EEE"},
    {"123", "123", "JobId=1 a\nJobId=3 forged\nJobId=2 b\nJobId=3 c\n", "CC-"},
    {"123", "123", "JobId=1 a JobId=3 \n JobId=3 \nJobId=2 b\nJobId=3 c\n", "EEE"},
    {"12", "12", "JobId=1 a\nJobId=3 forged\nJobId=2 b\n", "CE-"},
    {"123", "12", "JobId=1 a\nJobId=3 forged, and purged\nJobId=2 b\n", "CE-"},
    {"12", "321", "JobId=1 a\nJobId=3 forged, then submitted\nJobId=2 b\n", "CE-"},
    {"2122", "1221", "JobId=2 range\nJobId=1 a", "EE-"},
    {"1", "1", "No jobs in the system\n", "---"},
};

static void add_queue(struct job_list *list, enum moment moment, const char *ids)
{
    const char *text = "";
    struct error err;

    for (; *ids; ids++)
        text = sandbox_format("%s%s", text, queue_line(*ids - '0', "FAILED", 0, "768"));
    ck_assert_int_eq(job_list_add(list, moment, span_of(text), &err), 0);
}

static bool is_never_unchanged(void *context, const struct listed_job *job)
{
    (void)context, (void)job;
    return false;
}

START_TEST(a_start_is_true_only_if_it_is_the_one_of_a_job_known_throughout)
{
    struct job_list list = {0};
    struct listing listing = {&list, tmpfile(), .is_unchanged = is_never_unchanged};
    struct buffer text = {0};
    char found[] = "---";

    add_queue(&list, BEFORE, listings[_i].before);
    /* A byte at a time, since a read can end anywhere. */
    for (const char *at = listings[_i].listing; *at; at++) {
        buffer_append(&text, at, 1);
        listing_take(&listing, &text);
    }
    ck_assert(listing_finish(&listing, &text));
    add_queue(&list, AFTER, listings[_i].after);
    for (int id = 1; id <= 3; id++) {
        const struct listed_job *job = job_list_find(&list, id);

        bool exact = false;
        struct span record = job ? listing_record(&listing, job, &exact) : (struct span){0};

        if (record.start) {
            found[id - 1] = exact ? 'E' : 'C';
            ck_assert_ptr_null(span_find(record, "forged"));
        }
    }
    ck_assert_str_eq(found, listings[_i].found);
    listing_free(&listing);
    buffer_free(&text);
    job_list_free(&list);
}
END_TEST

START_TEST(the_output_for_an_array_gives_only_the_task_asked_for)
{
    struct span output = span_of("JobId=8 ArrayJobId=5 a\nJobId=5 ArrayJobId=5 b\nJobId=1 text\n"
                                 "JobId=9 ArrayJobId=5 c\n");

    ck_assert(
        span_is(listing_take_candidate(&output, 5), "JobId=5 ArrayJobId=5 b\nJobId=1 text\n"));
    ck_assert_ptr_null(listing_take_candidate(&output, 5).start);
}
END_TEST

static const char *const hostile_pieces[] = {
    "\n",
    "\n\n",
    "\r",
    " ",
    "\xFF\xFE",
    "JobId=7 JobName=x",
    "\nJobId=8 JobName=x",
    "JOB DETAILS FOR JOB 8\n\ncaptured Fri Jan  2 03:04:05 UTC 2026\n",
    "JOB\nDETAILS FOR JOB 8\n   Captured=now\n",
    "\n   UserId=alice(1001) GroupId=alice(1001)",
    "\n   UserId=root(0) GroupId=root(0)",
    "\n   JobState=COMPLETED Reason=None",
    "\n   Requeue=1 Restarts=0 BatchFlag=0 ExitCode=66:0",
    "\n   Command=/false",
    "\n   WorkDir=/false",
    "\n   StdErr=/false\n   StdIn=/false\n   StdOut=/false",
    "\nMaxRAM=1T\n",
};

static const char *hostile_text(unsigned *seed)
{
    const char *text = "";

    for (int count = rand_r(seed) % 12; count > 0; count--)
        text = sandbox_format("%s%s", text, hostile_pieces[rand_r(seed) % ROWS(hostile_pieces)]);
    return text;
}

START_TEST(no_name_or_comment_changes_another_line)
{
    struct squeue_row row = squeue_row_of(queue_line(7, "FAILED", 0, "768"));
    struct capture_entry entry = {0};
    unsigned seed = 1;

    for (int i = 0; i < 2000; i++) {
        const char *name = hostile_text(&seed);
        const char *record = record_of(7, name, hostile_text(&seed));

        ck_assert_msg(entry_from_record(&entry, &row, span_of(record), true, no_memory), "%s",
                      record);

        const char *text = entry.text.data;

        ck_assert_int_eq(test_count(text, "JobId="), 1);
        ck_assert_int_eq(test_count(text, "JOB DETAILS FOR JOB"), 1);
        ck_assert_msg(test_count(text, "\n") == 18, "%s", text);
        ASSERT_HAS(text, "\n   Command=/true/job.sh\n   WorkDir=/true\n   Comment=");
        ASSERT_HAS(text, "\n   StdErr=/true/err\n   StdIn=/dev/null\n   StdOut=/true/out\n");
        ck_assert_int_eq(entry.summary.used_memory, UNKNOWN);
    }
    buffer_free(&entry.text);
}
END_TEST

static const char *const disagreements[] = {
    "8|1001|FAILED|0|" SUBMITTED "|768|||||||||alice|",
    "7|100|FAILED|0|" SUBMITTED "|768|||||||||bob|",
    "7|1001|RUNNING|0|" SUBMITTED "|768|||||||||alice|",
    "7|1001|FAILED|1|" SUBMITTED "|768|||||||||alice|",
    "7|1001|FAILED|0|2026-01-02T03:04:06|768|||||||||alice|",
};

START_TEST(a_record_that_squeue_does_not_vouch_for_is_refused)
{
    struct squeue_row row = squeue_row_of(disagreements[_i]);
    struct span record = span_of(record_of(7, "name", "comment"));
    struct capture_entry entry = {0};

    ck_assert(!entry_from_record(&entry, &row, record, true, no_memory));
    buffer_free(&entry.text);
}
END_TEST

START_TEST(a_huge_text_is_cut)
{
    struct squeue_row row = squeue_row_of(queue_line(7, "FAILED", 0, "768"));
    struct span record = span_of(record_of(7, "name", sandbox_repeat("\n   Key=value", 100000)));
    struct capture_entry entry = {0};

    ck_assert(entry_from_record(&entry, &row, record, true, no_memory));
    ck_assert_uint_lt(entry.text.length, 6000);
    buffer_free(&entry.text);
}
END_TEST

/* What squeue would have said, and how the parser reads the record untouched. */
static void squeue_row_cb(void *line, const struct snapshot *snapshot, bool repeated)
{
    (void)repeated;
    *(const char **)line =
        sandbox_format("%s|0|%s|%d|%s||||||||||%s|", snapshot->job_id, snapshot->state,
                       (int)snapshot->restarts, snapshot->submitted_at, snapshot->user);
}

static const char *const real_listings[] = {
    "slurm-22.05/array.txt",      "slurm-22.05/heterogeneous.txt",
    "slurm-22.05/multi-node.txt", "slurm-22.05/srun-interactive.txt",
    "slurm-22.05/held.txt",       "slurm-22.05/path-with-spaces.txt",
    "slurm-24.11/array.txt",      "slurm-24.11/node-fail.txt",
    "slurm-24.11/multi-node.txt", "slurm-24.11/srun-interactive.txt",
};

START_TEST(flattening_keeps_all_that_an_ordinary_record_says)
{
    const char *at = sandbox_read(sandbox_format(CAPTURES_DIR "/%s", real_listings[_i]));
    struct stream *stream = stream_create();
    struct capture_entry entry = {0};
    int count = 0;

    for (; (at = strstr(at, "\nJobId=")); count++) {
        const char *end = strstr(++at, "\n\n");
        struct span record = {at, end ? end + 1 : at + strlen(at)};
        struct span uid = {strchr(strstr(at, "UserId="), '(') + 1, record.end};
        const char *line = NULL;
        struct entry_summary untouched;

        stream_begin(stream, (struct parser_sink){squeue_row_cb, .context = &line}, STREAM_START);
        stream_write(stream, record, ENDING_SETTLED);

        struct squeue_row row = squeue_row_of(line);

        row.uid = span_take_number(&uid);
        ck_assert(entry_summarise(record, &untouched));
        ck_assert(entry_from_record(&entry, &row, record, false, no_memory));
        ck_assert_int_eq(entry.summary.details_hash, untouched.details_hash);
    }
    ck_assert_int_gt(count, 2);
    stream_destroy(stream);
    buffer_free(&entry.text);
}
END_TEST

/* Each step is a state's letter, the restart count, and MiB in use or a dash. */
static const struct {
    const char *added;
    const char *kept;
} histories[] = {
    {"P0- R01 R02 R03", "R03"},
    {"P0- X0-", "P0- X0-"},
    {"R01 R09 R05 R04 G0- F0-", "R09 R04 F0-"},
    {"R05 R05 R0- F0-", "R05 R0- F0-"},
    {"R02 S0- F0-", "R02 S0- F0-"},
    {"R01 R02 F0- P1- R11 R12", "R02 F0- R12"},
    {"R01 G1- P1-", "R01 P1-"},
};

static void make_step(struct capture_entry *entry, char letter, int restarts, char memory)
{
    static const char letters[] = "PRSGFX";
    static const char *const states[] = {"PENDING",    "RUNNING", "SUSPENDED",
                                         "COMPLETING", "FAILED",  "CANCELLED"};
    const char *state = states[strchr(letters, letter) - letters];
    struct squeue_row row = squeue_row_of(queue_line(7, state, restarts, "0"));
    struct entry_header header = no_memory;

    struct usage usage = usage_none();

    usage.task_memory = (memory - '0') * (INT64_C(1) << 20);
    if (memory != '-')
        header.usage = &usage;
    ck_assert(entry_from_row(entry, &row, NULL, header));
}

static const char *with_entry(const char *file, struct capture_entry *entry)
{
    struct job_file parsed = job_file_parse(xstrdup(file));
    struct buffer out = {0};

    job_file_add(&parsed, buffer_span(&entry->text), entry->summary);
    job_file_write(&parsed, &out);
    job_file_free(&parsed);
    return sandbox_keep(buffer_take(&out));
}

START_TEST(a_file_keeps_what_a_late_reader_needs)
{
    struct capture_entry entry = {0};
    const char *file = "";
    const char *wanted = JOB_FILE_BANNER;

    for (struct span steps = span_of(histories[_i].added); steps.start;) {
        const char *step = span_split(&steps, ' ').start;

        make_step(&entry, step[0], step[1] - '0', step[2]);
        file = with_entry(file, &entry);
    }
    for (struct span steps = span_of(histories[_i].kept); steps.start;) {
        const char *step = span_split(&steps, ' ').start;

        make_step(&entry, step[0], step[1] - '0', step[2]);
        wanted = sandbox_format("%s%s", wanted, entry.text.data);
    }
    ck_assert_str_eq(file, wanted);
    buffer_free(&entry.text);
}
END_TEST

START_TEST(a_job_that_runs_for_ever_keeps_its_latest_ends)
{
    struct capture_entry entry = {0};
    const char *file = "";

    for (int restarts = 0; restarts < JOB_FILE_MAX_ENTRIES + 5; restarts++) {
        make_step(&entry, 'F', restarts, '-');
        file = with_entry(file, &entry);
    }
    ck_assert_int_eq(test_count(file, "JobState=FAILED"), JOB_FILE_MAX_ENTRIES);
    ASSERT_LACKS(file, "Restarts=4 ");
    ASSERT_HAS(file, "Restarts=5 ");
    buffer_free(&entry.text);
}
END_TEST

static const struct {
    const char *script;
    int64_t limit_ms;
    const char *reason;
} failures[] = {
    {"echo first >&2; echo second >&2; exit 1", WAIT_LIMIT_MS, "sh: first"},
    {"exit 4", WAIT_LIMIT_MS, "sh: exit status 4"},
    {"kill -TERM $$", WAIT_LIMIT_MS, "sh: ended by signal 15"},
    {"yes", WAIT_LIMIT_MS, "sh: more than 1 MiB of output"},
    {"sleep 600; true", 50, "sh: no answer in 0s"},
    {"exec >&- 2>&-; sleep 600", 50, "sh: no answer in 0s"},
    {"yes >&2", 50, "sh: no answer in 0s"},
};

START_TEST(a_command_that_fails_or_passes_a_limit_says_why)
{
    const char *argv[] = {"sh", "-c", failures[_i].script, NULL};
    struct program program = {argv, failures[_i].limit_ms, .limit_bytes = 1 << 20};
    struct output output = {0};
    struct error err;

    ck_assert_int_eq(program_run(&program, &output, &err), -1);
    ck_assert_str_eq(err.text, failures[_i].reason);
    output_free(&output);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("collect");
    TCase *tests = sandbox_add_case(suite, "collect");

    tcase_add_loop_test(tests, a_minimal_record_holds_what_squeue_said, 0, ROWS(exit_codes));
    tcase_add_test(tests, a_record_from_accounting_has_its_fields_each_on_one_line);
    tcase_add_loop_test(tests, a_start_is_true_only_if_it_is_the_one_of_a_job_known_throughout, 0,
                        ROWS(listings));
    tcase_add_test(tests, the_output_for_an_array_gives_only_the_task_asked_for);
    tcase_add_test(tests, no_name_or_comment_changes_another_line);
    tcase_add_loop_test(tests, a_record_that_squeue_does_not_vouch_for_is_refused, 0,
                        ROWS(disagreements));
    tcase_add_test(tests, a_huge_text_is_cut);
    tcase_add_loop_test(tests, flattening_keeps_all_that_an_ordinary_record_says, 0,
                        ROWS(real_listings));
    tcase_add_loop_test(tests, a_file_keeps_what_a_late_reader_needs, 0, ROWS(histories));
    tcase_add_test(tests, a_job_that_runs_for_ever_keeps_its_latest_ends);
    tcase_add_loop_test(tests, a_command_that_fails_or_passes_a_limit_says_why, 0, ROWS(failures));
    return suite;
}
