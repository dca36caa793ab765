#include "parse/envelope.h"

#include "parse/captured.h"
#include "parse/lines.h"
#include "parse/values.h"

struct envelope envelope_none(void)
{
    return (struct envelope){.captured_at = UNKNOWN, .used_memory = UNKNOWN};
}

static void keep_word(char *kept, size_t size, struct span word)
{
    size_t length = span_length(word) < size ? span_length(word) : 0;

    if (length > 0)
        memcpy(kept, word.start, length);
    kept[length] = '\0';
}

enum header_match envelope_read_header(struct span text, struct envelope *envelope,
                                       const char **after)
{
    static const char captured[] = "captured";
    const char *end = within(text.start, text.end, MAX_HEADER_BYTES).end;
    enum header_match unfinished = span_length(text) < MAX_HEADER_BYTES ? HEADER_TORN : HEADER_NO;
    struct span id = {skip_blanks(text.start + strlen(HEADER_MARK), end), NULL};

    id.end = word_end(id.start, end);
    const char *at = line_end(id.end, end);
    while (at < end && *at == '\n')
        at = skip_blanks(at + 1, end);

    const char *newline = line_end(at, end);
    if (newline == end)
        return unfinished;
    if ((size_t)(newline - at) < strlen(captured) ||
        strncasecmp(at, captured, strlen(captured)) != 0)
        return HEADER_NO;

    struct span zone = {0};
    *envelope = envelope_none();
    envelope->captured_at = captured_parse((struct span){at + strlen(captured), newline}, &zone);
    keep_word(envelope->job_id, sizeof(envelope->job_id), id);
    keep_word(envelope->zone, sizeof(envelope->zone), zone);
    *after = newline + 1;
    return HEADER_YES;
}

const char *envelope_find_header(struct span text)
{
    struct envelope unused;
    const char *after;

    for (; (text.start = span_find(text, HEADER_MARK)); text.start++)
        if (envelope_read_header(text, &unused, &after) == HEADER_YES)
            return text.start;
    return NULL;
}

bool envelope_read_usage(struct span line, struct envelope *envelope)
{
    if (span_starts(line, "MaxRAM=") || span_starts(line, "MaxRSS=")) {
        line.start += strlen("MaxRAM=");
        envelope->used_memory = value_size(span_trim(line), 1);
        return true;
    }
    return span_starts(line, "MaxVMSize=") || span_starts(line, "AveCPUFreq=") ||
           span_starts(line, "AveDisk");
}
