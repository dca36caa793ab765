/* Whatever row event_kinds.def has can be named in a route, and belongs to its group. */
#include "common/model/event_kind.h"

#include "support/sandbox.h"
#include "support/test_main.h"

START_TEST(a_kind_is_named_alone_and_through_its_group)
{
    const struct event_kind_row *row = &event_kinds[_i];
    bool routed = row->group != GROUP_UNROUTED;
    struct error err;
    int64_t set = 0;

    ck_assert_int_eq(event_set_parse(row->name, &set, &err), routed ? 0 : -1);
    ck_assert_int_eq(set, routed ? EVENT_BIT(_i) : 0);
    ck_assert_int_eq(event_set_parse("all", &set, &err), 0);
    ck_assert_int_eq((set & EVENT_BIT(_i)) != 0, routed);
    ck_assert(event_set_of_group(row->group) & EVENT_BIT(_i));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("event_kind");

    tcase_add_loop_test(sandbox_add_case(suite, "event_kind"),
                        a_kind_is_named_alone_and_through_its_group, 0, EVENT_KIND_COUNT);
    return suite;
}
