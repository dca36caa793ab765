/* follow.c - `jobherald follow`: checks its arguments, makes the settings for its daemon from a
 * person's defaults, takes its folder, and becomes the supervisor. */
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/follow/folder.h"
#include "cli/follow/greeting.h"
#include "cli/follow/routes.h"
#include "cli/follow/supervisor.h"
#include "collector/program.h"
#include "common/base/files.h"
#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/deliver/recipients.h"
#include "daemon/destination/type.h"
#include "daemon/inspect/explain.h"
#include "daemon/store/open.h"

/* Alerts are printed whatever else is done with them. */
static const char *add_terminal(struct settings *settings)
{
    struct destination_settings *terminal = &settings->destinations[0];

    if (destination_type_of(terminal) != &stdout_type)
        terminal = settings_add_section(settings, SECTION_DESTINATION, "stdout");
    terminal->type = &terminal_type.rules;
    terminal->detail = DETAIL_LOG;
    return terminal->name;
}

/* A pattern for each owner's address has only one owner here. As a list, the destination also gets
 * what has no owner, such as the news that `follow` is blind. */
static void resolve_address(const struct settings *settings,
                            struct destination_settings *destination, const char *login)
{
    if (!destination->type->with_to)
        return;

    struct address address = recipients_address(settings, destination, login);

    if (address.id) {
        strings_take(&destination->to, address.id);
        destination->type = destination->type->with_to;
    }
    free(address.look_up);
}

/* NULL, with the reasons in the report, if a flag is wrong. `events` is a set; 0 for the defaults.
 */
static struct settings *follow_settings(const struct arguments *arguments, const char *folder,
                                        const char *login, int64_t events,
                                        struct settings_report *report)
{
    struct strings captures = {0};

    strings_take(&captures, xasprintf("%s/captures", folder));

    struct settings *settings = destination_flags_settings(arguments, &captures, report);

    strings_free(&captures);
    if (!settings)
        return NULL;
    text_replace(&settings->state_dir, xasprintf("%s/state", folder));
    if (followed_cluster())
        text_replace(&settings->watches[0].cluster, xstrdup(followed_cluster()));
    settings->watches[0].is_of_follow = true;
    settings->retention_ms = 30 * DAY_MS;
    for (size_t i = 0; i < settings->destination_count; i++) {
        settings->destinations[i].is_owners = true;
        settings->destinations[i].detail =
            flag_given(arguments, "quote") ? DETAIL_LOG : DETAIL_FULL;
        resolve_address(settings, &settings->destinations[i], login);
    }

    const char *terminal = add_terminal(settings);

    routes_add_for_jobs(settings, &arguments->operands, events);
    routes_add_for_health(settings, flag_given(arguments, "detach") ? NULL : terminal);
    return settings;
}

struct launch {
    const struct arguments *arguments;
    char *folder;
    char *login;
    int64_t events;
    int64_t interval_ms;
    struct settings *settings; /* as they were at the start */
};

static struct settings *load(void *context, struct settings_report *report)
{
    const struct launch *launch = context;

    return follow_settings(launch->arguments, launch->folder, launch->login, launch->events,
                           report);
}

static enum exit_status stop(const struct strings *named)
{
    struct strings folders = {0};
    enum exit_status status = EXIT_FINE;
    struct error err;
    int stopped = 0;

    if (named->count > 0)
        strings_take(&folders, folder_of(named));
    else
        folders = folder_list();
    for (size_t i = 0; i < folders.count; i++) {
        int result = runner_stop(folders.items[i], &err);

        stopped += result > 0;
        if (result < 0)
            status = command_failed(&err);
    }
    if (stopped > 0 || status == EXIT_FINE)
        puts(stopped > 0 ? "Stopped." : "No follow is running.");
    strings_free(&folders);
    return status;
}

/* Returns only in a new process, with a pipe on which that says that it has started. The calling
 * process exits as soon as the new one has started or failed. */
static int detach(void)
{
    int started = -1;
    char byte;

    fflush(stdout);

    pid_t pid = process_fork_with_pipe(&started);

    if (pid == 0) {
        setsid();
        return started;
    }
    if (pid < 0) {
        log_error("cannot detach: %s", strerror(errno));
        _exit(EXIT_FAILED);
    }

    bool is_fine = read(started, &byte, 1) == 1 || process_reap(pid) == 0;

    _exit(is_fine ? EXIT_FINE : EXIT_FAILED);
}

static void leave_terminal(const char *folder, const struct strings *named, int started)
{
    char *path = xasprintf("%s/log", folder);
    int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    char *jobs = strings_join(named, " ");

    printf("It runs in the background, as process %lld, and logs to %s.\nSee it with `jobherald "
           "status`, and stop it with `jobherald follow %s%s--stop`.\n",
           (long long)getpid(), path, jobs, *jobs ? " " : "");
    fflush(stdout);
    dup2(nothing, STDIN_FILENO);
    dup2(log < 0 ? nothing : log, STDOUT_FILENO);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    dprintf(started, "\n");
    close(started);
    close_quietly(log);
    close_quietly(nothing);
    free(jobs);
    free(path);
}

/* A hash, since a URL is a secret. */
static struct label recipients_hash(const struct arguments *arguments)
{
    char *values = strings_join(&arguments->destination_values, "\n");
    struct label hash = label_printf("%llx", (unsigned long long)hash_text(values));

    free(values);
    return hash;
}

/* Also opens the state once: a failure is better seen on the terminal than in the log. */
static int take_folder(const struct launch *launch, struct state_lock *lock, struct error *err)
{
    const struct arguments *arguments = launch->arguments;

    if (folder_take(launch->folder,
                    arguments->operands.count > 0 ? recipients_hash(arguments).text : NULL, lock,
                    err) < 0)
        return -1;

    char *state_dir = xasprintf("%s/state", launch->folder);
    struct store *store = store_open(state_dir, err);
    int result = store ? 0 : -1;

    store_close(store);
    if (result < 0)
        state_lock_release(lock, launch->folder);
    free(state_dir);
    return result;
}

/* What is followed, in words. The caller frees it. */
static char *describe_jobs(const struct launch *launch)
{
    if (launch->arguments->operands.count == 0)
        return xasprintf("all the jobs of %s", launch->login);
    return strings_join(&launch->arguments->operands, ", ");
}

static enum exit_status supervise(struct launch *launch, const struct signatures *signatures)
{
    const struct arguments *arguments = launch->arguments;
    int started = flag_given(arguments, "detach") ? detach() : -1;
    struct state_lock lock;
    struct error err;

    /* The captures hold lines of the user's logs. */
    umask(077);
    if (take_folder(launch, &lock, &err) < 0)
        return command_failed(&err);

    char *jobs = describe_jobs(launch);

    if (flag_given(arguments, "detach") && !greeting_send(launch->settings, jobs)) {
        state_lock_release(&lock, launch->folder);
        free(jobs);
        return EXIT_FAILED;
    }

    char *captures = xasprintf("%s/captures", launch->folder);
    char *state_dir = xasprintf("%s/state", launch->folder);

    files_make_directories(captures, 0700);
    fprintf(flag_given(arguments, "detach") ? stdout : stderr, "Following %s.\n", jobs);
    if (flag_given(arguments, "detach")) {
        leave_terminal(launch->folder, &arguments->operands, started);
        log_as_daemon();
    } else {
        log_only_trouble();
    }

    struct following following = {launch->folder,
                                  state_dir,
                                  lock.fd,
                                  {captures, launch->login, followed_cluster(), launch->interval_ms,
                                   .keep_ms = 7 * DAY_MS, .is_for_user = true,
                                   .named = arguments->operands, .logs = LOGS_QUOTE,
                                   .signatures = signatures},
                                  load,
                                  launch,
                                  flag_given(arguments, "detach"),
                                  launch->settings->destinations[0].give_up_after_ms};
    bool is_fine = supervisor_run(&following);

    state_lock_release(&lock, launch->folder);
    free(state_dir);
    free(captures);
    free(jobs);
    return is_fine ? EXIT_FINE : EXIT_FAILED;
}

/* Tries the settings and squeue first, so that a mistake is seen before `follow` detaches. */
static enum exit_status try_and_supervise(struct launch *launch)
{
    struct settings_report report = {0};
    struct output output = {0};
    struct error err = {""};

    launch->settings = load(launch, &report);
    command_print_report(&report);
    if (!launch->settings)
        return EXIT_USAGE;
    program_run(&(struct program){(const char *[]){"squeue", "--version", NULL}, 10 * SECOND_MS,
                                  .limit_bytes = 4096},
                &output, &err);

    bool lacks_slurm = output.start_error == ENOENT;

    output_free(&output);
    if (lacks_slurm) {
        log_error("%s; run this on a login node, with Slurm's module loaded if it has one",
                  err.text);
        return EXIT_FAILED;
    }

    struct signatures *signatures = signatures_load(NULL, &err);
    enum exit_status status = signatures ? supervise(launch, signatures) : command_failed(&err);

    signatures_destroy(signatures);
    return status;
}

static enum exit_status check_usage(const struct arguments *arguments, struct launch *launch)
{
    const char *events = flag_value(arguments, "events");
    struct error err;

    for (size_t i = 0; i < arguments->operands.count; i++)
        if (!explain_label_is_valid(arguments->operands.items[i]) ||
            *arguments->operands.items[i] == '0')
            return usage_error(&follow_command,
                               "name jobs by their ids, such as 4711 or 49_1, with spaces between");
    if (launch->interval_ms < COLLECTOR_MIN_INTERVAL_MS)
        return usage_error(&follow_command, "--interval needs " COLLECTOR_INTERVAL_RULE);
    if (events && event_set_parse(events, &launch->events, &err) < 0)
        return usage_error(&follow_command, "--events: %s", err.text);
    if (events && !(launch->events & EVENTS_OWNED))
        return usage_error(&follow_command,
                           "--events: name events about jobs, such as failures or completed");
    if (!flag_given(arguments, "stop") && followed_cluster_check(&err) < 0)
        return usage_error(&follow_command, "%s", err.text);
    if (destination_flags_lack_email(arguments))
        return usage_error(&follow_command, "--smtp needs --email");
    if (flag_given(arguments, "detach") && arguments->destination_types.count == 0)
        return usage_error(&follow_command,
                           "--detach needs somewhere to send to, such as --ntfy or --email");
    if (launch->folder && launch->login)
        return EXIT_FINE;
    log_error(launch->login ? "HOME is not set, so there is no place for the database"
                            : "this host knows no login for your uid");
    return EXIT_FAILED;
}

static enum exit_status run(const struct arguments *arguments)
{
    const struct passwd *caller = getpwuid(geteuid());
    const char *interval = flag_value(arguments, "interval");
    struct launch launch = {arguments, folder_of(&arguments->operands),
                            xstrdup(caller ? caller->pw_name : NULL),
                            .interval_ms = duration_parse(interval ? interval : "15s")};
    enum exit_status status = check_usage(arguments, &launch);

    /* Whatever started us, the children are no service of systemd's. */
    unsetenv("NOTIFY_SOCKET");
    unsetenv("RUNTIME_DIRECTORY");
    if (status == EXIT_FINE)
        status =
            flag_given(arguments, "stop") ? stop(&arguments->operands) : try_and_supervise(&launch);
    settings_destroy(launch.settings);
    free(launch.folder);
    free(launch.login);
    return status;
}

const struct command follow_command = {
    .name = "follow",
    .summary = "Get alerts for your own jobs, with no settings and no root",
    .help =
        "Usage: jobherald follow [JOBID...] [--ntfy URL] [--email ADDRESS]... [--detach]\n"
        "       jobherald follow [JOBID...] --stop\n"
        "Prints your jobs' failures with their causes, and sends them where you say. It also\n"
        "reports jobs that are stuck, hung or idle, errors in jobs that completed, and the\n"
        "success of work that ran for an hour or more.\n"
        "Jobs that you name are reported however they end, even if they already have. It then\n"
        "exits, with 0 if they all completed and their alerts were "
        "delivered.\n\n" DESTINATION_FLAGS_HELP
        "      --quote          send the error line of the log too, and not only print it\n"
        "      --detach         send a greeting, and go on in the background\n"
        "      --stop           stop it\n"
        "      --events LIST    these events instead, such as failures,completed\n"
        "      --interval TIME  how often to poll Slurm while you have jobs (default: 15s)\n\n"
        "@FILE in place of a URL reads it from FILE, and keeps it out of your shell's history.\n",
    .flags = " quote detach stop events interval" DESTINATION_FLAGS,
    .run = run,
};
