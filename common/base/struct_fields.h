/* struct_fields.h - a struct's members as a table, so that copying and storing it are written once.
 */
#pragma once

#include "common/base/base.h"

enum field_type {
    FIELD_TEXT,   /* const char *; NULL is unknown */
    FIELD_NUMBER, /* int64_t; UNKNOWN is unknown */
    FIELD_CHARS,  /* char[size] that holds a string */
    FIELD_BYTES,  /* unsigned char[size] */
};

struct field {
    const char *name;
    enum field_type type;
    size_t offset;
    size_t size;
    int64_t format; /* the version of the database that first has its column */
};

struct fields {
    const char *name; /* that SQL calls these columns by */
    const struct field *items;
    size_t count;
};

/* The member's name is that of its column. */
/* clang-format off */
#define FIELD_SINCE(format, owner, member, type) \
    {#member, type, offsetof(owner, member), sizeof(((owner *)0)->member), format}
/* clang-format on */
#define FIELD(owner, member, type) FIELD_SINCE(1, owner, member, type)

static inline void *field_in(const struct field *field, const void *object)
{
    return (char *)object + field->offset;
}

/* Sets every field to unknown or empty. */
void fields_reset(const struct fields *fields, void *object);

/* A hash of `seed` and every field. */
int64_t fields_hash(const struct fields *fields, const void *object, int64_t seed);
/* Copies the object's borrowed text into one block, and points the object there.
 * The caller frees the block when done with the object. */
char *fields_own_text(const struct fields *fields, void *object);
