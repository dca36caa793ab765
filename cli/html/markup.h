/* markup.h - pieces of HTML that several sections write. Pure. */
#pragma once

#include "cli/html/amounts.h"
#include "common/base/buffer.h"

/* Any text, so that it stays text in an element or a quoted attribute. */
void html_add_text(struct buffer *out, const char *text);
/* Likewise, but cut if it is very long, and kept from reordering the words around it. */
void html_add_name(struct buffer *out, const char *name);

/* "▲ 2.1 points", and what the ratio was before. It adds nothing, and returns false, unless both
 * are known. */
bool html_add_change(struct buffer *out, struct ratio now, struct ratio before);
