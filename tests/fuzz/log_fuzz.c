/* Any bytes as a log: the quote is one short, clean line. */
#include <assert.h>
#include <stdlib.h>

#include "collector/diagnose/diagnose.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct signatures *signatures;
    struct span bytes = {(const char *)data, (const char *)data + size};
    struct error err;

    if (!signatures)
        signatures = signatures_load(NULL, &err);
    assert(signatures);

    struct diagnosis found = diagnose(signatures, bytes, (enum strictness)(size % 3));
    char *quote = diagnosis_quote(signatures, &found);

    assert(strlen(quote) <= 200 && !strpbrk(quote, "\n\r\033"));
    assert(found.signature || !quote[0]);
    assert(found.excerpt.count <= EXCERPT_LINES);
    for (size_t i = 0; i < found.excerpt.count; i++)
        assert(found.excerpt.lines[i][0] && !strpbrk(found.excerpt.lines[i], "\n\r\033"));
    free(quote);
    return 0;
}
