/* scheduler_rig.h - the scheduler, the store and the pace together, on a fake clock and transport.
 */
#pragma once

#include "common/base/calendar.h"
#include "common/base/text.h"
#include "daemon/deliver/enqueue.h"
#include "daemon/deliver/pacing.h"
#include "daemon/deliver/scheduler.h"
#include "daemon/destination/type.h"
#include "daemon/settings/load.h"
#include "daemon/store/deliveries.h"
#include "daemon/store/destinations.h"
#include "daemon/store/events.h"
#include "daemon/store/meta.h"
#include "daemon/store/open.h"
#include "support/sandbox.h"
#include "support/test_main.h"
#include <semaphore.h>

#define START_MS INT64_C(1800000000000)

enum {
    MAX_POSTS = 4096
};

static struct {
    struct store *store;
    struct settings *settings;
    struct scheduler *scheduler;
    struct destination_type type; /* the real one, but for its transport */
    sem_t answered;
    long last_status;
    int64_t now_ms;
    long status;         /* what the service answers */
    const char *body;    /* of its answer; NULL for Slack's */
    const char *rejects; /* a body that holds this gets `rejects_with` */
    long rejects_with;
    char *last_body;
    struct {
        int64_t at_ms;
        int64_t events;
        struct label id;
        bool accepted;
        bool plain;
    } posts[MAX_POSTS];
    int post_count;
} rig;

static inline struct response send_fake(const struct request *request,
                                        const struct destination_settings *destination,
                                        atomic_bool *unwanted)
{
    bool rejected = rig.rejects && strstr(request->body, rig.rejects);

    (void)destination;
    (void)unwanted;
    rig.last_status = rejected ? rig.rejects_with : rig.status;
    text_replace(&rig.last_body, xstrdup(request->body));
    if (rig.body)
        return (struct response){.status = rig.last_status, .body = rig.body};
    return (struct response){.status = rig.last_status, .body = rig.last_status == 200 ? "ok" : ""};
}

static inline void wake_cb(void *unused)
{
    (void)unused;
    sem_post(&rig.answered);
}

static const struct transport fake_transport = {send_fake, .prints = false};

static inline struct cycle begin(void)
{
    store_begin(rig.store);
    return (struct cycle){.store = rig.store,
                          .settings = rig.settings,
                          .now = rig.now_ms / SECOND_MS,
                          .now_ms = rig.now_ms};
}

static inline void commit(struct cycle *cycle)
{
    struct error err;

    ck_assert_msg(store_commit(rig.store, &err) == 0, "%s", err.text);
    cycle_end(cycle, false);
}

static inline void restart(void)
{
    struct error err;

    store_close(rig.store);
    rig.store = store_open("state", &err);
    ck_assert_msg(rig.store, "%s", err.text);
    scheduler_destroy(rig.scheduler);
    rig.scheduler = scheduler_create((struct waker){wake_cb, NULL});
    scheduler_configure(rig.scheduler, rig.settings);
}

static inline void close_rig(void *unused)
{
    (void)unused;
    scheduler_destroy(rig.scheduler);
    store_close(rig.store);
    settings_destroy(rig.settings);
    free(rig.last_body);
}

static inline void open_rig(const char *type)
{
    struct settings_report report = {0};

    sandbox_write("jobherald.ini",
                  sandbox_format("[destination d]\ntype = %s\nurl = http://127.0.0.1:1/t\n", type));
    rig.settings = settings_load("jobherald.ini", SETTINGS_NO_SECRETS, destination_types, &report);
    settings_report_free(&report);
    ck_assert_ptr_nonnull(rig.settings);
    rig.type = *destination_type_of(rig.settings->destinations);
    rig.type.transport = &fake_transport;
    rig.settings->destinations->type = &rig.type.rules;
    rig.now_ms = START_MS;
    rig.status = 200;
    rig.rejects_with = 400;
    sem_init(&rig.answered, 0, 0);
    sandbox_defer(close_rig, NULL);
    restart();
}

/* With no `owner`, each job has its own. */
static inline void fail_jobs(int first, int count, const char *owner)
{
    struct cycle cycle = begin();
    struct job job = job_blank();

    for (int id = first; id < first + count; id++) {
        struct label job_id = label_printf("%d", id);
        struct label login = label_printf("user%d", id);
        struct snapshot snapshot;

        fields_reset(&snapshot_fields, &snapshot);
        snapshot.job_id = job_id.text;
        snapshot.state = "FAILED";
        snapshot.user = owner ? owner : login.text;
        snapshot.quiet = 0;

        struct event event = event_of_job(EVENT_FAILED, "default", &snapshot, &job);
        if (event_ids_claim(rig.store, &event.id))
            enqueue_event(&cycle, &event);
    }
    commit(&cycle);
}

static inline void await_answer(void)
{
    struct stored_message message = {0};

    sem_wait(&rig.answered);
    ck_assert(messages_next(rig.store, "d", MESSAGE_TRYING, &message) || rig.type.resends);
    ck_assert(rig.post_count < MAX_POSTS);
    rig.posts[rig.post_count].at_ms = rig.now_ms;
    rig.posts[rig.post_count].events = message.size;
    rig.posts[rig.post_count].id = label_printf("%s", message.name);
    rig.posts[rig.post_count].plain = message.plain;
    rig.posts[rig.post_count++].accepted = rig.last_status == 200;
}

static inline void run_for(int64_t milliseconds)
{
    int64_t end_ms = rig.now_ms + milliseconds;
    struct cycle cycle = begin();

    while (rig.now_ms < end_ms) {
        cycle.now_ms = rig.now_ms;
        cycle.now = rig.now_ms / SECOND_MS;
        scheduler_apply_answers(rig.scheduler, &cycle);
        int64_t next_ms = scheduler_plan(rig.scheduler, &cycle);
        scheduler_end_cycle(rig.scheduler, true);
        if (scheduler_is_busy(rig.scheduler))
            await_answer();
        else
            rig.now_ms = MIN(next_ms, end_ms);
    }
    commit(&cycle);
}

static inline int64_t accepted_events(void)
{
    int64_t events = 0;

    for (int i = 0; i < rig.post_count; i++)
        events += rig.posts[i].accepted ? rig.posts[i].events : 0;
    return events;
}
