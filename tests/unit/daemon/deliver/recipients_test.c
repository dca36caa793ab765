/* An owner's address comes from the settings, and never from the job. */
#include "daemon/deliver/recipients.h"

#include "daemon/settings/load.h"
#include "support/sandbox.h"
#include "support/test_main.h"
#include "unit/daemon/settings/settings_text.h"

#define SETTINGS                                                                                   \
    "[destination pattern]\ntype = teams\nurl = https://h/\nemail = {user}@example.org\n"          \
    "[destination bare]\ntype = teams\nurl = https://h/\n"                                         \
    "[user bob]\nemail = robert@example.net\n"

static const struct {
    const char *destination;
    const char *login;
    const char *address;
} addresses[] = {
    {"pattern", "j.doe-2", "j.doe-2@example.org"},
    {"pattern", "bob", "robert@example.net"},
    {"bare", "bob", "robert@example.net"},
    {"bare", "alice", NULL},
    {"pattern", "a@example.net", NULL},
    {"pattern", "a b", NULL},
    {"pattern", "a..b", NULL},
    {"pattern", "", NULL},
    {"pattern", NULL, NULL},
};

START_TEST(an_owners_address_comes_from_the_settings)
{
    struct settings_report report = {0};
    struct settings *settings =
        settings_parse("test", span_of(SETTINGS), SETTINGS_NO_SECRETS, destination_types, &report);
    struct address address =
        recipients_address(settings, settings_find_destination(settings, addresses[_i].destination),
                           addresses[_i].login);

    ck_assert_pstr_eq(address.id, addresses[_i].address);
    ck_assert_ptr_null(address.look_up);
    free(address.id);
    settings_destroy(settings);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("recipients");

    tcase_add_loop_test(sandbox_add_case(suite, "recipients"),
                        an_owners_address_comes_from_the_settings, 0, ROWS(addresses));
    return suite;
}
