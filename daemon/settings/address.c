#include "daemon/settings/address.h"

enum {
    MAX_ADDRESS_BYTES = 254
};

bool address_is_valid(struct span address)
{
    const char *sign = span_find_byte(address, '@');

    if (!sign || sign == address.start || sign + 1 == address.end ||
        span_length(address) > MAX_ADDRESS_BYTES)
        return false;
    for (const char *at = address.start; at < address.end; at++)
        if ((unsigned char)*at <= ' ' || strchr("<>,;:\"()\\\x7F", *at) ||
            (*at == '@' && at != sign))
            return false;
    return true;
}

struct sender sender_split(const char *text)
{
    struct span whole = span_of(text);
    const char *bracket = strrchr(text, '<');

    if (!bracket || whole.end[-1] != '>')
        return (struct sender){.address = whole};

    struct span name = span_trim((struct span){text, bracket});

    if (span_length(name) >= 2 && *name.start == '"' && name.end[-1] == '"')
        name = (struct span){name.start + 1, name.end - 1};
    return (struct sender){name, {bracket + 1, whole.end - 1}};
}
