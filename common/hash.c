#include "common/hash.h"

#include <xxhash.h>

int64_t hash_bytes(const void *bytes, size_t length)
{
    return (int64_t)(XXH3_64bits(bytes, length) >> 1);
}

int64_t hash_text(const char *text)
{
    return text ? hash_bytes(text, strlen(text)) : hash_bytes("", 0);
}

struct hash128 hash128_printf(const char *format, ...)
{
    XXH128_canonical_t canonical;
    struct hash128 digest;
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        abort();
    XXH128_canonicalFromHash(&canonical, XXH3_128bits(text, (size_t)length));
    free(text);
    memcpy(digest.bytes, canonical.digest, sizeof(digest.bytes));
    return digest;
}

struct hash128_text hash128_hex(const struct hash128 *digest)
{
    static const char digits[] = "0123456789abcdef";
    struct hash128_text hex = {0};

    for (size_t i = 0; i < HASH128_SIZE; i++) {
        hex.text[2 * i] = digits[digest->bytes[i] >> 4];
        hex.text[2 * i + 1] = digits[digest->bytes[i] & 0xF];
    }
    return hex;
}
