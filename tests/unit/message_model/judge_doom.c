/* Is each warning that an array looks doomed true when it is posted, in time, and the only one? */
#include "common/base/text.h"
#include "unit/message_model/trial.h"

enum {
    FAILURES_ALIKE = 5,
    LONGEST_LOOK = 11, /* seconds until the daemon looks at an array that has changed */
    BAD_ENDS = CRASHES | BIT(KIND_WITH_ERRORS),
};

static bool has_kind(const struct fact *state, unsigned kinds)
{
    return state && (BIT(state->kind) & kinds);
}

static bool is_alike(const struct fact *state, const struct fact *failure)
{
    return has_kind(state, BIT(failure->kind)) &&
           (state->kind != KIND_FAILED || state->subject->exit_code == failure->subject->exit_code);
}

/* True if enough tasks have failed as that one did, and not all on a node that a running task has
 * escaped. */
static bool is_telling(const struct subject *array, const struct fact *failure, int64_t at)
{
    bool fails_elsewhere = false;
    bool runs_elsewhere = false;
    int alike = 0;

    for (int number = 0; number < array->task_count; number++) {
        const struct fact *state = task_state_at(array->tasks[number], at);
        bool is_elsewhere = !text_equal(array->tasks[number]->node, failure->subject->node);

        alike += is_alike(state, failure);
        fails_elsewhere |= is_elsewhere && is_alike(state, failure);
        runs_elsewhere |= is_elsewhere && has_kind(state, BIT(KIND_STARTED));
    }
    return alike >= FAILURES_ALIKE && (fails_elsewhere || !runs_elsewhere);
}

/* With `cause`, it must be doomed by failures that those words fit. */
static bool looks_doomed(const struct subject *array, const struct listing *cause, int64_t at)
{
    int waiting = 0;
    int failed = 0;

    for (int number = 0; number < array->task_count; number++) {
        const struct fact *state = task_state_at(array->tasks[number], at);

        if (is_unseen(array->tasks[number]) || has_kind(state, BIT(KIND_COMPLETED)))
            return false;
        waiting += !state || state->kind == KIND_REQUEUED;
        failed += has_kind(state, BAD_ENDS);
    }
    for (int number = 0; number < array->task_count && waiting > failed; number++) {
        const struct fact *state = task_state_at(array->tasks[number], at);

        if (has_kind(state, BAD_ENDS & ~BIT(KIND_NODE_FAIL)) &&
            (!cause || listing_fits(cause, state)) && is_telling(array, state, at))
            return true;
    }
    return false;
}

/* The first moment from `from` on at which the array does look doomed, or does not; or NEVER. */
static int64_t first_moment(const struct story *story, const struct subject *array, bool is_doomed,
                            int64_t from)
{
    int64_t tried = NEVER;

    for (size_t i = 0; i < story->fact_count; i++) {
        int64_t at = story->facts[i]->at;

        if (story->facts[i]->subject->array != array || at < from || at == tried)
            continue;
        tried = at;
        if (looks_doomed(array, NULL, at) == is_doomed)
            return at;
    }
    return NEVER;
}

void judge_doom_claim(struct trial *trial, const struct exhibit *exhibit,
                      const struct summary *summary, int64_t true_at)
{
    const struct subject *array = story_find(trial->story, summary->array);
    const struct letter *letter = exhibit->letter;

    if (!text_equal(summary->to_cancel, summary->doom ? array->id : NULL))
        complain(trial, "letter %zu has the wrong scancel for %s, or none", exhibit->number,
                 array->label);
    if (!summary->doom)
        return;
    if (!looks_doomed(array, summary->doom, true_at) ||
        !looks_doomed(array, NULL, letter->posted_at))
        complain(trial, "letter %zu says that %s looks doomed, which is not so", exhibit->number,
                 array->label);
    if (letter->place == HOOK)
        complain(trial, "letter %zu warns a program of %s", exhibit->number, array->label);
}

/* When the place was first warned of the array, or NEVER. */
static int64_t find_warning(struct trial *trial, const struct subject *array, int place)
{
    int64_t at = NEVER;

    for (size_t i = 0; i < trial->exhibit_count; i++) {
        const struct exhibit *exhibit = &trial->exhibits[i];

        for (const struct summary *summary = exhibit->reading.summaries; summary;
             summary = summary->next) {
            if (!summary->doom || (int)exhibit->letter->place != place ||
                !text_equal(summary->array, array->id))
                continue;
            if (at != NEVER)
                complain(trial, "letter %zu warns of %s again", exhibit->number, array->label);
            at = MIN(at, exhibit->letter->posted_at);
        }
    }
    return at;
}

/* When a failure that waits for a summary must have brought the warning, if the array looks doomed
 * from `doomed_at` until then; or NEVER. */
static int64_t warning_deadline(const struct trial *trial, const struct fact *failure, int place,
                                int64_t doomed_at)
{
    const struct account *account = account_of(trial, failure, place);
    const struct naming *naming = account->namings;
    const struct fact *whole = failure->subject->array->facts[KIND_ARRAY_FINISHED];
    int64_t from = MAX(failure->at, doomed_at);

    if (account->debt.duty != DUTY_TO_TELL || account->debt.is_passed_on ||
        !has_fate(account, "folded") || !naming || naming->exhibit->letter->posted_at < from)
        return NEVER;
    for (int64_t at = from; at <= from + LONGEST_LOOK; at++)
        if (audience_is_muted(trial->story, whole, KIND_FAILED, place, at))
            return NEVER;

    /* It follows the first failure, which may wait for a digest. */
    int64_t at = MAX(from + LONGEST_WINDOW, audience_quiet_until(account->debt.route, from + 1));

    return audience_quiet_until(account->debt.route, at) + SLACK;
}

/* From then on a reload, a service's trouble or the owner's wish may hold the warning back. */
static int64_t upset_from(const struct story *story, const struct subject *array, int place)
{
    int64_t from = MIN(story->services[place].trouble.from, story->wishes[array->owner].off_from);

    return story->edition_count > 1 ? MIN(from, story->editions[1].from) : from;
}

static void judge_warning(struct trial *trial, const struct subject *array, int place,
                          int64_t doomed_at)
{
    const struct story *story = trial->story;
    int64_t warned_at = find_warning(trial, array, place);
    int64_t doomed_until = first_moment(story, array, false, doomed_at);
    int64_t deadline = NEVER;

    for (size_t i = 0; i < story->fact_count; i++)
        if (story->facts[i]->subject->array == array && has_kind(story->facts[i], BAD_ENDS))
            deadline = MIN(deadline, warning_deadline(trial, story->facts[i], place, doomed_at));
    if (deadline < MIN(doomed_until, upset_from(story, array, place)) && warned_at > deadline)
        complain(trial, "%s is not warned in time that %s looks doomed", place_names[place],
                 array->label);
}

void judge_doom_warnings(struct trial *trial)
{
    for (size_t i = 0; i < trial->story->fact_count; i++) {
        const struct fact *fact = trial->story->facts[i];

        if (fact->kind != KIND_ARRAY_FINISHED)
            continue;

        int64_t doomed_at = first_moment(trial->story, fact->subject, true, 0);

        for (int place = 0; place < HOOK && doomed_at != NEVER; place++)
            judge_warning(trial, fact->subject, place, doomed_at);
    }
}

bool may_follow_warning(const struct trial *trial, const struct fact *fact)
{
    const struct subject *array = fact->subject->array;

    return array && has_kind(fact, BAD_ENDS) &&
           first_moment(trial->story, array, true, 0) <= fact->at;
}
