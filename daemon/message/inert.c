#include "daemon/message/inert.h"

#include <fnmatch.h>

#include "common/base/buffer.h"

/* Those that are common, less the ones that are common file name extensions, such as sh and py. */
#define TOP_LEVEL_DOMAINS                                                                          \
    "com,org,net,edu,gov,mil,int,info,biz,io,ai,app,dev,co,me,ly,gg,tv,to,xyz,top,site,online,"    \
    "club,"                                                                                        \
    "shop,link,click,live,cloud,page,tech,example,us,uk,eu,de,fr,ru,cn,jp,kr,au,nz,ca,ch,nl,be,"   \
    "it,"                                                                                          \
    "es,se,no,dk,fi,at,cz,br,za,tk,ga,cf,gq"

static bool is_broadcast(const char *word)
{
    static const char *const words[] = {"channel", "here", "everyone", "all", "group", "room", "*"};

    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        if (strncasecmp(word, words[i], strlen(words[i])) == 0)
            return true;
    return false;
}

static bool follows(const char *text, const char *at, const char *word)
{
    size_t length = strlen(word);

    return (size_t)(at - text) >= length && strncasecmp(at - length, word, length) == 0;
}

/* `name` is where the letters, digits and dots around `dot` begin; NULL within an absolute path. */
static bool is_in_domain(const char *text, const char *name, const char *dot)
{
    struct span suffix = {dot + 1, dot + 1};

    while (is_letter(*suffix.end))
        suffix.end++;
    if (follows(text, dot, "www"))
        return true;
    if (!name || name == dot)
        return false;
    if (is_digit(*name) && fnmatch("+([0-9]).+([0-9]).+([0-9]).[0-9]*", name, FNM_EXTMATCH) == 0)
        return true;
    return span_length(suffix) >= 2 && (*suffix.end == '/' || follows(text, name, "@") ||
                                        span_in_list(suffix, TOP_LEVEL_DOMAINS));
}

static bool starts_path(const char *text, const char *at)
{
    return at[0] == '/' && at[1] != '/' && (at == text || strchr(" '=", at[-1]));
}

static bool splits_after(const char *text, const char *name, const char *at)
{
    switch (*at) {
    case ':':
        return (at[1] == '/' && at[2] == '/') || follows(text, at, "mailto");
    case ']':
        return at[1] == '(';
    case '@':
        return at[1] && at[1] != ' ' &&
               (at == text || !is_alphanumeric(at[-1]) || is_broadcast(at + 1));
    case '.':
        return is_in_domain(text, name, at);
    default:
        return false;
    }
}

char *inert_text(const char *text)
{
    struct buffer out = {0};
    const char *name = text;

    for (const char *at = text; *at; at++) {
        buffer_append(&out, at, 1);
        if (splits_after(text, name, at))
            buffer_add(&out, ZERO_WIDTH_SPACE);
        if (starts_path(text, at))
            name = NULL;
        else if (!is_alphanumeric(*at) && (unsigned char)*at < 0x80 &&
                 !strchr(name ? "._-" : "._-/@+=%", *at))
            name = at + 1;
    }
    return buffer_take(&out);
}
