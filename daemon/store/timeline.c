#include "daemon/store/timeline.h"

#include <inttypes.h>

#include "common/base/text.h"

void timeline_add(struct buffer *timeline, int64_t observed_at, const struct snapshot *snapshot)
{
    const char *const words[] = {snapshot->zone, snapshot->state, snapshot->reason};

    buffer_printf(timeline, "\n%" PRId64 " %" PRId64 " %" PRId64, observed_at,
                  snapshot->sample.captured_at, snapshot->restarts);
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        buffer_add(timeline, " ");
        if (words[i])
            buffer_append(timeline, words[i], text_fit(words[i], sizeof(struct label) - 1));
    }
}

static struct label take_word(struct span *line)
{
    struct span word = span_split(line, ' ');

    return label_printf("%.*s", (int)span_length(word), word.start ? word.start : "");
}

static const char *or_null(const struct label *word)
{
    return word->text[0] ? word->text : NULL;
}

void timeline_each(const char *timeline, timeline_step_f *visit, void *context)
{
    struct span rest = span_of(timeline);

    for (span_split(&rest, '\n'); rest.start;) {
        struct span line = span_split(&rest, '\n');
        struct timeline_step step;

        step.observed_at = span_number(span_split(&line, ' '));
        step.captured_at = span_number(span_split(&line, ' '));
        step.restarts = span_number(span_split(&line, ' '));

        struct label zone = take_word(&line);
        struct label state = take_word(&line);
        struct label reason = take_word(&line);

        step.zone = or_null(&zone);
        step.state = or_null(&state);
        step.reason = or_null(&reason);
        visit(context, &step);
    }
}
