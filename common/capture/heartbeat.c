#include "common/capture/heartbeat.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/text.h"

#define BANNER "jobherald heartbeat\n"

void heartbeat_set_failure(struct heartbeat *heartbeat, const char *text)
{
    char *line = text_harmless(text, sizeof(heartbeat->failure) - 1);

    snprintf(heartbeat->failure, sizeof(heartbeat->failure), "%s", line);
    free(line);
}

void heartbeat_write(const struct heartbeat *heartbeat, struct buffer *out)
{
    buffer_printf(
        out, BANNER "good_round_ms=%" PRId64 "\nperiod_ms=%" PRId64 "\nstopped=%d\nfailure=%s\n",
        heartbeat->good_round_ms, heartbeat->period_ms, heartbeat->stopped, heartbeat->failure);
}

bool heartbeat_parse(struct span text, struct heartbeat *heartbeat)
{
    *heartbeat = (struct heartbeat){.good_round_ms = UNKNOWN};
    if (!span_starts(text, BANNER) || span_length(text) > MAX_HEARTBEAT_BYTES)
        return false;
    while (span_find_byte(text, '\n')) {
        struct span value = span_split(&text, '\n');
        struct span key = span_split(&value, '=');

        if (span_is(key, "good_round_ms")) {
            heartbeat->good_round_ms = span_number(value);
        } else if (span_is(key, "period_ms")) {
            heartbeat->period_ms = span_number(value);
        } else if (span_is(key, "stopped")) {
            heartbeat->stopped = span_is(value, "1");
        } else if (span_is(key, "failure") && value.start) {
            char *failure = xstrndup(value.start, span_length(value));

            heartbeat_set_failure(heartbeat, failure);
            free(failure);
        }
    }
    return heartbeat->good_round_ms != UNKNOWN && heartbeat->period_ms > 0;
}
