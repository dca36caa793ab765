/* inert.h - text that no chat or mail program turns into a link or a mention. Pure. */
#pragma once

/* Invisible, but it splits what a service would read as markup. */
#define ZERO_WIDTH_SPACE "\u200B"

/* `text` with that inside whatever looks like a URL, a domain or a mention. Usual paths and file
 * names stay as they are, so that they can be copied. The caller frees the result. */
char *inert_text(const char *text);
