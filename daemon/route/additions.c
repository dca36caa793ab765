#include "daemon/route/additions.h"

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "daemon/settings/placeholder.h"

enum {
    MAX_FILLED_BYTES = 1000, /* a URL cannot be cut, so a longer one is left out */
    MAX_NAME_BYTES = 40,
};

/* The addition's text for this event, which the caller frees; NULL if the event does not get it. */
static char *fill_in(const struct addition_settings *addition, const struct event *event,
                     enum filling filling, bool minimal)
{
    if (filter_excluding_key(&addition->filter, event))
        return NULL;

    char *text = placeholders_fill(addition->text, event, filling, minimal);

    if (text && strlen(text) > MAX_FILLED_BYTES)
        text_replace(&text, NULL);
    return text;
}

static const char *lines_of(const struct addition_settings *additions, size_t count, bool are_links,
                            const struct event *event, bool minimal, struct strings *texts)
{
    struct buffer lines = {0};

    for (size_t i = 0; i < count; i++) {
        char *text = fill_in(&additions[i], event, are_links ? FILL_URL : FILL_PROSE, minimal);

        if (!text)
            continue;
        buffer_separate(&lines, "\n");
        if (are_links) {
            char *name = text_harmless(additions[i].name, MAX_NAME_BYTES);

            buffer_printf(&lines, "%s\t", name);
            free(name);
        }
        buffer_add(&lines, text);
        free(text);
    }
    return lines.length > 0 ? strings_take(texts, buffer_take(&lines)) : NULL;
}

void additions_attach(const struct settings *settings, struct event *event, bool minimal,
                      struct strings *texts)
{
    event->text.links =
        lines_of(settings->links, settings->link_count, true, event, minimal, texts);
    event->text.advice =
        lines_of(settings->advice, settings->advice_count, false, event, minimal, texts);
}
