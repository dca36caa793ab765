#include "common/hash.h"

#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

int64_t hash_bytes(const void *bytes, size_t length)
{
    return (int64_t)(XXH3_64bits(bytes, length) >> 1);
}

int64_t hash_text(const char *text)
{
    return text ? hash_bytes(text, strlen(text)) : hash_bytes("", 0);
}

struct digest digest_printf(const char *format, ...)
{
    XXH128_canonical_t canonical;
    struct digest digest;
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

struct digest_text digest_hex(const struct digest *digest)
{
    static const char digits[] = "0123456789abcdef";
    struct digest_text hex = {0};

    for (size_t i = 0; i < DIGEST_SIZE; i++) {
        hex.text[2 * i] = digits[digest->bytes[i] >> 4];
        hex.text[2 * i + 1] = digits[digest->bytes[i] & 0xF];
    }
    return hex;
}
