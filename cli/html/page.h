/* page.h - a report as one HTML file, which needs no network and no script. Pure, but for this
 * machine's zone. */
#pragma once

#include <jansson.h>

/* Takes the document of daemon/report/document.h. The caller frees the result. */
char *html_page(const json_t *document);
