/* amounts.h - the hours and shares that the page reads from a report's document. Pure. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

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
