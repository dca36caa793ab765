/* Was each event named, once and in time, to just those who should hear of it, as `explain` says?
 *
 * The moment at which a mail was passed on, dropped or given up shows only in `explain`. The judge
 * takes it from there, and checks that the story gives a reason for that fate at that moment. */
#include "unit/message_model/judge.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "unit/message_model/trial.h"

enum {
    REFUSAL_LASTS = 6 * HOUR,
};

/* One event at one destination, under examination. */
struct hearing {
    struct trial *trial;
    const struct fact *fact;
    int place;
    struct account *account;
};

static void object(const struct hearing *hearing, const char *what)
{
    const char *fate = text_member(hearing->account->delivery, "fate");

    complain(hearing->trial, "%s of %s %s at %s (explain: %s)", kind_names[hearing->fact->kind],
             hearing->fact->subject->label, what, place_names[hearing->place],
             fate ? fate : "not sent");
}

static int64_t answered_at(const struct account *account)
{
    return time_member(account->delivery, "answered_at");
}

static void find_deliveries(struct trial *trial, const struct fact *fact)
{
    const char *id = fact->subject->id;

    if (!id || fact->kind == KIND_WAITING)
        return;

    const json_t *deliveries = json_object_get(
        trial->outcome->explained, label_printf("%s %s", id, kind_names[fact->kind]).text);

    if (!deliveries)
        complain(trial, "explain lacks %s of %s", kind_names[fact->kind], fact->subject->label);
    for (size_t i = 0; i < json_array_size(deliveries); i++)
        for (int place = 0; place < PLACE_COUNT; place++)
            if (text_equal(text_member(json_array_get(deliveries, i), "destination"),
                           place_names[place]))
                account_of(trial, fact, place)->delivery = json_array_get(deliveries, i);
}

/* Whoever is to hear of a task's end may be told how the whole array went. */
static void allow_summary(const struct hearing *hearing)
{
    const struct subject *array = hearing->fact->subject->array;

    if (!array || !(BIT(hearing->fact->kind) & OUTCOMES) || hearing->place == HOOK ||
        hearing->account->debt.duty != DUTY_TO_TELL)
        return;

    struct debt *debt =
        &account_of(hearing->trial, array->facts[KIND_ARRAY_FINISHED], hearing->place)->debt;

    debt->duty = MAX(debt->duty, DUTY_MAY_TELL);
}

/* The fallback owes what is passed on to it, under the mutes of that moment. A summary is not owed
 * where its array's failures are muted. */
static void pass_on(const struct hearing *hearing)
{
    const struct story *story = hearing->trial->story;
    const struct fact *fact = hearing->fact;
    int fallback = story->services[hearing->place].fallback;
    int64_t at = answered_at(hearing->account);

    if (fallback == NOBODY || !has_fate(hearing->account, "passed_on") ||
        audience_is_muted(story, fact, fact->kind, fallback, at))
        return;

    struct debt passed = hearing->account->debt;
    struct debt *debt = &account_of(hearing->trial, fact, fallback)->debt;

    if (fact->kind == KIND_ARRAY_FINISHED &&
        audience_is_muted(story, fact, KIND_FAILED, fallback, at))
        passed.duty = MIN(passed.duty, DUTY_MAY_TELL);
    passed.is_passed_on = true;
    if (passed.duty > debt->duty)
        *debt = passed;
    /* Of two places that pass the event on, either may be the first. */
    if (debt->is_passed_on)
        debt->mentions |= passed.mentions;
}

/* An event that `explain` calls only counted takes its place in a count of the letter of that time.
 */
static void find_count(const struct hearing *hearing)
{
    struct trial *trial = hearing->trial;
    const struct fact *fact = hearing->fact;

    if (!has_fate(hearing->account, "sent") ||
        !flag_member(hearing->account->delivery, "only_counted"))
        return;
    for (struct exhibit *exhibit = trial->exhibits;
         exhibit < trial->exhibits + trial->exhibit_count; exhibit++) {
        const struct reading *reading = &exhibit->reading;
        struct listing *best = NULL;

        if ((int)exhibit->letter->place != hearing->place ||
            exhibit->letter->answered_at != answered_at(hearing->account) ||
            !(reading->history_kinds & BIT(fact->kind)) || reading->history_since > fact->at)
            continue;
        for (struct listing *list = reading->listings; list; list = list->next)
            if (list->unnamed > 0 && (list->kinds & BIT(fact->kind)) &&
                (list->exit_code == UNKNOWN || list->exit_code == fact->subject->exit_code) &&
                (!best || best->kinds == ALL_KINDS))
                best = list;
        if (best) {
            best->unnamed--;
            note_naming(trial, fact, WAY_COUNTED, exhibit);
            return;
        }
    }
}

static bool was_refused(const struct hearing *hearing, int64_t from, int64_t until)
{
    const struct letters *letters = &hearing->trial->outcome->letters;

    for (const struct letter *letter = letters->items; letter < letters->items + letters->count;
         letter++)
        if (letter->status == 550 && (int)letter->place == hearing->place &&
            letter->owner == hearing->fact->subject->owner && letter->answered_at >= from &&
            letter->answered_at <= until)
            return true;
    return false;
}

/* True if `explain` says that a mail did not go, and the story gives the reason. */
static bool is_excused(const struct hearing *hearing)
{
    const struct story *story = hearing->trial->story;
    bool has_fallback = story->services[hearing->place].fallback != NOBODY;
    int64_t at = answered_at(hearing->account);

    if (!is_personal(hearing->place))
        return false;
    if (has_fate(hearing->account, "dropped"))
        return audience_is_off(story, hearing->fact->subject->owner, at);
    if (has_fate(hearing->account, "passed_on"))
        return has_fallback && was_refused(hearing, at - REFUSAL_LASTS, at);
    return has_fate(hearing->account, "given_up") && !has_fallback && was_refused(hearing, at, at);
}

/* The first naming that is good enough, or NULL. A program needs the event itself, and so does an
 * owner who awaits it. */
static const struct naming *find_telling(const struct hearing *hearing)
{
    const struct debt *debt = &hearing->account->debt;

    if (hearing->place == HOOK || (debt->is_awaited && !debt->is_passed_on))
        return find_naming(hearing->account, WAY_SHOWN);
    return hearing->account->namings;
}

static void check_told(const struct hearing *hearing)
{
    const struct account *account = hearing->account;
    int times = 0;

    for (const struct naming *naming = account->namings; naming; naming = naming->next)
        times += naming->way == WAY_SHOWN || naming->way == WAY_COUNTED;
    if (times > 1)
        object(hearing, "is told twice");
    if (times > 0 && account->debt.duty == DUTY_NOT_TO_TELL)
        object(hearing, "must not be told");
    if (account->debt.duty == DUTY_TO_TELL && !find_telling(hearing) && !is_excused(hearing))
        object(hearing, "is never named");
}

/* True if people are shown that event of a task by itself, on a route that sums up arrays. */
static bool is_shown_alone(const struct account *account)
{
    const struct debt *debt = &account->debt;

    return debt->route && !debt->route->each_task && !debt->is_passed_on &&
           find_naming(account, WAY_SHOWN);
}

/* Of an array's tasks that complete with errors, a route shows one, and the summary has the rest.
 */
static void check_folded(const struct hearing *hearing)
{
    const struct subject *task = hearing->fact->subject;

    if (!task->array || hearing->fact->kind != KIND_WITH_ERRORS || hearing->place == HOOK ||
        !is_shown_alone(hearing->account))
        return;
    for (int number = 0; number < task->first_task; number++) {
        const struct fact *fact = task->array->tasks[number]->facts[KIND_WITH_ERRORS];

        if (!fact)
            continue;

        const struct account *other = account_of(hearing->trial, fact, hearing->place);

        if (other->debt.route == hearing->account->debt.route && is_shown_alone(other))
            object(hearing, "is shown beside another task's, and not in the summary");
    }
}

/* True if the job was listed in a letter that the service did not take, before that one. */
static bool was_tried_before(const struct hearing *hearing, const struct letter *later)
{
    bool was_tried = false;

    for (const struct letter *letter = hearing->trial->outcome->letters.items; letter < later;
         letter++) {
        if (letter->is_accepted || letter->place != later->place)
            continue;

        struct reading reading = reading_of(letter);

        for (const struct listing *list = reading.listings; list; list = list->next)
            was_tried |= strings_contain(&list->labels, hearing->fact->subject->label);
        reading_free(&reading);
    }
    return was_tried;
}

/* A job that is named under a failure is not shown as well, unless its owner awaits it or must be
 * mentioned, or its own message was first. */
static void check_dependant(const struct hearing *hearing)
{
    const struct account *account = hearing->account;
    const struct naming *blocked = find_naming(account, WAY_BLOCKED);
    const struct naming *shown = find_naming(account, WAY_SHOWN);

    if (blocked && shown && blocked->exhibit <= shown->exhibit && hearing->place != HOOK &&
        !account->debt.is_awaited && !account->debt.mentions &&
        !was_tried_before(hearing, blocked->exhibit->letter))
        object(hearing, "is told again after it was named under a failure");
}

static bool is_named_at(const struct account *account, int64_t at, unsigned ways)
{
    for (const struct naming *naming = account->namings; naming; naming = naming->next)
        if ((ways & BIT(naming->way)) && naming->exhibit->letter->answered_at == at)
            return true;
    return false;
}

static bool explain_agrees(const struct hearing *hearing)
{
    const struct account *account = hearing->account;
    const json_t *teller = json_object_get(account->delivery, "told_by");
    bool is_counted = flag_member(account->delivery, "only_counted");

    if (has_fate(account, "sent"))
        return is_named_at(account, answered_at(account),
                           is_counted ? BIT(WAY_COUNTED) : BIT(WAY_SHOWN));
    if (find_naming(account, WAY_SHOWN))
        return false;
    if (!account->delivery)
        return account->debt.duty != DUTY_TO_TELL;
    if (account->debt.duty == DUTY_NOT_TO_TELL)
        return has_fate(account, "dropped");
    if (has_fate(account, "folded"))
        return text_equal(text_member(teller, "fate"), "sent") &&
               is_named_at(account, time_member(teller, "answered_at"), ~BIT(WAY_SHOWN));
    return is_excused(hearing) ||
           (has_fate(account, "dropped") && account->debt.duty == DUTY_MAY_TELL);
}

static void check_explained(const struct hearing *hearing)
{
    if (hearing->fact->subject->id && !explain_agrees(hearing))
        object(hearing, "is not as explain says");
}

/* Only the team's service mentions owners by their logins. */
static void check_mentioned(const struct hearing *hearing)
{
    const struct debt *debt = &hearing->account->debt;
    int owner = hearing->fact->subject->owner;

    if (hearing->place != TEAM || !debt->mentions || debt->is_passed_on)
        return;
    for (const struct naming *naming = hearing->account->namings; naming; naming = naming->next)
        if ((naming->exhibit->reading.mentions & BIT(owner)) ||
            audience_is_off(hearing->trial->story, owner, naming->exhibit->letter->posted_at))
            return;
    object(hearing, "does not mention its owner");
}

int64_t deadline_after(const struct drawn_route *route, int64_t from, int64_t seconds)
{
    int64_t at = from + LONGEST_WINDOW + seconds;

    if (audience_quiet_until(route, from) > from)
        at = MAX(at, audience_quiet_until(route, from));
    /* Quiet hours may begin while it waits. */
    if (route && route->quiet_seconds > 0 && route->quiet_from > from && route->quiet_from <= at)
        at = MAX(at, route->quiet_from + route->quiet_seconds);
    if (route && at - route->quiet_from >= DAY)
        at = audience_quiet_until(route, at);
    return at + SLACK;
}

/* When the manual says that it goes at the latest, if nothing is in the way. */
static int64_t deadline_of(const struct hearing *hearing)
{
    const struct fact *fact = hearing->fact;
    int64_t wait = longest_wait_for_run(hearing->trial, fact, hearing->place);

    /* A task waits for its summary, and a dependant may go with such a task. */
    if (fact->subject->array || fact->subject->parent)
        wait =
            fact->kind == KIND_COMPLETED || may_follow_warning(hearing->trial, fact) ? DAY : HOUR;
    return deadline_after(hearing->account->debt.route, fact->at, wait);
}

/* A reload may change the quiet hours of what waits, and a service's trouble delays all. */
static void check_time(const struct hearing *hearing)
{
    const struct story *story = hearing->trial->story;
    const struct fact *fact = hearing->fact;
    const struct debt *debt = &hearing->account->debt;
    const struct naming *first = find_telling(hearing);
    const struct naming *shown = find_naming(hearing->account, WAY_SHOWN);

    if (!first || debt->duty != DUTY_TO_TELL || debt->is_passed_on || story->edition_count > 1 ||
        is_excused(hearing))
        return;
    if (story->services[hearing->place].trouble.from == NEVER &&
        first->exhibit->letter->posted_at > deadline_of(hearing))
        object(hearing, "is told too late");
    /* A dependant or a summary may go with an event of another route. */
    if (shown && !fact->subject->parent && !fact->subject->tasks &&
        shown->exhibit->letter->posted_at < audience_quiet_until(debt->route, fact->at) - SLACK)
        object(hearing, "is told in quiet hours");
}

static void hear_each(struct trial *trial, int place, void (*hear)(const struct hearing *hearing))
{
    for (size_t i = 0; i < trial->story->fact_count; i++)
        hear(&(struct hearing){trial, trial->story->facts[i], place, &trial->accounts[i][place]});
}

/* Mail comes first, because it passes events on to the rest. */
static void work_out_debts(struct trial *trial)
{
    static const int places[] = {MAIL, POST, TEAM, CHAT, HOOK};
    const struct story *story = trial->story;
    struct audience *audiences = audience_of_story(story);

    trial->accounts = xcalloc(story->fact_count, sizeof(*trial->accounts));
    for (size_t i = 0; i < story->fact_count; i++) {
        for (int place = 0; place < PLACE_COUNT; place++)
            trial->accounts[i][place].debt = audiences[i].debts[place];
        find_deliveries(trial, story->facts[i]);
    }
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        hear_each(trial, places[i], allow_summary);
        hear_each(trial, places[i], pass_on);
    }
    free(audiences);
}

static void read_letters(struct trial *trial)
{
    const struct letters *letters = &trial->outcome->letters;

    trial->exhibits = xcalloc(letters->count + 1, sizeof(*trial->exhibits));
    for (size_t i = 0; i < letters->count; i++) {
        if (!letters->items[i].is_accepted || is_of_health(&letters->items[i]))
            continue;

        struct exhibit *exhibit = &trial->exhibits[trial->exhibit_count++];

        *exhibit =
            (struct exhibit){&letters->items[i], i, .reading = reading_of(&letters->items[i])};
        judge_letter(trial, exhibit);
    }
}

static void check_counts_used_up(struct trial *trial, const struct exhibit *exhibit)
{
    for (const struct listing *list = exhibit->reading.listings; list; list = list->next)
        if (list->unnamed > 0)
            complain(trial, "letter %zu counts %d more than it can be shown to stand for",
                     exhibit->number, list->unnamed);
}

struct strings judge(const struct story *story, const struct outcome *outcome)
{
    static void (*const checks[])(const struct hearing *hearing) = {
        find_count,      check_told,      check_folded, check_dependant,
        check_explained, check_mentioned, check_time,
    };
    struct trial trial = {story, .outcome = outcome};

    if (!outcome->is_at_rest)
        complain(&trial, "the daemon never came to rest");
    work_out_debts(&trial);
    read_letters(&trial);
    judge_health(&trial);
    judge_doom_warnings(&trial);
    judge_runs(&trial);
    for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
        for (int place = 0; place < PLACE_COUNT; place++)
            hear_each(&trial, place, checks[i]);
    for (size_t i = 0; i < trial.exhibit_count; i++) {
        check_counts_used_up(&trial, &trial.exhibits[i]);
        judge_owners(&trial, &trial.exhibits[i]);
        reading_free(&trial.exhibits[i].reading);
    }
    free(trial.exhibits);
    free(trial.accounts);
    strings_free(&trial.memory);
    return trial.complaints;
}
