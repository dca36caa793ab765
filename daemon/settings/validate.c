/* Builds each section from its keys, and then links the sections that name one another. It goes on
 * after every mistake, so that one run of `check` shows them all. Settings that are valid but can
 * hardly be meant draw a warning. */
#include "daemon/settings/validate.h"

#include <fnmatch.h>

#include "common/base/text.h"
#include "daemon/settings/default_routes.h"
#include "daemon/settings/destination.h"
#include "daemon/settings/value.h"

#define NAMELESS "default"

struct builder {
    struct settings *settings;
    enum settings_scope scope;
    const struct type_rules *const *types;
    struct draft *drafts;
    size_t count;
    struct map first_places; /* of each section so far, by key_of */
};

static void report_unknown_section(const struct draft *draft)
{
    struct nearest nearest = {.word = draft->section->type};
    struct buffer known = {0};

    for (enum section_type type = 0; type < SECTION_TYPE_COUNT; type++) {
        nearest_offer(&nearest, section_type_name(type));
        buffer_add_item(&known, ", ", section_type_name(type));
    }
    if (nearest.best)
        problem_error(draft->place, "unknown section type%s%s", problem_quote(nearest.word).text,
                      problem_suggest(nearest.best).text);
    else
        problem_error(draft->place, "unknown section type%s; the types are %s",
                      problem_quote(nearest.word).text, buffer_text(&known));
    buffer_free(&known);
}

/* NULL if no type of destination has an id_key of that name. */
static const struct id_key *find_id_key(type_list types, const char *name)
{
    for (; *types; types++)
        if ((*types)->id_key.name && strcasecmp((*types)->id_key.name, name) == 0)
            return &(*types)->id_key;
    return NULL;
}

/* The key that a misspelt or outdated `name` may stand for in this section, or NULL. */
static const char *suggest_key(type_list types, enum section_type section, bool has_filter,
                               const char *name)
{
    struct nearest nearest = {.word = name};

    FOR_EACH_SETTING (key, section)
        nearest_offer(&nearest, key->name);
    for (size_t i = 0; has_filter && i < filter_key_count; i++) {
        const struct filter_key *key = &filter_keys[i];

        if (key->former_name && strcasecmp(name, key->former_name) == 0)
            return key->setting.name;
        nearest_offer(&nearest, key->setting.name);
    }
    for (; section == SECTION_USER && *types; types++)
        if ((*types)->id_key.name)
            nearest_offer(&nearest, (*types)->id_key.name);
    return nearest.best;
}

/* The first type of section that takes the key; SECTION_TYPE_COUNT if none does. */
static enum section_type home_of_key(type_list types, const char *name)
{
    for (size_t i = 0; i < settings_table_count; i++)
        if (strcasecmp(name, settings_table[i].name) == 0)
            return settings_table[i].section;
    if (filter_key_find(name))
        return SECTION_ROUTE;
    return find_id_key(types, name) ? SECTION_USER : SECTION_TYPE_COUNT;
}

static void report_unknown_key(type_list types, const struct draft *draft, bool has_filter,
                               const struct ini_entry *entry)
{
    enum section_type home = home_of_key(types, entry->key);
    struct label belongs = {""};

    if (home != SECTION_TYPE_COUNT)
        belongs = label_printf("; it belongs in [%s]", section_type_name(home));
    problem_error(place_at(draft, entry->line), "unknown key%s in [%s]%s%s",
                  problem_quote(entry->key).text, section_type_name(draft->type), belongs.text,
                  problem_suggest(suggest_key(types, draft->type, has_filter, entry->key)).text);
}

static bool takes_name(enum section_type type)
{
    return type != SECTION_DAEMON && type != SECTION_WARNINGS && type != SECTION_USERS;
}

/* A file in conf.d may add to the sections that take no name. */
static struct hash128 key_of(const struct draft *draft)
{
    if (takes_name(draft->type))
        return settings_section_key(draft->type, draft->name);
    return hash128_printf("%d in %s", draft->type, draft->file->name);
}

static void check_name(struct builder *builder, const struct draft *draft)
{
    const char *type = section_type_name(draft->type);
    const char *name = draft->section->name;

    if (name && !takes_name(draft->type))
        problem_error(draft->place, "[%s] takes no name", type);
    else if (!name && draft->type == SECTION_USER)
        problem_error(draft->place, "[user] needs a login, as in [user alice]");
    else if (!name && draft->type == SECTION_LINK)
        problem_error(draft->place, "[link] needs a name to show, as in [link Grafana]");
    else if (name && (strchr(name, ',') || strstr(name, "://")))
        problem_error(draft->place, "a section's name cannot hold a comma or a URL");

    struct hash128 key = key_of(draft);
    struct place *first = map_get(&builder->first_places, MAP_KEY(key), sizeof(*first));

    if (first->file)
        problem_error(draft->place, "the %s section%s is already at %s:%d", type,
                      name ? problem_quote(name).text : "", first->file, first->line);
    else
        *first = draft->place;
}

/* Keeps the section as a draft if its type is known and in scope. */
static void add_draft(struct builder *builder, struct draft draft)
{
    const struct ini_section *section = draft.section;

    draft.type = section->type ? section_type_find(section->type) : SECTION_TYPE_COUNT;
    draft.name = section->name ? section->name : NAMELESS;
    if (builder->scope == SETTINGS_DAEMON_ONLY && draft.type != SECTION_DAEMON)
        return;
    if (draft.type != SECTION_TYPE_COUNT) {
        builder->drafts = array_grow(builder->drafts, builder->count, sizeof(draft));
        builder->drafts[builder->count++] = draft;
        return;
    }
    if (section->problem)
        problem_error(draft.place, "%s", section->problem);
    else if (section->type)
        report_unknown_section(&draft);
    for (size_t i = 0; i < section->count; i++) {
        const struct ini_entry *entry = &section->entries[i];

        if (entry->problem)
            problem_error(place_at(&draft, entry->line), "%s", entry->problem);
        else if (!section->problem && !section->type)
            problem_error(place_at(&draft, entry->line), "the key%s needs a [section] above it",
                          problem_quote(entry->key).text);
    }
}

/* A problem with the file that a key names may block its destination alone. */
static void store_value(const struct setting_value *value, void *object)
{
    enum setting_type type = value->setting->type;
    bool names_file = type == SETTING_CA_FILE || type >= SETTING_URL_FILE;
    size_t before = value->place.problems->count;

    setting_store(value, object);
    if (names_file && *value->text && !strstr(value->text, "://"))
        destination_note_problems(value->place.problems, before, object);
}

static void store_user_id(const struct setting_value *value, struct user_settings *user)
{
    user->ids = array_grow(user->ids, user->id_count, sizeof(*user->ids));
    user->ids[user->id_count] = (struct user_id){.key = value->setting->name};
    setting_store(value, &user->ids[user->id_count++].id);
}

static void store_entry(const struct builder *builder, const struct draft *draft,
                        const struct ini_entry *entry, void *object)
{
    struct filter *filter = settings_filter_of(draft->type, object);
    const struct filter_key *filter_key = filter ? filter_key_find(entry->key) : NULL;
    const struct id_key *id_key =
        draft->type == SECTION_USER ? find_id_key(builder->types, entry->key) : NULL;
    struct setting id_setting;
    int first_line = place_of(draft, entry->key).line;
    struct setting_value value = {
        .setting = filter_key ? &filter_key->setting : setting_find(draft->type, entry->key),
        .text = entry->value,
        .place = place_at(draft, entry->line),
        .types = builder->types,
        .type = destination_find_type(draft, builder->types),
        .directory = draft->file->directory,
        .opens_files = builder->scope <= SETTINGS_TO_RUN,
    };

    if (id_key) {
        id_setting = (struct setting){
            .name = id_key->name, .type = SETTING_TEXT, .glob = id_key->glob, .form = id_key->form};
        value.setting = &id_setting;
    }
    if (!value.setting)
        report_unknown_key(builder->types, draft, filter != NULL, entry);
    else if (first_line != entry->line)
        problem_error(value.place, "%s is already set on line %d", value.setting->name, first_line);
    else if (filter_key)
        setting_store_condition(filter_key, value.text, value.place, filter);
    else if (id_key)
        store_user_id(&value, object);
    else
        store_value(&value, object);
}

void mute_check(struct place place, const struct mute_settings *mute)
{
    bool takes_all_failures = (mute->filter.events & EVENTS_FAILURES) == EVENTS_FAILURES;

    if (mute->until != UNKNOWN && mute->starts >= mute->until)
        problem_error(place, "this mute ends before it starts");
    if (mute->until == UNKNOWN && takes_all_failures && mute->filter.count == 0 &&
        mute->to.count == 0)
        problem_warning(place,
                        "this mute has no filter and no end, so it silences every failure for "
                        "ever; add a filter such as user, or until");
}

static void doubt_metrics_file(struct place place, const char *path)
{
    if (path && fnmatch("*.prom", path, 0) != 0)
        problem_warning(
            place, "metrics_file does not end in .prom, so the node exporter will not read it");
}

/* A query needs only to find the daemon, and `status` must still do so after a failed reload. A key
 * that may be a misspelling of those that it needs is not overlooked. */
static bool is_overlooked(const struct builder *builder, const struct ini_entry *entry)
{
    if (builder->scope != SETTINGS_DAEMON_ONLY || !entry->key)
        return false;

    const struct setting *setting = setting_find(SECTION_DAEMON, entry->key);
    const char *meant =
        setting ? setting->name : suggest_key(builder->types, SECTION_DAEMON, false, entry->key);

    return !text_equal(meant, "state_dir") && !text_equal(meant, "socket");
}

static bool keeps_defaults(const struct draft *draft)
{
    return draft->type == SECTION_ROUTE && draft->section->name &&
           strcasecmp(draft->name, DEFAULT_ROUTE) == 0 && !has_key(draft, "to");
}

/* The defaults choose their own events and jobs, so it takes only the keys on how they are sent. */
static void build_kept_defaults(struct builder *builder, const struct draft *draft)
{
    struct route_settings *route = &builder->settings->kept_defaults;

    check_name(builder, draft);
    text_replace(&route->name, xstrdup(DEFAULT_ROUTE));
    for (size_t i = 0; i < draft->section->count; i++) {
        const struct ini_entry *entry = &draft->section->entries[i];

        if (!entry->key || !entry->value)
            problem_error(place_at(draft, entry->line), "%s", entry->problem);
        else if (default_routes_decide(entry->key))
            problem_error(place_at(draft, entry->line),
                          "with no key \"to\", [route default] keeps the default events and "
                          "filters, so it cannot have %s",
                          entry->key);
        else
            store_entry(builder, draft, entry, route);
    }
}

static void build_section(struct builder *builder, const struct draft *draft)
{
    void *object = settings_add_section(builder->settings, draft->type, draft->name);

    check_name(builder, draft);
    for (size_t i = 0; i < draft->section->count; i++) {
        const struct ini_entry *entry = &draft->section->entries[i];

        if (is_overlooked(builder, entry))
            continue;
        if (entry->key && entry->value)
            store_entry(builder, draft, entry, object);
        else
            problem_error(place_at(draft, entry->line), "%s", entry->problem);
    }
    FOR_EACH_SETTING (key, draft->type)
        if (key->required && !has_key(draft, key->name))
            problem_error(draft->place, "this [%s] needs the key \"%s\"",
                          section_type_name(draft->type), key->name);

    if (draft->type == SECTION_DESTINATION) {
        destination_finish(draft, builder->types, object);
    } else if (draft->type == SECTION_MUTE) {
        mute_check(draft->place, object);
    } else if (draft->type == SECTION_DAEMON && has_key(draft, "metrics_file")) {
        doubt_metrics_file(place_of(draft, "metrics_file"), builder->settings->metrics_file);
    } else if (draft->type == SECTION_ROUTE) {
        struct route_settings *route = object;

        if (route->follow_mail_type && !has_key(draft, "events"))
            route->filter.events = EVENTS_ENDS | event_set_about(ABOUT_JOB);
    }
}

static void doubt_routes(struct place place, const struct settings *settings)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (event_kind_in(EVENT_FAILED, settings->routes[i].filter.events))
            return;
    problem_warning(place,
                    "failures go nowhere: no route has the event failed, or the group failures");
}

static void link_choices(struct settings *settings, const struct draft *draft)
{
    struct place place = place_of(draft, "may_choose");

    for (size_t i = 0; has_key(draft, "may_choose") && i < settings->may_choose.count; i++) {
        const struct destination_settings *destination =
            destination_resolve(settings, place, &settings->may_choose.items[i]);

        if (destination && destination->type && destination->type->grouping != GROUPING_PER_OWNER)
            problem_error(
                place, "may_choose takes destinations that write to a job's owner, and%s does not",
                problem_quote(destination->name).text);
    }
}

/* Runs last, because a section may name one that comes after it. */
static void link_sections(const struct builder *builder)
{
    struct settings *settings = builder->settings;
    size_t destinations = 0;
    size_t routes = 0;
    size_t mutes = 0;

    for (size_t i = 0; i < builder->count; i++) {
        const struct draft *draft = &builder->drafts[i];

        if (keeps_defaults(draft))
            continue;
        if (draft->type == SECTION_ROUTE && routes == 0 && !settings->kept_defaults.name)
            doubt_routes(draft->place, settings);
        if (draft->type == SECTION_DESTINATION)
            destination_link(settings, draft, &settings->destinations[destinations++]);
        else if (draft->type == SECTION_ROUTE)
            destination_resolve_all(settings, place_of(draft, "to"),
                                    &settings->routes[routes++].to);
        else if (draft->type == SECTION_MUTE)
            destination_resolve_all(settings, place_of(draft, "to"), &settings->mutes[mutes++].to);
        else if (draft->type == SECTION_USERS)
            link_choices(settings, draft);
    }
}

static void check_fallbacks(const struct builder *builder)
{
    const struct destination_settings *destination = builder->settings->destinations;

    for (size_t i = 0; i < builder->count; i++)
        if (builder->drafts[i].type == SECTION_DESTINATION)
            destination_check_fallbacks(builder->settings, &builder->drafts[i], destination++);
}

static bool any_destination_is_usable(const struct settings *settings)
{
    for (size_t i = 0; i < settings->destination_count; i++)
        if (!settings->destinations[i].problem[0])
            return true;
    return false;
}

void settings_validate(struct settings *settings, const struct ini_file *files, size_t file_count,
                       enum settings_scope scope, type_list types, struct problems *problems)
{
    struct builder builder = {.settings = settings, .scope = scope, .types = types};

    for (size_t i = 0; i < file_count; i++) {
        for (size_t j = 0; j < files[i].count; j++) {
            const struct ini_section *section = &files[i].sections[j];

            add_draft(&builder,
                      (struct draft){.file = &files[i],
                                     .section = section,
                                     .place = {problems, files[i].name, i, section->line}});
        }
    }
    for (size_t i = 0; i < builder.count; i++) {
        if (keeps_defaults(&builder.drafts[i]))
            build_kept_defaults(&builder, &builder.drafts[i]);
        else
            build_section(&builder, &builder.drafts[i]);
    }
    settings_add_default_destination(settings, types);
    link_sections(&builder);
    check_fallbacks(&builder);
    if (scope == SETTINGS_TO_RUN && any_destination_is_usable(settings))
        problems_tolerate(problems);
    if (scope <= SETTINGS_TO_RUN && settings->watch_count == 0)
        problem_error(((struct place){problems, files[0].name, 0, 1}),
                      "there is nothing to watch; add a [watch main] section with a directory");
    map_free(&builder.first_places);
    free(builder.drafts);
}
