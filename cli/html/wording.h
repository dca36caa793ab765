/* wording.h - the page's numbers and dates. Pure. A label from here holds no markup. */
#pragma once

#include "common/base/units.h"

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
