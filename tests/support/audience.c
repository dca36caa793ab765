#include "support/audience.h"

#include <ctype.h>
#include <signal.h>
#include <stdlib.h>

#include "support/rules.h"

static const struct {
    const char *name;
    enum receiver_kind kind;
    const char *mail_keys; /* NULL for a chat */
} types[] = {
    {"slack", .kind = RECEIVER_SLACK},
    {"teams", .kind = RECEIVER_TEAMS},
    {"discord", .kind = RECEIVER_DISCORD},
    {"ntfy", .kind = RECEIVER_NTFY},
    {"list", .mail_keys = "to = ops@example.org\n"},
    {"mail", .mail_keys = "email = {user}@example.org\n"},
};

const struct audience *audience_start(const char *names)
{
    struct audience *audience = sandbox_keep(calloc(1, sizeof(*audience)));

    audience->sections = "";
    for (int i = 0; i < ROWS(types); i++) {
        if (!strstr(names, types[i].name))
            continue;

        struct recipient *member = &audience->members[audience->count++];
        const char *section;

        member->name = types[i].name;
        if (types[i].mail_keys) {
            member->mail = MAIL_SERVER(0);
            section = sandbox_format("%s%s", mail_server_section(member->mail, member->name),
                                     types[i].mail_keys);
        } else {
            member->chat = RECEIVER(types[i].kind);
            section = receiver_section(member->chat, member->name);
        }
        audience->sections = sandbox_format("%s%s", audience->sections, section);
    }
    ck_assert_int_eq(audience->count, test_count(names, ",") + 1);
    return audience;
}

void audience_assert_shown(const char *file, int line, const struct audience *audience,
                           const char *text, int times)
{
    AUDIENCE_EACH (member, audience) {
        const char *shown = recipient_text(member);

        ck_assert_msg(test_count(shown, text) == times,
                      "%s:%d: %s has \"%s\" %d times, not %d, in:\n%.3000s", file, line,
                      member->name, text, test_count(shown, text), times, shown);
    }
}

int recipient_count(const struct recipient *recipient)
{
    if (recipient->chat)
        return receiver_accepted_count(recipient->chat);
    return mail_server_count(recipient->mail);
}

const char *recipient_message(const struct recipient *recipient, int index)
{
    if (recipient->mail)
        return mail_server_mail(recipient->mail, index)->text;

    const struct request *post = receiver_accepted(recipient->chat, index);
    const char *text = post->text;

    /* Slack gets a plain copy before the blocks, and shows only the blocks. */
    if (json_object_get(post->json, "blocks"))
        for (int lines = test_count(rules_string(post->json, "text"), "\n") + 1; lines > 0; lines--)
            text = strchr(text, '\n') + 1;
    return text;
}

const char *recipient_text(const struct recipient *recipient)
{
    const char *text = "";

    for (int i = 0; i < recipient_count(recipient); i++)
        text = sandbox_format("%s%s\n", text, recipient_message(recipient, i));
    return text;
}

bool text_names_job(const char *text, int id)
{
    while (*text) {
        char *end;

        if (!isdigit((unsigned char)*text)) {
            text++;
            continue;
        }

        long first = strtol(text, &end, 10);
        long last = first;

        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtol(end + 1, &end, 10);
        if (first <= id && id <= last)
            return true;
        text = end;
    }
    return false;
}

const char *herald_output(const char *const *args)
{
    struct command_result result = herald_command(NULL, args);

    ASSERT_STATUS(result, 0);
    return result.out;
}

static const json_t *find_member(const json_t *list, const char *key, const char *value)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (rules_string_is(json_array_get(list, i), key, value))
            return json_array_get(list, i);
    ck_abort_msg("explain shows no %s %s", key, value);
    return NULL;
}

const json_t *herald_delivery(const char *job, const char *event, const char *destination)
{
    const json_t *jobs = herald_parse_lines(HERALD_OUTPUT("explain", "--json", job));
    const json_t *events = json_object_get(find_member(jobs, "label", job), "events");
    const json_t *found = find_member(events, "event", event);

    return find_member(json_object_get(found, "deliveries"), "destination", destination);
}

void herald_reload(struct process *daemon)
{
    int before = test_count(process_stderr(daemon), "settings reloaded");

    process_signal(daemon, SIGHUP);
    WAIT_UNTIL(test_count(process_stderr(daemon), "settings reloaded") > before);
}

struct process *herald_restart(struct process *daemon, long seconds)
{
    static long shift;

    process_kill(daemon);
    shift += seconds;
    fake_clock_shift_date(shift);
    return herald_start();
}
