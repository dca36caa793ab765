#include "daemon/destination/email_answers.h"

#include <fnmatch.h>

#include "common/base/text.h"
#include "daemon/settings/url.h"
#include "daemon/transport/smtp_reply.h"

enum {
    MAX_QUOTED_BYTES = 120, /* of the server's reply */
    MICROSOFT_MAILS_A_MINUTE = 30,
};

/* The hosts at which Microsoft 365 takes a login. Its relays, *.mail.protection.outlook.com, have
 * no such limit. */
#define MICROSOFT_HOSTS "@(*.office365.@(com|us)|smtp?(-mail).outlook.com|*.partner.outlook.cn)"

#define NO_MAIL "The server takes no mail from this host. Ask its admin, or use another."
#define NO_ADDRESS                                                                                 \
    "The server takes no mail for this address. Set email in the owner's [user] section."
#define MAILBOX_FULL "The recipient's mailbox is full."
#define BAD_GREETING                                                                               \
    "The server dislikes the name that this host greets with. Put a name that it accepts at the "  \
    "end of the URL, as in smtp://HOST/login1.example.org."
#define NO_RELAY                                                                                   \
    "The server does not relay this mail. Ask for this host to be allowed, or set username and "   \
    "password_file."

/* For replies that do not blame the sender. The first row that fits decides. A glob is matched
 * against smtp_reply_words. */
static const struct reply_row {
    int steps;
    enum answer_verdict verdict;
    const char *glob;
    const char *remedy;
} replies[] = {
    {STEP(MESSAGE), VERDICT_ACCEPTED, "2*", NULL},
    {STEP(GREETING), VERDICT_RETRY, "421 4.7.0*EHLO*", BAD_GREETING},
    {ANY_STEP, VERDICT_RETRY, "421*", "The mail server is busy, or is stopping. Try again later."},
    {ANY_STEP, VERDICT_BLOCKED, "530*",
     "The server wants TLS or a login. Set username and password_file, or ca_file."},
    /* Postfix keeps what it has against the client until a recipient is named. */
    {ANY_STEP, VERDICT_RETRY, "4*@(client host|helo command)*",
     "The server puts off this host. If that lasts, ask its admin."},
    {ANY_STEP, VERDICT_BLOCKED, "5*helo command*", BAD_GREETING},
    {ANY_STEP, VERDICT_BLOCKED, "5*client host*", NO_MAIL},
    {STEP(RECIPIENT) | STEP(DATA) | STEP(MESSAGE), VERDICT_NO_RECIPIENT, "5?? 5.2.2?( *)",
     MAILBOX_FULL},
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

static const struct reply_row *find_row(const struct destination_settings *destination,
                                        const struct response *response)
{
    char *reply = smtp_reply_words(response, destination);
    const struct reply_row *row = replies;

    while (!(row->steps & (1 << response->step)) ||
           fnmatch(row->glob, reply, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
        row++;
    free(reply);
    return row;
}

/* A reply to a login may repeat it, in any encoding, so only its enhanced code is quoted. */
static void describe(struct answer *answer, const struct destination_settings *destination,
                     const struct response *response)
{
    bool may_quote = response->step != SMTP_LOGIN &&
                     !(destination->password && strstr(response->body, destination->password));
    struct label code = smtp_reply_enhanced_code(response);
    char *text = text_harmless(may_quote ? response->body : code.text, MAX_QUOTED_BYTES);

    if (answer->verdict == VERDICT_ACCEPTED && response->left_out)
        snprintf(answer->text, sizeof(answer->text), "SMTP %ld, but it takes no mail for %.100s",
                 response->status, response->left_out);
    else
        snprintf(answer->text, sizeof(answer->text), "SMTP %ld%s%s", response->status,
                 *text ? " " : "", text);
    free(text);
}

/* The URL may name an alias, so the name that the server gives itself counts too. */
static bool is_microsoft_365(const struct destination_settings *destination,
                             const struct response *response)
{
    return url_matches(destination->url, "smtp?(s)://" MICROSOFT_HOSTS "?([:/]*)") ||
           fnmatch(MICROSOFT_HOSTS, response->server_name.text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static struct answer judge_reply(const struct destination_settings *destination,
                                 const struct response *response)
{
    struct sender_fault fault = smtp_reply_sender_fault(response, destination);

    if (fault.remedy)
        return (struct answer){fault.is_brief ? VERDICT_RETRY : VERDICT_BLOCKED,
                               .remedy = fault.remedy};

    const struct reply_row *row = find_row(destination, response);
    struct answer answer = {row->verdict, .remedy = row->remedy,
                            .maybe_posted = row->verdict == VERDICT_ACCEPTED};

    /* One owner's address may be in a domain that the server does not relay to. */
    answer.may_be_message = row->verdict == VERDICT_BLOCKED && response->step == SMTP_RECIPIENT &&
                            destination->to.count == 0;
    answer.blames_recipient =
        response->step == SMTP_RECIPIENT || row->verdict == VERDICT_NO_RECIPIENT;
    if (row->verdict == VERDICT_ACCEPTED && response->left_out) {
        snprintf(answer.left_out, sizeof(answer.left_out), "%s", response->left_out);
        answer.remedy = "The other addresses got it. Fix or remove that one in to.";
    }
    return answer;
}

struct answer email_judge_for_owner(const struct destination_settings *destination,
                                    const struct response *response, int64_t now)
{
    struct answer answer = {response->needs_mending ? VERDICT_BLOCKED : VERDICT_RETRY,
                            .remedy = response->remedy, .never_sent = response->never_sent,
                            .maybe_posted = !response->never_sent};

    (void)now;
    if (response->status == 0) {
        snprintf(answer.text, sizeof(answer.text), "%s", response->failure);
    } else {
        answer = judge_reply(destination, response);
        describe(&answer, destination, response);
    }
    if (is_microsoft_365(destination, response))
        answer.login_limit = MICROSOFT_MAILS_A_MINUTE;
    return answer;
}

/* A list has no other owners to go on with. */
struct answer email_judge_for_list(const struct destination_settings *destination,
                                   const struct response *response, int64_t now)
{
    struct answer answer = email_judge_for_owner(destination, response, now);

    if (answer.verdict == VERDICT_RECIPIENT_LATER) {
        answer.verdict = VERDICT_RETRY;
    } else if (answer.verdict == VERDICT_NO_RECIPIENT) {
        answer.verdict = VERDICT_BLOCKED;
        answer.remedy = "The server takes no mail for this address. Check to.";
    }
    return answer;
}
