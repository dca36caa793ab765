#include "cli/command.h"
#include "cli/report/forms.h"
#include "daemon/report/document.h"

/* The rows are left out, because --by gives them. */
static json_t *summary_of(const json_t *document)
{
    json_t *summary = json_deep_copy(document);

    json_object_del(summary, "by");
    json_object_del(json_object_get(summary, "previous"), "by");
    return summary;
}

static json_t *rounded_copy(const json_t *row)
{
    json_t *copy = json_deep_copy(row);
    const char *name;
    json_t *value;

    json_object_foreach (copy, name, value)
        if (json_is_real(value))
            json_real_set(value, report_rounded(json_real_value(value)));
    return copy;
}

void report_print_json(const json_t *document, const struct report_request *request)
{
    if (!request->key) {
        command_print_json(summary_of(document));
        return;
    }

    const json_t *rows = json_object_get(json_object_get(document, "by"), request->key);

    for (size_t i = 0; i < json_array_size(rows); i++)
        command_print_json(rounded_copy(json_array_get(rows, i)));
}
