/* Any bytes as a log: the quote is one short, clean line, and a figure of progress is in range. */
#include <assert.h>
#include <stdlib.h>

#include "collector/diagnose/log_news.h"
#include "collector/diagnose/progress.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const struct signatures *signatures, struct diagnosis found)
{
    char *quote = diagnosis_quote(signatures, &found);

    assert(strlen(quote) <= 200 && !strpbrk(quote, "\n\r\033"));
    assert(found.signature || !quote[0]);
    assert(found.excerpt.count <= EXCERPT_LINES);
    for (size_t i = 0; i < found.excerpt.count; i++)
        assert(found.excerpt.lines[i][0] && !strpbrk(found.excerpt.lines[i], "\n\r\033"));
    free(quote);
}

/* The memory comes through a pipe from a child that runs as the log's owner, so it is any bytes
 * too. */
static void check_two_looks(const struct signatures *signatures, struct span bytes)
{
    size_t size = MIN(span_length(bytes), LOG_NEWS_BYTES);
    struct span first = {bytes.start, bytes.start + size / 2};
    struct span both = {bytes.start, bytes.start + size};
    struct log_memory memory = {0};

    if (size % 2)
        memcpy(&memory, bytes.start, MIN(size, sizeof(memory)));
    check(signatures, log_news_read(signatures, first, size / 2, 4, &memory).cause);
    check(signatures, log_news_read(signatures, both, size - size / 2, 4, &memory).cause);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct signatures *signatures;
    struct run_log log = {.tail = {(const char *)data, (const char *)data + size}};
    struct error err;

    if (!signatures)
        signatures = signatures_load(NULL, &err);
    assert(signatures);
    check(signatures, diagnose(signatures, log, (enum strictness)(size % 4)));
    check_two_looks(signatures, log.tail);

    struct progress progress = progress_at_end(signatures, log, 600);

    assert((progress.percent == UNKNOWN) == (progress.seconds_left == UNKNOWN));
    assert(progress.percent >= UNKNOWN && progress.percent < 100 &&
           progress.seconds_left >= UNKNOWN);
    return 0;
}
