/* hash.h - xxHash, whose results are the same on every machine and may be stored. */
#pragma once

#include "common/span.h"

enum {
    HASH128_SIZE = 16
};

struct hash128 {
    unsigned char bytes[HASH128_SIZE];
};

struct hash128_text {
    char text[2 * HASH128_SIZE + 1];
};

/* Never negative, so that it stores as an SQL integer and cannot be UNKNOWN. */
int64_t hash_bytes(const void *bytes, size_t length);
/* NULL hashes like "". */
int64_t hash_text(const char *text);

/* 128 bits of the formatted text: enough to serve as an id for ever. */
struct hash128 hash128_printf(const char *format, ...) PRINTF_LIKE(1);
struct hash128_text hash128_hex(const struct hash128 *digest);
