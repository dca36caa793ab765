#include "common/base/inert.h"

#include "common/base/buffer.h"
#include "common/base/span.h"

static bool follows(const char *start, const char *at, const char *word)
{
    size_t length = strlen(word);

    return (size_t)(at - start) >= length && strncasecmp(at - length, word, length) == 0;
}

/* After a letter, an @ can mention only a whole channel, and /home/ann@allen.org does not. */
static bool starts_mention(const char *start, const char *at, bool in_path)
{
    static const char *const everybody[] = {"channel", "here", "everyone", "all",
                                            "group",   "room", "*"};
    const char *word = at + 1;

    if (!*word || *word == ' ')
        return false;
    if (at == start || !is_alphanumeric(at[-1]))
        return true;
    if (in_path && strncasecmp(word, "all", 3) == 0 && is_letter(word[3]))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(everybody); i++)
        if (strncasecmp(word, everybody[i], strlen(everybody[i])) == 0)
            return true;
    return false;
}

static bool opens_link(const char *start, const char *at, bool in_path)
{
    switch (*at) {
    case ':':
        return (at[1] == '/' && at[2] == '/') || follows(start, at, "mailto");
    case ']':
        return at[1] == '(';
    case '@':
        return starts_mention(start, at, in_path);
    default:
        return false;
    }
}

bool inert_opens_link(const char *start, const char *at)
{
    return opens_link(start, at, false);
}

bool inert_splits_command(const char *start, const char *at)
{
    if (*at != '.' || !follows(start, at, "www"))
        return opens_link(start, at, true);

    const char *www = at - strlen("www");

    /* Markdown begins a link after these, even within a path. */
    return www == start || strchr(" _*~(", www[-1]);
}

bool inert_splits_path(const char *start, const char *at)
{
    if (inert_splits_command(start, at))
        return true;
    if (*at != '.' || !(is_letter(at[1]) || (unsigned char)at[1] >= 0x80))
        return false;
    while (at > start && !strchr("/ \"`<>|", at[-1]))
        at--;
    return at > start && (at[-1] != '/' || follows(start, at, "//"));
}

char *inert_path(const char *path)
{
    struct buffer out = {0};

    for (const char *at = path; *at; at++) {
        buffer_append(&out, at, 1);
        if (inert_splits_path(path, at))
            buffer_add(&out, PASTEABLE_SPLIT);
    }
    return buffer_take(&out);
}
