#include "daemon/destination/type.h"

#include "common/base/buffer.h"
#include "daemon/message/digest.h"

enum {
    MAX_MENTIONS_BYTES = 400
};

type_list destination_types = {
#define TYPE(name) &name##_type.rules,
#include "daemon/destination/types.def"
    NULL,
};

struct message post_message(const struct post *post)
{
    struct message message =
        digest_compose(post->events, post->destination->detail == DETAIL_MINIMAL);

    message.is_cut = post->is_cut;
    return message;
}

char *post_mentions(const struct post *post, const char *open, const char *close)
{
    struct buffer out = {0};

    for (size_t i = 0; i < post->people_count; i++) {
        size_t before = out.length;

        buffer_printf_item(&out, " ", "%s%s%s", open, post->people[i].id, close);
        if (out.length > MAX_MENTIONS_BYTES)
            buffer_resize(&out, before);
    }
    return buffer_take(&out);
}
