/* Which values may be facts, and how they go into words. */
#include "common/model/facts.h"
#include "support/sandbox.h"
#include "support/test_main.h"

static const struct {
    enum fact_kind kind;
    const char *value;
    const char *kept;
} values[] = {
    {FACT_MODULE, "torch.distributed._shard", "torch.distributed._shard"},
    {FACT_MODULE, "hf_transfer", "hf_transfer"},
    {FACT_MODULE, "h5py", "h5py"},
    {FACT_MODULE, "a b", ""},
    {FACT_MODULE, "@channel", ""},
    {FACT_MODULE, "é", ""},
    {FACT_MODULE, "", ""},
    {FACT_PACKAGE, "org.Hs.eg.db", "org.Hs.eg.db"},
    {FACT_LIBRARY, "/opt/lib/libstdc++.so.6", "libstdc++.so.6"},
    {FACT_COMMAND, "-rf", ""},
    {FACT_COMMAND, "$(reboot)", ""},
    {FACT_ENV_MODULE, "OpenMPI/4.1.5-GCC-12.3.0", "OpenMPI/4.1.5-GCC-12.3.0"},
    {FACT_ENV_MODULE, "https://example.org/a", ""},
    {FACT_EXCEPTION, "StringIndexOutOfBoundsException", "StringIndexOutOfBoundsException"},
    {FACT_FILE, "/data/run 2/SRR1234567_1.fastq.gz", "SRR1234567_1.fastq.gz"},
    {FACT_FILE, "results/plots/", "plots"},
    {FACT_FILE, "..", ""},
    {FACT_FILE,
     "hf_"
     "abcdefghijKLMnop",
     ""},
    {FACT_FILE,
     "key.gh"
     "p_abcdefghijkl",
     ""},
    {FACT_FILE, "Zq8xT3vLk9Wm", ""},
    {FACT_FILE, "0123456789abcdef0123.json", ""},
    {FACT_FILE, "123e4567-0000-1111-2222-426614174000", ""},
    {FACT_FILE, "abcdefghijklmnopqrstuvwxyzabcdefghijklmn", ""},
    {FACT_FILE, "a.b.c.d.e.f.g.h.i.j.k.l.m.n.o.p.q.r.s.t.u.v.w.x.y.z.a.b.c.d.e.f.g", ""},
    {FACT_LINE, "212", "212"},
    {FACT_LINE, "2l2", ""},
    {FACT_SIZE, "2.00 GiB", "2.00 GiB"},
    {FACT_SIZE, "7.5 Gb", "7.5 Gb"},
    {FACT_SIZE, "2 secrets", ""},
};

START_TEST(a_fact_fits_its_kind_and_is_no_token)
{
    struct facts facts = {0};
    struct buffer text = {0};

    ck_assert_int_eq(facts_set(&facts, values[_i].kind, span_of(values[_i].value)),
                     values[_i].kept[0] != '\0');
    facts_write(&facts, &text);
    facts = facts_read(buffer_text(&text), FACTS_ALL);
    ck_assert_str_eq(facts.values[values[_i].kind], values[_i].kept);
    buffer_free(&text);
}
END_TEST

static const struct {
    const char *template;
    const char *facts;
    const char *summary;
} summaries[] = {
    {"lacks {module} in {x} {", "module:a", "lacks a in {x} {"},
    {"lacks {module}", "module:a b,package:c", "failed"},
    {"raised {exception}", "exception:E,script:a.py,line:2", "raised E at a.py line 2"},
    {NULL, "script:a.py,line:2,other:3", "failed at a.py line 2"},
    {"broke in {script}", "script:a.py,line:2", "broke in a.py"},
    {"lacks {file}", "file:a.csv", "failed"},
    {NULL, "script:a.py", "failed"},
};

START_TEST(a_summary_is_general_unless_all_its_facts_are_known)
{
    struct facts facts = facts_read(summaries[_i].facts, FACTS_SHARED);
    struct buffer out = {0};

    facts_summary(summaries[_i].template, "failed", &facts, &out);
    ck_assert_str_eq(buffer_text(&out), summaries[_i].summary);
    buffer_free(&out);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("fact_kinds");
    TCase *tests = sandbox_add_case(suite, "fact_kinds");

    tcase_add_loop_test(tests, a_fact_fits_its_kind_and_is_no_token, 0, ROWS(values));
    tcase_add_loop_test(tests, a_summary_is_general_unless_all_its_facts_are_known, 0,
                        ROWS(summaries));
    return suite;
}
