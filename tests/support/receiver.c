/* Records each request, has the service's rules judge it, and answers as they or the script say.
 *
 * The server's threads and the test share the receiver under one lock. A request is recorded
 * before it is answered, and never changes afterwards. */
#include "support/receiver.h"

#include <ctype.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "support/http_server.h"
#include "support/sandbox.h"
#include "support/services.h"

enum {
    MAX_SCRIPT = 32,
    TEAMS_WINDOW_MS = 300 * 1000,
    TEAMS_POSTS_PER_WINDOW = 25,
};

struct record {
    struct request request;
    json_t *strings; /* owns the request's strings */
    json_t *json;
    struct record *next;
};

struct receiver {
    struct receiver_options options;
    struct http_server *server;
    struct certificate certificate;

    pthread_mutex_t lock;
    struct record *first;
    struct record **end;
    struct answer script[MAX_SCRIPT];
    size_t script_size;
    json_t *mentions;
    json_t *user_texts;
    json_t *members;
    FILE *violations;
    char *violation_text;
    size_t violation_size;
    size_t forgiven_size;
};

static const char *keep(struct record *record, const char *text)
{
    json_t *copy = text ? json_string_nocheck(text) : NULL;

    if (copy)
        json_array_append_new(record->strings, copy);
    return json_string_value(copy);
}

static struct record *record_create(const struct http_exchange *exchange)
{
    struct record *record = calloc(1, sizeof(*record));

    if (!record)
        abort();
    record->strings = json_array();
    record->json = json_loadb(exchange->body, exchange->body_size, JSON_REJECT_DUPLICATES, NULL);
    record->request = (struct request){
        .at_ms = sandbox_now_ms(),
        .method = keep(record, exchange->method),
        .target = keep(record, exchange->target),
        .body = keep(record, exchange->body),
        .json = record->json,
        .content_type = keep(record, http_header(exchange, "Content-Type")),
        .authorization = keep(record, http_header(exchange, "Authorization")),
        .user_agent = keep(record, http_header(exchange, "User-Agent")),
        .webhook_id = keep(record, http_header(exchange, "webhook-id")),
        .webhook_timestamp = keep(record, http_header(exchange, "webhook-timestamp")),
        .webhook_signature = keep(record, http_header(exchange, "webhook-signature")),
    };
    return record;
}

static void check_teams_pace(const struct receiver *receiver, struct verdict *verdict)
{
    int posts = 1;

    for (const struct record *earlier = receiver->first; earlier; earlier = earlier->next)
        posts += earlier->request.accepted &&
                 verdict->request->at_ms - earlier->request.at_ms < TEAMS_WINDOW_MS;
    if (posts > TEAMS_POSTS_PER_WINDOW)
        rules_violated(verdict, "%d posts within 300 s", posts);
}

static void judge(struct receiver *receiver, struct record *record, struct verdict *verdict)
{
    enum receiver_kind kind = receiver->options.kind;
    char *text = NULL;
    size_t size;

    *verdict = (struct verdict){.request = &record->request,
                                .mentions = receiver->mentions,
                                .user_texts = receiver->user_texts,
                                .members = receiver->members,
                                .signed_only = receiver->options.signed_only,
                                .text = open_memstream(&text, &size),
                                .violations = receiver->violations};
    if (services[kind].posted_to ? fnmatch(services[kind].posted_to, record->request.target, 0) == 0
                                 : strcmp(record->request.target, services[kind].target) == 0) {
        services[kind].judge(verdict);
    } else {
        rules_violated(verdict, "the URL was changed to %s", record->request.target);
        rules_answer(verdict, 404, "no_service", false);
    }
    if (kind == RECEIVER_TEAMS)
        check_teams_pace(receiver, verdict);
    fclose(verdict->text);
    record->request.text = keep(record, text);
    free(text);
}

static struct answer next_answer(struct receiver *receiver, const char *body)
{
    for (size_t i = 0; i < receiver->script_size; i++) {
        struct answer *entry = &receiver->script[i];
        struct answer answer = *entry;

        if (entry->if_body_has && !strstr(body, entry->if_body_has))
            continue;
        if (entry->if_body_over > 0 && strlen(body) <= entry->if_body_over)
            continue;
        if (entry->times > 0 && --entry->times == 0)
            memmove(entry, entry + 1, (--receiver->script_size - i) * sizeof(*entry));
        return answer;
    }
    return (struct answer){0};
}

static void request_cb(void *data, struct http_exchange *exchange)
{
    struct receiver *receiver = data;
    struct verdict verdict;

    pthread_mutex_lock(&receiver->lock);

    struct record *record = record_create(exchange);
    struct answer answer = next_answer(receiver, exchange->body);

    judge(receiver, record, &verdict);
    if (answer.action == ANSWER_REPLY && answer.status == 0) {
        answer.status = verdict.status;
        answer.body = verdict.reply;
        record->request.accepted = verdict.accepted;
    }
    record->request.status = answer.status;
    *receiver->end = record;
    receiver->end = &record->next;
    pthread_mutex_unlock(&receiver->lock);

    http_stall(exchange, answer.action == ANSWER_HANG ? -1 : answer.delay_ms);
    if (answer.action == ANSWER_REPLY)
        http_reply(exchange, answer.status, answer.body ? answer.body : "", answer.headers);
    else if (answer.action == ANSWER_DRIP)
        http_reply_dripping(exchange);
    else if (answer.action == ANSWER_RESET)
        http_reset(exchange);
}

/* Runs after the server has stopped. */
static void destroy_cb(void *data)
{
    struct receiver *receiver = data;

    fclose(receiver->violations);
    ck_assert_msg(receiver->violation_size == receiver->forgiven_size,
                  "the %s receiver saw violations:\n%.6000s", services[receiver->options.kind].type,
                  receiver->violation_text + receiver->forgiven_size);
    while (receiver->first) {
        struct record *record = receiver->first;

        receiver->first = record->next;
        json_decref(record->strings);
        json_decref(record->json);
        free(record);
    }
    json_decref(receiver->mentions);
    json_decref(receiver->user_texts);
    json_decref(receiver->members);
    free(receiver->violation_text);
    pthread_mutex_destroy(&receiver->lock);
}

struct receiver *receiver_start(struct receiver_options options)
{
    struct receiver *receiver = sandbox_keep(calloc(1, sizeof(*receiver)));

    receiver->options = options;
    receiver->end = &receiver->first;
    receiver->mentions = json_array();
    receiver->user_texts = json_array();
    receiver->members = json_object();
    receiver->violations = open_memstream(&receiver->violation_text, &receiver->violation_size);
    pthread_mutex_init(&receiver->lock, NULL);
    if (options.tls)
        receiver->certificate =
            certificate_create(options.certificate_for ? options.certificate_for : "IP:127.0.0.1");
    sandbox_defer(destroy_cb, receiver);
    receiver->server = http_server_create(request_cb, receiver);
    if (options.tls)
        sandbox_write(receiver_ca_file(receiver), receiver->certificate.certificate);
    if (!options.down)
        receiver_listen(receiver);
    return receiver;
}

void receiver_listen(struct receiver *receiver)
{
    http_server_listen(receiver->server, receiver->options.tls ? &receiver->certificate : NULL);
}

int receiver_port(const struct receiver *receiver)
{
    return http_server_port(receiver->server);
}

const char *receiver_url(const struct receiver *receiver)
{
    return sandbox_format("%s://127.0.0.1:%d%s", receiver->options.tls ? "https" : "http",
                          receiver_port(receiver), services[receiver->options.kind].target);
}

const char *receiver_ca_file(const struct receiver *receiver)
{
    return sandbox_absolute(sandbox_format("ca-%d.pem", receiver_port(receiver)));
}

const char *receiver_section(const struct receiver *receiver, const char *name)
{
    const char *url_key = receiver->options.kind == RECEIVER_SLACK_API ? "api_url" : "url";
    const char *section = sandbox_format("[destination %s]\ntype = %s\n%s = %s\nretry_min = 100ms\n"
                                         "retry_max = 500ms\n",
                                         name, services[receiver->options.kind].type, url_key,
                                         receiver_url(receiver));

    if (receiver->options.tls)
        section = sandbox_format("%sca_file = %s\n", section, receiver_ca_file(receiver));
    if (receiver->options.signed_only) {
        sandbox_write("signing.secret", "whsec_" RECEIVER_SIGNING_KEY "\n");
        section = sandbox_format("%ssecret_file = signing.secret\n", section);
    }
    if (services[receiver->options.kind].keys) {
        sandbox_write("receiver.token", RECEIVER_TOKEN "\n");
        section = sandbox_format("%s%s", section, services[receiver->options.kind].keys);
    }
    return section;
}

void receiver_script(struct receiver *receiver, struct answer answer)
{
    size_t words = 0;

    /* ARGS() lives on the test's stack, which is gone before the server stops. */
    while (answer.headers && answer.headers[words])
        words++;
    if (words > 0)
        answer.headers = memcpy(sandbox_keep(calloc(words + 1, sizeof(char *))), answer.headers,
                                words * sizeof(char *));
    pthread_mutex_lock(&receiver->lock);
    ck_assert_uint_lt(receiver->script_size, MAX_SCRIPT);
    receiver->script[receiver->script_size++] = answer;
    pthread_mutex_unlock(&receiver->lock);
}

void receiver_clear_script(struct receiver *receiver)
{
    pthread_mutex_lock(&receiver->lock);
    receiver->script_size = 0;
    pthread_mutex_unlock(&receiver->lock);
}

void receiver_allow_mention(struct receiver *receiver, const char *mention)
{
    pthread_mutex_lock(&receiver->lock);
    json_array_append_new(receiver->mentions, json_string_nocheck(mention));
    pthread_mutex_unlock(&receiver->lock);
}

void receiver_mark_user_text(struct receiver *receiver, const char *text)
{
    pthread_mutex_lock(&receiver->lock);
    json_array_append_new(receiver->user_texts, json_string_nocheck(text));
    pthread_mutex_unlock(&receiver->lock);
}

void receiver_add_member(struct receiver *receiver, const char *email, const char *id)
{
    pthread_mutex_lock(&receiver->lock);
    json_object_set_new(receiver->members, email, json_string(id));
    pthread_mutex_unlock(&receiver->lock);
}

const char *receiver_take_violations(struct receiver *receiver)
{
    pthread_mutex_lock(&receiver->lock);
    fflush(receiver->violations);

    const char *text = sandbox_format("%s", receiver->violation_text + receiver->forgiven_size);

    receiver->forgiven_size = receiver->violation_size;
    pthread_mutex_unlock(&receiver->lock);
    return text;
}

/* What to look for among the requests. */
struct search {
    bool accepted;
    const char *text;
    int job_id;
};

/* Part of a date or a time of day, which would make a test depend on when it runs. */
static bool is_in_timestamp(const char *text, const char *at)
{
    static const char form[] = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9] ??:??:??*";
    const size_t length = strlen("2025-08-25 09:41:10");

    for (size_t back = 0; back < length && back <= (size_t)(at - text); back++)
        if (fnmatch(form, at - back, 0) == 0)
            return true;
    return false;
}

static bool names_number(const char *text, const char *number)
{
    for (const char *at = strstr(text, number); at; at = strstr(at + 1, number)) {
        if ((at == text || !isalnum((unsigned char)at[-1])) &&
            !isalnum((unsigned char)at[strlen(number)]) && !is_in_timestamp(text, at))
            return true;
    }
    return false;
}

static int count_matches(const struct request *request, struct search search)
{
    const json_t *events = json_object_get(request->json, "events");
    char id[16];
    int count = 0;

    if ((search.accepted && !request->accepted) ||
        (search.text && !strstr(request->text, search.text)))
        return 0;
    if (!search.job_id)
        return 1;
    snprintf(id, sizeof(id), "%d", search.job_id);
    for (size_t i = 0; i < json_array_size(events); i++)
        count += rules_string_is(json_array_get(events, i), "job_id", id);
    return events ? count : names_number(request->text, id);
}

/* Counts the matches. `found`, if given, is set to the request that holds match number `index`. */
static int scan(struct receiver *receiver, struct search search, int index,
                const struct request **found)
{
    int count = 0;

    pthread_mutex_lock(&receiver->lock);
    for (const struct record *record = receiver->first; record; record = record->next) {
        count += count_matches(&record->request, search);
        if (found && !*found && count > index)
            *found = &record->request;
    }
    pthread_mutex_unlock(&receiver->lock);
    return count;
}

static const struct request *await(struct receiver *receiver, struct search search, int index,
                                   const char *what)
{
    struct wait wait = wait_begin();
    const struct request *found = NULL;

    while (scan(receiver, search, index, &found), !found) {
        if (!wait_step(&wait))
            ck_abort_msg("the %s receiver never got %s, in %d requests\n%.6000s",
                         services[receiver->options.kind].type, what,
                         receiver_request_count(receiver), receiver_take_violations(receiver));
    }
    return found;
}

const struct request *receiver_request(struct receiver *receiver, int index)
{
    return await(receiver, (struct search){0}, index, sandbox_format("request %d", index));
}

const struct request *receiver_accepted(struct receiver *receiver, int index)
{
    return await(receiver, (struct search){.accepted = true}, index,
                 sandbox_format("good message %d", index));
}

const struct request *receiver_await_job(struct receiver *receiver, int job_id)
{
    return await(receiver, (struct search){.accepted = true, .job_id = job_id}, 0,
                 sandbox_format("job %d", job_id));
}

const struct request *receiver_await_text(struct receiver *receiver, const char *text)
{
    return await(receiver, (struct search){.accepted = true, .text = text}, 0, text);
}

int receiver_request_count(struct receiver *receiver)
{
    return scan(receiver, (struct search){0}, 0, NULL);
}

int receiver_accepted_count(struct receiver *receiver)
{
    return scan(receiver, (struct search){.accepted = true}, 0, NULL);
}

int receiver_times_told(struct receiver *receiver, int job_id)
{
    return scan(receiver, (struct search){.accepted = true, .job_id = job_id}, 0, NULL);
}

int receiver_times_shown(struct receiver *receiver, const char *text)
{
    return scan(receiver, (struct search){.accepted = true, .text = text}, 0, NULL);
}

static void decref_cb(void *json)
{
    json_decref(json);
}

const json_t *receiver_events(struct receiver *receiver)
{
    json_t *events = json_array();

    pthread_mutex_lock(&receiver->lock);
    for (const struct record *record = receiver->first; record; record = record->next) {
        if (record->request.accepted)
            json_array_extend(events, json_object_get(record->json, "events"));
    }
    pthread_mutex_unlock(&receiver->lock);
    sandbox_defer(decref_cb, events);
    return events;
}
