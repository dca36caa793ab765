/* charset.h - bytes as editors save them, to UTF-8. iconv converts; what it cannot becomes U+FFFD.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/span.h"

enum {
    REPLACEMENT_CHARACTER = 0xFFFD
};

/* Takes one character off a non-empty span. A byte that is not UTF-8 is read as Windows-1252,
 * which includes Latin-1. */
uint32_t utf8_take_character(struct span *text);
/* NUL and what is no Unicode character become U+FFFD. */
void utf8_add_character(struct buffer *out, uint32_t character);
/* Appends `bytes` as valid UTF-8 with no NUL. */
void utf8_add_repaired(struct buffer *out, struct span bytes);

/* A no-break space and its like become a space, and what has no width becomes 0. Any other
 * character is returned as it is. */
uint32_t character_as_seen(uint32_t character);

struct encoding {
    struct charset *wide; /* UTF-16 or UTF-32; NULL for UTF-8 and Latin-1 */
    bool lone_cr;         /* lines end in \r alone */
    bool no_break_spaces; /* stand for spaces; only the caller can tell, and sets this */
};

/* Judges from a file's first bytes, with or without a byte order mark. */
struct encoding encoding_detect(struct span head);
/* True if the bytes can be used as they are. They may still hold \r\n, a mark, or Latin-1. */
bool encoding_is_plain(struct encoding encoding);
/* The first place from `from` on where a character may start that is this ASCII letter; or the
 * length of `bytes`, which start with a whole character. */
size_t encoding_find_letter(struct encoding encoding, struct span bytes, size_t from, char letter);

/* The one way from a file's bytes to text. Appends what is whole in `input`, less a byte order
 * mark, and returns how many bytes that used; the rest is part of a character. It keeps no state,
 * so decoding can start again at any character. Latin-1 is left for utf8_add_repaired. */
size_t encoding_decode(struct encoding encoding, struct span input, struct buffer *out);

/* A whole small file, detected, decoded and repaired: valid UTF-8, without the invisible characters
 * that come with pasting from a web page. The caller frees it. */
char *encoding_decode_all(struct span input);
