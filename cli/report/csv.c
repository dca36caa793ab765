#include <stdio.h>

#include "cli/report/forms.h"
#include "common/base/json.h"
#include "daemon/report/document.h"

/* A spreadsheet runs a cell that starts like a formula, even in quotes, unless ' comes first. */
static void print_text_cell(const char *text)
{
    bool is_quoted = strpbrk(text, ",;\"") != NULL;

    fputs(is_quoted ? "\"" : "", stdout);
    fputs(strchr("=+-@", text[strspn(text, " ")]) ? "'" : "", stdout);
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            putchar('"');
        putchar(*at);
    }
    fputs(is_quoted ? "\"" : "", stdout);
}

void report_print_csv(const json_t *document, const struct report_request *request)
{
    static const char *const columns[] = {"jobs",
                                          "completed",
                                          "failed",
                                          "cancelled",
                                          "failure_percent",
                                          "previous_failed",
                                          "previous_failure_percent",
                                          "change_points",
                                          "failed_cpu_hours",
                                          "failed_gpu_hours",
                                          "idle_cpu_hours",
                                          "idle_gpu_hours",
                                          "hung_cpu_hours",
                                          "hung_gpu_hours",
                                          "used_cpu_hours",
                                          "used_gpu_hours",
                                          "requeued_cpu_hours",
                                          "requeued_gpu_hours",
                                          "planned",
                                          "coverage",
                                          "previous_coverage"};
    const char *key = request->key;
    const json_t *rows = json_object_get(json_object_get(document, "by"), key);
    size_t index;
    const json_t *row;

    fputs(key, stdout);
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
        printf(",%s", columns[i]);
    putchar('\n');
    json_array_foreach (rows, index, row) {
        print_text_cell(text_member(row, key));
        for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
            const json_t *value = json_object_get(row, columns[i]);

            putchar(',');
            if (json_is_number(value))
                printf("%.*f", json_is_real(value) ? 2 : 0,
                       report_rounded(json_number_value(value)));
            else if (json_is_string(value))
                fputs(json_string_value(value), stdout);
        }
        putchar('\n');
    }
}
