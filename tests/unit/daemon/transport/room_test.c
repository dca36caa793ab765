/* However many destinations hang, those of another standing or server find room. */
#include "daemon/transport/room.h"

#include <sys/resource.h>

#include "support/sandbox.h"
#include "support/test_main.h"

enum {
    SIZE = 112,
    HUNG = 400
};

static struct seat seat_at(int server, int channel, enum standing standing)
{
    static const struct type_rules type = {.name = "chat"};
    struct label url = label_printf("https://server%d.example.org/%d", server, channel);

    return room_seat_for(&(struct destination_settings){.type = &type, .url = url.text}, standing);
}

/* Returns how many found room. */
static int crowd_in(struct room *room, int servers, enum standing standing)
{
    int admitted = 0;

    for (int i = 0; i < HUNG; i++) {
        struct seat seat = seat_at(i % servers, i, standing);

        if (room_admits(room, seat)) {
            room_take(room, seat);
            admitted++;
        }
    }
    return admitted;
}

START_TEST(one_server_leaves_room_for_another)
{
    static const int admitted[] = {
        [STANDING_HEALTHY] = SIZE / 2,
        [STANDING_UNTRIED] = SIZE / 4,
        [STANDING_FAILING] = SIZE / 8,
    };
    struct room room = {.size = SIZE};

    ck_assert_int_eq(crowd_in(&room, 1, (enum standing)_i), admitted[_i]);
    for (enum standing standing = 0; standing < STANDING_COUNT; standing++) {
        ck_assert(room_admits(&room, seat_at(1, 0, standing)));
        ck_assert_int_eq(room_admits(&room, seat_at(0, 0, standing)), (int)standing != _i);
    }
    room_free(&room);
}
END_TEST

START_TEST(a_quarter_is_kept_for_the_healthy)
{
    struct room room = {.size = SIZE};

    ck_assert_int_eq(crowd_in(&room, HUNG, STANDING_FAILING), SIZE / 4);
    ck_assert_int_eq(crowd_in(&room, HUNG, STANDING_UNTRIED), SIZE / 2);
    ck_assert_int_eq(crowd_in(&room, HUNG, STANDING_HEALTHY), SIZE / 4);
    room_free(&room);
}
END_TEST

START_TEST(the_size_follows_the_limit_on_open_files)
{
    struct rlimit limit;

    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, limit.rlim_max}), 0);
    ck_assert_int_eq(room_size(1), 113);
    ck_assert_int_eq(room_size(51), 63);
    ck_assert_int_eq(room_size(500), 8);
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("room");
    TCase *tests = sandbox_add_case(suite, "room");

    tcase_add_loop_test(tests, one_server_leaves_room_for_another, 0, STANDING_COUNT);
    tcase_add_test(tests, a_quarter_is_kept_for_the_healthy);
    tcase_add_test(tests, the_size_follows_the_limit_on_open_files);
    return suite;
}
