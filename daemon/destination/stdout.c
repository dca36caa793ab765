/* Alerts as text for standard output, each whole: a terminal or a journal needs no digest. */
#include "common/buffer.h"
#include "common/terminal.h"
#include "destination/shared.h"
#include "message/alert.h"
#include "message/message.h"

static struct request render(const struct post *post)
{
    bool colour = terminal_wants_colour(stdout);
    struct buffer out = {0};

    for (size_t i = 0; i < post->events->count; i++) {
        struct message message = alert_compose(post->events->items[i], post->destination->minimal);
        char *text = message_text(&message, colour);

        buffer_printf(&out, "%s\n", text);
        free(text);
        message_free(&message);
    }
    return (struct request){.body = buffer_take(&out)};
}

static void refine(const struct response *response, struct answer *answer)
{
    (void)response;
    snprintf(answer->text, sizeof(answer->text), "printed");
}

const struct destination_type_row stdout_type = {
    .max_events = 20, .render = render, .refine = refine};
