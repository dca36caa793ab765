/* Draws the settings, what admins and owners do, and the services' troubles. */
#include <inttypes.h>
#include <time.h>

#include "common/base/buffer.h"
#include "unit/message_model/story.h"

static const struct {
    const char *words;
    unsigned kinds;
} kind_lists[] = {
    {"failures", FAILURES},
    {"failures", FAILURES},
    {"failures,warnings", FAILURES | WARNINGS},
    {"failures,warnings,nodes", FAILURES | WARNINGS | NODE_CHANGES},
    {"failures,progress", FAILURES | PROGRESS},
    {"failures,progress,warnings,nodes", ALL_KINDS},
    {"failures,progress,warnings,nodes", ALL_KINDS},
    {"progress", PROGRESS},
    {"warnings", WARNINGS},
    {"failed,timeout", BIT(KIND_FAILED) | BIT(KIND_TIMEOUT) | NAMES_THE_TIMEOUT},
    {"failures,timeout", FAILURES | NAMES_THE_TIMEOUT},
    {"cancelled,stuck", BIT(KIND_CANCELLED) | BIT(KIND_STUCK)},
    {"completed,requeued", BIT(KIND_COMPLETED) | BIT(KIND_REQUEUED)},
};

static const char *words_of(unsigned kinds)
{
    size_t i = 0;

    while (kind_lists[i].kinds != kinds)
        i++;
    return kind_lists[i].words;
}

static struct label date_label(time_t at)
{
    struct label label;
    struct tm utc;

    strftime(label.text, sizeof(label.text), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&at, &utc));
    return label;
}

static struct label clock_label(int64_t at)
{
    return label_printf("%02d:%02d", (int)(at % DAY / HOUR), (int)(at % HOUR / MINUTE));
}

/* Keys are written either as lines of a section, or as the flags of a command. */
struct keys {
    struct buffer *out;
    bool are_flags;
};

static void write_key(struct keys keys, const char *name, const char *value)
{
    if (!keys.are_flags)
        buffer_printf(keys.out, "%s = %s\n", name, value);
    else
        buffer_printf_item(keys.out, ", ", "\"%s\": \"%s\"",
                           strcmp(name, "exit_code") == 0 ? "exit-code" : name, value);
}

/* Without `names`, the value is a number. */
static void write_filter_key(struct keys keys, const char *name, struct key key,
                             const char *const *names)
{
    if (key.value == UNKNOWN)
        return;

    struct label value =
        names ? label_printf("%s", names[key.value]) : label_printf("%d", key.value);

    write_key(keys, name, label_printf("%s%s", key.is_negated ? "!" : "", value.text).text);
}

static void write_selection(struct keys keys, const struct selection *selection, unsigned to)
{
    struct buffer places = {0};

    write_key(keys, "events", words_of(selection->kinds));
    write_filter_key(keys, "user", selection->owner, owner_names);
    write_filter_key(keys, "partition", selection->partition, partition_names);
    write_filter_key(keys, "exit_code", selection->exit_code, NULL);
    for (int place = 0; place < PLACE_COUNT; place++)
        if (to & BIT(place))
            buffer_add_item(&places, ",", place_names[place]);
    if (to)
        write_key(keys, "to", buffer_text(&places));
    buffer_free(&places);
}

static void write_route(struct buffer *out, const struct drawn_route *route)
{
    write_selection((struct keys){out, false}, &route->selection, route->to);
    buffer_printf(out, "burst = %d\ngroup_window = %ds\n", route->burst, route->window_seconds);
    if (route->each_task)
        buffer_add(out, "arrays = each\n");
    if (route->mentions)
        buffer_add(out, "mention = owner\n");
    if (route->quiet_seconds > 0)
        buffer_printf(out, "quiet_hours = %s-%s\n", clock_label(route->quiet_from).text,
                      clock_label(route->quiet_from + route->quiet_seconds).text);
}

static void write_mute(struct buffer *out, const struct drawn_mute *mute)
{
    write_selection((struct keys){out, false}, &mute->selection, mute->to);
    if (mute->starts > 0)
        buffer_printf(out, "starts = %s\n", date_label(mute->starts).text);
    if (mute->until != NEVER)
        buffer_printf(out, "until = %s\n", date_label(mute->until).text);
}

static void write_destination(struct buffer *out, const struct service *service, int place)
{
    buffer_printf(out, "[destination %s]\ntype = %s\n", place_names[place], service->type);
    if (is_personal(place))
        buffer_add(out, "url = smtp://127.0.0.1:1\nfrom = herald@site.test\n"
                        "email = {user}@site.test\n");
    else
        buffer_printf(out, "url = http://127.0.0.1:1/%s\n", place_names[place]);
    if (service->fallback != NOBODY)
        buffer_printf(out, "fallback = %s\n", place_names[service->fallback]);
}

char *story_settings(const struct story *story, const struct edition *edition)
{
    struct buffer out = {0};

    buffer_add(&out, "[watch captures]\ndirectory = /captures\n");
    /* A storm may make a node suspect by chance, and no story knows of that. */
    buffer_add(&out, "[mute chance]\nevents = node_suspect\n");
    if (story->offers_choice)
        buffer_add(&out, "[users]\nmay_choose = mail, post\n");
    for (int place = 0; place < PLACE_COUNT; place++)
        write_destination(&out, &story->services[place], place);
    /* The judge of health expects one channel to hear of it. */
    if (story->has_defaults)
        buffer_add(&out, "[mute health]\nevents = health\nto = chat, hook\n");
    for (int i = 0; i < edition->route_count && !story->has_defaults; i++) {
        buffer_printf(&out, "[route r%d]\n", i);
        write_route(&out, &edition->routes[i]);
    }
    for (int i = 0; i < edition->mute_count; i++) {
        buffer_printf(&out, "[mute m%d]\n", i);
        write_mute(&out, &edition->mutes[i]);
    }
    return buffer_take(&out);
}

static struct key draw_key(struct story *story, int percent, int lowest, int highest)
{
    struct key key = {.value = UNKNOWN};

    if (draw_chance(story, percent)) {
        key.value = draw_between(story, lowest, highest);
        key.is_negated = draw_chance(story, 50);
    }
    return key;
}

static struct selection draw_selection(struct story *story)
{
    struct selection selection = {.kinds = DRAW_ONE_OF(story, kind_lists).kinds};

    selection.owner = draw_key(story, 20, 0, 2);
    selection.partition = draw_key(story, 15, 0, PARTITION_COUNT - 1);
    selection.exit_code = draw_key(story, 20, 1, 2);
    return selection;
}

static unsigned draw_places(struct story *story)
{
    static const enum place_id places[] = {TEAM, TEAM, CHAT, CHAT, MAIL, MAIL, MAIL, POST, HOOK};
    unsigned to = 0;

    for (int count = draw_between(story, 1, 3); count > 0; count--)
        to |= BIT(DRAW_ONE_OF(story, places));
    return to;
}

static int draw_duration(struct story *story)
{
    static const int longest[] = {20, 5 * MINUTE, HOUR, 3 * HOUR};

    return draw_between(story, 1, DRAW_ONE_OF(story, longest));
}

static struct drawn_route draw_route(struct story *story)
{
    static const int bursts[] = {0, 1, 3, 3, 3, 20};
    static const int windows[] = {10, 60, 60, 600};
    struct drawn_route route = {.selection = draw_selection(story)};

    route.to = draw_places(story);
    route.burst = DRAW_ONE_OF(story, bursts);
    route.window_seconds = DRAW_ONE_OF(story, windows);
    route.each_task = draw_chance(story, 20);
    route.mentions = draw_chance(story, 30);
    if (draw_chance(story, 30)) {
        route.quiet_from = story->start + draw_between(story, -60, 150) * MINUTE;
        route.quiet_seconds = draw_between(story, 10, 8 * 60) * MINUTE;
    }
    return route;
}

static struct drawn_mute draw_mute(struct story *story)
{
    struct drawn_mute mute = {.selection = draw_selection(story)};

    if (draw_chance(story, 60))
        mute.to = draw_places(story);
    mute.starts = draw_moment(story);
    mute.until = mute.starts + draw_duration(story);
    return mute;
}

static void set_default_routes(const struct story *story, struct edition *edition)
{
    const struct key any = {.value = UNKNOWN};
    const unsigned owners = story->offers_choice ? BIT(MAIL) : BIT(MAIL) | BIT(POST);
    const unsigned trouble = FAILURES | BIT(KIND_STUCK);
    const struct drawn_route routes[] = {
        {.selection.kinds = trouble, .to = BIT(TEAM) | BIT(CHAT)},
        {.selection.kinds = trouble | BIT(KIND_WITH_ERRORS), .to = owners},
        {.selection.kinds = BIT(KIND_TIME_HIGH), .to = owners, .is_for_sessions = true},
        {.selection.kinds = BIT(KIND_COMPLETED) | BIT(KIND_ARRAY_FINISHED),
         .to = owners,
         .is_for_good_news = true},
        {.selection.kinds = FAILURES, .to = BIT(HOOK)},
    };

    edition->route_count = ARRAY_SIZE(routes);
    for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
        edition->routes[i] = routes[i];
        edition->routes[i].selection = (struct selection){routes[i].selection.kinds, any, any, any};
        edition->routes[i].burst = 3;
        edition->routes[i].window_seconds = MINUTE;
    }
}

static void draw_routes(struct story *story, struct edition *edition)
{
    const struct key any = {.value = UNKNOWN};

    if (story->has_defaults) {
        set_default_routes(story, edition);
        return;
    }
    edition->route_count = draw_between(story, 1, MAX_ROUTES);
    for (int i = 0; i < edition->route_count; i++)
        edition->routes[i] = draw_route(story);
    /* An urgent route shares its places with one that is quiet all along. */
    if (edition->route_count > 1 && draw_chance(story, 25)) {
        int urgent = draw_between(story, 0, 1);
        struct drawn_route *quiet = &edition->routes[1 - urgent];

        quiet->to = edition->routes[urgent].to;
        quiet->quiet_from = story->start;
        quiet->quiet_seconds = 9 * HOUR;
        edition->routes[urgent].quiet_seconds = 0;
        edition->routes[urgent].selection.exit_code = draw_key(story, 70, 1, 2);
    }
    if (story->has_storm) {
        edition->routes[0].selection = (struct selection){ALL_KINDS, any, any, any};
        edition->routes[0].to |= BIT(CHAT);
    }
}

static void draw_mutes(struct story *story, struct edition *edition)
{
    edition->mute_count = draw_chance(story, 50) ? draw_between(story, 1, MAX_MUTES) : 0;
    for (int i = 0; i < edition->mute_count; i++) {
        edition->mutes[i] = draw_mute(story);
        if (draw_chance(story, 25))
            edition->mutes[i].starts = 0;
        if (draw_chance(story, 25))
            edition->mutes[i].until = NEVER;
    }
}

static void draw_editions(struct story *story)
{
    story->edition_count = draw_chance(story, 50) ? draw_between(story, 2, MAX_EDITIONS) : 1;
    draw_routes(story, story->editions);
    draw_mutes(story, story->editions);
    for (int i = 1; i < story->edition_count; i++) {
        struct edition *edition = &story->editions[i];

        *edition = edition[-1];
        edition->from = draw_moment(story);
        edition->from = MAX(edition->from, edition[-1].from + 1);
        if (draw_chance(story, 50))
            draw_routes(story, edition);
        if (draw_chance(story, 50))
            draw_mutes(story, edition);
        story_add_action(story, (struct action){edition->from, .type = ACTION_RELOAD});
    }
}

/* The daemon numbers mutes from 1 as they are set, so they are drawn in that order. */
static void draw_command_mutes(struct story *story)
{
    int64_t earliest = story->start;

    story->command_mute_count = draw_chance(story, 40) ? draw_between(story, 1, MAX_MUTES) : 0;
    for (int i = 0; i < story->command_mute_count; i++) {
        struct drawn_mute mute = draw_mute(story);
        int64_t seconds = mute.until - mute.starts;
        bool is_ended_early = draw_chance(story, 40);
        struct buffer flags = {0};
        struct keys keys = {&flags, .are_flags = true};

        earliest = mute.starts = MAX(mute.starts, earliest);
        mute.until = mute.starts + seconds;
        write_selection(keys, &mute.selection, mute.to);
        write_key(keys, "for", is_ended_early ? "1d" : label_printf("%" PRId64 "s", seconds).text);
        story_add_command(story, mute.starts, NOBODY, "mute", NULL, buffer_text(&flags));
        if (is_ended_early)
            story_add_command(story, mute.until, NOBODY, "unmute", label_printf("%d", i + 1).text,
                              "");
        story->command_mutes[i] = mute;
        buffer_free(&flags);
    }
}

static void draw_wishes(struct story *story, int owner)
{
    struct wishes *wishes = &story->wishes[owner];

    *wishes = (struct wishes){.off_from = NEVER, .via_from = NEVER, .kinds_from = NEVER};
    if (owner > 2)
        return;
    if (draw_chance(story, 15)) {
        wishes->off_from = draw_moment(story);
        wishes->off_until = wishes->off_from + draw_duration(story);
        story_add_command(story, wishes->off_from, owner, "me off", NULL, "");
        story_add_command(story, wishes->off_until, owner, "me on", NULL, "");
    }
    if (story->offers_choice && draw_chance(story, 30)) {
        wishes->via_from = draw_chance(story, 50) ? story->start : draw_moment(story);
        wishes->via = draw_chance(story, 70) ? POST : MAIL;
        story_add_command(story, wishes->via_from, owner, "me via", place_names[wishes->via], "");
    }
    if (story->offers_choice && draw_chance(story, 30)) {
        wishes->kinds_from = draw_chance(story, 50) ? story->start : draw_moment(story);
        wishes->kinds = DRAW_ONE_OF(story, kind_lists).kinds;
        story_add_command(story, wishes->kinds_from, owner, "me events", words_of(wishes->kinds),
                          "");
    }
}

static struct trouble draw_trouble(struct story *story, int place)
{
    static const enum trouble_type of_mail[] = {TROUBLE_OUTAGE, TROUBLE_FULL_MAILBOX,
                                                TROUBLE_BAD_ADDRESS, TROUBLE_BAD_ADDRESS};
    static const enum trouble_type of_hook[] = {TROUBLE_OUTAGE, TROUBLE_REJECTION,
                                                TROUBLE_SLOWNESS};
    static const enum trouble_type of_channel[] = {TROUBLE_OUTAGE, TROUBLE_OUTAGE,
                                                   TROUBLE_REJECTION};
    struct trouble trouble = {.from = NEVER, .until = NEVER};

    if (!draw_chance(story, is_personal(place) ? 60 : 30))
        return trouble;
    if (is_personal(place))
        trouble.type = DRAW_ONE_OF(story, of_mail);
    else if (place == HOOK)
        trouble.type = DRAW_ONE_OF(story, of_hook);
    else
        trouble.type = DRAW_ONE_OF(story, of_channel);
    trouble.from = draw_moment(story);
    trouble.until = trouble.from + draw_duration(story);
    trouble.owners = (unsigned)draw_between(story, 1, 7);
    if (trouble.type == TROUBLE_BAD_ADDRESS && draw_chance(story, 50))
        trouble.from = story->start;
    if (trouble.type == TROUBLE_SLOWNESS)
        trouble.until = NEVER;
    return trouble;
}

static void draw_services(struct story *story)
{
    static const int fallbacks[] = {NOBODY, NOBODY, TEAM, TEAM, CHAT, HOOK};
    static const int latencies_ms[] = {0, 50, 300, 2500};
    struct service *services = story->services;

    for (int place = 0; place < PLACE_COUNT; place++) {
        services[place] = (struct service){"email", .fallback = NOBODY};
        services[place].latency_ms = DRAW_ONE_OF(story, latencies_ms);
        services[place].trouble = draw_trouble(story, place);
    }
    services[TEAM].type = "mattermost";
    services[CHAT].type = draw_chance(story, 50) ? "discord" : "ntfy";
    services[HOOK].type = "webhook";
    services[MAIL].fallback = DRAW_ONE_OF(story, fallbacks);
    if (draw_chance(story, 40))
        services[POST].fallback = TEAM;
}

void draw_site(struct story *story)
{
    story->offers_choice = draw_chance(story, 50);
    story->has_defaults = draw_chance(story, 15) && !story->has_storm;
    draw_services(story);
    draw_editions(story);
    draw_command_mutes(story);
    for (int owner = 0; owner < OWNER_COUNT; owner++)
        draw_wishes(story, owner);
    while (draw_chance(story, 35))
        story_add_action(story, (struct action){draw_moment(story), .type = ACTION_RESTART});
}
