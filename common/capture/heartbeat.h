/* heartbeat.h - the file in which a running collector tells the daemon how its rounds go. Pure. */
#pragma once

#include "common/base/buffer.h"

#define HEARTBEAT_NAME ".heartbeat"

enum {
    MAX_HEARTBEAT_BYTES = 1024
};

struct heartbeat {
    /* Unix time on the collector's host, so a reader may only ask whether it has changed.
     * 0 until the first good round since its start. */
    int64_t good_round_ms;
    int64_t period_ms; /* from the start of one round to the next */
    bool stopped;
    char failure[256]; /* why the last round was not good, or empty */
};

/* Makes `text` one harmless line that fits. */
void heartbeat_set_failure(struct heartbeat *heartbeat, const char *text);

void heartbeat_write(const struct heartbeat *heartbeat, struct buffer *out);

/* False if `text` is no heartbeat. Lines that it does not know are skipped. */
bool heartbeat_parse(struct span text, struct heartbeat *heartbeat);
