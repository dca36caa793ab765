#include "common/base/hash.h"

#include <xxhash.h>

int64_t hash_bytes(const void *bytes, size_t length)
{
    return (int64_t)(XXH3_64bits(bytes, length) >> 1);
}

int64_t hash_text(const char *text)
{
    return text ? hash_bytes(text, strlen(text)) : hash_bytes("", 0);
}

struct hash128 hash128_take(char *text)
{
    XXH128_canonical_t canonical;
    struct hash128 hash;

    XXH128_canonicalFromHash(&canonical, XXH3_128bits(text, strlen(text)));
    free(text);
    memcpy(hash.bytes, canonical.digest, sizeof(hash.bytes));
    return hash;
}

struct label hash128_hex(const struct hash128 *hash)
{
    static const char digits[] = "0123456789abcdef";
    struct label hex = {0};

    for (size_t i = 0; i < HASH128_SIZE; i++) {
        hex.text[2 * i] = digits[hash->bytes[i] >> 4];
        hex.text[2 * i + 1] = digits[hash->bytes[i] & 0xF];
    }
    return hex;
}
