/* check.c - `jobherald check`: loads the settings as the daemon would, and sums them up. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/directory_check.h"
#include "common/calendar.h"
#include "common/clock.h"
#include "common/terminal.h"
#include "common/text.h"
#include "settings/table.h"

enum {
    MAX_LINE_BYTES = 4096,
    MAX_ITEMS_SHOWN = 8,
};

struct summary {
    const struct settings *settings;
    int64_t now;
    bool colour;
    int64_t warnings;
};

/* Prints one line, and frees it. `colour` may be NULL. */
static void print_line(const struct summary *summary, const char *colour, char *text)
{
    char *line = text_harmless(text, MAX_LINE_BYTES);

    if (summary->colour && colour)
        printf("%s%s" COLOUR_OFF "\n", colour, line);
    else
        puts(line);
    free(line);
    free(text);
}

static void print_heading(const struct summary *summary, const char *type, const char *name)
{
    print_line(summary, COLOUR_BOLD, xasprintf("[%s %s]", type, name));
}

/* Both free `text`. */
static void print_fact(const struct summary *summary, char *text)
{
    print_line(summary, NULL, xasprintf("  %s", text));
    free(text);
}

static void print_warning(struct summary *summary, char *text)
{
    print_line(summary, COLOUR_YELLOW, xasprintf("  warning: %s", text));
    summary->warnings++;
    free(text);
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

static void print_files(struct summary *summary, const struct survey *survey)
{
    struct buffer line = {0};

    buffer_printf(&line, "%s%s", survey->listed_all ? "" : "at least ",
                  counted(survey->files, "file").text);
    if (survey->files_read < survey->files)
        buffer_printf(&line, "; in the first %" PRId64, survey->files_read);
    buffer_printf(&line, ": %s of %s%s", counted(survey->captures, "capture").text,
                  survey->read_all ? "" : "at least ", counted(survey->jobs, "job").text);
    print_fact(summary, buffer_take(&line));
    if (survey->newest[0])
        print_fact(summary, xasprintf("newest%s: %s, written %s ago",
                                      survey->listed_all ? "" : " of those", survey->newest,
                                      duration_label(summary->now - survey->newest_at).text));
}

static void print_survey(struct summary *summary, const struct survey *survey)
{
    if (!survey->answered) {
        print_warning(summary, xasprintf("no answer in %d seconds; its filesystem may be hung",
                                         SURVEY_LIMIT_SECONDS));
        return;
    }
    if (survey->error) {
        print_warning(summary, xasprintf("cannot read it: %s. The daemon will keep trying",
                                         strerror(survey->error)));
        return;
    }
    if (survey->files > 0 || !survey->listed_all)
        print_files(summary, survey);
    else if (survey->others > 0)
        print_warning(summary, xasprintf("it holds %s, but none matches the pattern",
                                         counted(survey->others, "file").text));
    else
        print_fact(summary, xstrdup("0 files so far"));
    for (int64_t i = 0; i < MIN(survey->unusable, SURVEY_EXAMPLES); i++)
        print_warning(summary, xstrdup(survey->examples[i]));
    if (survey->unusable > SURVEY_EXAMPLES)
        print_fact(summary,
                   xasprintf("and %" PRId64
                             " more that cannot be used; `jobherald replay` names them all",
                             survey->unusable - SURVEY_EXAMPLES));
}

static void print_watch(struct summary *summary, const struct watch_settings *watch,
                        const struct survey *survey)
{
    struct buffer line = {0};

    print_heading(summary, "watch", watch->name);
    buffer_printf(&line, "%s%s, pattern ", watch->directory, watch->recursive ? " and below" : "");
    add_list(&line, &watch->patterns);
    buffer_printf(&line, ", cluster %s", watch->cluster);
    print_fact(summary, buffer_take(&line));
    print_survey(summary, survey);
}

static bool is_used(const struct settings *settings, const struct destination_settings *destination)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (strings_contain(&settings->routes[i].to, destination->name))
            return true;
    for (size_t i = 0; i < settings->destination_count; i++)
        if (text_equal(settings->destinations[i].fallback, destination->name))
            return true;
    return destination->report != REPORT_NEVER;
}

static void print_destination(struct summary *summary,
                              const struct destination_settings *destination)
{
    struct buffer line = {0};

    print_heading(summary, "destination", destination->name);
    buffer_add(&line, destination->type == DESTINATION_STDOUT
                          ? "prints alerts"
                          : destination_type_name(destination->type));
    if (destination->signing_key_length > 0)
        buffer_add(&line, ", signed");
    if (destination->proxy && *destination->proxy)
        buffer_add(&line, ", through a proxy");
    if (destination->minimal)
        buffer_add(&line, ", minimal detail");
    if (destination->fallback)
        buffer_printf(&line, ", falls back to %s", destination->fallback);
    if (destination->report != REPORT_NEVER)
        buffer_printf(&line, ", a report %s at %02d:%02d",
                      destination->report == REPORT_DAILY ? "daily" : "on Mondays",
                      (int)(destination->report_at / HOUR),
                      (int)(destination->report_at % HOUR / MINUTE));
    print_fact(summary, buffer_take(&line));
    if (!is_used(summary->settings, destination))
        print_warning(summary, xstrdup("no route sends anything here"));
}

/* Whole groups by name, then the kinds that are left. */
static void add_events(struct buffer *out, int64_t set)
{
    static const char *const groups[] = {"all", "failures", "progress", "warnings", "health"};
    struct error err;

    for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
        int64_t group;

        if (event_set_parse(groups[i], &group, &err) == 0 && (set & group) == group) {
            buffer_separate(out, ", ");
            buffer_add(out, groups[i]);
            set &= ~group;
        }
    }
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        if (event_kind_in(kind, set)) {
            buffer_separate(out, ", ");
            buffer_add(out, event_kind_name(kind));
        }
    }
}

/* `object` is the route or mute that holds `filter`. */
static void print_conditions(const struct summary *summary, enum section_type section,
                             const void *object, const struct filter *filter)
{
    for (const struct setting *key = schema; key < schema + schema_count; key++) {
        if (key->section != section || (key->type != SETTING_GLOBS && key->type != SETTING_HOSTS))
            continue;

        const struct strings *globs = (const void *)((const char *)object + key->offset);
        struct buffer line = {0};

        if (globs->count > 0) {
            buffer_printf(&line, "if %s matches ", key->name);
            add_list(&line, globs);
            print_fact(summary, buffer_take(&line));
        }
    }
    if (filter->min_runtime_ms > 0)
        print_fact(
            summary,
            xasprintf("if the job ran for %s or more",
                      duration_label((filter->min_runtime_ms + SECOND_MS - 1) / SECOND_MS).text));
}

static void print_route(const struct summary *summary, const struct route_settings *route)
{
    struct buffer line = {0};

    print_heading(summary, "route", route->name);
    add_events(&line, route->filter.events);
    buffer_add(&line, " -> ");
    add_list(&line, &route->to);
    if (route->mention_owner)
        buffer_add(&line, ", mentioning the owner");
    print_fact(summary, buffer_take(&line));
    print_conditions(summary, SECTION_ROUTE, route, &route->filter);
    if (route->follow_mail_type)
        print_fact(summary, xstrdup("if the job's --mail-type asks for it"));
}

static void print_mute(struct summary *summary, const struct mute_settings *mute)
{
    struct buffer events = {0};

    print_heading(summary, "mute", mute->name);
    add_events(&events, mute->filter.events);
    if (mute->until == UNKNOWN)
        print_fact(summary, xasprintf("silences %s for ever", buffer_text(&events)));
    else
        print_fact(summary, xasprintf("silences %s until %s", buffer_text(&events),
                                      local_label(mute->until).text));
    buffer_free(&events);
    print_conditions(summary, SECTION_MUTE, mute, &mute->filter);
    if (mute->until != UNKNOWN && mute->until <= summary->now)
        print_warning(summary, xstrdup("it has expired, and can be removed"));
}

static void print_summary(const struct settings *settings)
{
    struct survey *surveys = survey_watches(settings->watches, settings->watch_count);
    struct summary summary = {settings, clock_wall_ms() / SECOND_MS, terminal_wants_colour(stdout),
                              0};

    print_line(&summary, COLOUR_BOLD, xstrdup("[daemon]"));
    print_fact(&summary, xasprintf("state in %s, details kept for %s", settings->state_dir,
                                   duration_label(settings->retention_ms / SECOND_MS).text));
    for (size_t i = 0; i < settings->watch_count; i++)
        print_watch(&summary, &settings->watches[i], &surveys[i]);
    for (size_t i = 0; i < settings->destination_count; i++)
        print_destination(&summary, &settings->destinations[i]);
    for (size_t i = 0; i < settings->route_count; i++)
        print_route(&summary, &settings->routes[i]);
    for (size_t i = 0; i < settings->mute_count; i++)
        print_mute(&summary, &settings->mutes[i]);
    putchar('\n');
    if (summary.warnings > 0)
        print_line(&summary, COLOUR_YELLOW,
                   xasprintf("The settings are valid, with %s above.",
                             counted(summary.warnings, "warning").text));
    else
        print_line(&summary, COLOUR_GREEN, xstrdup("The settings are valid."));
    free(surveys);
}

static enum exit_status run(const struct arguments *arguments)
{
    if (arguments->operands.count > 0)
        return usage_error(&check_command, "name the settings file with -c");

    struct settings *settings = command_settings(arguments, SETTINGS_FULL);

    if (!settings)
        return EXIT_USAGE;
    print_summary(settings);
    settings_destroy(settings);
    return EXIT_FINE;
}

const struct command check_command = {
    .name = "check",
    .summary = "Check the settings, and look into each watched directory",
    .help = "Usage: jobherald check [-c FILE]\n"
            "\n"
            "Reports every mistake in the settings as FILE:LINE: message, and exits with 2.\n"
            "With none, sums up the settings and what each watched directory holds.\n"
            "It posts nothing and stores nothing. Run it as the daemon's user, to see what\n"
            "the daemon will see.\n"
            "\n"
            "  -c, --config FILE   the settings (default /etc/jobherald/jobherald.ini)\n",
    .flags = " config ",
    .run = run,
};
