/* fields.h - a struct's members as a table, so that copying and storing it are written once. */
#pragma once

#include "common/base.h"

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
};

struct fields {
    const struct field *items;
    size_t count;
};

#define FIELD(owner, member, field_type)                                                           \
    {                                                                                              \
#member, field_type, offsetof(owner, member), sizeof(((owner *)0)->member)                 \
    }

static inline void *field_in(const struct field *field, const void *object)
{
    return (char *)object + field->offset;
}

/* Sets every field to unknown or empty. */
void fields_reset(const struct fields *fields, void *object);

/* Copies the object's borrowed text into one block, and points the object there.
 * The caller frees the block when done with the object. */
char *fields_own_text(const struct fields *fields, void *object);
