#include "common/model/hostlist.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "common/base/buffer.h"

enum {
    MAX_HOST_LENGTH = 255,
    MAX_BRACKETS = 8,
};

struct expansion {
    host_f *visit;
    void *context;
    bool as_globs;
    size_t steps_left;
    bool stopped;
};

/* A bracket in a name, and the number of it that is current. */
struct bracket {
    const char *open;
    const char *close;
    struct span later; /* the ranges after the current one */
    int64_t number;
    int64_t last;
    int width;
};

static bool bracket_next_range(struct bracket *bracket)
{
    struct span range = span_split(&bracket->later, ',');
    const char *digits = range.start;

    if (!digits)
        return false;
    bracket->number = span_take_number(&range);
    bracket->width = (int)MIN(range.start - digits, 18);
    bracket->last = span_take_byte(&range, '-') ? span_take_number(&range) : bracket->number;
    return true;
}

static void bracket_rewind(struct bracket *bracket)
{
    bracket->later = (struct span){bracket->open + 1, bracket->close};
    bracket_next_range(bracket);
}

/* The numbers from the current one on that one glob can stand for: `digits` values of one digit,
 * each followed by any `free_digits` more. */
struct block {
    int digits;
    int free_digits;
    int64_t size;
};

static struct block bracket_block(const struct bracket *bracket, bool as_globs)
{
    int64_t left = bracket->last - bracket->number + 1;
    int64_t unit = 1;
    int free_digits = 0;

    if (!as_globs || left < 2)
        return (struct block){1, 0, 1};
    /* Without padding, 0 is shorter than the numbers from 10 on. */
    while (bracket->number % (unit * 10) == 0 && unit <= left / 10 &&
           (bracket->number > 0 || free_digits + 1 < bracket->width)) {
        unit *= 10;
        free_digits++;
    }

    int64_t digits = MIN(left / unit, 10 - bracket->number / unit % 10);

    return (struct block){(int)digits, free_digits, digits * unit};
}

static void bracket_write(const struct bracket *bracket, bool as_globs, struct buffer *out)
{
    struct block block = bracket_block(bracket, as_globs);

    buffer_printf(out, "%0*" PRId64, bracket->width, bracket->number);
    if (block.size == 1)
        return;

    size_t place = out->length - (size_t)block.free_digits - 1;
    char first = out->data[place];

    buffer_resize(out, place + (block.digits == 1));
    if (block.digits > 1)
        buffer_printf(out, "[%c-%c]", first, first + block.digits - 1);
    for (int i = 0; i < block.free_digits; i++)
        buffer_add(out, "[0-9]");
}

static bool bracket_advance(struct bracket *bracket, bool as_globs)
{
    bracket->number += bracket_block(bracket, as_globs).size;
    return bracket->number <= bracket->last || bracket_next_range(bracket);
}

static size_t find_brackets(const char *name, struct bracket *brackets)
{
    size_t count = 0;

    for (const char *open = strchr(name, '['); open && count < MAX_BRACKETS;
         open = strchr(open + 1, '[')) {
        const char *close = open + 1 + strspn(open + 1, "0123456789,-");

        if (*close == ']' && is_digit(open[1])) {
            brackets[count] = (struct bracket){.open = open, .close = close};
            bracket_rewind(&brackets[count++]);
        }
    }
    return count;
}

/* Counts through the name's brackets like an odometer. */
static void expand_name(struct expansion *expansion, const char *name)
{
    struct bracket brackets[MAX_BRACKETS];
    size_t count = find_brackets(name, brackets);
    struct buffer host = {0};
    size_t wheel = 1;

    while (wheel > 0 && expansion->steps_left > 0 && !expansion->stopped) {
        const char *text = name;

        buffer_resize(&host, 0);
        for (size_t i = 0; i < count; i++) {
            buffer_append(&host, text, (size_t)(brackets[i].open - text));
            bracket_write(&brackets[i], expansion->as_globs, &host);
            text = brackets[i].close + 1;
        }
        buffer_add(&host, text);
        if (host.length > MAX_HOST_LENGTH)
            break;
        expansion->steps_left--;
        expansion->stopped = expansion->visit(expansion->context, buffer_text(&host));
        for (wheel = count;
             wheel > 0 && !bracket_advance(&brackets[wheel - 1], expansion->as_globs); wheel--)
            bracket_rewind(&brackets[wheel - 1]);
    }
    buffer_free(&host);
}

static bool expand(const char *list, struct expansion expansion)
{
    struct strings names = {0};

    if (list)
        strings_add_split(&names, list);
    for (size_t i = 0; i < names.count; i++)
        expand_name(&expansion, names.items[i]);
    strings_free(&names);
    return expansion.stopped;
}

bool hostlist_each(const char *list, host_f *visit, void *context)
{
    return expand(list, (struct expansion){visit, context, .steps_left = HOSTLIST_MAX_HOSTS});
}

/* Visits a few globs that together match just those hosts: "n[1-9]" and "n1[0-2]" for "n[1-12]". */
static void hostlist_each_glob(const char *list, host_f *visit, void *context)
{
    expand(list, (struct expansion){visit, context, true, .steps_left = HOSTLIST_MAX_HOSTS});
}

int64_t hostlist_count(const char *name)
{
    struct bracket brackets[MAX_BRACKETS];
    size_t count = find_brackets(name, brackets);
    int64_t hosts = 1;

    for (struct bracket *bracket = brackets; bracket < brackets + count; bracket++) {
        int64_t numbers = 0;

        do
            numbers =
                MIN(numbers + MAX(bracket->last - bracket->number, 0) + 1, HOSTLIST_MAX_HOSTS);
        while (bracket_next_range(bracket));
        hosts = MIN(hosts * numbers, HOSTLIST_MAX_HOSTS);
    }
    return hosts;
}

enum {
    MAX_PREFIX_BYTES = 63
};

static bool add_glob_cb(void *context, const char *glob)
{
    struct glob_index *index = context;
    size_t length = MIN(strcspn(glob, "*?[\\"), MAX_PREFIX_BYTES);

    strings_add(
        map_get(&index->by_prefix, (struct span){glob, glob + length}, sizeof(struct strings)),
        glob + length);
    index->lengths |= UINT64_C(1) << length;
    return false;
}

struct node_filter node_filter_create(const struct strings *items)
{
    struct node_filter filter = {0};

    for (size_t i = 0; i < items->count; i++) {
        bool excludes = items->items[i][0] == '!';

        hostlist_each_glob(items->items[i] + excludes, add_glob_cb,
                           excludes ? &filter.excluded : &filter.included);
    }
    return filter;
}

static void free_index(struct glob_index *index)
{
    MAP_EACH (struct strings, rests, &index->by_prefix)
        strings_free(rests);
    map_free(&index->by_prefix);
}

void node_filter_free(struct node_filter *filter)
{
    free_index(&filter->included);
    free_index(&filter->excluded);
}

static bool index_matches(const struct glob_index *index, const char *host)
{
    size_t longest = MIN(strlen(host), MAX_PREFIX_BYTES);

    for (size_t length = 0; length <= longest; length++) {
        const struct strings *rests = NULL;

        if (index->lengths >> length & 1)
            rests = map_find(&index->by_prefix, (struct span){host, host + length});
        for (size_t i = 0; rests && i < rests->count; i++)
            if (fnmatch(rests->items[i], host + length, 0) == 0)
                return true;
    }
    return false;
}

struct search {
    const struct node_filter *filter;
    bool included;
    bool excluded;
};

/* Stops once no further host can change the result. */
static bool host_cb(void *context, const char *host)
{
    struct search *search = context;

    search->included = search->included || index_matches(&search->filter->included, host);
    search->excluded = search->excluded || index_matches(&search->filter->excluded, host);
    return search->excluded || (search->included && search->filter->excluded.lengths == 0);
}

bool node_filter_passes(const struct node_filter *filter, const char *const *lists, size_t count)
{
    struct search search = {filter, .included = filter->included.lengths == 0};

    if (search.included && filter->excluded.lengths == 0)
        return true;
    for (size_t i = 0; i < count && !hostlist_each(lists[i], host_cb, &search); i++)
        continue;
    return search.included && !search.excluded;
}

static bool add_host_cb(void *set, const char *host)
{
    map_get(set, span_of(host), 0);
    return false;
}

static bool lacks_host_cb(void *set, const char *host)
{
    return !map_find(set, span_of(host));
}

static bool each_in_span(struct span list, host_f *visit, void *context)
{
    char *text = xasprintf("%.*s", (int)span_length(list), list.start);
    bool was_stopped = hostlist_each(text, visit, context);

    free(text);
    return was_stopped;
}

void host_set_add(struct map *set, struct span list)
{
    each_in_span(list, add_host_cb, set);
}

bool host_set_has_all(struct map *set, struct span list)
{
    return !each_in_span(list, lacks_host_cb, set);
}
