#include "common/model/event_kind.h"

#include "common/base/string_list.h"
#include "common/base/text.h"

const struct event_kind_row event_kinds[EVENT_KIND_COUNT] = {
#define KIND(id, number, name, heading, tone, group, about, mail_types, phrase, detector)          \
    [id] = {name, heading, tone, group, about, mail_types, phrase},
#include "common/model/event_kinds.def"
#undef KIND
};
_Static_assert(EVENT_KIND_COUNT < 59, "the higher bits of a set of kinds have other uses");

/* "all" has the place of the group that no list can name. */
static const char *const group_names[] = {
    [GROUP_UNROUTED] = "all",      [GROUP_FAILURES] = "failures", [GROUP_PROGRESS] = "progress",
    [GROUP_WARNINGS] = "warnings", [GROUP_HEALTH] = "health",     [GROUP_NODES] = "nodes",
};

bool event_kind_in(enum event_kind kind, int64_t set)
{
    return (EVENT_BIT(kind) & set) != 0;
}

int64_t event_set_of_group(enum event_group group)
{
    int64_t set = 0;

    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        set |= event_kinds[kind].group == group ? EVENT_BIT(kind) : 0;
    return set;
}

int64_t event_set_about(enum event_about about)
{
    int64_t set = 0;

    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        set |= event_kinds[kind].about == about ? EVENT_BIT(kind) : 0;
    return set;
}

int64_t event_naming_bit(enum event_kind kind)
{
    static const int64_t bits[EVENT_KIND_COUNT] = {[EVENT_FAILED] = NAMES_FAILED,
                                                   [EVENT_TIMEOUT] = NAMES_TIMEOUT,
                                                   [EVENT_REQUEUED] = NAMES_REQUEUED};

    return bits[kind];
}

/* An owner can choose only the kinds that have an owner. */
static bool holds_group_of(int64_t set, enum event_kind kind)
{
    return (event_set_of_group(event_kinds[kind].group) & EVENTS_OWNED & ~set) == 0;
}

bool event_set_takes_planned(int64_t set, enum event_kind kind)
{
    return event_kind_in(kind, set) &&
           ((set & event_naming_bit(kind)) || !holds_group_of(set, kind));
}

int64_t event_set_of_mail_type(struct span word)
{
    int64_t set = 0;

    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        set |= span_in_list(word, event_kinds[kind].mail_types) ? EVENT_BIT(kind) : 0;
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (set == EVENT_BIT(kind))
            return set | event_naming_bit(kind);
    return set;
}

static int64_t set_named(enum event_group group)
{
    return group == GROUP_UNROUTED ? EVENTS_ALL : event_set_of_group(group);
}

static int add_to_set(const char *word, int64_t *set, struct error *err)
{
    struct nearest nearest = {.word = word};
    struct buffer groups = {0};

    for (enum event_group group = 0; group < ARRAY_SIZE(group_names); group++) {
        if (strcasecmp(word, group_names[group]) == 0) {
            *set |= set_named(group);
            return 0;
        }
        nearest_offer(&nearest, group_names[group]);
    }
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        if (event_kinds[kind].group == GROUP_UNROUTED)
            continue;
        if (strcasecmp(word, event_kinds[kind].name) == 0) {
            *set |= EVENT_BIT(kind) | event_naming_bit(kind);
            return 0;
        }
        nearest_offer(&nearest, event_kinds[kind].name);
    }
    if (nearest.best)
        return error_set(err, "unknown event \"%.32s\"; did you mean \"%s\"?", word, nearest.best);
    for (enum event_group group = GROUP_UNROUTED + 1; group < ARRAY_SIZE(group_names); group++)
        buffer_add_item(&groups, ", ", group_names[group]);
    error_set(err, "unknown event \"%.32s\"; the groups are %s and all", word,
              buffer_text(&groups));
    buffer_free(&groups);
    return -1;
}

int event_set_parse(const char *list, int64_t *set, struct error *err)
{
    struct strings words = {0};
    int64_t parsed = 0;
    int result = 0;

    strings_add_split(&words, list);
    if (words.count == 0)
        result = error_set(err, "the list of events is empty");
    for (size_t i = 0; i < words.count && result == 0; i++)
        result = add_to_set(words.items[i], &parsed, err);
    strings_free(&words);
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if ((parsed & event_naming_bit(kind)) && !holds_group_of(parsed, kind))
            parsed &= ~event_naming_bit(kind);
    if (result == 0)
        *set = parsed;
    return result;
}

void event_set_write(struct buffer *out, int64_t set)
{
    for (enum event_group group = 0; group < ARRAY_SIZE(group_names); group++) {
        if ((set_named(group) & ~set) == 0) {
            buffer_add_item(out, ", ", group_names[group]);
            set &= ~set_named(group);
        }
    }
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (event_kind_in(kind, set) || (set & event_naming_bit(kind)))
            buffer_add_item(out, ", ", event_kinds[kind].name);
}
