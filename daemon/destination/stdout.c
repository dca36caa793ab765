/* Alerts as text for standard output, each whole: a terminal or a journal needs no digest. */
#include "common/base/buffer.h"
#include "common/base/terminal.h"
#include "daemon/destination/type.h"
#include "daemon/message/alert.h"

/* Releases `message`. */
static void add_message(struct buffer *out, struct message message)
{
    char *text = message_text(&message, terminal_wants_colour(stdout));

    buffer_printf(out, "%s\n", text);
    free(text);
    message_free(&message);
}

static struct request render(const struct post *post)
{
    bool minimal = post->destination->detail == DETAIL_MINIMAL;
    struct buffer out = {0};

    for (size_t i = 0; i < post->events->count; i++)
        add_message(&out, alert_compose(post->events->items[i], minimal));
    return (struct request){.body = buffer_take(&out)};
}

static struct answer judge(const struct destination_settings *destination,
                           const struct response *response, int64_t now)
{
    struct answer answer = {.verdict = response->failure ? VERDICT_RETRY : VERDICT_ACCEPTED};

    (void)destination;
    (void)now;
    snprintf(answer.text, sizeof(answer.text), "%s",
             response->failure ? response->failure : "printed");
    return answer;
}

const struct destination_type stdout_type = {
    .rules = {"stdout", GROUPING_NONE, REPORT_KEYS, .is_default = true},
    .max_events = 20,
    .transport = &stdout_transport,
    .render = render,
    .judge = judge,
};

static struct request render_for_person(const struct post *post)
{
    struct buffer out = {0};

    add_message(&out, post_message(post));
    return (struct request){.body = buffer_take(&out)};
}

const struct destination_type terminal_type = {
    .rules = {"terminal", .grouping = GROUPING_CHANNEL},
    .max_events = CHAT_MAX_EVENTS,
    .transport = &stdout_transport,
    .render = render_for_person,
    .judge = judge,
};
