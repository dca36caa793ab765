#include "cli/html/page.h"
#include "cli/report/forms.h"

void report_print_html(const json_t *document)
{
    char *page = html_page(document);

    fputs(page, stdout);
    free(page);
}
