/* markup.h - the page's names, numbers and dates. Pure. A label from here holds no markup. */
#pragma once

#include <jansson.h>

#include "common/base/buffer.h"
#include "common/base/units.h"

/* Any text, so that it stays text in an element or a quoted attribute. */
void html_add_text(struct buffer *out, const char *text);
/* Likewise, but cut if it is very long, and kept from reordering the words around it. */
void html_add_name(struct buffer *out, const char *name);

/* "12,345" */
struct label count_words(int64_t count);
/* "12,345", "3.5", "0.25" or "0" */
struct label hours_words(double hours);
/* "12.5%". What is neither nothing nor all is never rounded to that. `whole` must be positive. */
struct label percent_words(double part, double whole);
/* "5 March 2026" and "5 Mar", of civil seconds. */
struct label date_words(int64_t civil);
struct label short_date_words(int64_t civil);
/* "Mar 2026" */
struct label month_words(int64_t civil);
/* A member such as "2026-03-05", as civil seconds. */
int64_t date_member(const json_t *object, const char *name);

/* A part of a whole, such as the hours lost among those used. With no whole, it is unknown. */
struct ratio {
    double part;
    double whole;
};

/* The hours that a period or a row held for `held`, such as "failed", in `unit`, "cpu" or "gpu".
 * They are 0 if the object is NULL or has no data on them. */
double hours_member(const json_t *object, const char *held, const char *unit);
bool has_hours(const json_t *object, const char *held);
/* Those hours among all that `among` used. */
struct ratio hours_ratio(const json_t *object, const json_t *among, const char *held,
                         const char *unit);
/* The failed jobs among all that ended. */
struct ratio failure_ratio(const json_t *object);

/* "▲ 2.1 points", and what the ratio was before. It adds nothing, and returns false, unless both
 * are known. */
bool html_add_change(struct buffer *out, struct ratio now, struct ratio before);
