/* hash.h - xxHash, whose results are the same on every machine and may be stored. */
#pragma once

#include "common/span.h"

enum {
    DIGEST_SIZE = 16
};

struct digest {
    unsigned char bytes[DIGEST_SIZE];
};

struct digest_text {
    char text[2 * DIGEST_SIZE + 1];
};

/* Never negative, so that it stores as an SQL integer and cannot be UNKNOWN. */
int64_t hash_bytes(const void *bytes, size_t length);
/* NULL hashes like "". */
int64_t hash_text(const char *text);

/* 128 bits of the formatted text: enough to serve as an id for ever. */
struct digest digest_printf(const char *format, ...) PRINTF_LIKE(1);
struct digest_text digest_hex(const struct digest *digest);
