/* What a flag such as --ntfy keeps private: its URL, and a topic that nobody has chosen. */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/faults.h"
#include "support/herald.h"

static const struct process_options *at_home(const char *home)
{
    static const char *env[3];
    static const struct process_options options = {.env = env};

    env[0] = sandbox_format("HOME=%s", sandbox_absolute(home));
    env[1] = "XDG_STATE_HOME=";
    return &options;
}

static bool ps_shows(const struct process *process, const char *text)
{
    char line[4096];
    int fd = open(sandbox_format("/proc/%d/cmdline", (int)process_id(process)), O_RDONLY);
    ssize_t length = read(fd, line, sizeof(line));

    ck_assert_int_gt(length, 0);
    close(fd);
    return memmem(line, (size_t)length, text, strlen(text)) != NULL;
}

START_TEST(a_url_leaves_ps_and_still_serves_after_a_new_start)
{
    struct receiver *slack = RECEIVER(RECEIVER_SLACK);
    struct receiver *hook = RECEIVER(RECEIVER_WEBHOOK);

    fake_job_append(FAKE_JOB(1));
    faults_set(FAULT_NFS_HOST, 1);

    struct process *daemon =
        herald_start_with(faults_options(), ARGS("run", "captures", "--state-dir", "state",
                                                 "--slack", receiver_url(slack),
                                                 sandbox_format("--webh=%s", receiver_url(hook))));

    process_await_stderr(daemon, "sent job 1 ");
    ck_assert(ps_shows(daemon, "--slack"));
    ck_assert(!ps_shows(daemon, RECEIVER_URL_SECRET));
    process_signal(daemon, SIGBUS);
    process_await_stderr(daemon, "SIGBUS");
    fake_job_append(FAKE_JOB(2));
    receiver_await_job(slack, 2);
    receiver_await_job(hook, 2);
    ck_assert(!ps_shows(daemon, RECEIVER_URL_SECRET));
}
END_TEST

/* Runs until job 1 has been pushed. Returns the topic, once it has seen that it was printed. */
static const char *push_from(const char *home, const char *after_server)
{
    static struct receiver *phone;

    if (!phone)
        phone = RECEIVER(RECEIVER_NTFY);

    int before = receiver_accepted_count(phone);
    const char *server = sandbox_format("http://127.0.0.1:%d", receiver_port(phone));
    struct process *daemon =
        herald_start_with(at_home(home), ARGS("run", "captures", "--ntfy",
                                              sandbox_format("%s%s", server, after_server)));
    const char *topic =
        json_string_value(json_object_get(receiver_accepted(phone, before)->json, "topic"));

    process_stop(daemon);
    ASSERT_HAS(process_stderr(daemon), sandbox_format("\n  %s/%s\n", server, topic));
    return topic;
}

START_TEST(a_server_alone_gets_a_random_topic_that_is_kept_privately)
{
    glob_t files;
    struct stat status;

    fake_job_append(FAKE_JOB(1));

    const char *topic = push_from("ada", "");

    ck_assert_uint_eq(strlen(topic), strlen("jobherald-") + 32);
    ck_assert_str_eq(push_from("ada", "/"), topic);
    ck_assert_str_ne(push_from("bob", ""), topic);
    ck_assert_int_eq(glob("ada/.local/state/jobherald/*", 0, NULL, &files), 0);
    ck_assert_uint_eq(files.gl_pathc, 1);
    ck_assert_int_eq(stat(files.gl_pathv[0], &status), 0);
    ck_assert_int_eq(status.st_mode & 0777, 0600);
    globfree(&files);
}
END_TEST

START_TEST(a_server_alone_in_a_file_gets_a_topic_too)
{
    struct receiver *phone = RECEIVER(RECEIVER_NTFY);

    fake_job_append(FAKE_JOB(1));
    sandbox_write("server", sandbox_format("http://127.0.0.1:%d\n", receiver_port(phone)));
    herald_start_with(at_home("ada"), ARGS("run", "captures", "--ntfy", "@server"));
    ASSERT_HAS(json_string_value(json_object_get(receiver_accepted(phone, 0)->json, "topic")),
               "jobherald-");
}
END_TEST

START_TEST(the_topic_that_an_old_readme_showed_is_refused)
{
    struct command_result result =
        HERALD("run", "captures", "--ntfy", "http://127.0.0.1:1/A-TOPIC-THAT-NOBODY-CAN-GUESS");

    ASSERT_STATUS(result, 2);
    ASSERT_HAS(result.err, "anyone can read");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("destination_flags");
    TCase *tests = sandbox_add_case(suite, "destination_flags");

    tcase_add_test(tests, a_url_leaves_ps_and_still_serves_after_a_new_start);
    tcase_add_test(tests, a_server_alone_gets_a_random_topic_that_is_kept_privately);
    tcase_add_test(tests, a_server_alone_in_a_file_gets_a_topic_too);
    tcase_add_test(tests, the_topic_that_an_old_readme_showed_is_refused);
    return suite;
}
