/* Is all that a message says true, and may its reader know it? */
#include "common/base/json.h"
#include "common/base/text.h"
#include "unit/message_model/trial.h"

#define object(trial, exhibit, format, ...)                                                        \
    complain(trial, "letter %zu " format, (exhibit)->number, __VA_ARGS__)

const struct naming *find_naming(const struct account *account, enum way way)
{
    const struct naming *naming = account->namings;

    while (naming && naming->way != way)
        naming = naming->next;
    return naming;
}

void note_naming(struct trial *trial, const struct fact *fact, enum way way,
                 struct exhibit *exhibit)
{
    if (!fact)
        return;

    struct account *account = account_of(trial, fact, exhibit->letter->place);
    struct naming **last = &account->namings;
    int owner = fact->subject->owner;

    while (*last)
        last = &(*last)->next;
    *last = xcalloc(1, sizeof(**last));
    **last = (struct naming){way, .exhibit = exhibit};
    strings_take(&trial->memory, (char *)*last);
    if (account->debt.mentions)
        exhibit->may_mention |= BIT(owner);
    if (fact->kind == KIND_WITH_ERRORS)
        note_naming(trial, fact->subject->facts[KIND_COMPLETED], WAY_IMPLIED, exhibit);
    if (way != WAY_SHOWN && way != WAY_COUNTED)
        return;
    if (owner != NOBODY)
        exhibit->events_of_owner[owner]++;
    /* A job that will never start can only be cancelled. */
    if (fact->kind == KIND_STUCK)
        note_naming(trial, fact->subject->facts[KIND_CANCELLED], WAY_IMPLIED, exhibit);
}

bool has_fate(const struct account *account, const char *fate)
{
    return text_equal(text_member(account->delivery, "fate"), fate);
}

/* NULL, after a complaint, if there is no such subject, or it is not the reader's. */
static const struct subject *find_subject(struct trial *trial, const struct exhibit *exhibit,
                                          const char *label)
{
    const struct subject *subject = story_find(trial->story, label);
    int reader = exhibit->letter->owner;

    if (subject && (reader == NOBODY || reader == subject->owner))
        return subject;
    object(trial, exhibit, "names %s, which is %s", label, subject ? "another owner's" : "unknown");
    return NULL;
}

bool listing_fits(const struct listing *listing, const struct fact *fact)
{
    return fact && (listing->kinds & BIT(fact->kind)) &&
           (listing->exit_code == UNKNOWN || listing->exit_code == fact->subject->exit_code);
}

/* Where the words fit several events, they are taken for one that has yet to be shown. */
static const struct fact *find_listed(const struct trial *trial, const struct exhibit *exhibit,
                                      const struct listing *listing, const struct subject *subject)
{
    const struct fact *found = NULL;

    for (int kind = 0; kind < KIND_COUNT; kind++) {
        const struct fact *fact = subject->facts[kind];

        if (!listing_fits(listing, fact) || fact->at > exhibit->letter->posted_at)
            continue;

        const struct account *account = account_of(trial, fact, exhibit->letter->place);

        if (!found ||
            (has_fate(account, "sent") && !find_naming(account, WAY_SHOWN) &&
             time_member(account->delivery, "answered_at") == exhibit->letter->answered_at))
            found = fact;
    }
    return found;
}

/* Returns how many events it names or counts. */
static int judge_listing(struct trial *trial, struct exhibit *exhibit,
                         const struct listing *listing)
{
    const struct reading *reading = &exhibit->reading;
    const struct subject *previous = NULL;
    int count = listing->unnamed;

    for (size_t i = 0; i < listing->labels.count; i++) {
        const struct subject *subject = find_subject(trial, exhibit, listing->labels.items[i]);

        if (!subject || (subject == previous && subject->task_count > 1))
            continue;
        previous = subject;
        count++;

        const struct fact *fact = find_listed(trial, exhibit, listing, subject);

        if (!fact)
            object(trial, exhibit, "says of %s what has not happened", subject->label);
        else if (listing->kinds == BIT(KIND_TIMEOUT) && listing->is_planned != subject->is_planned)
            object(trial, exhibit, "is wrong about whether the end of %s was planned",
                   subject->label);
        note_naming(trial, fact, WAY_SHOWN, exhibit);
        if (reading->is_of_nodes && subject->id && !reading->has_more_hosts &&
            !strings_contain(&reading->hosts, subject->node))
            object(trial, exhibit, "leaves out %s, the node of %s", subject->node, subject->label);
    }
    if (listing->count != UNKNOWN && listing->count != count)
        object(trial, exhibit, "counts %d, and lists %d", listing->count, count);
    return count;
}

/* A node that is down needs no line of its own if the message gives it as where jobs were lost. */
static void note_hosts(struct trial *trial, struct exhibit *exhibit)
{
    const struct strings *hosts = &exhibit->reading.hosts;

    for (size_t i = 0; i < hosts->count; i++) {
        const struct subject *node = story_find(trial->story, hosts->items[i]);

        if (node)
            note_naming(trial, node->facts[KIND_NODE_DOWN], WAY_IMPLIED, exhibit);
    }
}

const struct fact *task_state_at(const struct subject *task, int64_t at)
{
    const struct fact *last = NULL;

    for (int kind = 0; kind <= KIND_REQUEUED; kind++) {
        const struct fact *fact = task->facts[kind];

        if (fact && fact->at <= at && (!last || fact->index > last->index))
            last = fact;
    }
    if (last && last->kind == KIND_COMPLETED && task->facts[KIND_WITH_ERRORS])
        return task->facts[KIND_WITH_ERRORS];
    return last;
}

static bool counts_hold_at(const struct summary *summary, const struct subject *array, int64_t at)
{
    struct summary truth = {.unseen = array->task_count - array->seen_count};

    for (int number = 0; number < array->seen_count; number++) {
        const struct subject *task = array->tasks[number];
        const struct fact *state = task_state_at(task, at);
        enum kind kind = state ? state->kind : KIND_REQUEUED;

        truth.completed += kind == KIND_COMPLETED;
        truth.with_errors += kind == KIND_WITH_ERRORS;
        truth.failed += (BIT(kind) & CRASHES) != 0;
        truth.cancelled += kind == KIND_CANCELLED;
        truth.cancelled_waiting += kind == KIND_CANCELLED && !task->facts[KIND_STARTED];
        truth.running += kind == KIND_STARTED;
        truth.waiting += kind == KIND_REQUEUED;
    }
    return (summary->total == UNKNOWN || summary->total == array->task_count) &&
           summary->completed == truth.completed && summary->failed == truth.failed &&
           summary->with_errors == truth.with_errors && summary->unseen == truth.unseen &&
           summary->cancelled == truth.cancelled &&
           summary->cancelled_waiting == truth.cancelled_waiting &&
           summary->running == truth.running && summary->waiting == truth.waiting &&
           !(summary->is_final && truth.running + truth.waiting > 0);
}

/* The end that the list gives the task, if that was true at the time; or NULL. */
static const struct fact *listed_end(const struct listing *listing, const struct subject *task,
                                     int64_t at)
{
    const struct fact *requeue = task ? task->facts[KIND_REQUEUED] : NULL;

    if (listing->is_of_earlier_run)
        return requeue && requeue->at <= at ? task->facts[KIND_FAILED] : NULL;
    return task && listing_fits(listing, task_state_at(task, at)) ? task_state_at(task, at) : NULL;
}

/* An unseen task is to be run again only once no other waits or runs. */
static bool belongs_in(const struct summary *summary, const struct listing *listing,
                       const struct subject *task, int64_t at)
{
    if (task && is_unseen(task))
        return listing->takes_unseen &&
               (!listing->kinds || summary->running + summary->waiting == 0);
    return listed_end(listing, task, at) != NULL;
}

static bool list_holds_at(const struct story *story, const struct summary *summary,
                          const struct listing *listing, int64_t at)
{
    const struct subject *array = story_find(story, summary->array);
    int count = 0;

    for (size_t i = 0; i < listing->labels.count; i++)
        if (!belongs_in(summary, listing, story_find(story, listing->labels.items[i]), at))
            return false;
    for (int number = 0; number < array->task_count; number++)
        count += belongs_in(summary, listing, array->tasks[number], at);
    return listing->count == UNKNOWN || listing->count == count;
}

/* A summary may have waited, so it must be true of some moment before its post. Returns the latest
 * such, or NEVER. */
static int64_t moment_of(const struct story *story, const struct summary *summary,
                         const struct subject *array, int64_t posted_at)
{
    int64_t tried = NEVER;

    for (size_t i = story->fact_count; i-- > 0;) {
        int64_t at = story->facts[i]->at;

        if (story->facts[i]->subject->array != array || at > posted_at || at == tried)
            continue;
        tried = at;

        bool holds = counts_hold_at(summary, array, at);

        for (const struct listing *list = summary->listings; list && holds; list = list->next)
            holds = list_holds_at(story, summary, list, at);
        if (holds)
            return at;
    }
    return NEVER;
}

/* True if the place is to hear of any task's end, or stands in for a place that was. */
static bool follows_array(const struct trial *trial, const struct subject *array, int place)
{
    for (int number = 0; number < array->task_count; number++) {
        for (int kind = 0; kind < KIND_COUNT; kind++) {
            const struct fact *end = array->tasks[number]->facts[kind];

            for (int from = 0; end && (BIT(kind) & OUTCOMES) && from < PLACE_COUNT; from++) {
                const struct account *account = account_of(trial, end, from);

                if (from == place && account->debt.duty == DUTY_TO_TELL)
                    return true;
                if (trial->story->services[from].fallback == place &&
                    has_fate(account, "passed_on"))
                    return true;
            }
        }
    }
    return false;
}

static void judge_summary(struct trial *trial, struct exhibit *exhibit,
                          const struct summary *summary)
{
    const struct subject *array = find_subject(trial, exhibit, summary->array);
    int64_t at =
        array ? moment_of(trial->story, summary, array, exhibit->letter->posted_at) : NEVER;

    if (at == NEVER) {
        object(trial, exhibit, "has a summary of %s that was never true", summary->array);
        return;
    }
    judge_doom_claim(trial, exhibit, summary, at);
    if (summary->is_final)
        note_naming(trial, array->facts[KIND_ARRAY_FINISHED], WAY_SHOWN, exhibit);
    else
        exhibit->events_of_owner[array->owner]++;
    if (!summary->is_final && !follows_array(trial, array, exhibit->letter->place))
        object(trial, exhibit, "tells of %s, which is not for this reader", array->label);
    /* Any of the array's events may have asked for a mention. */
    exhibit->may_mention |= BIT(array->owner);
    for (const struct listing *list = summary->listings; list; list = list->next)
        for (size_t i = 0; i < list->labels.count; i++)
            note_naming(trial,
                        listed_end(list, story_find(trial->story, list->labels.items[i]), at),
                        WAY_TASK, exhibit);
    for (int number = 0; summary->completed == summary->total && number < summary->total; number++)
        note_naming(trial, array->tasks[number]->facts[KIND_COMPLETED], WAY_TASK, exhibit);
}

/* True if the loss of `cause`, or of a task of it, is why the job can never start. */
static bool is_doomed_by(const struct subject *job, const struct subject *cause)
{
    for (; job->is_doomed; job = job->parent)
        if (job->parent == cause || job->parent == cause->array)
            return true;
    return false;
}

/* A fallback may know what the destination that it stands in for would have been told. */
static bool may_know(const struct story *story, const struct letter *letter,
                     const struct subject *job, const struct subject *cause)
{
    if (is_personal(letter->place) ||
        audience_is_routed(story, job, letter->place, letter->posted_at))
        return true;
    for (int from = 0; from < PLACE_COUNT; from++)
        if (story->services[from].fallback == (int)letter->place &&
            (!is_personal(from) || job->owner == cause->owner) &&
            audience_is_routed(story, job, from, letter->posted_at))
            return true;
    return false;
}

static void judge_blocking(struct trial *trial, struct exhibit *exhibit,
                           const struct blocking *blocking)
{
    const char *label = blocking->parent;
    const struct subject *cause = find_subject(trial, exhibit, label);
    int named = (int)blocking->labels.count;
    int doomed = 0;

    if (!cause)
        return;
    MAP_EACH (struct subject *, job, &trial->story->subjects)
        doomed += is_doomed_by(*job, cause);
    if (blocking->count > doomed || blocking->count < named + blocking->is_partial ||
        (!blocking->is_partial && blocking->count != named))
        object(trial, exhibit, "counts %d jobs under %s, and names %d; %d are doomed",
               blocking->count, label, named, doomed);
    for (int i = 0; i < named; i++) {
        const struct subject *job = find_subject(trial, exhibit, blocking->labels.items[i]);

        if (!job)
            continue;

        const struct fact *cancel = job->facts[KIND_CANCELLED];
        bool is_cancelled = cancel && cancel->at <= exhibit->letter->posted_at;

        if (!is_doomed_by(job, cause) || (blocking->are_cancelled && !is_cancelled))
            object(trial, exhibit, "claims that %s %s %s", label,
                   blocking->are_cancelled ? "cancelled" : "blocks", job->label);
        if (!may_know(trial->story, exhibit->letter, job, cause))
            object(trial, exhibit, "names %s, which is not for this reader", job->label);
        if (job->owner != cause->owner && strings_contain(&blocking->to_cancel, job->label))
            object(trial, exhibit, "offers to cancel %s, which is another owner's", job->label);
        note_naming(trial, job->facts[KIND_STUCK], WAY_BLOCKED, exhibit);
        note_naming(trial, cancel, WAY_BLOCKED, exhibit);
    }
}

void judge_letter(struct trial *trial, struct exhibit *exhibit)
{
    const struct reading *reading = &exhibit->reading;
    const struct letter *letter = exhibit->letter;
    int count = 0;

    if (reading->unreadable)
        object(trial, exhibit, "has words that the reader does not know: %s", reading->unreadable);
    if (letter->owner != NOBODY && audience_is_off(trial->story, letter->owner, letter->posted_at))
        object(trial, exhibit, "goes to %s, whose alerts are off", owner_names[letter->owner]);
    for (const struct listing *listing = reading->listings; listing; listing = listing->next)
        count += judge_listing(trial, exhibit, listing);
    for (const struct summary *summary = reading->summaries; summary; summary = summary->next) {
        judge_summary(trial, exhibit, summary);
        count++;
    }
    for (struct run_summary *summary = reading->run_summaries; summary; summary = summary->next) {
        judge_run_summary(trial, exhibit, summary);
        count++;
    }
    for (const struct blocking *blocking = reading->blockings; blocking; blocking = blocking->next)
        judge_blocking(trial, exhibit, blocking);
    note_hosts(trial, exhibit);
    if (reading->count != UNKNOWN && reading->count != count)
        object(trial, exhibit, "has %d events by its title, and tells of %d", reading->count,
               count);
}

void judge_owners(struct trial *trial, const struct exhibit *exhibit)
{
    const struct reading *reading = &exhibit->reading;
    int owners = 0;

    for (int owner = 0; owner < OWNER_COUNT; owner++) {
        int events = exhibit->events_of_owner[owner];
        bool may_mention = (exhibit->may_mention & BIT(owner)) &&
                           !audience_is_off(trial->story, owner, exhibit->letter->posted_at);

        owners += events > 0;
        if ((reading->counts_owners && reading->events_of_owner[owner] != events) ||
            (reading->owner != NOBODY && reading->owner != owner && events > 0))
            object(trial, exhibit, "hides or miscounts the %d events of %s", events,
                   owner_names[owner]);
        if ((reading->mentions & BIT(owner)) && !may_mention)
            object(trial, exhibit, "must not mention %s", owner_names[owner]);
    }
    if (reading->owner_count != UNKNOWN && reading->owner_count != owners)
        object(trial, exhibit, "counts %d owners, and has %d", reading->owner_count, owners);
}
