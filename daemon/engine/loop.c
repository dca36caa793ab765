#include "engine/loop.h"

#include <ev.h>
#include <signal.h>

#include "common/log.h"
#include "common/systemd.h"
#include "engine/cycle.h"

static const double tick_seconds = 1;
/* An answer that comes within this is recorded, so that the post is not repeated. */
static const double stop_grace_seconds = 3;

struct daemon {
    struct ev_loop *loop;
    struct engine *engine;
    reload_f *reload;
    void *reload_context;

    ev_async woken;
    ev_timer due;
    ev_timer tick;
    ev_timer watchdog;
    ev_timer deadline;
    ev_signal terminate;
    ev_signal interrupt;
    ev_signal hang_up;

    bool failing; /* the last turn failed: only the tick tries again */
    bool stopping;
    int result;
};

static void note_failure(struct daemon *daemon, const struct error *err)
{
    if (engine_is_broken(daemon->engine)) {
        log_error("%s", err->text);
        daemon->result = -1;
        ev_break(daemon->loop, EVBREAK_ALL);
    } else if (!daemon->failing) {
        log_error("cannot save the state: %s. Nothing is lost: alerts wait until it works again",
                  err->text);
        systemd_status("Cannot save the state");
    }
    daemon->failing = true;
}

static void take_turn(struct daemon *daemon, enum turn_kind kind)
{
    struct error err;
    int64_t wait_ms = engine_turn(daemon->engine, daemon->stopping ? TURN_FLUSH : kind, &err);

    ev_timer_stop(daemon->loop, &daemon->due);
    if (wait_ms < 0) {
        note_failure(daemon, &err);
    } else {
        if (daemon->failing)
            log_info("the state can be saved again");
        daemon->failing = false;
    }
    if (wait_ms >= 0 && wait_ms < INT64_MAX) {
        ev_now_update(daemon->loop);
        ev_timer_set(&daemon->due, (double)(wait_ms + 1) / 1000, 0);
        ev_timer_start(daemon->loop, &daemon->due);
    }
    if (daemon->stopping && !engine_is_posting(daemon->engine))
        ev_break(daemon->loop, EVBREAK_ALL);
}

static void wake(void *context)
{
    struct daemon *daemon = context;

    ev_async_send(daemon->loop, &daemon->woken);
}

static void woken_cb(struct ev_loop *loop, ev_async *watcher, int events)
{
    struct daemon *daemon = ev_userdata(loop);

    (void)watcher;
    (void)events;
    if (!daemon->failing || daemon->stopping)
        take_turn(daemon, TURN_WOKEN);
}

static void timer_cb(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct daemon *daemon = ev_userdata(loop);

    (void)events;
    if (timer == &daemon->watchdog)
        systemd_ping();
    else if (timer == &daemon->deadline)
        ev_break(loop, EVBREAK_ALL);
    else
        take_turn(daemon, timer == &daemon->tick ? TURN_TICK : TURN_WOKEN);
}

static void reload_settings(struct daemon *daemon)
{
    struct settings_report report = {0};

    systemd_reloading();
    struct settings *settings = daemon->reload(daemon->reload_context, &report);
    for (size_t i = 0; i < report.warnings.count; i++)
        log_warning("%s", report.warnings.items[i]);
    for (size_t i = 0; i < report.errors.count; i++)
        log_error("%s", report.errors.items[i]);

    if (settings) {
        take_turn(daemon, TURN_FLUSH);
        engine_reload(daemon->engine, settings);
    } else {
        engine_reload_failed(daemon->engine, report.errors.items[0]);
    }
    take_turn(daemon, TURN_WOKEN);
    if (settings)
        log_info("settings reloaded");
    else
        log_error("reload failed: the old settings stay in force");
    settings_report_free(&report);
    systemd_ready();
}

static void signal_cb(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct daemon *daemon = ev_userdata(loop);

    (void)events;
    if (watcher->signum == SIGHUP) {
        if (!daemon->stopping)
            reload_settings(daemon);
    } else if (daemon->stopping) {
        ev_break(loop, EVBREAK_ALL);
    } else {
        daemon->stopping = true;
        systemd_stopping();
        ev_timer_start(loop, &daemon->deadline);
        take_turn(daemon, TURN_FLUSH);
    }
}

static void catch_signal(struct daemon *daemon, ev_signal *watcher, int number)
{
    ev_signal_init(watcher, signal_cb, number);
    ev_signal_start(daemon->loop, watcher);
}

static void start_watchers(struct daemon *daemon)
{
    double ping_seconds = systemd_ping_interval();

    ev_set_userdata(daemon->loop, daemon);
    catch_signal(daemon, &daemon->terminate, SIGTERM);
    catch_signal(daemon, &daemon->interrupt, SIGINT);
    catch_signal(daemon, &daemon->hang_up, SIGHUP);
    ev_async_init(&daemon->woken, woken_cb);
    ev_async_start(daemon->loop, &daemon->woken);
    ev_timer_init(&daemon->due, timer_cb, 0, 0);
    ev_timer_init(&daemon->deadline, timer_cb, stop_grace_seconds, 0);
    ev_timer_init(&daemon->tick, timer_cb, tick_seconds / 4, tick_seconds);
    ev_timer_start(daemon->loop, &daemon->tick);
    ev_timer_init(&daemon->watchdog, timer_cb, ping_seconds, ping_seconds);
    if (ping_seconds > 0)
        ev_timer_start(daemon->loop, &daemon->watchdog);
}

static void stop_catching_signals(struct daemon *daemon)
{
    ev_signal *watchers[] = {&daemon->terminate, &daemon->interrupt, &daemon->hang_up};

    for (size_t i = 0; i < ARRAY_SIZE(watchers); i++) {
        ev_signal_stop(daemon->loop, watchers[i]);
        signal(watchers[i]->signum, SIG_IGN);
    }
}

int daemon_run(struct settings *settings, reload_f *reload, void *context)
{
    struct daemon daemon = {.reload = reload, .reload_context = context};
    struct error err;

    /* A closed pipe or a file size limit is an error to report, not a reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    daemon.loop = ev_loop_new(EVFLAG_AUTO | EVFLAG_NOENV);
    if (!daemon.loop) {
        log_error("cannot create the event loop");
        settings_destroy(settings);
        return -1;
    }
    start_watchers(&daemon);
    daemon.engine = engine_create(daemon.loop, settings, wake, &daemon, &err);
    if (!daemon.engine || engine_turn(daemon.engine, TURN_WOKEN, &err) < 0) {
        log_error("%s", err.text);
        daemon.result = -1;
    } else {
        log_info("jobherald " JOBHERALD_VERSION " is ready");
        systemd_ready();
        wake(&daemon);
        ev_run(daemon.loop, 0);
    }
    stop_catching_signals(&daemon);
    engine_destroy(daemon.engine);
    ev_loop_destroy(daemon.loop);
    if (daemon.result == 0)
        log_info("stopped");
    return daemon.result;
}
