/* What holds for every type of destination. The types are those that the program lists, so a new
 * one fails here until it has a stand-in. The stand-ins fail the test on any link or mention of a
 * job's. */
#include "support/herald.h"
#include "support/mail_server.h"
#include "support/services.h"

#define ADDITIONS                                                                                  \
    "[link Usage]\nurl = " RECEIVER_SITE "d?id={job_id}&dir={work_dir}\n"                          \
    "[advice help]\ntext = Ask us (" RECEIVER_SITE "help).\n"

struct everywhere {
    struct receiver *receivers[RECEIVER_KIND_COUNT];
    struct mail_server *mail;
    const char *sections;
    const char *names; /* of the destinations, as a list */
};

static const char *section_for(struct everywhere *all, const char *type)
{
    if (strcmp(type, "email") == 0)
        return sandbox_format("%sto = ops@example.org\n",
                              mail_server_section(all->mail = MAIL_SERVER(0), type));
    /* Neither has markup; any_text_test.c checks their text. */
    if (strcmp(type, "stdout") == 0 || strcmp(type, "alertmanager") == 0)
        return "";
    for (enum receiver_kind kind = 0; kind < RECEIVER_KIND_COUNT; kind++)
        if (strcmp(services[kind].type, type) == 0)
            return receiver_section(all->receivers[kind] = RECEIVER(kind), type);
    ck_abort_msg("the type %s has no stand-in in tests/support/services.c", type);
    return "";
}

static struct everywhere start_stand_ins(void)
{
    struct everywhere all = {.sections = "[user alice]\nslack_id = U0ALICE01\n", .names = ""};

    HERALD_CONFIGURE("[destination any]\ntype = 7\n");

    const char *list = strstr(HERALD("check", "-c", "jobherald.ini").err, "one of ");

    ck_assert_ptr_nonnull(list);

    char *rest = sandbox_keep(strdup(list + strlen("one of ")));

    for (const char *type; (type = strtok_r(rest, ", \n", &rest));) {
        const char *section = section_for(&all, type);

        all.sections = sandbox_format("%s%s", all.sections, section);
        all.names = sandbox_format("%s%s,", all.names, *section ? type : "");
    }
    return all;
}

START_TEST(no_name_pings_links_or_adds_a_header)
{
    static const char *const hostile[] = {
        "@all @here @channel @everyone @room @bob x.@bob @**all**",
        "<!channel> <@U1> <@&1> <users/all> <at>bob</at> ~town #ops",
        "[x](http://evil.com) <http://evil.com|x> www.evil.org",
        "`a` ``@all`` ```evil.com *b* _c_ __d__ ||e|| \\`@here",
        "<a href=\"//evil.com\">x</a> </code></b> &amp; &#64;all",
        "x\rBcc: a@evil.com\r\r. =?UTF-8?Q?=0D=0A?= \xff\033[2J",
        "> # - 1. {{DATE(2025-01-01T00:00:00Z)}} :smile: $x$",
    };
    struct everywhere all = start_stand_ins();

    HERALD_CONFIGURE(all.sections, ADDITIONS,
                     "[route all]\nburst = 7\ngroup_window = 1s\nto = ", all.names);
    /* The first seven are alerts, and the rest one digest. */
    for (int i = 0; i < 2 * ROWS(hostile); i++) {
        const char *text = hostile[i % ROWS(hostile)];

        fake_job_append(FAKE_JOB(101 + i, .user = "alice", .name = text,
                                 .log = sandbox_format("/home/%s", text)));
    }
    herald_start();
    for (int job = 101; job < 101 + 2 * ROWS(hostile); job++) {
        for (enum receiver_kind kind = 0; kind < RECEIVER_KIND_COUNT; kind++)
            receiver_await_job(all.receivers[kind], job);
        mail_server_await(all.mail, sandbox_format("(%d)", job));
    }
}
END_TEST

START_TEST(each_shows_the_whole_alert_with_the_sites_additions_and_no_secret)
{
    static const char *const parts[] = {
        "lm-finetune (242645) exited with code 1 after 37s", "Ask us (", RECEIVER_SITE "help",
        "/home/usrone001/thesis/lm/slurm-242645.out",        "nlpgroup", "2025-08-25",
    };
    struct everywhere all = start_stand_ins();

    HERALD_CONFIGURE(all.sections, ADDITIONS, "[user usrone001]\nslack_id = U1\n");
    sandbox_copy(SITE_DIR "/242645.txt", "captures/242645.txt");

    struct process *daemon = herald_start();

    for (enum receiver_kind kind = 0; kind < RECEIVER_KIND_COUNT; kind++) {
        const struct request *post = receiver_await_job(all.receivers[kind], 242645);

        for (int i = 0; i < ROWS(parts); i++)
            ASSERT_HAS(kind == RECEIVER_WEBHOOK ? post->body : post->text, parts[i]);
        ASSERT_HAS(post->body, "dir=%2Fhome%2Fusrone001%2Fthesis%2Flm");
    }
    ASSERT_HAS(mail_server_mail(all.mail, 0)->html,
               "<a href=\"" RECEIVER_SITE "d?id=242645&amp;dir=");
    ASSERT_HAS(receiver_accepted(all.receivers[RECEIVER_TEAMS], 0)->body, "\"title\":\"Usage\"");
    ASSERT_HAS(receiver_accepted(all.receivers[RECEIVER_NTFY], 0)->body, "\"label\":\"Usage\"");
    ck_assert_ptr_nonnull(receiver_accepted(all.receivers[RECEIVER_NTFY], 0)->authorization);
    /* Which is all that Mattermost and Rocket.Chat show. */
    ASSERT_HAS(rules_string(receiver_accepted(all.receivers[RECEIVER_SLACK], 0)->json, "text"),
               parts[3]);
    WAIT_UNTIL(test_count(process_stderr(daemon), ": sent ") == RECEIVER_KIND_COUNT + 1);

    struct command_result test = HERALD("test", "-c", "jobherald.ini", "--user", "alice");
    const char *const outputs[] = {process_stderr(daemon), test.out,
                                   HERALD("check", "-c", "jobherald.ini").out,
                                   HERALD("status", "-c", "jobherald.ini").out,
                                   HERALD("explain", "-c", "jobherald.ini", "242645").out};

    ASSERT_STATUS(test, 0);
    for (int i = 0; i < ROWS(outputs); i++) {
        ASSERT_HAS(outputs[i], "google_chat");
        ASSERT_LACKS(outputs[i], RECEIVER_URL_SECRET);
        ASSERT_LACKS(outputs[i], RECEIVER_TOKEN);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("every type");
    TCase *tests = sandbox_add_case(suite, "every type");

    tcase_add_test(tests, no_name_pings_links_or_adds_a_header);
    tcase_add_test(tests, each_shows_the_whole_alert_with_the_sites_additions_and_no_secret);
    return suite;
}
