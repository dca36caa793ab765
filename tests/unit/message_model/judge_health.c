/* No drawn route or mute names health. So each health event is for the first channel that it is not
 * about. The only faults in a story are those of destinations. */
#include "support/test_main.h"
#include "unit/message_model/trial.h"

static int count_faults(const struct letter *letter, int place)
{
    const char *name = place_names[place];

    return test_count(letter->text, label_printf("destination %s is blocked", name).text) +
           test_count(letter->text, label_printf("destination %s is losing", name).text);
}

static bool is_about(const struct letter *letter, int place)
{
    return count_faults(letter, place) > 0 ||
           strstr(letter->text,
                  label_printf("destination %s takes alerts", place_names[place]).text);
}

bool is_of_health(const struct letter *letter)
{
    for (int place = 0; place < PLACE_COUNT; place++)
        if (is_about(letter, place))
            return true;
    return false;
}

void judge_health(struct trial *trial)
{
    const struct service *services = trial->story->services;
    const struct letters *letters = &trial->outcome->letters;
    int64_t told = 0;

    for (size_t i = 0; i < letters->count; i++) {
        const struct letter *letter = &letters->items[i];

        for (int place = 0; letter->is_accepted && place < PLACE_COUNT; place++) {
            if (!is_about(letter, place))
                continue;
            told += count_faults(letter, place);
            if (letter->place != (place == TEAM ? CHAT : TEAM))
                complain(trial, "letter %zu tells the wrong place of %s", i, place_names[place]);
            if (services[place].trouble.from > letter->posted_at)
                complain(trial, "letter %zu blames %s, which has had no trouble", i,
                         place_names[place]);
        }
    }
    if (services[TEAM].trouble.from == NEVER && told != trial->outcome->faults)
        complain(trial, "%d faults began, and %d were told", (int)trial->outcome->faults,
                 (int)told);
}
