/* hash.h - xxHash, whose results are the same on every machine and may be stored. */
#pragma once

#include "common/base/span.h"
#include "common/base/units.h"

enum {
    HASH128_SIZE = 16
};

struct hash128 {
    unsigned char bytes[HASH128_SIZE];
};

/* Never negative, so that it stores as an SQL integer and cannot be UNKNOWN. */
int64_t hash_bytes(const void *bytes, size_t length);
/* NULL hashes like "". */
int64_t hash_text(const char *text);

/* 128 bits of the text, which this frees: enough to serve as an id for ever. */
struct hash128 hash128_take(char *text);
#define hash128_printf(...) hash128_take(xasprintf(__VA_ARGS__))
struct label hash128_hex(const struct hash128 *hash);
