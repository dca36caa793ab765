#include "cli/html/amounts.h"

#include "common/base/units.h"
#include "daemon/report/words.h"

static const json_t *hours_value(const json_t *object, const char *held, const char *unit)
{
    return json_object_get(object, label_printf("%s_%s_hours", held, unit).text);
}

double hours_member(const json_t *object, const char *held, const char *unit)
{
    return json_number_value(hours_value(object, held, unit));
}

bool has_hours(const json_t *object, const char *held)
{
    return json_is_number(hours_value(object, held, "cpu"));
}

struct ratio hours_ratio(const json_t *object, const json_t *among, const char *held,
                         const char *unit)
{
    if (!has_hours(among, held))
        return (struct ratio){0};
    return (struct ratio){hours_member(object, held, unit), hours_member(among, "used", unit)};
}

struct ratio failure_ratio(const json_t *object)
{
    return (struct ratio){json_number_value(json_object_get(object, "failed")),
                          (double)report_jobs_ended(object)};
}
