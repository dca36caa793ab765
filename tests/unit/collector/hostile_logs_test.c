/* A property: whatever stands in any place of any signature's example, no secret, markup or mention
 * reaches a message at the level `facts`. */
#include "collector/diagnose/diagnose.h"
#include "collector/diagnose/metrics.h"
#include "daemon/message/alert.h"
#include "daemon/message/event_json.h"
#include "support/sandbox.h"
#include "support/test_main.h"

/* `trace` must not show in the message. No word of ours holds one. */
static const struct {
    const char *text;
    const char *trace;
} poisons[] = {
    {"hf_"
     "QwErTyUiOpAsDfGhJk",
     "QwErTy"},
    {"gh"
     "p_zzzzQQQQzzzzQQQQ",
     "QQQQ"},
    {"AKIA"
     "QQQQQQQQQQQQQQQQ",
     "QQQQ"},
    {"xox"
     "b-77777-QQQQQQQQ",
     "QQQQ"},
    {"9f86d081884c7d659a2feaa0c55ad015", "884c7d"},
    {"Zq8xT3vLk9WmN2pR", "T3vLk"},
    {"0f8fad5b-d9cb-469f-a165-70867728950e", "d9cb"},
    {"password=hunter2", "hunter2"},
    {"--token hunter2", "hunter2"},
    {"https://me:hunter2@example.org/?sig=hunter2", "hunter2"},
    {"<!channel>", "<!"},
    {"<@U0QQ>", "<@"},
    {"@everyone", "@e"},
    {"<b>x</b>", "<b"},
    {"[a](https://example.org)", "]("},
    {"*~`x`~*", "`"},
    {"\u202Ex", "\u202E"},
};

static char *message_of(const struct diagnosis *found)
{
    struct event event = event_of_subject(EVENT_FAILED, "c", "", "");
    struct snapshot *job = &event.snapshot;
    struct buffer facts = {0};

    facts_write(&found->facts, &facts);
    event.fact_access = FACTS_ALL;
    job->job_id = "1";
    job->state = "FAILED";
    job->log_cause = found->signature->id;
    job->log_summary = found->signature->summary;
    job->log_advice = found->signature->advice;
    job->log_facts = buffer_text(&facts);
    job->log_fact_summary = found->fact_summary;
    job->log_fact_advice = found->fact_advice;

    json_t *object = event_to_json(&event, false);
    char *text = json_dumps(object, 0);

    json_decref(object);
    buffer_free(&facts);
    return text;
}

static size_t with_facts;

/* Puts the poison in place of `part`, which may be empty. */
static void try_poison(const struct signatures *all, const char *example, struct span part,
                       int poison)
{
    char *log = xasprintf("%.*s%s%s\n", (int)(part.start - example), example, poisons[poison].text,
                          part.end);
    struct diagnosis found = diagnose(all, (struct run_log){.tail = span_of(log)}, ERROR_NEAR_END);
    char *message = found.signature ? message_of(&found) : NULL;

    with_facts += found.fact_summary != NULL;
    if (message && strstr(message, poisons[poison].trace))
        ck_abort_msg("%s\ngives %s", log, message);
    free(message);
    free(log);
}

static void try_every_place(const struct signatures *all, const char *example, unsigned *seed)
{
    for (const char *at = example; *at;) {
        struct span word = {at, at};

        while (is_alphanumeric(*word.end) || *word.end == '_')
            word.end++;
        at = MAX(word.end, at + 1);
        if (span_length(word) == 0)
            continue;

        /* Plain tests draw two poisons for each place. */
        int first = rand_r(seed) % ROWS(poisons);

        for (int i = 0; i < (test_is_thorough() ? ROWS(poisons) : 2); i++)
            try_poison(all, example, word, (first + i * 7) % ROWS(poisons));
        try_poison(all, example, (struct span){word.start, word.start}, first);
    }
}

START_TEST(no_secret_markup_or_mention_becomes_a_fact)
{
    struct error err;
    struct signatures *all = signatures_load(NULL, &err);
    unsigned seed = 1;

    ck_assert_ptr_nonnull(all);
    for (size_t i = 0; i < all->count; i++)
        for (size_t j = 0; j < all->items[i].examples.count; j++)
            try_every_place(all, all->items[i].examples.items[j], &seed);
    ck_assert_uint_gt(with_facts, 100);
    signatures_destroy(all);
}
END_TEST

/* Each capital starts a word, and each of those words runs to the end of the log. */
START_TEST(a_log_of_one_long_word_is_not_read_once_for_each_nan_in_it)
{
    struct span log = span_of(sandbox_repeat("NaN", LOG_TAIL_BYTES / 3));

    ck_assert_ptr_eq(metrics_find_non_number(log), log.end - strlen("NaN"));
    ck_assert_ptr_nonnull(metrics_find_non_number(span_of("loss Infinity. Stopping the run")));
    ck_assert_ptr_null(metrics_find_non_number(span_of("saved Infinity.ckpt of the run")));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("hostile_logs");
    TCase *tests = sandbox_add_case(suite, "hostile_logs");

    tcase_add_test(tests, no_secret_markup_or_mention_becomes_a_fact);
    tcase_add_test(tests, a_log_of_one_long_word_is_not_read_once_for_each_nan_in_it);
    return suite;
}
