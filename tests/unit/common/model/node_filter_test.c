/* A filter's globs stand for exactly the hosts that its host list names. */
#include "common/model/hostlist.h"

#include "support/sandbox.h"
#include "support/test_main.h"

static bool add_host_cb(void *hosts, const char *host)
{
    map_get(hosts, span_of(host), 0);
    return false;
}

START_TEST(a_range_matches_what_it_expands_to)
{
    unsigned seed = (unsigned)_i;
    int width = rand_r(&seed) % 5;
    int first = rand_r(&seed) % 3 ? rand_r(&seed) % 1200 : 0;
    int last = first + rand_r(&seed) % 1200;
    const char *list = sandbox_format("r[9-10]n[%0*d-%d,2999]x", width, first, last);
    struct strings items = {0};
    struct map hosts = {0};

    strings_add(&items, list);
    hostlist_each(list, add_host_cb, &hosts);
    ck_assert_int_eq(hostlist_count(list), (int64_t)map_count(&hosts));

    struct node_filter filter = node_filter_create(&items);

    ck_assert_uint_lt(map_count(&filter.included.by_prefix), 20);
    for (int i = 0; i < 3000 * 4; i++) {
        char host[32];

        snprintf(host, sizeof(host), "r10n%0*dx", 1 + i % 4, i / 4);
        if (node_filter_passes(&filter, (const char *[]){host}, 1) !=
            (map_find(&hosts, span_of(host)) != NULL))
            ck_abort_msg("%s is misjudged by %s", host, list);
    }
    node_filter_free(&filter);
    strings_free(&items);
    map_free(&hosts);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("node_filter");

    tcase_add_loop_test(sandbox_add_case(suite, "node_filter"), a_range_matches_what_it_expands_to,
                        0, 40);
    return suite;
}
