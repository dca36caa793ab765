/* A property: whatever text a job holds, each service gets a valid message within its limits that
 * pings nobody. The seeds are fixed. */
#include <jansson.h>

#include "common/base/buffer.h"
#include "daemon/destination/type.h"
#include "support/test_main.h"
#include "unit/common/model/sample_event.h"

enum {
    ROUNDS = 30,
    THOROUGH_ROUNDS = 120,
    PEOPLE = 40,
};

static unsigned seed;

static size_t below(size_t limit)
{
    return (size_t)rand_r(&seed) % limit;
}

/* Empty, short or long; mixed, or one piece over and over, which escapes worst. */
static const char *any_text(struct strings *owner)
{
    /* clang-format off */
    static const char *const pieces[] = {
        "<!channel>", "<@U1>", "@here", "@Channel", "@everyone", "@all", "[x](http://e)", "&", "<",
        "{{DATE(2025-01-01T00:00:00Z)}}", "{", "<at>bob</at>", "<AT>", "\"", "\\", "\n", "\033[2J",
        "\xff", "\xe2\x82", "é", "🚀", "\xe2\x80\xae", " ", "%s%n", "`", "*", "www.x.com", "7", "[1-3]", ",", ": ", "/",
    };
    /* clang-format on */
    static const size_t lengths[] = {0, 1, 5, 40, 400, 1500};
    size_t length = lengths[below(ARRAY_SIZE(lengths))];
    const char *only = below(2) ? pieces[below(ARRAY_SIZE(pieces))] : NULL;
    struct buffer text = {0};

    while (text.length < length)
        buffer_add(&text, only ? only : pieces[below(ARRAY_SIZE(pieces))]);
    strings_take(owner, buffer_take(&text));
    return owner->items[owner->count - 1];
}

static void add_any_event(struct event_list *events)
{
    struct strings texts = {0};
    struct buffer detail = {0};
    struct buffer links = {0};
    struct event event = sample_event();

    event.kind = (enum event_kind)below(EVENT_KIND_COUNT);
    if (event_kinds[event.kind].about > ABOUT_JOB)
        event.kind = EVENT_FAILED;
    for (size_t i = 0; i < snapshot_fields.count; i++)
        if (snapshot_fields.items[i].type == FIELD_TEXT && below(3) > 0)
            *(const char **)field_in(&snapshot_fields.items[i], &event.snapshot) = any_text(&texts);
    event.snapshot.gpus = 2;
    event.snapshot.exit_code = (int64_t)below(256);
    if (below(8) == 0) {
        event = event_of_subject(EVENT_REPORT, any_text(&texts), any_text(&texts), "1");
        for (size_t lines = below(50); lines > 0; lines--)
            buffer_printf(&detail, "%s\n", any_text(&texts));
        event.text = (struct event_text){any_text(&texts), any_text(&texts), detail.data,
                                         .passed_on = any_text(&texts)};
    }
    event.text.advice = below(2) ? "Ask & see https://site.example.org/?a&b" : NULL;
    for (size_t count = below(2) * 8; count > 0; count--)
        buffer_printf_item(&links, "\n", "Link\thttps://site.example.org/%0*zu", (int)below(975),
                           count);
    event.text.links = links.data;
    event_list_add(events, &event);
    buffer_free(&links);
    buffer_free(&detail);
    strings_free(&texts);
}

static const char *text_in(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));

    return text ? text : "";
}

static void check_slack_text(const char *text, size_t limit)
{
    static const char *const broadcasts[] = {"@channel", "@here", "@everyone"};

    ck_assert_msg(*text && strlen(text) <= limit, "%zu bytes, limit %zu", strlen(text), limit);
    ck_assert_int_eq(test_count(text, "<"),
                     test_count(text, "<@OURS>") + test_count(text, "<https://site."));
    ck_assert_int_eq(test_count(text, "&"), test_count(text, "&amp;") + test_count(text, "&lt;") +
                                                test_count(text, "&gt;"));
    for (size_t i = 0; i < ARRAY_SIZE(broadcasts); i++)
        ck_assert_ptr_null(strcasestr(text, broadcasts[i]));
    /* A path such as /home/ann@allen.org stays whole. */
    for (const char *all = text; (all = strcasestr(all, "@all")); all++)
        ck_assert(is_letter(all[strlen("@all")]));
}

static void check_slack(const json_t *body)
{
    const json_t *blocks = json_object_get(body, "blocks");

    check_slack_text(text_in(body, "text"), 4000);
    ck_assert_uint_le(json_array_size(blocks), 50);
    for (size_t i = 0; i < json_array_size(blocks); i++) {
        const json_t *block = json_array_get(blocks, i);
        const json_t *elements = json_object_get(block, "elements");
        const json_t *object =
            elements ? json_array_get(elements, 0) : json_object_get(block, "text");
        const char *text = text_in(object, "text");

        check_slack_text(text, strcmp(text_in(block, "type"), "header") == 0 ? 150 : 3000);
        if (strcmp(text_in(object, "type"), "plain_text") != 0 && !strstr(text, "<https://site."))
            ck_assert_uint_eq(strspn(text, "<@OURS> "), strlen(text));
    }
}

static void check_teams(const json_t *body, const char *bytes)
{
    const json_t *card =
        json_object_get(json_array_get(json_object_get(body, "attachments"), 0), "content");
    const json_t *elements = json_object_get(card, "body");
    size_t mentions =
        json_array_size(json_object_get(json_object_get(card, "msteams"), "entities"));

    ck_assert_uint_lt(strlen(bytes), 13000);
    ck_assert_uint_le(mentions, 20);
    ck_assert_ptr_null(strstr(bytes, "{{"));
    ck_assert_ptr_null(strstr(bytes, "<AT>"));
    /* Each of ours is in the text and in its entity. */
    ck_assert_int_eq(test_count(bytes, "<at>"), 2 * (int)mentions);
    ck_assert_uint_gt(json_array_size(elements), 0);
    for (size_t i = 0; i < json_array_size(elements); i++)
        ck_assert_ptr_null(strpbrk(text_in(json_array_get(elements, i), "text"), "[]*{\\"));
}

/* The most bytes that each service takes: in all, and in its main text. */
static const struct limits {
    const struct destination_type *type;
    size_t body;
    const char *member;
    size_t text;
} limits[] = {
    {&ntfy_type, 8192, "message", 4095},        {&mattermost_type, SIZE_MAX, "text", 16383},
    {&discord_type, SIZE_MAX, "content", 2000}, {&telegram_type, SIZE_MAX, "text", 4096},
    {&matrix_type, 63000, "body", 63000},       {&google_chat_type, 32000, "text", 4096},
};

static void check_chat(const struct destination_type *type, const json_t *body, const char *bytes)
{
    const struct limits *row = limits;

    while (row < limits + ARRAY_SIZE(limits) && row->type != type)
        row++;
    ck_assert_msg(row < limits + ARRAY_SIZE(limits), "the type %s has no limits here",
                  type->rules.name);
    ck_assert_uint_le(strlen(bytes), row->body);
    ck_assert_uint_gt(strlen(text_in(body, row->member)), 0);
    ck_assert_uint_le(strlen(text_in(body, row->member)), row->text);
    ck_assert_uint_le(
        strlen(text_in(json_array_get(json_object_get(body, "embeds"), 0), "description")), 4096);
    ck_assert_ptr_null(strcasestr(bytes, "@here"));
    ck_assert_ptr_null(strstr(bytes, "http://e"));
}

static void check_body(const struct destination_type *type, const char *bytes, bool is_json,
                       size_t events)
{
    json_t *body = json_loads(bytes, 0, NULL);

    ck_assert_int_eq(body != NULL, is_json);
    ck_assert_ptr_null(strchr(bytes, '\033'));
    if (type == &slack_type || type == &slack_dm_type)
        check_slack(body);
    else if (type == &teams_type)
        check_teams(body, bytes);
    else if (type == &webhook_type)
        ck_assert_uint_eq(json_array_size(json_object_get(body, "events")), events);
    else if (type == &alertmanager_type)
        ck_assert_uint_eq(json_array_size(body), events);
    else if (type == &stdout_type)
        ck_assert_int_eq(test_count(bytes, "\n\n"), (int)events);
    else if (type == &email_type)
        ck_assert_ptr_null(strstr(bytes, "http://e"));
    else
        check_chat(type, body, bytes);
    json_decref(body);
}

START_TEST(any_text_stays_text_within_the_limits)
{
    static const size_t sizes[] = {1, 1, 1, 1, 1, 2, 7, 45};
    static char url[] = "https://example.invalid/a";
    static char sender[] = "a@example.invalid";
    struct destination_settings destination = {.type = destination_types[_i],
                                               .url = url,
                                               .api_url = url,
                                               .token = url,
                                               .room = url,
                                               .from = sender};
    const struct destination_type *type = destination_type_of(&destination);

    setenv("NO_COLOR", "1", 1);
    seed = (unsigned)_i + 1;
    for (int round = 0; round < (test_is_thorough() ? THOROUGH_ROUNDS : ROUNDS); round++) {
        size_t size = sizes[below(ARRAY_SIZE(sizes))];
        struct event_list events = {0};
        struct strings texts = {0};
        struct person people[PEOPLE];

        while (events.count < MIN(size, type->max_events))
            add_any_event(&events);
        for (size_t i = 0; i < PEOPLE; i++)
            people[i] = (struct person){any_text(&texts), "OURS"};
        destination.detail = below(5) == 0 ? DETAIL_MINIMAL : DETAIL_FULL;

        struct request request =
            type->render(&(struct post){&destination, "id", &events, people, 1 + below(PEOPLE),
                                        below(4) == 0, .now = SAMPLE_END});

        check_body(type, request.body, request.content_type && strstr(request.content_type, "json"),
                   events.count);
        request_free(&request);
        strings_free(&texts);
        event_list_free(&events);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("any text");
    TCase *tests = tcase_create("any text");
    int types = 0;

    while (destination_types[types])
        types++;
    tcase_add_loop_test(tests, any_text_stays_text_within_the_limits, 0, types);
    suite_add_tcase(suite, tests);
    return suite;
}
