/* replay.c - `jobherald replay`: the daemon's pure stages, on files that are read once. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/replay_input.h"
#include "common/base/json.h"
#include "common/base/logins.h"
#include "common/base/map.h"
#include "common/base/terminal.h"
#include "common/base/text.h"
#include "common/model/event.h"
#include "daemon/destination/type.h"
#include "daemon/jobs/memory_store.h"
#include "daemon/jobs/planned_ends.h"
#include "daemon/jobs/tracker.h"
#include "daemon/message/alert.h"
#include "daemon/message/event_json.h"
#include "daemon/message/message.h"
#include "daemon/route/additions.h"
#include "daemon/route/route.h"
#include "daemon/settings/load.h"

enum {
    MAX_HELD_FOR_ORDER = 10000
};

struct known_job {
    struct job job;
    struct seen_job *last; /* with --jobs, for each job; otherwise only while it is ending */
};

struct replay {
    const struct arguments *arguments;
    bool lists_jobs;
    struct settings *settings;
    struct strings watch_paths; /* of settings->watches, with links resolved */
    int64_t file_number;        /* of the file whose cluster the tracker has */
    int64_t events;             /* the kinds to print */
    struct replay_input input;

    struct tracker tracker;
    struct map jobs;
    struct map groups; /* a list, by login */
    struct known_job *current;
    struct event_list held; /* until the end of the input */
    struct strings unknown_states;
    size_t printed;
};

static void add_routing(json_t *object, const struct routing *routing)
{
    json_t *destinations = json_array();
    json_t *routes = json_array();

    for (size_t i = 0; i < routing->count; i++) {
        json_array_append_new(destinations, json_string(routing->targets[i].destination->name));
        json_array_append_new(routes, json_string(routing->targets[i].route->name));
    }
    json_object_set_new(object, "destinations", destinations);
    json_object_set_new(object, "routes", routes);
    json_object_set_new(object, "why_none",
                        routing->count ? json_null() : joined_lines_to_json(routing->skipped));
}

static void print_routing(const struct routing *routing)
{
    for (size_t i = 0; i < routing->count; i++) {
        const struct target *target = &routing->targets[i];

        printf("-> %s, by route %s%s\n", target->destination->name, target->route->name,
               target->mention ? ", mentioning the owner" : "");
    }
    if (routing->count == 0) {
        json_t *why = joined_lines_to_json(routing->skipped);

        printf("-> nobody: %s\n", json_is_string(why) ? json_string_value(why) : "");
        json_decref(why);
    }
}

static void print_alert(const struct event *event)
{
    struct message message = alert_compose(event, false);
    char *text = message_text(&message, terminal_wants_colour(stdout));

    fputs(text, stdout);
    free(text);
    message_free(&message);
}

static void print_event(struct replay *replay, const struct event *event)
{
    bool routed = flag_given(replay->arguments, "config");
    struct routing routing = {0};

    replay_input_hide_progress(&replay->input);
    if (routed)
        routing = route_event(&(struct router){replay->settings, .now = time(NULL)}, event);
    if (flag_given(replay->arguments, "json")) {
        json_t *object = event_to_json(event, false);

        if (routed)
            add_routing(object, &routing);
        command_print_json(object);
    } else {
        if (replay->printed > 0)
            putchar('\n');
        print_alert(event);
        if (routed)
            print_routing(&routing);
    }
    replay->printed++;
    routing_free(&routing);
}

static const char *groups_of(struct replay *replay, const char *login)
{
    char *known = map_find(&replay->groups, span_of(login));
    struct strings groups = {0};

    if (known)
        return known;
    login_groups(login, &groups);

    char *list = strings_join(&groups, ",");

    known = memcpy(map_get(&replay->groups, span_of(login), strlen(list) + 1), list, strlen(list));
    free(list);
    strings_free(&groups);
    return known;
}

static void raise_cb(void *context, const struct event *event)
{
    struct replay *replay = context;

    if (!event_kind_in(event->kind, replay->events))
        return;

    struct event shown = *event;
    struct strings texts = {0};

    if (event->snapshot.user && settings_name_group(replay->settings, NULL))
        shown.owner_groups = groups_of(replay, event->snapshot.user);
    additions_attach(replay->settings, &shown, false, &texts);
    print_event(replay, &shown);
    strings_free(&texts);
}

/* A leg's successor may be in any later file. Other events wait too, to keep their order. */
static bool hold_cb(void *context, const struct event *event)
{
    struct replay *replay = context;
    bool matters = event_kind_in(event->kind, replay->events | EVENTS_FAILURES);
    bool is_behind = matters && replay->held.count > 0 && replay->held.count < MAX_HELD_FOR_ORDER;

    if (replay->lists_jobs || (!is_behind && !planned_ends_depends_on_others(event)))
        return false;
    event_list_add(&replay->held, event);
    return true;
}

/* The innermost watch whose directory contains `path`, or NULL. Either may be a link. */
static const struct watch_settings *find_watch(const struct replay *replay, const char *path)
{
    char *real = realpath(path, NULL);
    const struct watch_settings *found = NULL;
    size_t longest = 0;

    for (size_t i = 0; real && i < replay->watch_paths.count; i++) {
        const char *directory = replay->watch_paths.items[i];
        size_t length = strlen(directory);

        if (length > longest && strncmp(real, directory, length) == 0 &&
            (real[length] == '/' || real[length] == '\0')) {
            found = &replay->settings->watches[i];
            longest = length;
        }
    }
    free(real);
    return found;
}

static const char *cluster_of(const struct replay *replay, const char *path)
{
    const struct settings *settings = replay->settings;

    if (!settings->watches)
        return "default";

    const struct watch_settings *watch = NULL;

    if (settings->watch_count > 1)
        watch = find_watch(replay, path);
    return watch ? watch->cluster : settings->watches[0].cluster;
}

static struct known_job *find_job(struct replay *replay, const char *job_id)
{
    struct hash128 key = hash128_printf("%s\n%s", replay->tracker.cluster, job_id);
    struct known_job *known = map_find(&replay->jobs, MAP_KEY(key));

    if (!known) {
        known = map_get(&replay->jobs, MAP_KEY(key), sizeof(*known));
        known->job = job_blank();
    }
    return known;
}

static void follow_input(struct replay *replay)
{
    if (replay->file_number != replay->input.files) {
        replay->file_number = replay->input.files;
        replay->tracker.cluster = cluster_of(replay, replay->input.name);
        replay->tracker.now = replay->input.modified;
        replay->tracker.file = replay->input.name;
    }
}

static void snapshot_cb(void *context, const struct snapshot *snapshot, bool repeated)
{
    struct replay *replay = context;

    follow_input(replay);
    if (!repeated)
        replay->current = find_job(replay, snapshot->job_id);

    struct known_job *known = replay->current;
    struct observation seen = tracker_observe(&replay->tracker, &known->job, snapshot, repeated);

    if (replay->lists_jobs ? !seen.current : !seen.changed)
        return;
    seen_job_destroy(known->last);
    known->last = NULL;
    if (replay->lists_jobs || seen.ending)
        known->last =
            seen_job_copy(&(struct seen_job){replay->tracker.cluster, *snapshot, known->job});
}

static void node_change_cb(void *context, const struct node_change *change)
{
    struct replay *replay = context;

    follow_input(replay);
    tracker_observe_node(&replay->tracker, change);
}

/* Raises what the daemon raises once no later snapshot has come for a while. */
static void finish(struct replay *replay)
{
    MAP_EACH (struct known_job, known, &replay->jobs) {
        if (!known->last)
            continue;
        replay->tracker.cluster = known->last->cluster;
        replay->tracker.now = known->job.seen_at;
        tracker_imply_end(&replay->tracker, &known->job, &known->last->snapshot);
    }
    for (size_t i = 0; i < replay->held.count; i++) {
        replay->tracker.cluster = replay->held.items[i]->cluster;
        replay->tracker.now = replay->held.items[i]->observed_at;
        tracker_release(&replay->tracker, replay->held.items[i]);
    }
    event_list_free(&replay->held);
    memory_store_finish_arrays(&replay->tracker);
    memory_store_raise_incidents(&replay->tracker);
}

static void add_job_row(struct text_table *table, const struct snapshot *job)
{
    bool ended = slurm_state_find(job->state)->class == STATE_ENDED && job->exit_code != UNKNOWN &&
                 job->signal != UNKNOWN;
    struct label exit =
        label_printf("%lld:%lld", (long long)job->exit_code, (long long)job->signal);
    struct label ran = duration_label(job->sample.run_seconds);

    text_table_add(table, (const char *[]){snapshot_label(job).text, job->name, job->user,
                                           job->state, ended ? exit.text : NULL,
                                           job->sample.run_seconds == UNKNOWN ? NULL : ran.text,
                                           job->partition, job->nodes});
}

static void print_jobs(const struct replay *replay)
{
    struct text_table table =
        text_table_create("JOB\tNAME\tUSER\tSTATE\tEXIT\tRAN\tPARTITION\tNODES");

    MAP_EACH (struct known_job, known, &replay->jobs) {
        if (!known->last)
            continue;
        known->last->job = known->job;
        job_fill_gaps(&known->job, &known->last->snapshot);
        if (flag_given(replay->arguments, "json"))
            command_print_json(job_to_json(known->last));
        else
            add_job_row(&table, &known->last->snapshot);
    }
    text_table_print(&table, stdout);
    text_table_free(&table);
}

static int read_path(struct replay *replay, const char *path)
{
    const struct watch_settings *watch = find_watch(replay, path);

    return replay_input_read(&replay->input, path, watch ? &watch->patterns : NULL);
}

static struct strings real_watch_paths(const struct settings *settings)
{
    struct strings paths = {0};

    for (size_t i = 0; i < settings->watch_count; i++) {
        char *real = realpath(settings->watches[i].directory, NULL);

        strings_take(&paths, real ? real : xstrdup(settings->watches[i].directory));
    }
    return paths;
}

static enum exit_status replay_all(struct replay *replay)
{
    const struct arguments *arguments = replay->arguments;
    enum exit_status status = EXIT_FINE;

    replay->tracker = (struct tracker){.store = memory_store_create(),
                                       .thresholds = &replay->settings->thresholds,
                                       .raise = raise_cb,
                                       .hold = hold_cb,
                                       .raise_context = replay,
                                       .unknown_states = &replay->unknown_states};
    if (event_kind_in(EVENT_ARRAY_FINISHED, replay->events))
        replay->tracker.arrays = memory_store_arrays(&replay->tracker.store);
    replay->watch_paths = real_watch_paths(replay->settings);
    replay->input = replay_input_open(
        (struct parser_sink){snapshot_cb, .context = replay, .node_change = node_change_cb});
    for (size_t i = 0; i < arguments->operands.count; i++)
        if (read_path(replay, arguments->operands.items[i]) < 0)
            status = EXIT_FAILED;
    if (!flag_given(arguments, "jobs"))
        finish(replay);
    replay_input_close(&replay->input);

    size_t jobs = map_count(&replay->jobs);
    if (flag_given(arguments, "jobs"))
        print_jobs(replay);
    else if (replay->printed == 0 && jobs > 0 && isatty(STDERR_FILENO))
        fprintf(stderr, "No such events in %zu job%s. --events all shows every kind.\n", jobs,
                text_plural((int64_t)jobs));
    MAP_EACH (struct known_job, known, &replay->jobs)
        seen_job_destroy(known->last);
    map_free(&replay->jobs);
    map_free(&replay->groups);
    strings_free(&replay->unknown_states);
    strings_free(&replay->watch_paths);
    memory_store_destroy(&replay->tracker.store);
    return status;
}

static enum exit_status run(const struct arguments *arguments)
{
    struct replay replay = {.arguments = arguments,
                            .lists_jobs = flag_given(arguments, "jobs"),
                            .events = flag_given(arguments, "jobs") ? 0 : EVENTS_FAILURES};
    struct error err;

    if (arguments->operands.count == 0)
        return usage_error(&replay_command, "name a file or a directory, or - for stdin");
    if (flag_given(arguments, "jobs") && flag_value(arguments, "events"))
        return usage_error(&replay_command, "--jobs prints jobs, so it takes no --events");
    if (flag_value(arguments, "events") &&
        event_set_parse(flag_value(arguments, "events"), &replay.events, &err) < 0)
        return usage_error(&replay_command, "--events: %s", err.text);
    replay.settings = flag_value(arguments, "config")
                          ? command_settings(arguments, SETTINGS_NO_SECRETS)
                          : settings_defaults(destination_types);
    if (!replay.settings)
        return EXIT_USAGE;

    enum exit_status status = replay_all(&replay);
    settings_destroy(replay.settings);
    return status;
}

const struct command replay_command = {
    .name = "replay",
    .summary = "Print the events in capture files, without sending them",
    .help = "Usage: jobherald replay [-c FILE] [--events LIST] [--json] PATH...\n"
            "       jobherald replay --jobs [--json] PATH...\n"
            "Reads files, directories or - (stdin), and prints their events. It sends and stores\n"
            "nothing.\n\n"
            "  -c, --config FILE  also say where these settings would send each event\n"
            "      --events LIST  events, or the groups failures (the default), progress,\n"
            "                     warnings, nodes and all, between commas\n"
            "      --jobs         print each job as last seen, in place of events\n"
            "      --json         one JSON object a line\n\n"
            "Exits with 1 if a file cannot be read, or if one that was named is not a capture.\n",
    .flags = " config events json jobs ",
    .run = run,
};
