/* check.c - `jobherald check`: loads the settings as the daemon would, and sums them up. */
#include <errno.h>
#include <grp.h>
#include <inttypes.h>

#include "cli/capture_settings.h"
#include "cli/command.h"
#include "cli/directory_check.h"
#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/terminal.h"
#include "common/base/text.h"
#include "daemon/deliver/recipients.h"
#include "daemon/destination/type.h"
#include "daemon/inspect/health.h"
#include "daemon/route/health_routes.h"
#include "daemon/route/route.h"
#include "daemon/settings/default_routes.h"
#include "daemon/settings/load.h"
#include "daemon/settings/paths.h"
#include "daemon/settings/placeholder.h"
#include "daemon/settings/quiet_hours.h"

#define PACKAGED_CAPTURES "/var/lib/jobherald-captures"

enum {
    MAX_LINE_BYTES = 4096,
    MAX_ITEMS_SHOWN = 8,
};

struct check_output {
    const struct settings *settings;
    int64_t now;
    int64_t warnings;
    struct map named;    /* the destinations that a route, a fallback or may_choose names */
    struct map patterns; /* the items of routes that have placeholders */
};

/* `colour` may be NULL. */
PRINTF_LIKE(2) static void print_line(const char *colour, const char *format, ...)
{
    char raw[2 * MAX_LINE_BYTES];
    bool coloured = colour && terminal_wants_colour(stdout);

    FORMAT_INTO(raw, format);

    char *line = text_harmless(raw, MAX_LINE_BYTES);
    printf("%s%s%s\n", coloured ? colour : "", line, coloured ? COLOUR_OFF : "");
    free(line);
}

#define print_fact(...) print_line(NULL, "  " __VA_ARGS__)
#define print_warning(output, ...)                                                                 \
    ((output)->warnings++, print_line(COLOUR_YELLOW, "  warning: " __VA_ARGS__))

/* Prints the buffer as one fact, and empties it. */
static void print_gathered(struct buffer *fact)
{
    print_fact("%s", buffer_text(fact));
    buffer_free(fact);
}

static struct label counted(int64_t count, const char *noun)
{
    return label_printf("%" PRId64 " %s%s", count, noun, text_plural(count));
}

static void add_list(struct buffer *out, const struct strings *list)
{
    for (size_t i = 0; i < MIN(list->count, MAX_ITEMS_SHOWN); i++)
        buffer_printf(out, "%s%s", i ? ", " : "", list->items[i]);
    if (list->count > MAX_ITEMS_SHOWN)
        buffer_printf(out, " and %zu more", list->count - MAX_ITEMS_SHOWN);
}

static void print_files(struct check_output *output, const struct directory_check *check)
{
    struct buffer line = {0};

    buffer_printf(&line, "%s%s", check->listed_all ? "" : "at least ",
                  counted(check->files, "file").text);
    if (check->files_read < check->files)
        buffer_printf(&line, "; in the first %" PRId64, check->files_read);
    buffer_printf(&line, ": %s of %s%s", counted(check->captures, "capture").text,
                  check->read_all ? "" : "at least ", counted(check->jobs, "job").text);
    print_gathered(&line);
    if (check->newest[0])
        print_fact("newest%s: %s, written %s ago", check->listed_all ? "" : " of those",
                   check->newest, duration_label(output->now - check->newest_at).text);
}

static void print_directory(struct check_output *output, const struct directory_check *check)
{
    if (!check->answered) {
        print_warning(output, "no answer in %d seconds; its filesystem may be hung",
                      DIRECTORY_CHECK_LIMIT_SECONDS);
        return;
    }
    if (check->error) {
        print_warning(output, "cannot read it: %s. The daemon will keep trying",
                      strerror(check->error));
        return;
    }
    if (check->files > 0 || !check->listed_all)
        print_files(output, check);
    else if (check->others > 0)
        print_warning(output, "it holds %s, but none matches the pattern",
                      counted(check->others, "file").text);
    else
        print_fact("0 files so far");
    if (end_evidence_warning(&check->ends))
        print_warning(output, "%s", end_evidence_warning(&check->ends));
    if (check->forgeable > 0)
        print_warning(output,
                      "%s can be forged by any job's owner, such as %s. Name each file for the job "
                      "in its first header, or use `jobherald capture`",
                      counted(check->forgeable, "capture").text, check->forgeable_example);
    for (int64_t i = 0; i < MIN(check->unusable, DIRECTORY_CHECK_EXAMPLES); i++)
        print_warning(output, "%s", check->examples[i]);
    if (check->unusable > DIRECTORY_CHECK_EXAMPLES)
        print_fact("and %" PRId64 " more that cannot be used; `jobherald replay` names them all",
                   check->unusable - DIRECTORY_CHECK_EXAMPLES);
}

static void print_watch(struct check_output *output, const struct watch_settings *watch,
                        const struct directory_check *check)
{
    struct buffer line = {0};

    print_line(COLOUR_BOLD, "[watch %s]", watch->name);
    buffer_printf(&line, "%s%s, pattern ", watch->directory, watch->recursive ? " and below" : "");
    add_list(&line, &watch->patterns);
    buffer_printf(&line, ", cluster %s", watch->cluster);
    print_gathered(&line);
    if (check->error == ENOENT && strcmp(watch->directory, PACKAGED_CAPTURES) == 0)
        print_fact("not there yet; jobherald-capture makes it when it first starts");
    else
        print_directory(output, check);
}

static void note_uses(struct check_output *output)
{
    const struct settings *settings = output->settings;

    for (size_t i = 0; i < settings->route_count; i++) {
        for (size_t j = 0; j < settings->routes[i].to.count; j++) {
            const char *item = settings->routes[i].to.items[j];

            counts_add(placeholder_next(item).start ? &output->patterns : &output->named, item);
        }
    }
    for (size_t i = 0; i < settings->destination_count; i++)
        if (settings->destinations[i].fallback)
            counts_add(&output->named, settings->destinations[i].fallback);
    for (size_t i = 0; i < settings->may_choose.count; i++)
        counts_add(&output->named, settings->may_choose.items[i]);
}

static bool is_used(const struct check_output *output,
                    const struct destination_settings *destination)
{
    if (destination->report != REPORT_NEVER || map_find(&output->named, span_of(destination->name)))
        return true;
    MAP_EACH (struct count, pattern, &output->patterns)
        if (placeholder_pattern_fits(pattern->name, destination->name))
            return true;
    return false;
}

static void print_destination(struct check_output *output,
                              const struct destination_settings *destination)
{
    struct buffer line = {0};

    print_line(COLOUR_BOLD, "[destination %s]", destination->name);
    if (destination_type_of(destination)->transport->prints)
        buffer_add(&line, "prints alerts");
    else
        buffer_add(&line, destination->type->name);
    if (destination->from) {
        buffer_printf(&line, " from %s to ", destination->from);
        if (destination->to.count == 0)
            buffer_add(&line,
                       destination->email ? destination->email : "each [user] that has an address");
        add_list(&line, &destination->to);
    }
    if (destination->username)
        buffer_add(&line, ", with a login");
    if (destination->signing_key_length > 0)
        buffer_add(&line, ", signed");
    if (destination->proxy && *destination->proxy)
        buffer_add(&line, ", through a proxy");
    if (destination->detail == DETAIL_MINIMAL)
        buffer_add(&line, ", minimal detail");
    if (destination->fallback)
        buffer_printf(&line, ", falls back to %s", destination->fallback);
    if (destination->report != REPORT_NEVER)
        buffer_printf(&line, ", a report %s at %02d:%02d",
                      destination->report == REPORT_DAILY ? "daily" : "on Mondays",
                      (int)(destination->report_at / HOUR),
                      (int)(destination->report_at % HOUR / MINUTE));
    print_gathered(&line);
    if (!is_used(output, destination))
        print_warning(output, "no route sends anything here. An empty [route default] keeps the "
                              "defaults for the destinations that no route names");
}

static void print_conditions(const struct filter *filter, const char *indent)
{
    for (size_t i = 0; i < filter->count; i++) {
        const struct filter_condition *condition = &filter->conditions[i];
        struct buffer line = {0};

        if (condition->key->sentence) {
            print_fact("%sif %s", indent, condition->key->sentence(condition).text);
            continue;
        }
        buffer_printf(&line, "%sif %s matches ", indent, condition->key->setting.name);
        add_list(&line, &condition->globs);
        print_gathered(&line);
    }
}

static bool can_mention(const struct settings *settings,
                        const struct destination_settings *destination, const char *login)
{
    struct address address = recipients_address(settings, destination, login);
    bool can = address.id || address.look_up;

    free(address.id);
    free(address.look_up);
    return can;
}

static void print_missing_ids(const struct settings *settings, const struct route_settings *route)
{
    for (size_t i = 0; route->mention_owner && i < route->to.count; i++) {
        const struct destination_settings *destination =
            settings_find_destination(settings, route->to.items[i]);

        if (!destination || destination->type->grouping != GROUPING_CHANNEL ||
            !destination_type_of(destination)->addressing)
            continue;

        bool can = can_mention(settings, destination, "anyone");

        for (size_t j = 0; !can && j < settings->user_count; j++)
            can = can_mention(settings, destination, settings->users[j].name);
        if (!can)
            print_fact("%s can mention nobody yet: it needs owners' ids, from [user] sections",
                       destination->name);
    }
}

/* Whether the route names a destination of that kind. */
static bool sends_to(const struct settings *settings, const struct route_settings *route,
                     enum grouping grouping)
{
    for (size_t i = 0; i < route->to.count; i++) {
        const char *name = route->to.items[i];
        const struct destination_settings *named = settings_find_destination(settings, name);

        if (named && named->type->grouping == grouping)
            return true;
        for (size_t j = 0; !named && j < settings->destination_count; j++)
            if (settings->destinations[j].type->grouping == grouping &&
                placeholder_pattern_fits(name, settings->destinations[j].name))
                return true;
    }
    return false;
}

/* The default for owners leaves these out, which is easily lost with a route of one's own. */
static bool sends_own_cancellations(const struct settings *settings,
                                    const struct route_settings *route)
{
    return !route->is_default && !route->follow_mail_type &&
           event_kind_in(EVENT_CANCELLED, route->filter.events) &&
           !filter_find(&route->filter, "cancelled_by") &&
           sends_to(settings, route, GROUPING_PER_OWNER);
}

static void print_route(const struct settings *settings, const struct route_settings *route)
{
    struct buffer line = {0};

    event_set_write(&line, route->filter.events);
    buffer_add(&line, " -> ");
    add_list(&line, &route->to);
    if (route->mention_owner)
        buffer_add(&line, ", mentioning the owner");
    print_gathered(&line);
    print_missing_ids(settings, route);
    print_conditions(&route->filter, route->is_default ? "  " : "");
    if (route->unmatched)
        print_fact("if no other route takes it");
    if (route->follow_mail_type)
        print_fact("if the job's --mail-type asks for it");
    if (sends_own_cancellations(settings, route))
        print_fact("owners get their own scancel too; cancelled_by = !owner leaves it out");
}

/* The default routes share a name, and so a heading and their quiet hours. */
static void print_routes(const struct settings *settings)
{
    const struct route_settings *end = settings->routes + settings->route_count;

    for (const struct route_settings *route = settings->routes; route < end; route++) {
        if (route == settings->routes || !text_equal(route[-1].name, route->name))
            print_line(COLOUR_BOLD, "[route %s]", route->name);
        print_route(settings, route);
        if (route->quiet_hours != UNKNOWN &&
            (route + 1 == end || !text_equal(route[1].name, route->name)))
            print_fact("held for a digest during %s", quiet_hours_label(route->quiet_hours).text);
    }
}

/* With no route, every channel, list and owner gets these. */
static void doubt_lost_defaults(struct check_output *output)
{
    const struct settings *settings = output->settings;
    int64_t lost = EVENTS_OF_STALLED_WORK;
    bool has_people = false;
    struct buffer names = {0};

    for (size_t i = 0; i < settings->destination_count; i++)
        has_people |= settings->destinations[i].type->grouping != GROUPING_NONE;
    for (size_t i = 0; i < settings->route_count && lost; i++) {
        const struct route_settings *route = &settings->routes[i];

        if ((route->filter.events & lost) && !route->follow_mail_type &&
            (sends_to(settings, route, GROUPING_CHANNEL) ||
             sends_to(settings, route, GROUPING_PER_OWNER)))
            lost &= ~route->filter.events;
    }
    event_set_write(&names, lost);
    if (has_people && lost)
        print_warning(output,
                      "no route sends %s to people, as the defaults would. Add that to a route's "
                      "events, or leave a destination to the defaults, which an empty [route "
                      "default] keeps",
                      buffer_text(&names));
    buffer_free(&names);
}

static void print_mute(struct check_output *output, const struct mute_settings *mute)
{
    struct buffer events = {0};

    print_line(COLOUR_BOLD, "[mute %s]", mute->name);
    event_set_write(&events, route_muted_kinds(mute));
    if (events.length == 0)
        buffer_add(&events, "nothing");
    buffer_add(&events, mute->to.count > 0 ? " at " : "");
    add_list(&events, &mute->to);
    if (mute->starts != UNKNOWN)
        buffer_printf(&events, " from %s", local_label(mute->starts).text);
    if (mute->until == UNKNOWN)
        print_fact("silences %s for ever", buffer_text(&events));
    else
        print_fact("silences %s until %s", buffer_text(&events), local_label(mute->until).text);
    buffer_free(&events);
    print_conditions(&mute->filter, "");
    if (mute->filter.events != route_muted_kinds(mute))
        print_fact("leaves health events alone, because it has a filter for jobs");
    if (mute->until != UNKNOWN && mute->until <= output->now)
        print_warning(output, "it has expired, and can be removed");
}

static void print_addition(enum section_type section, const struct addition_settings *addition)
{
    struct buffer line = {0};

    print_line(COLOUR_BOLD, "[%s %s]", section_type_name(section), addition->name);
    event_set_write(&line, addition->filter.events);
    print_fact("added to %s", buffer_text(&line));
    buffer_free(&line);
    if (section == SECTION_ADVICE)
        print_fact("says: %s", addition->text);
    print_conditions(&addition->filter, "");
}

static void print_control(struct check_output *output)
{
    const struct settings *settings = output->settings;
    struct buffer line = {0};

    if (settings->socket)
        print_fact("answers on %s", settings->socket);
    if (settings->admin_group && getgrnam(settings->admin_group))
        print_fact("the members of %s are admins", settings->admin_group);
    else if (settings->admin_group)
        print_warning(output, "admin_group: this host knows no group %s", settings->admin_group);
    if (settings->may_choose.count > 0) {
        buffer_add(&line, "users may choose among ");
        add_list(&line, &settings->may_choose);
        print_gathered(&line);
    }
}

static void print_collector(const struct capture_settings *collector)
{
    print_line(COLOUR_BOLD, "[capture] in " CAPTURE_SETTINGS_NAME);
    print_fact("asks Slurm about the jobs of %s every %gs, and keeps their files for %s",
               collector->user ? collector->user : "all users",
               (double)collector->interval_ms / (double)SECOND_MS,
               duration_label(collector->keep_ms / SECOND_MS).text);
    print_fact("logs = %s", log_reading_name(collector->logs));
    if (collector->signatures)
        print_fact("signatures in %s%s", collector->signatures,
                   collector->logs == LOGS_OFF ? ", unused while logs are off" : "");
}

/* `collector` may be NULL. */
static void print_summary(const struct settings *settings, const struct capture_settings *collector,
                          size_t warnings)
{
    struct directory_check *checks =
        directory_check_watches(settings->watches, settings->watch_count);
    struct check_output output = {settings, clock_wall_ms() / SECOND_MS,
                                  .warnings = (int64_t)warnings};

    note_uses(&output);
    print_line(COLOUR_BOLD, "[daemon]");
    print_fact("database in %s, details kept for %s", settings->state_dir,
               duration_label(settings->retention_ms / SECOND_MS).text);
    print_control(&output);
    if (!route_health_is_heard(settings, NULL))
        print_warning(&output, HEALTH_UNHEARD ". " HEALTH_UNHEARD_REMEDY);
    doubt_lost_defaults(&output);
    for (size_t i = 0; i < settings->watch_count; i++)
        print_watch(&output, &settings->watches[i], &checks[i]);
    for (size_t i = 0; i < settings->destination_count; i++)
        print_destination(&output, &settings->destinations[i]);
    print_routes(settings);
    for (size_t i = 0; i < settings->mute_count; i++)
        print_mute(&output, &settings->mutes[i]);
    for (size_t i = 0; i < settings->link_count; i++)
        print_addition(SECTION_LINK, &settings->links[i]);
    for (size_t i = 0; i < settings->advice_count; i++)
        print_addition(SECTION_ADVICE, &settings->advice[i]);
    if (collector)
        print_collector(collector);
    putchar('\n');
    if (output.warnings > 0)
        print_line(COLOUR_YELLOW, "The settings are valid, with %s above.",
                   counted(output.warnings, "warning").text);
    else
        print_line(COLOUR_GREEN, "The settings are valid.");
    map_free(&output.named);
    map_free(&output.patterns);
    free(checks);
}

static enum exit_status check_collector_alone(const char *path)
{
    struct capture_settings collector = capture_settings_defaults();
    struct settings_report report = {0};
    bool is_valid = capture_settings_read(&collector, path, &report) == 0;

    command_print_report(&report);
    if (is_valid) {
        print_collector(&collector);
        putchar('\n');
        print_line(COLOUR_GREEN, "The settings are valid.");
    }
    capture_settings_free(&collector);
    return is_valid ? EXIT_FINE : EXIT_USAGE;
}

/* The collector's file is the one beside the daemon's. A mistake in it stops no reload. */
static enum exit_status check_all(const char *path, enum settings_scope scope)
{
    char *beside = xasprintf("%.*s" CAPTURE_SETTINGS_NAME, (int)(basename(path) - path), path);
    bool has_collector = scope == SETTINGS_FULL && files_inode(beside) > 0;
    struct capture_settings collector = capture_settings_defaults();
    struct settings_report report = {0};
    struct settings *settings = settings_load(path, scope, destination_types, &report);
    size_t warnings = report.warnings.count;
    bool is_valid = settings != NULL;

    if (has_collector && capture_settings_read(&collector, beside, &report) < 0)
        is_valid = false;
    command_print_report(&report);
    if (is_valid)
        print_summary(settings, has_collector ? &collector : NULL, warnings);
    settings_destroy(settings);
    capture_settings_free(&collector);
    free(beside);
    return is_valid ? EXIT_FINE : EXIT_USAGE;
}

static enum exit_status run(const struct arguments *arguments)
{
    enum settings_scope scope = flag_given(arguments, "reload") ? SETTINGS_TO_RUN : SETTINGS_FULL;
    const char *named = flag_value(arguments, "config");

    if (arguments->operands.count > 0)
        return usage_error(&check_command, "name the settings file with -c");
    if (named && strcmp(basename(named), CAPTURE_SETTINGS_NAME) == 0)
        return check_collector_alone(named);

    char *path = named ? xstrdup(named) : settings_default_path();
    enum exit_status status = check_all(path, scope);

    free(path);
    return status;
}

const struct command check_command = {
    .name = "check",
    .summary = "Check the settings, and look into each watched directory",
    .help = "Usage: jobherald check [-c FILE] [--reload]\n"
            "\n"
            "Reports every mistake in the settings as FILE:LINE: message, and exits with 2.\n"
            "With none, sums up the settings and what each watched directory holds.\n"
            "It sends nothing and stores nothing. Run it as the daemon's user, to see what\n"
            "the daemon will see. It also checks the collector's capture.ini, if that is\n"
            "beside the settings or is the FILE.\n"
            "\n"
            "  -c, --config FILE   the settings (default /etc/jobherald/jobherald.ini)\n"
            "      --reload        check only what a reload needs: skip capture.ini, and accept\n"
            "                      a destination whose secret is missing or empty\n",
    .flags = " config reload ",
    .run = run,
};
