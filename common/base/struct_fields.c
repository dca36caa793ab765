#include "common/base/struct_fields.h"

#include "common/base/hash.h"

void fields_reset(const struct fields *fields, void *object)
{
    for (size_t i = 0; i < fields->count; i++) {
        const struct field *field = &fields->items[i];

        if (field->type == FIELD_NUMBER)
            *(int64_t *)field_in(field, object) = UNKNOWN;
        else if (field->type == FIELD_TEXT)
            *(const char **)field_in(field, object) = NULL;
        else
            memset(field_in(field, object), 0, field->size);
    }
}

int64_t fields_hash(const struct fields *fields, const void *object, int64_t seed)
{
    for (const struct field *field = fields->items; field < fields->items + fields->count;
         field++) {
        const void *member = field_in(field, object);
        int64_t both[2] = {seed};

        if (field->type == FIELD_TEXT)
            both[1] = hash_text(*(const char *const *)member);
        else
            both[1] = hash_bytes(member, field->size);
        seed = hash_bytes(both, sizeof(both));
    }
    return seed;
}

static const char **known_text(const struct field *field, void *object)
{
    const char **text = field_in(field, object);

    return field->type == FIELD_TEXT && *text ? text : NULL;
}

char *fields_own_text(const struct fields *fields, void *object)
{
    size_t size = 0;

    for (size_t i = 0; i < fields->count; i++) {
        const char **text = known_text(&fields->items[i], object);

        size += text ? strlen(*text) + 1 : 0;
    }

    char *block = xrealloc(NULL, size);
    char *next = block;

    for (size_t i = 0; i < fields->count; i++) {
        const char **text = known_text(&fields->items[i], object);

        if (text) {
            const char *borrowed = *text;

            *text = next;
            next = stpcpy(next, borrowed) + 1;
        }
    }
    return block;
}
