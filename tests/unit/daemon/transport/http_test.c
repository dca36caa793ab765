/* Requests to a server on loopback. TLS and proxies are in integration/transport_test.c. */
#include "daemon/transport/http.h"

#include <stdatomic.h>

#include "daemon/transport/libcurl.h"
#include "daemon/transport/transport.h"
#include "support/http_server.h"
#include "support/sandbox.h"
#include "support/test_main.h"

static atomic_int wakes;
static struct http_server *server;
static const char *large_text;
static atomic_int requests;
static struct response last; /* its text belongs to the sandbox */

static void handle(void *data, struct http_exchange *exchange)
{
    const char *path = exchange->target;

    (void)data;
    requests++;
    if (strcmp(path, "/a/../headers?x=%2F") == 0) {
        char *seen = xasprintf("%s %zu|%s|%s|%s|%s", exchange->method, exchange->body_size,
                               http_header(exchange, "Content-Type"),
                               http_header(exchange, "User-Agent"), http_header(exchange, "X-Own"),
                               http_header(exchange, "Expect") ? "Expect" : "");

        http_reply(exchange, 429, seen, (const char *[]){"retry-after", "7", NULL});
        free(seen);
    } else if (strcmp(path, "/redirect") == 0) {
        http_reply(exchange, 302, "", (const char *[]){"Location", "/large", NULL});
    } else if (strcmp(path, "/large") == 0) {
        http_reply(exchange, 200, large_text, NULL);
    } else if (strcmp(path, "/drip") == 0) {
        http_reply_dripping(exchange);
    } else if (strcmp(path, "/stall") == 0) {
        http_stall(exchange, -1);
    }
}

static const char *keep(const char *text)
{
    return text ? sandbox_format("%s", text) : NULL;
}

static void wake_cb(void *unused)
{
    (void)unused;
    wakes++;
}

static void set_up(bool listening)
{
    struct error err;

    fake_clock_start();
    large_text = sandbox_repeat("x", 2 * 1024 * 1024);
    server = http_server_create(handle, NULL);
    if (listening)
        http_server_listen(server, NULL);
    ck_assert_int_eq(libcurl_start(&err), 0);
}

static const char *url_of(const char *path)
{
    return sandbox_format("http://127.0.0.1:%d%s", http_server_port(server), path);
}

static struct transfer *start(const char *url, const char *body, int64_t timeout_ms)
{
    static char no_proxy[] = "";
    struct destination_settings destination = {.proxy = no_proxy, .timeout_ms = timeout_ms};
    struct request request = {.url = xstrdup(url),
                              .body = xstrdup(body),
                              .content_type = "application/json; charset=utf-8"};

    strings_add(&request.headers, "X-Own: yes");
    return transfer_start(&http_transport, &request, &destination, (struct waker){wake_cb, NULL});
}

static void post(const char *url, const char *body, int64_t timeout_ms)
{
    int wakes_before = wakes;
    struct transfer *transfer = start(url, body, timeout_ms);

    WAIT_UNTIL(wakes > wakes_before && transfer_response(transfer));
    last = *transfer_response(transfer);
    last.body = keep(last.body);
    last.failure = keep(last.failure);
    last.retry_after = keep(last.retry_after);
    transfer_destroy(transfer);
}

START_TEST(the_url_goes_as_it_is_with_our_headers)
{
    set_up(true);
    post(url_of("/a/../headers?x=%2F"), large_text, WAIT_LIMIT_MS);
    ck_assert_int_eq(last.status, 429);
    ck_assert_str_eq(last.retry_after, "7");
    ck_assert_str_eq(last.body,
                     "POST 2097152|application/json; charset=utf-8|jobherald/" JOBHERALD_VERSION
                     "|yes|");
}
END_TEST

START_TEST(a_redirect_is_not_followed)
{
    set_up(true);
    post(url_of("/redirect"), "{}", WAIT_LIMIT_MS);
    ck_assert_int_eq(last.status, 302);
    ck_assert_int_eq(requests, 1);
}
END_TEST

START_TEST(a_huge_or_endless_body_still_counts_as_its_status)
{
    set_up(true);
    post(url_of("/large"), "{}", WAIT_LIMIT_MS);
    ck_assert_int_eq(last.status, 200);
    ck_assert_uint_eq(strlen(last.body), 16 * 1024);
    post(url_of("/drip"), "{}", 1500);
    ck_assert_int_eq(last.status, 200);
}
END_TEST

START_TEST(a_post_that_gets_no_answer_is_not_sent_again)
{
    set_up(true);
    post(url_of("/redirect"), "{}", WAIT_LIMIT_MS);
    post(url_of("/hang-up"), "{}", WAIT_LIMIT_MS);
    ck_assert_int_eq(last.status, 0);
    ck_assert(!last.never_sent);
    ck_assert_int_eq(requests, 2);
}
END_TEST

START_TEST(silence_ends_at_the_timeout)
{
    set_up(true);
    post(url_of("/stall"), "{}", 1000);
    ck_assert_str_eq(last.failure, "timed out waiting for an answer");
    ck_assert(!last.never_sent);
}
END_TEST

START_TEST(a_refusal_is_explained_without_the_url)
{
    set_up(false);
    post(url_of("/secret"), "{}", WAIT_LIMIT_MS);
    ck_assert_str_eq(last.failure, "could not connect: Connection refused");
    ck_assert(last.never_sent);
}
END_TEST

START_TEST(only_http_is_spoken)
{
    set_up(false);
    sandbox_write("own.txt", "private");
    post(sandbox_format("file://%s", sandbox_absolute("own.txt")), NULL, WAIT_LIMIT_MS);
    ck_assert_str_eq(last.body, "");
    ck_assert_str_eq(last.failure, "the URL or the answer is not HTTP");
}
END_TEST

START_TEST(a_stalled_or_cancelled_transfer_disturbs_no_other)
{
    set_up(true);

    struct transfer *stalled = start(url_of("/stall"), "{}", 10 * WAIT_LIMIT_MS);

    transfer_destroy(start(url_of("/large"), "{}", WAIT_LIMIT_MS));
    post(url_of("/redirect"), "{}", WAIT_LIMIT_MS);
    ck_assert_int_eq(last.status, 302);
    ck_assert_ptr_null(transfer_response(stalled));
    transfer_destroy(stalled);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("http");
    TCase *tests = sandbox_add_case(suite, "http");

    tcase_add_test(tests, the_url_goes_as_it_is_with_our_headers);
    tcase_add_test(tests, a_redirect_is_not_followed);
    tcase_add_test(tests, a_huge_or_endless_body_still_counts_as_its_status);
    tcase_add_test(tests, a_post_that_gets_no_answer_is_not_sent_again);
    tcase_add_test(tests, silence_ends_at_the_timeout);
    tcase_add_test(tests, a_refusal_is_explained_without_the_url);
    tcase_add_test(tests, only_http_is_spoken);
    tcase_add_test(tests, a_stalled_or_cancelled_transfer_disturbs_no_other);
    return suite;
}
