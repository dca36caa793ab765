#include "unit/message_model/audience.h"

enum {
    PERSONAL_PLACES = BIT(MAIL) | BIT(POST),
    NO_ROUTE = MAX_ROUTES,
};

/* One event, and the settings and wishes of its moment. */
struct hearing {
    const struct story *story;
    const struct edition *edition;
    const struct fact *fact;
    enum kind kind;
    int via;               /* NOBODY if the owner has chosen none */
    unsigned chosen_kinds; /* 0 if the owner has chosen none */
    bool is_awaited;
    struct audience audience;
};

/* What an event does not have is UNKNOWN, which only a negated key lets pass. */
static bool key_passes(struct key key, int value)
{
    return key.value == UNKNOWN || (key.value == value) != key.is_negated;
}

static int exit_code_of(const struct fact *fact)
{
    if (!fact->subject->id || fact->subject->tasks)
        return UNKNOWN;
    return fact->kind == KIND_FAILED ? fact->subject->exit_code : 0;
}

static bool keys_pass(const struct selection *selection, const struct fact *fact)
{
    return key_passes(selection->owner, fact->subject->owner) &&
           key_passes(selection->partition, fact->subject->partition) &&
           key_passes(selection->exit_code, exit_code_of(fact));
}

/* People get a planned end only from a list that names its event. */
static bool list_takes(unsigned kinds, const struct fact *fact, enum kind kind, int place)
{
    bool is_planned = kind == KIND_TIMEOUT && fact->subject->is_planned;

    return (kinds & BIT(kind)) && (!is_planned || place == HOOK || (kinds & NAMES_THE_TIMEOUT));
}

/* Every array of a story lasts for more than an hour. */
static bool is_good_news(const struct fact *fact)
{
    const struct subject *job = fact->subject;

    for (int number = 0; job->tasks && number < job->seen_count; number++)
        if (!job->tasks[number]->facts[KIND_COMPLETED] ||
            job->tasks[number]->facts[KIND_WITH_ERRORS])
            return false;
    return !job->array && !job->run && !job->is_short && !job->is_session && !job->is_carried_on;
}

static bool route_passes(const struct drawn_route *route, const struct fact *fact)
{
    return keys_pass(&route->selection, fact) &&
           (!route->is_for_sessions || fact->subject->is_session) &&
           (!route->is_for_good_news || is_good_news(fact));
}

static bool any_mutes(const struct drawn_mute *mutes, int count, const struct fact *fact,
                      enum kind kind, int place, int64_t at)
{
    for (const struct drawn_mute *mute = mutes; mute < mutes + count; mute++)
        if (at >= mute->starts && at < mute->until && (!mute->to || (mute->to & BIT(place))) &&
            (mute->selection.kinds & BIT(kind)) && keys_pass(&mute->selection, fact))
            return true;
    return false;
}

bool audience_is_muted(const struct story *story, const struct fact *fact, enum kind kind,
                       int place, int64_t at)
{
    const struct edition *edition = story_edition(story, at);

    return any_mutes(edition->mutes, edition->mute_count, fact, kind, place, at) ||
           any_mutes(story->command_mutes, story->command_mute_count, fact, kind, place, at);
}

bool audience_is_routed(const struct story *story, const struct subject *job, int place, int64_t at)
{
    for (const struct edition *edition = story->editions; edition <= story_edition(story, at);
         edition++)
        for (const struct drawn_route *route = edition->routes;
             route < edition->routes + edition->route_count; route++)
            if ((route->to & BIT(place)) && key_passes(route->selection.owner, job->owner) &&
                key_passes(route->selection.partition, job->partition))
                return true;
    return false;
}

bool audience_is_off(const struct story *story, int owner, int64_t at)
{
    return at >= story->wishes[owner].off_from && at < story->wishes[owner].off_until;
}

int64_t audience_quiet_until(const struct drawn_route *route, int64_t at)
{
    if (!route)
        return at;

    int64_t passed = (at - route->quiet_from + DAY) % DAY;

    return passed < route->quiet_seconds ? at - passed + route->quiet_seconds : at;
}

static bool may_reach(const struct hearing *hearing, int place)
{
    const struct fact *fact = hearing->fact;
    int owner = fact->subject->owner;

    if (audience_is_muted(hearing->story, fact, hearing->kind, place, fact->at))
        return false;
    if (!is_personal(place))
        return true;
    if (owner == NOBODY || audience_is_off(hearing->story, owner, fact->at))
        return false;
    return hearing->is_awaited || !hearing->chosen_kinds ||
           list_takes(hearing->chosen_kinds, fact, hearing->kind, place);
}

/* The first route to a place decides, unless it is in its quiet hours and a later one is not. */
static void send_by(struct hearing *hearing, int number, int place)
{
    const struct drawn_route *route = number == NO_ROUTE ? NULL : &hearing->edition->routes[number];
    const struct fact *fact = hearing->fact;
    int owner = fact->subject->owner;

    if (is_personal(place) && hearing->via != NOBODY)
        place = hearing->via;

    struct debt *debt = &hearing->audience.debts[place];
    bool is_sooner = audience_quiet_until(debt->route, fact->at) > fact->at &&
                     audience_quiet_until(route, fact->at) == fact->at;

    if (!may_reach(hearing, place) || (debt->duty == DUTY_TO_TELL && !is_sooner))
        return;
    *debt = (struct debt){DUTY_TO_TELL, route, .route_number = number};
    debt->mentions = route && route->mentions && owner != NOBODY && fact->kind != KIND_CANCELLED &&
                     !audience_is_off(hearing->story, owner, fact->at);
}

static int first_personal(unsigned places)
{
    return places & BIT(MAIL) ? MAIL : POST;
}

/* The first route that writes to this owner, of any event; or NULL. */
static const struct drawn_route *find_personal_route(const struct hearing *hearing)
{
    for (int i = 0; i < hearing->edition->route_count; i++) {
        const struct drawn_route *route = &hearing->edition->routes[i];

        if ((route->to & PERSONAL_PLACES) &&
            key_passes(route->selection.owner, hearing->fact->subject->owner))
            return route;
    }
    return NULL;
}

/* `me events` replaces the events of the routes that write to the owner, and keeps their other
 * keys. An owner to whom no route writes gets what they chose, or failures if they chose only a
 * way. */
static void send_as_chosen(struct hearing *hearing)
{
    unsigned kinds = hearing->chosen_kinds;

    if (!find_personal_route(hearing)) {
        if (!kinds && hearing->via != NOBODY)
            kinds = FAILURES;
        if (list_takes(kinds, hearing->fact, hearing->kind, MAIL))
            send_by(hearing, NO_ROUTE, MAIL);
        return;
    }
    for (int i = 0;
         i < hearing->edition->route_count && list_takes(kinds, hearing->fact, hearing->kind, MAIL);
         i++) {
        const struct drawn_route *route = &hearing->edition->routes[i];

        if ((route->to & PERSONAL_PLACES) && keys_pass(&route->selection, hearing->fact)) {
            send_by(hearing, i, first_personal(route->to));
            return;
        }
    }
}

/* An awaited end goes where the routes have sent it first, or else where they write to its owner.
 */
static void send_awaited(struct hearing *hearing, int first_routed)
{
    const struct drawn_route *route = find_personal_route(hearing);
    int place = route ? first_personal(route->to) : MAIL;

    if (first_routed != NOBODY)
        place = first_routed;
    if (hearing->via != NOBODY)
        place = hearing->via;
    if (may_reach(hearing, place))
        hearing->audience.debts[place] = (struct debt){DUTY_TO_TELL, .route_number = NO_ROUTE,
                                                       .is_awaited = true, .mentions = true};
}

static int personal_place_of(const struct audience *audience)
{
    for (int place = MAIL; place <= POST; place++)
        if (audience->debts[place].duty == DUTY_TO_TELL)
            return place;
    return NOBODY;
}

/* A task that fails and is requeued has had the end that was awaited. */
static bool is_awaited_end(const struct fact *fact)
{
    const struct subject *subject = fact->subject;
    bool is_second_end = fact->kind == KIND_COMPLETED && subject->facts[KIND_FAILED];

    return subject->is_awaited && (BIT(fact->kind) & (ENDS | BIT(KIND_ARRAY_FINISHED))) &&
           !is_second_end;
}

static struct audience audience_of(const struct story *story, const struct fact *fact,
                                   enum kind kind)
{
    struct hearing hearing = {story,         story_edition(story, fact->at),    fact, kind,
                              .via = NOBODY, .is_awaited = is_awaited_end(fact)};
    int owner = fact->subject->owner;
    int first_routed = NOBODY;

    if (owner != NOBODY && fact->at >= story->wishes[owner].via_from)
        hearing.via = story->wishes[owner].via;
    if (owner != NOBODY && fact->at >= story->wishes[owner].kinds_from)
        hearing.chosen_kinds = story->wishes[owner].kinds;
    for (int i = 0; i < hearing.edition->route_count; i++) {
        const struct drawn_route *route = &hearing.edition->routes[i];

        if (!route_passes(route, fact))
            continue;
        for (int place = 0; place < PLACE_COUNT; place++)
            if ((route->to & BIT(place)) && list_takes(route->selection.kinds, fact, kind, place))
                send_by(&hearing, i, place);
        if (first_routed == NOBODY)
            first_routed = personal_place_of(&hearing.audience);
    }
    send_as_chosen(&hearing);
    if (first_routed == NOBODY)
        first_routed = personal_place_of(&hearing.audience);
    if (hearing.is_awaited)
        send_awaited(&hearing, first_routed);
    return hearing.audience;
}

static bool is_summarised(const struct debt *debt)
{
    return debt->duty == DUTY_TO_TELL && !(debt->route && debt->route->each_task);
}

/* People hear only of an array's first start by each route. */
static void skip_later_start(struct audience *all, const struct fact *fact)
{
    const struct subject *array = fact->subject->array;

    for (int place = 0; place < HOOK; place++) {
        struct debt *debt = &all[fact->index].debts[place];

        for (int number = 0; number < fact->subject->first_task && is_summarised(debt); number++) {
            const struct debt *earlier =
                &all[array->tasks[number]->facts[KIND_STARTED]->index].debts[place];

            if (is_summarised(earlier) && earlier->route_number == debt->route_number)
                *debt = (struct debt){DUTY_NOT_TO_TELL};
        }
    }
}

/* True if the channel hears of a node's failure at about the time of the fact. */
static bool hears_of_node_failure(const struct story *story, const struct audience *all,
                                  const struct fact *fact, int place)
{
    for (size_t i = 0; i < story->fact_count; i++) {
        const struct fact *other = story->facts[i];

        if ((other->kind == KIND_NODE_DOWN || other->kind == KIND_NODE_FAIL) &&
            llabs(other->at - fact->at) <= 70 && all[i].debts[place].duty == DUTY_TO_TELL)
            return true;
    }
    return false;
}

/* A channel that would hear of a job's death by a node may be shown its requeue beside a failure.
 */
static void allow_requeue(const struct story *story, struct audience *all, const struct fact *fact)
{
    struct audience if_killed = audience_of(story, fact, KIND_NODE_FAIL);

    for (int place = TEAM; place <= CHAT; place++) {
        struct debt *debt = &all[fact->index].debts[place];

        if (debt->duty == DUTY_NOT_TO_TELL && if_killed.debts[place].duty == DUTY_TO_TELL &&
            !audience_is_muted(story, fact, fact->kind, place, fact->at) &&
            hears_of_node_failure(story, all, fact, place))
            debt->duty = DUTY_MAY_TELL;
    }
}

struct audience *audience_of_story(const struct story *story)
{
    struct audience *all = xcalloc(story->fact_count, sizeof(*all));

    for (size_t i = 0; i < story->fact_count; i++) {
        const struct fact *fact = story->facts[i];

        if (fact->kind != KIND_WAITING)
            all[i] = audience_of(story, fact, fact->kind);
        if (fact->kind == KIND_STARTED && fact->subject->array)
            skip_later_start(all, fact);
    }
    for (size_t i = 0; i < story->fact_count; i++)
        if (story->facts[i]->kind == KIND_REQUEUED && story->facts[i]->subject->is_requeued_by_node)
            allow_requeue(story, all, story->facts[i]);
    return all;
}
