/* group.h - what every kind of group shares: its key, its quiet hours, and joining it. */
#pragma once

#include "daemon/deliver/current_cycle.h"
#include "daemon/store/deliveries.h"

/* The longest that a failure waits for a summary: a little under an hour, so that the summary has
 * arrived by then. */
#define SUMMARY_WAIT_MS (HOUR_MS - 30 * SECOND_MS)

/* Low ranks are sent first. An owner's groups add their place in the window, so owners take turns.
 */
enum group_rank {
    RANK_ALONE = 0,
    RANK_FAILURE = 1,
    RANK_SUMMARY = 100, /* after the first failure, should that still wait */
    RANK_WARNING = 200,
    RANK_PROGRESS = 1000,
};

/* The latest group of the key, which may be in a message already; or else a blank one that has the
 * key. Its text lives until the cycle ends. */
struct delivery_group group_latest(struct cycle *cycle, enum group_kind kind,
                                   const char *destination, const char *route, const char *key);
/* True if it holds deliveries, and is in no message. */
bool group_is_waiting(const struct delivery_group *group);
/* Turns it into the next group of its key, which goes on from its counts. */
void group_renew(struct delivery_group *group);

/* For a kind whose groups several routes may share: the route's name if it has quiet hours, else
 * "".
 */
const char *group_shared_route(const struct route_settings *route);
bool group_is_quiet_now(const struct cycle *cycle, const struct route_settings *route);
/* True if quiet hours keep the group waiting for longer than they would an event of that route. */
bool group_is_quiet_for_longer(const struct cycle *cycle, const struct delivery_group *group,
                               const char *route);

/* Sets when it is ready. It is due then, or else when the quiet hours of that moment end. */
void group_schedule(const struct cycle *cycle, struct delivery_group *group, int64_t ready_ms);
/* Works out again when quiet hours end. Call it after a start, a reload or a step of the clock. */
void group_reschedule_quiet(struct cycle *cycle);

/* Saves the group, and the delivery in it. */
void group_add(struct cycle *cycle, struct delivery_group *group, struct delivery *delivery);
/* A saved group whose deliveries are placed again at `due_ms`, those of low `rank` first. */
struct delivery_group group_create_held(struct cycle *cycle, const char *destination,
                                        int64_t due_ms, int64_t rank);
