/* forms.h - the forms in which a report is printed. Each takes the document of
 * daemon/report/document.h, whatever its source, and writes to stdout. */
#pragma once

#include <jansson.h>

#include "daemon/report/period.h"

/* What the command line asks for. */
struct report_request {
    struct period period;
    bool has_end;        /* or else the period runs until now */
    const char *key;     /* of --by, or NULL */
    const char *account; /* or NULL */
};

void report_print_text(const json_t *document, const struct report_request *request);
void report_print_json(const json_t *document, const struct report_request *request);
void report_print_html(const json_t *document);
/* The request must have a key. */
void report_print_csv(const json_t *document, const struct report_request *request);
