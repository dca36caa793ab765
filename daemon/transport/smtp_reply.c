/* The command that a reply answers does not tell whom it blames. Postfix keeps what it has against
 * the sender until a recipient is named, and Microsoft 365 until it has the whole mail. */
#include "daemon/transport/smtp_reply.h"

#include <fnmatch.h>

#include "common/base/buffer.h"
#include "daemon/settings/url.h"

enum {
    MAX_REPLY_BYTES = 400,
    FIRST_REFUSAL = 400,
};

#define BEFORE_RECIPIENT (STEP(LOGIN) | STEP(SENDER))
#define AFTER_RECIPIENT (STEP(DATA) | STEP(MESSAGE))
#define MAILBOX_FULL                                                                               \
    "The sender's own mailbox is full, so it may not send. Empty it, and its sent mail too."
#define QUOTA_USED                                                                                 \
    "The sender has used up its quota of mail. Wait until that is renewed, or send through the "   \
    "site's own relay."
#define TOO_FAST "The sender has gone over the server's rate limit. If that lasts, ask its admin."

/* The first row that fits decides. One with no remedy is a look-alike of those after it. */
static const struct fault_row {
    int steps;
    const char *globs; /* separated by | */
    struct sender_fault fault;
} rows[] = {
    {ANY_STEP, "421*|??? ?.2.12[12] *|*STOREDRV.Deliver*|*credentials were incorrect*", {0}},
    {ANY_STEP,
     "5?? 5.7.139*|5?? 5.7.30|5?? 5.7.30 *|5*basic authentication is*|"
     "5*SmtpClientAuthentication is disabled*",
     {.remedy = "Password logins are off for this mailbox or its organisation. Send through the "
                "site's own relay, or ask the mail admin to allow them."}},
    {ANY_STEP,
     "534 5.7.9*|5*application-specific password*",
     {.remedy = "The server wants an app password, and not the account's own. Put one in "
                "password_file."}},
    {ANY_STEP,
     "550 5.2.252*|5?? 5.2.25[1345]*|5*sender throttled*",
     {.remedy = "The sender's mailbox is throttled after repeated errors. Fix the error that the "
                "reply names, and the throttle ends after a while."}},
    {ANY_STEP,
     "5?? 5.2.252*|5?? 5.7.60|5?? 5.7.60 *|5*SendAsDenied*|5* to send as*|5*not owned by user*",
     {.remedy = "This login is not allowed to send as from. Set from to the login's own address, "
                "or ask for the right to send as it."}},
    {ANY_STEP,
     "*SubmissionQuotaExceeded*|*sending quota*|*sending limit*|*relay quota*|*relay limit*|"
     "*sender*quota*|*exceeded your*quota*",
     {.remedy = QUOTA_USED}},
    {ANY_STEP,
     "*STOREDRV.Submission*QuotaExceeded*|??? ?.2.2 *STOREDRV.Submission*|??? ?.2.2 *<from>*|"
     "*sender*mailbox*full*|*sending mailbox*full*",
     {.remedy = MAILBOX_FULL}},
    {BEFORE_RECIPIENT, "??? ?.2.2*|*mailbox*full*", {.remedy = MAILBOX_FULL}},
    {ANY_STEP, "??? ?.2.2 *<other>*|??? ?.2.2 *recipient*|*receiving*", {0}},
    {STEP(RECIPIENT), "??? ?.2.[12] *", {0}},
    /* A server that delivers at once says 552 for a recipient's full mailbox. */
    {AFTER_RECIPIENT, "554 5.2.2|554 5.2.2 *", {.remedy = MAILBOX_FULL}},
    {ANY_STEP,
     "5?? 5.4.5*|5?? 5.1.90*|5?? 5.7.23[236] *|*daily*quota*|*daily*limit*",
     {.remedy = QUOTA_USED}},
    {BEFORE_RECIPIENT, "*quota*", {.remedy = QUOTA_USED}},
    {ANY_STEP,
     "*send* rate*|*submission rate*|*sender*rate limit*|*rate limit*sender*|*too much mail from*|"
     "*too many m*from*|*concurrent connection*|*sender thread limit*",
     {TOO_FAST, .is_brief = true}},
    {ANY_STEP,
     "5*bad outbound sender*|5?? 5.7.70[58] *|5?? 5.7.750 *|5*banned sender*|"
     "5*STOREDRV.Submission*License*|5*OutboundSpam*",
     {.remedy = "The server has barred this sender from sending. Ask the mail admin why."}},
    {ANY_STEP,
     "4*sender address*",
     {"The server puts off this sender. If that lasts, ask its admin.", .is_brief = true}},
    {ANY_STEP,
     "5?? 5.1.[78]*|5*sender address*|5*sender verif*",
     {.remedy = "The server refused the sender. Check from."}},
};

static bool is_sender(struct span word, const struct destination_settings *destination)
{
    struct span from = sender_split(destination->from).address;

    return span_length(word) == span_length(from) &&
           strncasecmp(word.start, from.start, span_length(from)) == 0;
}

char *smtp_reply_words(const struct response *response,
                       const struct destination_settings *destination)
{
    struct buffer out = {0};

    buffer_printf(&out, "%ld ", response->status);
    for (const char *at = response->body; *at && out.length < MAX_REPLY_BYTES;) {
        struct span word = {at, at + MAX(strcspn(at, " <>():;,"), 1)};

        if (span_find_byte(word, '@'))
            buffer_add(&out, is_sender(word, destination) ? "<from>" : "<other>");
        else
            buffer_append(&out, word.start, MIN(span_length(word), MAX_REPLY_BYTES));
        at = word.end;
    }
    return buffer_take(&out);
}

struct label smtp_reply_enhanced_code(const struct response *response)
{
    struct label word = label_printf("%.*s", (int)strcspn(response->body, " "), response->body);

    if (fnmatch("[245].[0-9].[0-9]?([0-9])?([0-9])", word.text, FNM_EXTMATCH) != 0)
        return (struct label){""};
    return word;
}

/* fnmatch's own alternatives take cubic time after a star. */
static bool matches_any(const char *globs, const char *words)
{
    for (struct span rest = span_of(globs); rest.start;) {
        struct span glob = span_split(&rest, '|');

        if (fnmatch(label_printf("%.*s", (int)span_length(glob), glob.start).text, words,
                    FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

struct sender_fault smtp_reply_sender_fault(const struct response *response,
                                            const struct destination_settings *destination)
{
    struct sender_fault fault = {0};

    if (response->status < FIRST_REFUSAL)
        return fault;

    char *words = smtp_reply_words(response, destination);

    for (const struct fault_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
        if ((row->steps & (1 << response->step)) && matches_any(row->globs, words)) {
            fault = row->fault;
            break;
        }
    }
    /* The server itself says whether waiting will help. */
    fault.is_brief &= words[0] == '4';
    free(words);
    return fault;
}
