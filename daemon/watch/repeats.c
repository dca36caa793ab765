/* A change is a word with a bit for each word of the sample that differs, and then those words. */
#include "daemon/watch/repeats.h"

enum {
    WORD = sizeof(uint64_t),
    SAMPLE_WORDS = sizeof(struct sample) / WORD,
};
_Static_assert(sizeof(struct sample) % WORD == 0 && SAMPLE_WORDS <= 64, "a bit for each word");

void repeats_add(struct repeats *repeats, const struct sample *sample)
{
    char *start = buffer_reserve(&repeats->changes, WORD + sizeof(*sample));
    char *end = start + WORD;
    uint64_t changed = 0;

    for (size_t i = 0; i < SAMPLE_WORDS; i++) {
        const char *word = (const char *)sample + i * WORD;

        if (memcmp(word, (const char *)&repeats->last + i * WORD, WORD) != 0) {
            changed |= UINT64_C(1) << i;
            end = mempcpy(end, word, WORD);
        }
    }
    memcpy(start, &changed, WORD);
    buffer_resize(&repeats->changes, (size_t)(end - repeats->changes.data));
    memcpy(&repeats->last, sample, sizeof(*sample));
}

bool repeats_take(struct span *changes, struct sample *sample)
{
    uint64_t changed;

    if (span_length(*changes) == 0)
        return false;
    memcpy(&changed, changes->start, WORD);
    changes->start += WORD;
    for (char *word = (char *)sample; changed != 0; changed >>= 1, word += WORD) {
        if (changed & 1) {
            memcpy(word, changes->start, WORD);
            changes->start += WORD;
        }
    }
    return true;
}
