/* An event counts as told only when a message names it. Each seed draws a story, the rig acts it
 * out, and the judge reads the messages. MODEL_SEED is the first seed, and MODEL_SEEDS their
 * number.
 */
#include <inttypes.h>
#include <time.h>

#include "support/sandbox.h"
#include "support/test_main.h"
#include "unit/message_model/judge.h"

enum {
    DEFAULT_SEEDS = 15,
    MAX_COMPLAINTS_SHOWN = 20,
};

static int number_from_environment(const char *name, int otherwise)
{
    const char *text = getenv(name);

    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static struct label time_label(time_t at)
{
    struct label label = {"never"};
    struct tm utc;

    if (at != NEVER)
        strftime(label.text, sizeof(label.text), "%a %H:%M:%S", gmtime_r(&at, &utc));
    return label;
}

static void print_story(const struct story *story)
{
    static const char *const actions[] = {"command", "reload", "restart"};

    for (int i = 0; i < story->edition_count; i++) {
        char *settings = story_settings(story, &story->editions[i]);

        printf("--- Settings from %s\n%s",
               time_label(MAX(story->editions[i].from, story->start)).text, settings);
        free(settings);
    }
    puts("--- What people did");
    for (const struct action *action = story->actions;
         action < story->actions + story->action_count; action++)
        printf("%s %s %s\n", time_label(action->at).text, action->login ? action->login : "root",
               action->request ? action->request : actions[action->type]);
    puts("--- What the daemon read");
    for (size_t i = 0; i < story->fact_count; i++) {
        const struct fact *fact = story->facts[i];
        const struct subject *subject = fact->subject;

        printf("%s %s %s", time_label(fact->at).text, subject->label, kind_names[fact->kind]);
        if (subject->id)
            printf(", %s, %s", owner_names[subject->owner], partition_names[subject->partition]);
        if (fact->kind == KIND_FAILED)
            printf(", exit %d", subject->exit_code);
        if (subject->run)
            printf(", %s %s S%d", subject->run->folder, step_names[subject->step], subject->sample);
        if (subject->parent)
            printf(", after %s", subject->parent->label);
        if (fact->happened_at != fact->at)
            printf(", %" PRId64 " s late", fact->at - fact->happened_at);
        putchar('\n');
    }
}

static void print_letters(const struct letters *letters)
{
    for (size_t i = 0; i < letters->count; i++) {
        const struct letter *letter = &letters->items[i];
        size_t shown = letter->is_accepted ? strlen(letter->text) : strcspn(letter->text, "\n{");

        printf("--- Letter %zu to %s %s, %s, status %ld\n%.*s\n", i, place_names[letter->place],
               letter->owner == NOBODY ? "(all)" : owner_names[letter->owner],
               time_label(letter->posted_at).text, letter->status, (int)shown, letter->text);
    }
}

/* The first seed that fails is printed in full, and each later one in a line. */
static bool passes(int seed, bool is_first_failure)
{
    struct story *story = story_draw(seed);
    struct outcome outcome = rig_run(story);
    struct strings complaints = judge(story, &outcome);
    size_t count = complaints.count;

    if (count > 0 && is_first_failure) {
        print_story(story);
        print_letters(&outcome.letters);
    }
    for (size_t i = 0; i < MIN(count, is_first_failure ? MAX_COMPLAINTS_SHOWN : 1); i++)
        printf("MODEL_SEED=%d: %s\n", seed, complaints.items[i]);
    fflush(stdout);
    strings_free(&complaints);
    outcome_free(&outcome);
    story_destroy(story);
    return count == 0;
}

START_TEST(each_event_is_named_once_to_those_who_should_hear_of_it)
{
    int first = number_from_environment("MODEL_SEED", 1);
    int count = number_from_environment("MODEL_SEEDS", getenv("MODEL_SEED") ? 1 : DEFAULT_SEEDS);
    int failures = 0;

    ck_assert_int_gt(count, 0);
    setenv("TZ", "UTC0", 1);
    tzset();
    /* The daemon's limits on the work of one cycle then never cut in, so a seed always runs alike.
     */
    fake_clock_start();
    for (int seed = first; seed < first + count; seed++)
        failures += !passes(seed, failures == 0);
    ck_assert_msg(failures == 0, "%d of %d seeds failed", failures, count);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("message_model");
    TCase *tests = sandbox_add_case(suite, "stories");

    if (getenv("MODEL_SEEDS"))
        tcase_set_timeout(tests, 0);
    tcase_add_test(tests, each_event_is_named_once_to_those_who_should_hear_of_it);
    return suite;
}
