#include "cli/html/markup.h"

#include "cli/html/wording.h"
#include "common/base/text.h"

enum {
    MAX_NAME_BYTES = 160,
    MAX_TEXT_BYTES = 8192,
};

static void add_escaped(struct buffer *out, const char *text, size_t max_bytes)
{
    char *harmless = text_harmless(text ? text : "", max_bytes);

    for (const char *at = harmless; *at; at++) {
        if (strchr("<>&\"'", *at))
            buffer_printf(out, "&#%d;", *at);
        else
            buffer_append(out, at, 1);
    }
    free(harmless);
}

void html_add_text(struct buffer *out, const char *text)
{
    add_escaped(out, text, MAX_TEXT_BYTES);
}

void html_add_name(struct buffer *out, const char *name)
{
    buffer_add(out, "<bdi>");
    add_escaped(out, name, MAX_NAME_BYTES);
    buffer_add(out, "</bdi>");
}

/* As percent_words shows it, so that a reader's own subtraction gives the same change. */
static double shown_percent(struct ratio ratio)
{
    return strtod(label_printf("%.1f", 100 * ratio.part / ratio.whole).text, NULL);
}

bool html_add_change(struct buffer *out, struct ratio now, struct ratio before)
{
    if (now.whole <= 0 || before.whole <= 0)
        return false;

    double points = shown_percent(now) - shown_percent(before);

    if (points >= 0.05)
        buffer_printf(out, "▲&nbsp;%.1f points", points);
    else if (points <= -0.05)
        buffer_printf(out, "▼&nbsp;%.1f points", -points);
    else
        buffer_add(out, "no change");
    buffer_printf(out, " <small>was %s</small>", percent_words(before.part, before.whole).text);
    return true;
}
