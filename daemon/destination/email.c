/* E-mail: to each job's owner or, with the key `to`, to a list. This file judges the server's
 * replies. */
#include <fnmatch.h>

#include "common/base/text.h"
#include "daemon/destination/email_message.h"
#include "daemon/settings/url.h"
#include "daemon/transport/smtp.h"

enum {
    MAX_QUOTED_BYTES = 120
};

#define STEP(step) (1 << SMTP_##step)
#define ANY_STEP (-1)
#define NO_MAIL "The server takes no mail from this host. Ask its admin, or use another."
#define NO_ADDRESS                                                                                 \
    "The server takes no mail for this address. Set email in the owner's [user] section."
#define NO_RELAY                                                                                   \
    "The server does not relay this mail. Ask for this host to be allowed, or set username and "   \
    "password_file."

/* The first row that fits decides. A glob is matched against the code and the text. */
static const struct reply_row {
    int steps;
    enum answer_verdict verdict;
    const char *glob;
    const char *remedy;
} replies[] = {
    {STEP(MESSAGE), VERDICT_ACCEPTED, "2*", NULL},
    {ANY_STEP, VERDICT_RETRY, "421*", "The mail server is busy, or is stopping. Try again later."},
    {ANY_STEP, VERDICT_BLOCKED, "530*",
     "The server wants TLS or a login. Set username and password_file, or ca_file."},
    /* Postfix keeps what it has against the client or the sender until a recipient is named. */
    {ANY_STEP, VERDICT_RETRY, "4*@(client host|helo command|sender address)*",
     "The server puts off this host or this sender. If that lasts, ask its admin."},
    {ANY_STEP, VERDICT_BLOCKED, "5?? @(5.1.[78]*|*sender address*|*sender verif*)",
     "The server refused the sender. Check from."},
    {ANY_STEP, VERDICT_BLOCKED, "5*@(client host|helo command)*", NO_MAIL},
    {STEP(RECIPIENT) | STEP(DATA) | STEP(MESSAGE), VERDICT_NO_RECIPIENT, "5?? 5.1.[0-36]*",
     NO_ADDRESS},
    {STEP(RECIPIENT), VERDICT_BLOCKED,
     "*@(relay access|relaying|relay denied|relay not|to relay|not relay)*", NO_RELAY},
    {STEP(RECIPIENT), VERDICT_NO_RECIPIENT, "550*recipient address rejected*", NO_ADDRESS},
    /* The same words close one account, or all. Other owners' mail shows which. */
    {STEP(RECIPIENT), VERDICT_BAD_MESSAGE, "554*recipient address rejected*", NO_RELAY},
    {STEP(RECIPIENT), VERDICT_BLOCKED, "5@(54|?? 5.7.)*", NO_RELAY},
    {STEP(RECIPIENT), VERDICT_NO_RECIPIENT, "5*", NO_ADDRESS},
    {STEP(RECIPIENT) | STEP(DATA) | STEP(MESSAGE), VERDICT_RECIPIENT_LATER, "4*",
     "The server asks for this mail again, later."},
    {ANY_STEP, VERDICT_RETRY, "4*", "The mail server is in trouble. Try again later."},
    {STEP(LOGIN), VERDICT_BLOCKED, "*", "The login was refused. Check username and password_file."},
    {STEP(SENDER), VERDICT_BLOCKED, "*",
     "The server refused the sender. Check from, and whether the server wants a login."},
    {STEP(DATA) | STEP(MESSAGE), VERDICT_BAD_MESSAGE, "*",
     "The server rejected this mail. If it rejects all, ask its admin why."},
    {ANY_STEP, VERDICT_BLOCKED, "*", NO_MAIL},
};

static const struct reply_row *find_row(const struct response *response)
{
    char *reply = xasprintf("%ld %.200s", response->status, response->body);
    const struct reply_row *row = replies;
    char *address = strchr(reply, '<');

    /* An address may hold any word. */
    if (address)
        memset(address, ' ', strcspn(address, ">"));
    while (!(row->steps & (1 << response->step)) ||
           fnmatch(row->glob, reply, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
        row++;
    free(reply);
    return row;
}

/* A reply to a login may repeat it, in any encoding. */
static void describe(struct answer *answer, const struct destination_settings *destination,
                     const struct response *response)
{
    bool may_quote = response->step != SMTP_LOGIN &&
                     !(destination->password && strstr(response->body, destination->password));
    char *text = text_harmless(may_quote ? response->body : "", MAX_QUOTED_BYTES);

    if (answer->verdict == VERDICT_ACCEPTED && response->left_out)
        snprintf(answer->text, sizeof(answer->text), "SMTP %ld, but it takes no mail for %.100s",
                 response->status, response->left_out);
    else
        snprintf(answer->text, sizeof(answer->text), "SMTP %ld%s%s", response->status,
                 *text ? " " : "", text);
    free(text);
}

static struct answer judge(const struct destination_settings *destination,
                           const struct response *response, int64_t now)
{
    struct answer answer = {response->needs_mending ? VERDICT_BLOCKED : VERDICT_RETRY,
                            .remedy = response->remedy, .never_sent = response->never_sent,
                            .maybe_posted = !response->never_sent};

    (void)now;
    if (response->status == 0) {
        snprintf(answer.text, sizeof(answer.text), "%s", response->failure);
        return answer;
    }

    const struct reply_row *row = find_row(response);

    answer = (struct answer){row->verdict, .remedy = row->remedy,
                             .maybe_posted = row->verdict == VERDICT_ACCEPTED};
    /* One owner's address may be in a domain that the server does not relay to. */
    answer.may_be_message = row->verdict == VERDICT_BLOCKED && response->step == SMTP_RECIPIENT &&
                            destination->to.count == 0;
    answer.blames_recipient =
        response->step == SMTP_RECIPIENT || row->verdict == VERDICT_NO_RECIPIENT;
    if (row->verdict == VERDICT_ACCEPTED && response->left_out) {
        snprintf(answer.left_out, sizeof(answer.left_out), "%s", response->left_out);
        answer.remedy = "The other addresses got it. Mend or remove that one in to.";
    }
    describe(&answer, destination, response);
    return answer;
}

/* A list has no other owners to go on with. */
static struct answer judge_list(const struct destination_settings *destination,
                                const struct response *response, int64_t now)
{
    struct answer answer = judge(destination, response, now);

    if (answer.verdict == VERDICT_RECIPIENT_LATER) {
        answer.verdict = VERDICT_RETRY;
    } else if (answer.verdict == VERDICT_NO_RECIPIENT) {
        answer.verdict = VERDICT_BLOCKED;
        answer.remedy = "The server takes no mail for this address. Check to.";
    }
    return answer;
}

static int check(const struct destination_settings *destination, struct error *err)
{
    if (url_has_login(destination->url))
        return error_set(
            err, "a login in the URL could be sent without TLS; use username and password_file");
    if (url_matches(destination->url, "smtp://*:465?(/*)"))
        return error_set(err, "port 465 speaks TLS from the start, so begin the URL with smtps://");
    if (!smtp_is_available())
        return error_set(err, "this system's libcurl has no SMTP; on RHEL, install libcurl in "
                              "place of libcurl-minimal");
    return 0;
}

static const char *find_address(const struct owner *owner)
{
    return owner->email;
}

#define SMTP_KEYS "url,url_file,ca_file,timeout,from,username,password_file,"
#define SMTP_RULES                                                                                 \
    .required = "from", .schemes = "smtp,smtps", .default_url = "smtp://localhost",                \
    .own_urls = "smtp?(s)://*", .check = check, .url_is_public = true

static const struct destination_type list_type = {
    .rules = {"email", GROUPING_CHANNEL, SMTP_KEYS REPORT_KEYS "to", SMTP_RULES},
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 1000},
    .transport = &smtp_transport,
    .render = email_message,
    .judge = judge_list,
    .threads = true,
};

const struct destination_type email_type = {
    .rules = {"email", GROUPING_PER_OWNER, SMTP_KEYS "email,fallback", SMTP_RULES,
              .with_to = &list_type.rules},
    .max_events = CHAT_MAX_EVENTS,
    .pace = {.gap_ms = 100},
    .transport = &smtp_transport,
    .addressing = &(const struct addressing){find_address, .recipient = "e-mail address",
                                             .needs = "e-mail address", .user_keys = "email"},
    .render = email_message,
    .judge = judge,
    .threads = true,
};
