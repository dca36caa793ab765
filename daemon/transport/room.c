#include "daemon/transport/room.h"

#include <sys/resource.h>

#include "daemon/settings/url.h"

/* In file descriptors. */
enum {
    KEPT_FOR_SOCKET = 256 + 32, /* its connections, and the pipes of their queries */
    KEPT_FOR_DAEMON = 48,       /* the state, reports, look-ups of groups and a reload */
    KEPT_FOR_WATCH = 6,
    NEEDED_BY_REQUEST = 6, /* libcurl's two socket pairs, and two sockets while it connects */
};

enum {
    FEWEST_REQUESTS = 8,
    MOST_REQUESTS = 1024, /* each has a thread */
};

int64_t room_size(size_t watch_count)
{
    int64_t kept = KEPT_FOR_SOCKET + KEPT_FOR_DAEMON + (int64_t)watch_count * KEPT_FOR_WATCH;
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);

    int64_t spare = (int64_t)MIN(limit.rlim_cur, INT32_MAX) - kept;

    return MAX(MIN(spare / NEEDED_BY_REQUEST, MOST_REQUESTS), FEWEST_REQUESTS);
}

struct seat room_seat_for(const struct destination_settings *destination, enum standing standing)
{
    const char *url = destination->url ? destination->url : destination->api_url;
    int64_t server = url ? hash_bytes(url, (size_t)(url_path(url).start - url)) : 0;
    int64_t parts[] = {standing, hash_text(destination->type->name), server};

    return (struct seat){standing, hash_bytes(parts, sizeof(parts))};
}

bool room_admits(const struct room *room, struct seat seat)
{
    static const int64_t quarters[] = {
        [STANDING_HEALTHY] = 4,
        [STANDING_UNTRIED] = 2,
        [STANDING_FAILING] = 1,
    };
    const int64_t *of_crowd = map_find(&room->crowds, MAP_KEY(seat.crowd));
    int64_t left_in_share = room->size * quarters[seat.standing] / 4 - room->taken[seat.standing];
    int64_t left = room->size;

    for (enum standing standing = 0; standing < STANDING_COUNT; standing++)
        left -= room->taken[standing];
    return (of_crowd ? *of_crowd : 0) < MIN(left, left_in_share);
}

void room_take(struct room *room, struct seat seat)
{
    int64_t *of_crowd = map_get(&room->crowds, MAP_KEY(seat.crowd), sizeof(*of_crowd));

    ++*of_crowd;
    room->taken[seat.standing]++;
}

void room_free(struct room *room)
{
    map_free(&room->crowds);
}
