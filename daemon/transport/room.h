/* room.h - how many requests may be under way, and whose. Pure, but for room_size.
 *
 * Each request holds file descriptors, which the watches, the state and the socket need too. A
 * request that hangs holds them until its timeout, so no kind of request may fill the room:
 * destinations that fail share a quarter of it, and those that were never tried a half. Within
 * that, the requests to one server take at most half of what the others leave. */
#pragma once

#include "common/base/map.h"
#include "daemon/settings/settings.h"

/* What is known of a destination. */
enum standing {
    STANDING_HEALTHY,
    STANDING_UNTRIED,
    STANDING_FAILING,
    STANDING_COUNT,
};

/* Where one request counts. */
struct seat {
    enum standing standing;
    int64_t crowd; /* the same for requests of one standing and type to one server */
};

/* Set `size` in a zeroed one. */
struct room {
    int64_t size;
    int64_t taken[STANDING_COUNT];
    struct map crowds; /* the number of seats that each has taken */
};

/* The requests that this process's limit on open files allows, beside that many watches. */
int64_t room_size(size_t watch_count);

struct seat room_seat_for(const struct destination_settings *destination, enum standing standing);
bool room_admits(const struct room *room, struct seat seat);
void room_take(struct room *room, struct seat seat);
void room_free(struct room *room);
