/* The real daemon against a model: random jobs, writers, outages, reloads and kills.
 *
 * Every failure must arrive, and nothing else may. A post may come again only if its answer was
 * not recorded, and then with the same webhook-id and events. Every failure is mailed to its owner
 * too, under one Message-ID.
 *
 * MODEL_SEED, MODEL_FAILURES and MODEL_KILLS change the run. The seed fixes the dice, but not how
 * the processes race. The pauses here wait for nothing: they spread the kills over a daemon
 * that is at work, which is why this runs on the machine's clock. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/fake_cluster.h"
#include "support/herald.h"
#include "support/http_server.h"
#include "support/mail_server.h"
#include "support/rules.h"
#include <signal.h>

enum {
    DEFAULT_KILLS = 60,
    FAILURES_PER_KILL = 10,
    SPIN_US = 100,
};

enum moment {
    KILL_STARTING,
    KILL_READING,
    KILL_POSTING,  /* the receiver has the post, and has not answered */
    KILL_ANSWERED, /* within a moment of the answer */
    KILL_IN_OUTAGE,
    KILL_IN_REFUSALS, /* after everything was refused for a while */
    KILL_RELOADING,
    KILL_AT_REST,
    MOMENT_COUNT,
};

enum reply {
    REPLY_OK,
    REPLY_REFUSED, /* 400; this and the next do not take the events */
    REPLY_BUSY,    /* 503 */
    REPLY_CLOSE,   /* taken, but the answer is lost */
    REPLY_RESET,
    REPLY_HANG,
};

struct post {
    int life;
    enum reply reply;
    char *id;
    json_t *body;
    struct post *next;
};

/* One process, from its start to its kill. Its number is in the URL, because the receiver may get
 * to a dead daemon's last post after the next daemon's first. */
struct life {
    struct post *first;
    struct post *last;
    int answered; /* posts that got REPLY_OK */
    int recorded; /* answers that its log says were saved */
};

struct hook {
    pthread_mutex_t lock;
    unsigned seed;
    bool rough;       /* one reply in five is a random mishap */
    enum reply usual; /* the others */
    struct post *inbox;
    struct post **inbox_end;
};

struct model {
    unsigned seed;
    struct fake_cluster *cluster;
    struct hook hook;
    struct mail_server *mail;
    int port;
    int closed_port;
    struct life *lives;
    int life;
    enum moment last_moment;
    int kills[MOMENT_COUNT];
    int reloads;
};

static int setting(const char *name, int fallback)
{
    const char *text = getenv(name);
    int value = text ? (int)strtol(text, NULL, 10) : fallback;

    ck_assert_msg(value > 0, "%s must be a number above 0", name);
    return value;
}

static int pick(struct model *model, int choices)
{
    return rand_r(&model->seed) % choices;
}

static void pause_up_to(struct model *model, int microseconds)
{
    usleep((useconds_t)pick(model, microseconds));
}

static void request_cb(void *data, struct http_exchange *exchange)
{
    struct hook *hook = data;
    struct post *post = calloc(1, sizeof(*post));
    const char *id = http_header(exchange, "webhook-id");

    if (!post)
        abort();
    post->life = (int)strtol(strrchr(exchange->target, '/') + 1, NULL, 10);
    post->id = strdup(id ? id : "");
    post->body = json_loadb(exchange->body, exchange->body_size, 0, NULL);

    pthread_mutex_lock(&hook->lock);
    enum reply reply = hook->usual;
    if (hook->rough && rand_r(&hook->seed) % 5 == 0)
        reply = (enum reply)(REPLY_BUSY + rand_r(&hook->seed) % (REPLY_HANG - REPLY_BUSY));
    post->reply = reply;
    *hook->inbox_end = post;
    hook->inbox_end = &post->next;
    pthread_mutex_unlock(&hook->lock);

    if (reply <= REPLY_BUSY)
        http_reply(exchange, reply == REPLY_OK ? 200 : reply == REPLY_BUSY ? 503 : 400, "", NULL);
    else if (reply == REPLY_RESET)
        http_reset(exchange);
    else if (reply == REPLY_HANG)
        http_stall(exchange, -1);
}

static void set_replies(struct hook *hook, enum reply usual, bool rough)
{
    pthread_mutex_lock(&hook->lock);
    hook->usual = usual;
    hook->rough = rough;
    pthread_mutex_unlock(&hook->lock);
}

static const json_t *events_of(const struct post *post)
{
    return json_object_get(post->body, "events");
}

static void file_post(struct model *model, struct post *post)
{
    struct life *life = &model->lives[post->life];

    ck_assert(post->id[0] && json_array_size(events_of(post)) > 0);
    post->next = NULL;
    *(life->last ? &life->last->next : &life->first) = post;
    life->last = post;
    life->answered += post->reply == REPLY_OK;
    if (post->reply == REPLY_BUSY || post->reply == REPLY_REFUSED)
        return;
    for (size_t i = 0; i < json_array_size(events_of(post)); i++)
        fake_cluster_hear(model->cluster, json_array_get(events_of(post), i));
}

static void take_posts(struct model *model)
{
    pthread_mutex_lock(&model->hook.lock);
    struct post *post = model->hook.inbox;
    model->hook.inbox = NULL;
    model->hook.inbox_end = &model->hook.inbox;
    pthread_mutex_unlock(&model->hook.lock);

    for (struct post *next; post; post = next) {
        next = post->next;
        file_post(model, post);
    }
}

/* Makes one more job fail, and returns as soon as a post gets that reply. */
static void provoke(struct model *model, enum reply reply)
{
    const struct life *life = &model->lives[model->life];
    int64_t deadline = sandbox_now_ms() + WAIT_LIMIT_MS;

    take_posts(model);

    const struct post *before = life->last;

    set_replies(&model->hook, reply, false);
    fake_cluster_fail_one(model->cluster);
    while (take_posts(model), life->last == before || life->last->reply != reply) {
        /* The new failure may have been told already, from a write that was still torn. */
        if (fake_cluster_counts(model->cluster).untold == 0)
            fake_cluster_fail_one(model->cluster);
        if (sandbox_now_ms() > deadline)
            ck_abort_msg("nothing is posted; owed: %s", fake_cluster_first_untold(model->cluster));
        usleep(SPIN_US);
    }
}

static int count_recorded(const struct process *daemon)
{
    return test_count(process_stderr(daemon), ": HTTP 200");
}

/* This process must find every failure by itself: the next one's scan would hide a miss. */
static void await_rest(struct model *model, struct process *daemon)
{
    struct wait wait = wait_begin();

    while (take_posts(model), fake_cluster_counts(model->cluster).untold > 0)
        ck_assert_msg(wait_step(&wait), "lost: %s", fake_cluster_first_untold(model->cluster));
    WAIT_UNTIL((take_posts(model), count_recorded(daemon) == model->lives[model->life].answered));
}

/* The destination's name is spelt anew each time. */
static void configure(struct model *model, int port)
{
    static const char *const names[] = {"hook", "Hook", "HOOK"};
    const char *name = names[pick(model, ROWS(names))];

    HERALD_CONFIGURE(sandbox_format("settle = 100ms\n[route all]\nevents = failures\nto = %s\n"
                                    "[destination %s]\ntype = webhook\nretry_min = 10ms\n"
                                    "retry_max = 20ms\nurl = http://127.0.0.1:%d/life/%d\n",
                                    name, name, port, model->life),
                     mail_server_section(model->mail, "mail"),
                     "email = {user}@example.org\n[route mail]\nto = mail\nburst = 1000000\n");
}

static void reload(struct model *model, struct process *daemon)
{
    configure(model, model->port);
    process_signal(daemon, SIGHUP);
    model->reloads++;
}

static struct process *start_life(struct model *model, int port)
{
    configure(model, port);
    return process_start(NULL, ARGS("run", "-c", "jobherald.ini"));
}

/* As if a file of conf.d were missed: at first the destination has another name, and no captures.
 */
static struct process *start_life_renamed(struct model *model)
{
    sandbox_mkdir("empty");
    sandbox_write("jobherald.ini", "[daemon]\nstate_dir = state\n[watch other]\ndirectory = empty\n"
                                   "[destination renamed]\ntype = stdout\n");

    struct process *daemon = herald_start();

    reload(model, daemon);
    process_await_stderr(daemon, "settings reloaded");
    return daemon;
}

static void write_failures(struct model *model, int until, int longest_pause_us)
{
    while (fake_cluster_counts(model->cluster).failures < until) {
        pause_up_to(model, longest_pause_us);
        take_posts(model);
        fake_cluster_fail_one(model->cluster);
    }
}

static void live_and_die(struct model *model, int failures_by_now)
{
    /* To be refused on both sides of another's success is what makes an event the culprit. */
    enum moment moment = model->last_moment == KILL_IN_REFUSALS
                             ? KILL_AT_REST
                             : (enum moment)pick(model, MOMENT_COUNT);
    bool outage = moment == KILL_IN_OUTAGE;
    bool refusing = moment == KILL_IN_REFUSALS;

    model->last_moment = moment;
    set_replies(&model->hook,
                outage     ? REPLY_BUSY
                : refusing ? REPLY_REFUSED
                           : REPLY_OK,
                !outage && !refusing);
    if (moment == KILL_STARTING)
        write_failures(model, failures_by_now, 1);

    struct process *daemon =
        moment == KILL_RELOADING && pick(model, 2)
            ? start_life_renamed(model)
            : start_life(model, outage && pick(model, 2) ? model->closed_port : model->port);

    if (moment == KILL_STARTING)
        pause_up_to(model, 30000);
    else
        process_await_notification(daemon, "READY=1");
    write_failures(model, failures_by_now - FAILURES_PER_KILL / 2, 8000);
    if (moment != KILL_STARTING && !outage && pick(model, 3) == 0) {
        int done = test_count(process_stderr(daemon), "settings reloaded");

        reload(model, daemon);
        WAIT_UNTIL(test_count(process_stderr(daemon), "settings reloaded") > done);
    }
    write_failures(model, failures_by_now, 8000);
    if (moment == KILL_POSTING || moment == KILL_ANSWERED)
        provoke(model, moment == KILL_POSTING ? REPLY_HANG : REPLY_OK);
    else if (moment == KILL_AT_REST)
        await_rest(model, daemon);
    else if (moment == KILL_RELOADING)
        reload(model, daemon);
    pause_up_to(model, outage || refusing ? 50000 : 1500);
    process_kill(daemon);
    model->kills[moment]++;
    model->lives[model->life++].recorded = count_recorded(daemon);
}

static void live_to_the_end(struct model *model)
{
    set_replies(&model->hook, REPLY_OK, false);

    struct process *daemon = start_life(model, model->port);

    process_await_notification(daemon, "READY=1");
    fake_cluster_fail_one(model->cluster);
    fake_cluster_flush(model->cluster);
    await_rest(model, daemon);
    WAIT_UNTIL(mail_server_events_told(model->mail) >=
               fake_cluster_counts(model->cluster).failures);
    process_stop(daemon);
    take_posts(model);
    model->lives[model->life++].recorded = count_recorded(daemon);
}

static void assert_same_post(const struct post *post, const struct post *before)
{
    ck_assert_str_eq(post->id, before->id);
    ck_assert_msg(json_equal(post->body, before->body), "post %s has changed", post->id);
}

static const char *event_id(const struct post *post, size_t index)
{
    return rules_string(json_array_get(events_of(post), index), "id");
}

/* `settled` holds the ids of the posts and events whose acceptance was recorded. */
static void settle(const struct post *post, json_t *settled)
{
    json_object_set_new(settled, sandbox_format("post %s", post->id), json_true());
    for (size_t i = 0; i < json_array_size(events_of(post)); i++)
        json_object_set_new(settled, event_id(post, i), json_true());
}

static void assert_all_new(const struct post *post, const json_t *settled)
{
    ck_assert_msg(!json_object_get(settled, sandbox_format("post %s", post->id)),
                  "life %d repeats post %s, which was settled", post->life, post->id);
    for (size_t i = 0; i < json_array_size(events_of(post)); i++)
        ck_assert_msg(!json_object_get(settled, event_id(post, i)),
                      "life %d repeats event %s in a new post", post->life, event_id(post, i));
}

struct repeats {
    int posts;
    int refused;
    int after_503;
    int after_lost_answer;
    int after_kill;
};

/* A destination has one post in flight at most, so only the very last one can come again. */
static struct repeats judge_repeats(const struct model *model)
{
    struct repeats repeats = {0};
    json_t *settled = json_object();
    const struct post *before = NULL;
    bool in_flight = false;

    for (const struct life *life = model->lives; life < model->lives + model->life; life++) {
        ck_assert(life->recorded == life->answered || life->recorded == life->answered - 1);
        for (const struct post *post = life->first; post; before = post, post = post->next) {
            repeats.posts++;
            repeats.refused += post->reply == REPLY_REFUSED;
            if (before && before->reply != REPLY_REFUSED &&
                (before->reply != REPLY_OK || (in_flight && strcmp(post->id, before->id) == 0))) {
                assert_same_post(post, before);
                repeats.after_503 += before->reply == REPLY_BUSY;
                repeats.after_lost_answer +=
                    before->reply == REPLY_CLOSE || before->reply == REPLY_RESET;
                repeats.after_kill += before->reply == REPLY_OK || before->reply == REPLY_HANG;
            } else {
                if (before && before->reply == REPLY_OK)
                    settle(before, settled);
                assert_all_new(post, settled);
            }
            in_flight = !post->next && life->recorded < life->answered;
        }
    }
    json_decref(settled);
    return repeats;
}

static void print_figures(const struct model *model, struct repeats repeats)
{
    struct cluster_counts counts = fake_cluster_counts(model->cluster);
    const int *kills = model->kills;

    printf("%d jobs, %d requeues, %d snapshots (%d torn); %d failures, %d lost\n", counts.jobs,
           counts.requeues, counts.snapshots, counts.torn, counts.failures, counts.untold);
    printf("kills: %d starting, %d reading, %d posting, %d just answered, %d in an outage, "
           "%d in refusals, %d reloading, %d at rest; %d reloads\n",
           kills[KILL_STARTING], kills[KILL_READING], kills[KILL_POSTING], kills[KILL_ANSWERED],
           kills[KILL_IN_OUTAGE], kills[KILL_IN_REFUSALS], kills[KILL_RELOADING],
           kills[KILL_AT_REST], model->reloads);
    printf("%d posts, %d refused; sent again: %d in flight at a kill, %d after a lost answer, %d "
           "after a 503\n",
           repeats.posts, repeats.refused, repeats.after_kill, repeats.after_lost_answer,
           repeats.after_503);
    printf("%d mails tell %d failures\n", mail_server_count(model->mail),
           mail_server_events_told(model->mail));
    fflush(stdout);
}

static void free_posts(struct post *post)
{
    for (struct post *next; post; post = next) {
        next = post->next;
        json_decref(post->body);
        free(post->id);
        free(post);
    }
}

START_TEST(nothing_is_lost_invented_or_repeated)
{
    int kills = setting("MODEL_KILLS", DEFAULT_KILLS);
    int64_t failures = setting("MODEL_FAILURES", kills * FAILURES_PER_KILL);
    unsigned seed = (unsigned)setting("MODEL_SEED", 1);
    struct model *model = sandbox_keep(calloc(1, sizeof(*model)));
    struct http_server *server = http_server_create(request_cb, &model->hook);

    *model = (struct model){
        .seed = seed,
        .cluster = fake_cluster_create(~seed),
        .hook = {.lock = PTHREAD_MUTEX_INITIALIZER, .seed = seed, .inbox_end = &model->hook.inbox},
        .mail = MAIL_SERVER(0),
        .port = http_server_port(server),
        .closed_port = http_server_port(http_server_create(request_cb, NULL)),
        .lives = sandbox_keep(calloc((size_t)kills + 2, sizeof(struct life))),
    };
    fake_clock_do_without();
    http_server_listen(server, NULL);
    MAIL_SCRIPT(model->mail, "RCPT*", .line = "451 4.3.0 Later", .every = 7);
    MAIL_SCRIPT(model->mail, "DATA", .line = "421 4.3.2 Stopping", .every = 23);
    MAIL_SCRIPT(model->mail, ".", .line = "", .every = 11);
    for (int i = 1; i <= kills; i++)
        live_and_die(model, (int)(failures * i / kills));
    /* Twice, for whatever the first would have left to repeat. */
    live_to_the_end(model);
    live_to_the_end(model);
    print_figures(model, judge_repeats(model));
    ck_assert_int_eq(mail_server_events_told(model->mail),
                     fake_cluster_counts(model->cluster).failures);
    for (int i = 0; i < model->life; i++)
        free_posts(model->lives[i].first);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("model");
    TCase *tests = sandbox_add_case(suite, "model");

    tcase_set_timeout(tests, 0); /* every wait has a deadline of its own */
    tcase_add_test(tests, nothing_is_lost_invented_or_repeated);
    return suite;
}
