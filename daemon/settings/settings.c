/* Making, searching, copying and freeing struct settings and the structs of its sections. */
#include "daemon/settings/settings.h"

#include <ctype.h>

#include "common/base/text.h"
#include "daemon/settings/value.h"

/* Each named section's struct starts with its name, so one piece of code serves them all. */
#define NAME_IS_FIRST(type) (offsetof(struct type, name) == 0)
_Static_assert(NAME_IS_FIRST(watch_settings) && NAME_IS_FIRST(destination_settings) &&
                   NAME_IS_FIRST(route_settings) && NAME_IS_FIRST(mute_settings) &&
                   NAME_IS_FIRST(user_settings) && NAME_IS_FIRST(addition_settings),
               "a section's name must come first");

#define APPEND(array, count)                                                                       \
    ((array) = array_grow(array, count, sizeof(*(array))), position = (count)++, &(array)[position])

static void store_defaults(enum section_type type, void *section)
{
    /* A default that did not parse would be our own bug, so there is no place to report it. */
    FOR_EACH_SETTING (setting, type)
        if (setting->default_text)
            setting_store(&(struct setting_value){.setting = setting,
                                                  .text = setting->default_text,
                                                  .directory = "/"},
                          section);
}

static void free_values(enum section_type type, void *section)
{
    FOR_EACH_SETTING (setting, type) {
        void *member = (char *)section + setting->offset;

        if (setting_is_list(setting))
            strings_free(member);
        else if (setting_is_text(setting))
            text_replace(member, NULL); /* url and url_file share a member */
    }
}

struct settings *settings_create(void)
{
    struct settings *settings = xcalloc(1, sizeof(*settings));

    store_defaults(SECTION_DAEMON, settings);
    store_defaults(SECTION_WARNINGS, settings);
    store_defaults(SECTION_ROUTE, &settings->choice_route);
    settings->notify_route = settings->kept_defaults = settings->choice_route;
    settings->choice_route.name = xstrdup("(me)");
    settings->notify_route.name = xstrdup("(me notify)");
    settings->notify_route.each_task = true;
    settings->notify_route.mention_owner = true;
    return settings;
}

struct hash128 settings_section_key(enum section_type type, const char *name)
{
    char *text = xasprintf("%d %s", type, name);

    for (char *at = text; *at && type != SECTION_USER; at++)
        *at = (char)tolower((unsigned char)*at);
    return hash128_take(text);
}

/* NULL if there is no such section. */
static const size_t *find_position(const struct settings *settings, enum section_type type,
                                   const char *name)
{
    if (!name)
        return NULL;

    struct hash128 key = settings_section_key(type, name);

    return map_find(&settings->positions, MAP_KEY(key));
}

void *settings_add_section(struct settings *settings, enum section_type type, const char *name)
{
    struct hash128 key = settings_section_key(type, name);
    size_t position;
    void *object;

    switch (type) {
    case SECTION_WATCH:
        object = APPEND(settings->watches, settings->watch_count);
        break;
    case SECTION_DESTINATION:
        object = APPEND(settings->destinations, settings->destination_count);
        break;
    case SECTION_ROUTE:
        object = APPEND(settings->routes, settings->route_count);
        break;
    case SECTION_MUTE:
        object = APPEND(settings->mutes, settings->mute_count);
        break;
    case SECTION_USER:
        object = APPEND(settings->users, settings->user_count);
        break;
    case SECTION_LINK:
        object = APPEND(settings->links, settings->link_count);
        break;
    case SECTION_ADVICE:
        object = APPEND(settings->advice, settings->advice_count);
        break;
    default:
        return settings;
    }
    if (!map_find(&settings->positions, MAP_KEY(key)))
        *(size_t *)map_get(&settings->positions, MAP_KEY(key), sizeof(position)) = position;
    *(char **)object = xstrdup(name);
    store_defaults(type, object);
    return object;
}

void settings_add_default_destination(struct settings *settings, type_list types)
{
    if (settings->destination_count > 0)
        return;
    while (!(*types)->is_default)
        types++;

    struct destination_settings *destination =
        settings_add_section(settings, SECTION_DESTINATION, (*types)->name);
    destination->type = *types;
}

struct filter *settings_filter_of(enum section_type type, void *section)
{
    switch (type) {
    case SECTION_ROUTE:
        return &((struct route_settings *)section)->filter;
    case SECTION_MUTE:
        return &((struct mute_settings *)section)->filter;
    case SECTION_LINK:
    case SECTION_ADVICE:
        return &((struct addition_settings *)section)->filter;
    default:
        return NULL;
    }
}

bool settings_name_group(const struct settings *settings, const char *group)
{
    bool is_named = false;

    for (size_t i = 0; i < settings->route_count && !is_named; i++)
        is_named = filter_names_group(&settings->routes[i].filter, group);
    for (size_t i = 0; i < settings->mute_count && !is_named; i++)
        is_named = filter_names_group(&settings->mutes[i].filter, group);
    for (size_t i = 0; i < settings->link_count && !is_named; i++)
        is_named = filter_names_group(&settings->links[i].filter, group);
    for (size_t i = 0; i < settings->advice_count && !is_named; i++)
        is_named = filter_names_group(&settings->advice[i].filter, group);
    return is_named;
}

void settings_own_section(enum section_type type, void *copy)
{
    *(char **)copy = xstrdup(*(char **)copy);
    FOR_EACH_SETTING (setting, type) {
        void *member = (char *)copy + setting->offset;
        bool shares_member = setting->type == SETTING_URL_FILE; /* with url */

        if (setting_is_list(setting))
            *(struct strings *)member = strings_copy(member);
        else if (setting_is_text(setting) && !shares_member)
            *(char **)member = xstrdup(*(char **)member);
    }
}

void settings_free_section(enum section_type type, void *section)
{
    struct filter *filter = settings_filter_of(type, section);

    free(*(char **)section);
    free_values(type, section);
    if (filter)
        filter_free(filter);
}

#define FREE_SECTIONS(type, array, count)                                                          \
    for (size_t i = 0; i < (count); i++)                                                           \
        settings_free_section(type, &(array)[i]);                                                  \
    free(array)

static void free_user_ids(struct user_settings *user)
{
    for (size_t i = 0; i < user->id_count; i++)
        free(user->ids[i].id);
    free(user->ids);
}

void settings_destroy(struct settings *settings)
{
    if (!settings)
        return;
    for (size_t i = 0; i < settings->mute_count; i++)
        free(settings->mutes[i].description);
    for (size_t i = 0; i < settings->user_count; i++)
        free_user_ids(&settings->users[i]);
    FREE_SECTIONS(SECTION_WATCH, settings->watches, settings->watch_count);
    FREE_SECTIONS(SECTION_DESTINATION, settings->destinations, settings->destination_count);
    FREE_SECTIONS(SECTION_ROUTE, settings->routes, settings->route_count);
    FREE_SECTIONS(SECTION_MUTE, settings->mutes, settings->mute_count);
    FREE_SECTIONS(SECTION_USER, settings->users, settings->user_count);
    FREE_SECTIONS(SECTION_LINK, settings->links, settings->link_count);
    FREE_SECTIONS(SECTION_ADVICE, settings->advice, settings->advice_count);
    map_free(&settings->positions);
    free(settings->choice_route.name);
    free(settings->notify_route.name);
    settings_free_section(SECTION_ROUTE, &settings->kept_defaults);
    free_values(SECTION_USERS, settings);
    free_values(SECTION_DAEMON, settings);
    free(settings);
}

void settings_report_free(struct settings_report *report)
{
    strings_free(&report->errors);
    strings_free(&report->warnings);
}

const struct destination_settings *settings_find_destination(const struct settings *settings,
                                                             const char *name)
{
    const size_t *position = find_position(settings, SECTION_DESTINATION, name);

    return position ? &settings->destinations[*position] : NULL;
}

const struct route_settings *settings_find_route(const struct settings *settings, const char *name)
{
    const size_t *position = find_position(settings, SECTION_ROUTE, name);

    if (position)
        return &settings->routes[*position];
    if (strcmp(settings->choice_route.name, name) == 0)
        return &settings->choice_route;
    return strcmp(settings->notify_route.name, name) == 0 ? &settings->notify_route : NULL;
}

const struct user_settings *settings_find_user(const struct settings *settings, const char *login)
{
    const size_t *position = find_position(settings, SECTION_USER, login);

    return position ? &settings->users[*position] : NULL;
}

const char *settings_find_user_id(const struct settings *settings, const char *login,
                                  const struct type_rules *type)
{
    const struct user_settings *user = settings_find_user(settings, login);

    for (size_t i = 0; user && i < user->id_count; i++)
        if (text_equal(user->ids[i].key, type->id_key.name))
            return user->ids[i].id;
    return NULL;
}

static bool values_equal(const struct setting *setting, const void *first, const void *second)
{
    if (setting_is_list(setting))
        return strings_equal(first, second);
    if (setting_is_text(setting))
        return text_equal(*(char *const *)first, *(char *const *)second);
    return memcmp(first, second, setting->size) == 0;
}

bool watch_settings_equal(const struct watch_settings *first, const struct watch_settings *second)
{
    FOR_EACH_SETTING (setting, SECTION_WATCH)
        if (!values_equal(setting, (const char *)first + setting->offset,
                          (const char *)second + setting->offset))
            return false;
    return text_equal(first->name, second->name);
}
