#include "daemon/engine/loop.h"

#include <ev.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/systemd.h"
#include "daemon/engine/cycle.h"

static const double tick_seconds = 1;
/* An answer that comes within this is recorded, so that the post is not repeated. */
static const double stop_grace_seconds = 3;

static const int caught[] = {SIGTERM, SIGINT, SIGHUP};

struct main_loop {
    struct ev_loop *loop;
    struct engine *engine;
    reload_f *reload;
    void *reload_context;

    ev_async woken;
    ev_timer due;
    ev_timer tick;
    ev_timer watchdog;
    ev_timer deadline;
    ev_signal signals[ARRAY_SIZE(caught)];

    bool failing; /* the last cycle failed: only the tick tries again */
    bool stopping;
    int result;
};

/* How this program was started. These are global because a signal handler can reach nothing else.
 */
static char program[PATH_MAX];
static char **arguments;

/* A file server can take back the state's mapped file. The program then starts again in this
 * process, which loses as little as a kill does and needs no service manager. */
static void bus_error_cb(int signal_number)
{
    static const char news[] = "error: the file server took back the database's files (SIGBUS); "
                               "starting again\n";
    sigset_t none;
    ssize_t written = write(STDERR_FILENO, news, sizeof(news) - 1);

    (void)written;
    (void)signal_number;
    sleep(1); /* should it happen at every start */
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execv(program, arguments);
    _exit(1);
}

void loop_remember_command(const struct strings *command_line)
{
    if (!realpath("/proc/self/exe", program))
        return;
    arguments = xcalloc(command_line->count + 2, sizeof(*arguments));
    arguments[0] = program;
    memcpy(arguments + 1, command_line->items, command_line->count * sizeof(*arguments));
}

static void note_failure(struct main_loop *main_loop, const struct error *err)
{
    if (engine_is_broken(main_loop->engine)) {
        log_error("%s", err->text);
        main_loop->result = -1;
        ev_break(main_loop->loop, EVBREAK_ALL);
    } else if (!main_loop->failing) {
        log_error("cannot save the database: %s. Nothing is lost: alerts wait until it works again",
                  err->text);
    }
    main_loop->failing = true;
}

static void run_cycle(struct main_loop *main_loop, enum cycle_kind kind)
{
    struct error err;
    int64_t wait_ms =
        engine_run_cycle(main_loop->engine, main_loop->stopping ? CYCLE_FLUSH : kind, &err);

    ev_timer_stop(main_loop->loop, &main_loop->due);
    if (wait_ms < 0) {
        note_failure(main_loop, &err);
    } else {
        if (main_loop->failing)
            log_info("the database can be saved again");
        main_loop->failing = false;
    }
    if (wait_ms >= 0 && wait_ms < INT64_MAX) {
        ev_now_update(main_loop->loop);
        ev_timer_set(&main_loop->due, (double)(wait_ms + 1) / 1000, 0);
        ev_timer_start(main_loop->loop, &main_loop->due);
    }
    if (main_loop->stopping && !engine_is_posting(main_loop->engine))
        ev_break(main_loop->loop, EVBREAK_ALL);
}

static void wake(void *context)
{
    struct main_loop *main_loop = context;

    ev_async_send(main_loop->loop, &main_loop->woken);
}

static void woken_cb(struct ev_loop *loop, ev_async *watcher, int events)
{
    struct main_loop *main_loop = ev_userdata(loop);

    (void)watcher;
    (void)events;
    if (!main_loop->failing || main_loop->stopping)
        run_cycle(main_loop, CYCLE_WOKEN);
}

static void timer_cb(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct main_loop *main_loop = ev_userdata(loop);

    (void)events;
    if (timer == &main_loop->watchdog)
        systemd_notify("WATCHDOG=1");
    else if (timer == &main_loop->deadline)
        ev_break(loop, EVBREAK_ALL);
    else
        run_cycle(main_loop, timer == &main_loop->tick ? CYCLE_TICK : CYCLE_WOKEN);
}

static void reload_settings(struct main_loop *main_loop)
{
    struct settings_report report = {0};

    systemd_notify("RELOADING=1");
    struct settings *settings = main_loop->reload(main_loop->reload_context, &report);
    for (size_t i = 0; i < report.warnings.count; i++)
        log_warning("%s", report.warnings.items[i]);
    for (size_t i = 0; i < report.errors.count; i++)
        log_error("%s", report.errors.items[i]);

    if (settings) {
        run_cycle(main_loop, CYCLE_FLUSH);
        engine_reload(main_loop->engine, settings);
    } else {
        engine_reload_failed(main_loop->engine, report.errors.items[0]);
    }
    run_cycle(main_loop, CYCLE_WOKEN);
    if (settings)
        log_info("settings reloaded");
    else
        log_error("reload failed: the old settings stay in force");
    settings_report_free(&report);
    systemd_notify("READY=1");
}

static void signal_cb(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct main_loop *main_loop = ev_userdata(loop);

    (void)events;
    if (watcher->signum == SIGHUP) {
        if (!main_loop->stopping)
            reload_settings(main_loop);
    } else if (main_loop->stopping) {
        ev_break(loop, EVBREAK_ALL);
    } else {
        main_loop->stopping = true;
        systemd_notify("STOPPING=1");
        ev_timer_start(loop, &main_loop->deadline);
        run_cycle(main_loop, CYCLE_FLUSH);
    }
}

static void start_watchers(struct main_loop *main_loop)
{
    double ping_seconds = systemd_ping_interval();

    ev_set_userdata(main_loop->loop, main_loop);
    for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
        ev_signal_init(&main_loop->signals[i], signal_cb, caught[i]);
        ev_signal_start(main_loop->loop, &main_loop->signals[i]);
    }
    ev_async_init(&main_loop->woken, woken_cb);
    ev_async_start(main_loop->loop, &main_loop->woken);
    ev_timer_init(&main_loop->due, timer_cb, 0, 0);
    ev_timer_init(&main_loop->deadline, timer_cb, stop_grace_seconds, 0);
    ev_timer_init(&main_loop->tick, timer_cb, tick_seconds / 4, tick_seconds);
    ev_timer_start(main_loop->loop, &main_loop->tick);
    ev_timer_init(&main_loop->watchdog, timer_cb, ping_seconds, ping_seconds);
    if (ping_seconds > 0)
        ev_timer_start(main_loop->loop, &main_loop->watchdog);
}

int loop_run(struct settings *settings, reload_f *reload, void *context)
{
    struct main_loop main_loop = {.reload = reload, .reload_context = context};
    struct error err;

    /* A closed pipe or a file size limit is an error to report, not a reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    main_loop.loop = ev_loop_new(EVFLAG_AUTO | EVFLAG_NOENV);
    if (!main_loop.loop) {
        log_error("cannot create the event loop");
        settings_destroy(settings);
        return -1;
    }
    start_watchers(&main_loop);
    main_loop.engine = engine_create(settings, (struct waker){wake, &main_loop}, &err);
    if (main_loop.engine && arguments && engine_state_is_shared(main_loop.engine))
        sigaction(SIGBUS, &(struct sigaction){.sa_handler = bus_error_cb}, NULL);
    if (!main_loop.engine || engine_run_cycle(main_loop.engine, CYCLE_WOKEN, &err) < 0) {
        log_error("%s", err.text);
        main_loop.result = -1;
    } else {
        log_info("jobherald " JOBHERALD_VERSION " is ready");
        systemd_notify("READY=1");
        wake(&main_loop);
        ev_run(main_loop.loop, 0);
    }
    for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
        ev_signal_stop(main_loop.loop, &main_loop.signals[i]);
        signal(caught[i], SIG_IGN);
    }
    engine_destroy(main_loop.engine);
    ev_loop_destroy(main_loop.loop);
    if (main_loop.result == 0)
        log_info("stopped");
    return main_loop.result;
}
