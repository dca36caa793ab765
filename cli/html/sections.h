/* sections.h - the parts of the page, in their order. Pure. Each takes the whole document of
 * daemon/report/document.h.
 *
 * Only ratios are compared with the period before, because months differ in length and either
 * period may be partly covered. No name goes into an attribute or into SVG. */
#pragma once

#include <jansson.h>

#include "common/base/buffer.h"

/* The main finding, and the figures behind it. */
void html_add_finding(struct buffer *out, const json_t *document);

/* These three need a period in which jobs ended. */
void html_add_days(struct buffer *out, const json_t *document);
/* By cause, account and partition, and by cluster if there are several. */
void html_add_losses(struct buffer *out, const json_t *document);
void html_add_nodes(struct buffer *out, const json_t *document);

void html_add_held_hours(struct buffer *out, const json_t *document);

/* What the page covers, and how it counts. */
void html_add_scope(struct buffer *out, const json_t *document);
/* "1 March 2026 to 31 March 2026", of an object with `since` and `until`. */
void html_add_stretch(struct buffer *out, const json_t *object);
