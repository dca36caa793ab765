/* format_3.h - the step from format 2 of the database to format 3. */
#pragma once

/* Statements, and then NULL. */
extern const char *const format_3_deliveries[];
