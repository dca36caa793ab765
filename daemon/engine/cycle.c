#include "daemon/engine/cycle.h"

#include <unistd.h>
#include <utlist.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/control/admin_calls.h"
#include "daemon/control/owner_calls.h"
#include "daemon/deliver/enqueue.h"
#include "daemon/deliver/group.h"
#include "daemon/deliver/scheduler.h"
#include "daemon/deliver/unix_groups.h"
#include "daemon/engine/health_events.h"
#include "daemon/engine/ingest.h"
#include "daemon/engine/publish_status.h"
#include "daemon/engine/queue_clock.h"
#include "daemon/engine/scheduled_reports.h"
#include "daemon/engine/watch.h"
#include "daemon/route/health_routes.h"
#include "daemon/route/route.h"
#include "daemon/store/events.h"
#include "daemon/store/faults.h"
#include "daemon/store/meta.h"
#include "daemon/store/mutes.h"
#include "daemon/store/open.h"
#include "daemon/store/retention.h"
#include "daemon/transport/libcurl.h"

/* Carries out the calls that wait for the loop. Returns true if the commands' mutes may have
 * changed. `server` may be NULL. */
static bool handle_calls(struct control_server *server, struct cycle *cycle)
{
    static void (*const handlers[REQUEST_KIND_COUNT])(struct cycle * cycle, struct call * call) = {
        [REQUEST_MUTE] = admin_mute,
        [REQUEST_UNMUTE] = admin_unmute,
        [REQUEST_QUEUE_RETRY] = admin_change_queue,
        [REQUEST_QUEUE_DROP] = admin_change_queue,
        [REQUEST_ME] = owner_view,
        [REQUEST_ME_OFF] = owner_choose,
        [REQUEST_ME_ON] = owner_choose,
        [REQUEST_ME_VIA] = owner_choose,
        [REQUEST_ME_EVENTS] = owner_choose,
        [REQUEST_ME_NOTIFY] = owner_await,
    };
    bool mutes_changed = false;

    for (struct call *call; (call = control_server_take(server));) {
        handlers[call->request.kind](cycle, call);
        mutes_changed |= call->request.kind == REQUEST_MUTE || call->request.kind == REQUEST_UNMUTE;
    }
    return mutes_changed;
}

enum {
    /* Progress is saved only now and then, so that an event's commit has little else to write. */
    TICKS_PER_ROUTINE_SAVE = 2
};

struct engine {
    struct settings *settings;
    struct store *store;
    bool store_is_lost;             /* reopening it has failed */
    struct settings *command_mutes; /* NULL: they must be loaded */
    struct unix_groups *unix_groups;
    struct control_server *control; /* NULL if there is no socket */
    struct scheduler *scheduler;
    struct watch *watches;
    struct queue_clock clock;
    struct waker waker;

    int64_t started_at;
    char *reload_error;
    /* The store has yet to hear of a start, a reload, a step of the clock or the metrics' error. */
    bool unsaved;
    bool has_failed; /* the last commit, so the next must write something to prove the disk */
    int64_t ticks;
    int64_t saved_watches;
    int64_t pruned_ms; /* when retention last had nothing more to do */
    struct publisher publisher;
    struct health_events health_events;
    struct report_maker reports;
};

/* Takes the watch with these very settings out of `list`, or makes one. */
static struct watch *take_watch(struct watch **list, const struct watch_settings *settings,
                                int64_t now_ms)
{
    for (; *list; list = &(*list)->next) {
        struct watch *watch = *list;

        if (watch_settings_equal(&watch->settings, settings)) {
            *list = watch->next;
            return watch;
        }
    }
    return watch_create(settings, now_ms);
}

static void destroy_watches(struct watch *watch)
{
    for (struct watch *next; watch; watch = next) {
        next = watch->next;
        watch_destroy(watch);
    }
}

/* Takes over `settings`. A watch whose settings are unchanged keeps its reader. */
static void adopt(struct engine *engine, struct settings *settings)
{
    struct watch *old = engine->watches;

    engine->watches = NULL;
    for (size_t i = 0; i < settings->watch_count; i++) {
        struct watch *watch =
            take_watch(&old, &settings->watches[i], queue_clock_now_ms(&engine->clock));

        LL_APPEND(engine->watches, watch);
    }
    destroy_watches(old);
    scheduled_reports_stop(&engine->reports);
    unix_groups_expire(engine->unix_groups);
    scheduler_configure(engine->scheduler, settings);
    settings_destroy(engine->settings);
    engine->settings = settings;
    engine->unsaved = true;
}

struct engine *engine_create(struct settings *settings, struct waker waker, struct error *err)
{
    struct engine *engine = xcalloc(1, sizeof(*engine));

    engine->waker = waker;
    engine->unix_groups = unix_groups_create(waker);
    engine->started_at = clock_wall_ms() / SECOND_MS;
    engine->store = store_open(settings->state_dir, err);
    if (engine->store) {
        engine->clock = queue_clock_load(engine->store);
        if (store_check(engine->store, err) == 0 && libcurl_start(err) == 0)
            engine->scheduler = scheduler_create(waker);
    }
    if (!engine->scheduler) {
        settings_destroy(settings);
        engine_destroy(engine);
        return NULL;
    }
    if (store_is_shared(engine->store))
        log_warning("%s is not on a local disk: only this host can use it while the daemon runs, "
                    "and alerts wait whenever its file server does",
                    settings->state_dir);
    if (!(engine->control = control_server_start(settings, waker, err)))
        log_error("%s. Alerts go on, but commands such as mute and me will not work", err->text);
    adopt(engine, settings);
    return engine;
}

void engine_destroy(struct engine *engine)
{
    if (!engine)
        return;
    control_server_stop(engine->control);
    scheduled_reports_stop(&engine->reports);
    destroy_watches(engine->watches);
    scheduler_destroy(engine->scheduler);
    health_events_free(&engine->health_events);
    publisher_free(&engine->publisher);
    store_close(engine->store);
    settings_destroy(engine->settings);
    settings_destroy(engine->command_mutes);
    unix_groups_destroy(engine->unix_groups);
    free(engine->reload_error);
    free(engine);
}

void engine_reload(struct engine *engine, struct settings *settings)
{
    if (strcmp(settings->state_dir, engine->settings->state_dir) != 0) {
        log_warning("state_dir changes only with a restart; keeping %s",
                    engine->settings->state_dir);
        text_replace(&settings->state_dir, xstrdup(engine->settings->state_dir));
    }
    if (!text_equal(settings->socket, engine->settings->socket))
        log_warning("socket changes only with a restart");
    control_server_set_admin_group(engine->control, settings->admin_group);
    text_replace(&engine->reload_error, NULL);
    adopt(engine, settings);
}

void engine_reload_failed(struct engine *engine, const char *why)
{
    text_replace(&engine->reload_error, xstrdup(why));
    engine->unsaved = true;
}

static void save_heartbeat(const struct engine *engine, const struct cycle *cycle)
{
    meta_set_number(cycle->store, META_HEARTBEAT_AT, cycle->now);
    queue_clock_save(&engine->clock, cycle->store);
    for (const struct watch *watch = engine->watches; watch; watch = watch->next)
        sources_mark_used(cycle->store, watch->source.id, cycle->now);
}

static void save_setup(const struct engine *engine, struct cycle *cycle)
{
    meta_set_number(cycle->store, META_PID, getpid());
    meta_set_number(cycle->store, META_STARTED_AT, engine->started_at);
    meta_set_number(cycle->store, META_RETENTION_MS, engine->settings->retention_ms);
    meta_set_text(cycle->store, META_RELOAD_ERROR, engine->reload_error);
    meta_set_text(cycle->store, META_METRICS_ERROR, engine->publisher.metrics_error);
    meta_set_number(cycle->store, META_HEALTH_IS_HEARD,
                    route_health_is_heard(engine->settings, cycle->command_mutes));
    mutes_clear_settings(cycle->store);
    for (const struct mute_settings *mute = engine->settings->mutes;
         mute < engine->settings->mutes + engine->settings->mute_count; mute++)
        mutes_add(cycle->store,
                  &(struct stored_mute){mute->name, mute->starts, .until = mute->until});
    group_reschedule_quiet(cycle);
    faults_close_unwatched(cycle->store);
}

static void notice_clock_step(struct engine *engine)
{
    if (!queue_clock_notice_step(&engine->clock))
        return;
    log_warning("the system clock has stepped; queues and windows keep their own time");
    /* Every job now looks long unseen, until its next snapshot. */
    for (struct watch *watch = engine->watches; watch; watch = watch->next)
        watch->healthy_ms = UNKNOWN;
    engine->unsaved = true;
}

static enum take choose_take(const struct engine *engine, const struct watch *watch,
                             enum cycle_kind kind)
{
    int64_t stale_after_ms = watch->settings.stale_after_ms;
    bool impatient = stale_after_ms > 0 && stale_after_ms < MINUTE_MS;

    if (kind == CYCLE_TICK && (impatient || engine->ticks % TICKS_PER_ROUTINE_SAVE == 0))
        return TAKE_ROUTINE_TOO;
    return kind == CYCLE_FLUSH ? TAKE_ALL : TAKE_NEWS;
}

static void prune(struct engine *engine, const struct cycle *cycle)
{
    int64_t retention_ms = engine->settings->retention_ms;
    int64_t now = queue_clock_trusted_time(&engine->clock, cycle->store, cycle->now, retention_ms);

    if (cycle->now_ms - engine->pruned_ms >= MIN(retention_ms / 10, HOUR_MS) &&
        !retention_prune(cycle->store, retention_ms / SECOND_MS, now, cycle->now_ms))
        engine->pruned_ms = cycle->now_ms;
}

static void do_upkeep(struct engine *engine, struct cycle *cycle, enum cycle_kind kind)
{
    /* The reports' thread sees only what is committed, so they go by the last check of the watches.
     */
    if (kind == CYCLE_TICK)
        scheduled_reports_send_due(&engine->reports, cycle);
    if (kind == CYCLE_TICK || engine->unsaved)
        watch_health_check(engine->watches, cycle, &engine->saved_watches);
    if (kind == CYCLE_TICK) {
        health_events_raise(&engine->health_events, cycle, engine->publisher.status);
        prune(engine, cycle);
    }
    if (engine->unsaved)
        save_setup(engine, cycle);
    if (engine->unsaved || engine->has_failed || kind == CYCLE_FLUSH ||
        (kind == CYCLE_TICK && engine->ticks % HEARTBEAT_SECONDS == 0))
        save_heartbeat(engine, cycle);
}

static int reopen_if_needed(struct engine *engine, struct error *err)
{
    if (!engine->store_is_lost && !store_needs_reopening(engine->store))
        return 0;
    scheduled_reports_stop(&engine->reports);
    engine->store_is_lost = store_reopen(engine->store, err) < 0;
    return engine->store_is_lost ? -1 : 0;
}

static void load_command_mutes(struct engine *engine, struct cycle *cycle)
{
    if (!engine->command_mutes)
        engine->command_mutes = command_mutes_load(engine->store, cycle->now);
    cycle->command_mutes = engine->command_mutes;
}

static void forget_command_mutes(struct engine *engine)
{
    settings_destroy(engine->command_mutes);
    engine->command_mutes = NULL;
}

/* Shows how the cycle went, by ways that need no commit. `failure` is NULL if it was committed. */
static void show_health(struct engine *engine, struct cycle *cycle, enum cycle_kind kind,
                        const struct error *failure)
{
    struct publisher *publisher = &engine->publisher;
    enum save_trouble trouble = save_trouble_find(engine->store, failure);

    if (trouble != SAVE_FINE || publisher->trouble != SAVE_FINE)
        save_trouble_show(engine->store, trouble);
    engine->unsaved |= publish_status(publisher, engine->store_is_lost ? NULL : engine->store,
                                      trouble, engine->settings->metrics_file, cycle->now);
    if (kind == CYCLE_TICK)
        health_events_end_cycle(&engine->health_events, cycle, publisher->status, failure,
                                engine->waker);
    cycle_end(cycle, true);
}

int64_t engine_run_cycle(struct engine *engine, enum cycle_kind kind, struct error *err)
{
    struct cycle cycle = {
        .store = engine->store,
        .settings = engine->settings,
        .unix_groups = engine->unix_groups,
        .now = clock_wall_ms() / SECOND_MS,
        .now_ms = queue_clock_now_ms(&engine->clock),
    };

    if (kind != CYCLE_WOKEN && reopen_if_needed(engine, err) < 0) {
        show_health(engine, &cycle, kind, err);
        return -1;
    }
    if (engine->store_is_lost)
        return error_set(err, "the database is not open");
    engine->ticks += kind == CYCLE_TICK;
    notice_clock_step(engine);
    store_begin(engine->store);
    load_command_mutes(engine, &cycle);
    scheduler_apply_answers(engine->scheduler, &cycle);
    if (handle_calls(engine->control, &cycle)) {
        forget_command_mutes(engine);
        load_command_mutes(engine, &cycle);
        engine->unsaved = true;
    }
    if (!enqueue_waiting(&cycle))
        engine->waker.wake(engine->waker.context);
    for (struct watch *watch = engine->watches; watch; watch = watch->next)
        watch_ingest(watch, &cycle, choose_take(engine, watch, kind));
    for (struct watch *watch = engine->watches; watch && !cycle.is_catching_up; watch = watch->next)
        ingest_incidents(&cycle, watch);
    if (!cycle.is_catching_up && !ingest_held_events(&cycle))
        engine->waker.wake(engine->waker.context);
    do_upkeep(engine, &cycle, kind);
    int64_t next_ms = kind == CYCLE_FLUSH ? INT64_MAX : scheduler_plan(engine->scheduler, &cycle);
    events_save_counts(engine->store);
    bool committed = store_commit(engine->store, err) == 0;

    /* An answer is logged before the next post leaves, so the log never lacks two. */
    cycle_end(&cycle, committed);
    scheduler_end_cycle(engine->scheduler, committed);
    control_server_end_cycle(engine->control,
                             committed ? NULL : "the daemon cannot write its database");
    engine->has_failed = !committed;
    if (!committed) {
        show_health(engine, &cycle, kind, err);
        forget_command_mutes(engine);
        engine->saved_watches = 0;
        return -1;
    }

    bool has_news = kind != CYCLE_WOKEN || engine->unsaved;

    engine->unsaved = false;
    if (has_news)
        show_health(engine, &cycle, kind, NULL);
    store_tidy(engine->store, kind == CYCLE_TICK);

    int result = 0;
    for (struct watch *watch = engine->watches; watch; watch = watch->next)
        result |= watch_end_cycle(watch, &cycle, engine->waker, err);
    if (result < 0)
        return -1;
    return next_ms == INT64_MAX ? next_ms : MAX(next_ms - queue_clock_now_ms(&engine->clock), 0);
}

bool engine_state_is_shared(const struct engine *engine)
{
    return store_is_shared(engine->store);
}

bool engine_is_broken(const struct engine *engine)
{
    return store_is_damaged(engine->store);
}

bool engine_is_posting(const struct engine *engine)
{
    return scheduler_is_busy(engine->scheduler);
}
