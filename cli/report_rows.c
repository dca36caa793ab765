#include "cli/report_rows.h"

#include <ctype.h>

#include "common/base/json.h"
#include "common/base/terminal.h"
#include "common/base/units.h"

static struct label cell_of(const json_t *row, const char *member, const char *unit)
{
    const json_t *value = json_object_get(row, member);

    if (json_is_integer(value))
        return label_printf("%lld", (long long)json_integer_value(value));
    if (!json_is_real(value))
        return label_printf("-");
    return label_printf(strcmp(member, "change_points") == 0 ? "%+.1f%s" : "%.1f%s",
                        json_real_value(value), unit);
}

void report_rows_print_table(const json_t *rows, const char *key)
{
    char *headings =
        xasprintf("%s\tJOBS\tFAILED\tRATE\tCHANGE\tCPU-H\tGPU-H\tIDLE CPU-H\tIDLE GPU-H", key);
    size_t index;
    const json_t *row;

    for (char *at = headings; *at; at++)
        *at = (char)toupper((unsigned char)*at);

    struct text_table table = text_table_create(headings);

    json_array_foreach (rows, index, row)
        text_table_add(
            &table,
            (const char *[]){
                text_member(row, key), cell_of(row, "jobs", "").text,
                cell_of(row, "failed", "").text, cell_of(row, "failure_percent", "%").text,
                cell_of(row, "change_points", "").text, cell_of(row, "failed_cpu_hours", "").text,
                cell_of(row, "failed_gpu_hours", "").text, cell_of(row, "idle_cpu_hours", "").text,
                cell_of(row, "idle_gpu_hours", "").text});
    text_table_print(&table, stdout);
    text_table_free(&table);
    free(headings);
}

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

void report_rows_print_csv(const json_t *rows, const char *key)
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
                                          "idle_gpu_hours"};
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
                printf("%.*f", json_is_real(value) ? 2 : 0, json_number_value(value));
        }
        putchar('\n');
    }
}
