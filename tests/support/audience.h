/* audience.h - several destinations for people at once, and the text that each has accepted.
 *
 * One daemon serves them all, so a test covers many types for little more than the cost of one.
 * The sandbox owns an audience and all that it returns. */
#pragma once

#include "support/herald.h"
#include "support/mail_server.h"

/* Each word is a destination's name. "list" is mail to a list, and "mail" is mail to each owner. */
#define AUDIENCE_CHANNELS "slack, teams, discord, ntfy, list"
#define AUDIENCE_ALL AUDIENCE_CHANNELS ", mail"

struct recipient {
    const char *name;
    struct receiver *chat; /* one of these two is NULL */
    struct mail_server *mail;
};

struct audience {
    struct recipient members[6];
    int count;
    const char *sections; /* for HERALD_CONFIGURE; more keys go to the last destination */
};

#define AUDIENCE_EACH(member, audience)                                                            \
    for (const struct recipient *(member) = (audience)->members;                                   \
         (member) < (audience)->members + (audience)->count; (member)++)

/* `names` is a list of words from AUDIENCE_ALL. */
const struct audience *audience_start(const char *names);

/* Asserts how often each member has been shown the text. */
#define ASSERT_SHOWN(audience, text, times)                                                        \
    audience_assert_shown(__FILE__, __LINE__, audience, text, times)
void audience_assert_shown(const char *file, int line, const struct audience *audience,
                           const char *text, int times);

/* How many messages it has accepted. */
int recipient_count(const struct recipient *recipient);
/* What a reader sees of one of them, title first; and of all of them. */
const char *recipient_message(const struct recipient *recipient, int index);
const char *recipient_text(const struct recipient *recipient);

/* Whether the text holds the job's id, by itself or in a range such as 10001-10004. Give jobs ids
 * of five digits or more, so that no count or date is taken for one. */
bool text_names_job(const char *text, int id);

/* Runs a command with the sandbox's settings, and returns its output. It must exit with 0. */
#define HERALD_OUTPUT(...) herald_output(ARGS(__VA_ARGS__, "-c", "jobherald.ini"))
const char *herald_output(const char *const *args);

/* What `explain --json` says of the delivery of that job's event to a destination. */
const json_t *herald_delivery(const char *job, const char *event, const char *destination);

/* Sends SIGHUP, and waits until the settings are in force. */
void herald_reload(struct process *daemon);

/* Kills the daemon, and starts another that many seconds later. */
struct process *herald_restart(struct process *daemon, long seconds);
