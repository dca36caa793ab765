/* metrics.h - the losses, energies and residuals that one line of a log reports. */
#pragma once

#include "common/base/span.h"

enum quantity {
    QUANTITY_LOSS,
    QUANTITY_ENERGY,
    QUANTITY_RESIDUAL,
    QUANTITY_COUNT
};

enum metric_value {
    VALUE_NONE,
    VALUE_NUMBER,
    VALUE_NAN,
    VALUE_INFINITE,
};

struct metric {
    uint32_t name; /* a hash, never 0 */
    enum quantity quantity;
    enum metric_value value;
};

/* The last heading of a table with such a column. It is zeroed if there was none. */
struct metric_table {
    uint32_t name;
    uint8_t quantity;
    uint8_t column;
    uint8_t column_count;
};

enum {
    MAX_LINE_METRICS = 16
};

/* Where `text` first has what may be a metric's name, or NULL. */
const char *metrics_find_name(struct span text);
/* Where `text` first has NaN or infinity as a word by itself, or NULL. */
const char *metrics_find_non_number(struct span text);

/* Returns how many metrics `line` reports, by name or as a row of `table`. A heading sets `table`.
 */
size_t metrics_of_line(struct span line, struct metric_table *table,
                       struct metric metrics[static MAX_LINE_METRICS]);
