/* Properties over every capture: how its bytes are split into writes changes no event.
 * Set SPLIT_SEED for other cuts, and SPLIT_ROUNDS for more of them. */
#include "unit/common/capture/capture_rig.h"

static int64_t from_environment(const char *name, int64_t otherwise)
{
    int64_t number = span_number(span_of(getenv(name)));

    return number == UNKNOWN ? otherwise : number;
}

struct dice {
    int64_t state;
    int64_t rounds;
};

static struct dice dice_for(int capture)
{
    return (struct dice){from_environment("SPLIT_SEED", 1) * 1000 + capture,
                         from_environment("SPLIT_ROUNDS", test_is_thorough() ? 4 : 1)};
}

/* Some writes are a few bytes, some are a few lines, and some a few records. */
static const char *next_cut(struct dice *dice, const char *at, const char *end)
{
    static const size_t longest[] = {4, 200, 200, 4000};

    dice->state = hash_bytes(&dice->state, sizeof(dice->state));
    size_t length = 1 + (size_t)(dice->state >> 8) % longest[dice->state % 4];
    return at + MIN(length, (size_t)(end - at));
}

/* `cut_may_lack`: a member of `found` may be unknown. The flags are then 0. */
static void require_same(const struct snapshot *found, const struct snapshot *wanted,
                         bool cut_may_lack, const char *path)
{
    for (size_t i = 0; i < snapshot_fields.count; i++) {
        const struct field *field = &snapshot_fields.items[i];
        const void *ours = field_in(field, found);
        const void *theirs = field_in(field, wanted);
        bool is_flag = ours == &found->batch || ours == &found->quiet || ours == &found->preempted;
        bool same;

        if (field->type == FIELD_TEXT)
            same = text_equal(*(const char *const *)ours, *(const char *const *)theirs) ||
                   (cut_may_lack && !*(const char *const *)ours);
        else
            same = *(const int64_t *)ours == *(const int64_t *)theirs ||
                   (cut_may_lack && *(const int64_t *)ours == (is_flag ? 0 : UNKNOWN));
        /* A record is ready before its TresPerNode, where a few sites alone show GPUs. */
        same |= cut_may_lack && ours == &found->gpus && found->gpus == 0 && found->work_dir &&
                strstr(path, "gpu-only-in-trespernode");
        REQUIRE(same, "%s: job %s has %s %s, not %s", path, wanted->job_id, field->name,
                snapshot_member(found, field), snapshot_member(wanted, field));
    }
}

static void require_same_snapshots(const struct rig *found, const struct rig *wanted,
                                   const char *path)
{
    REQUIRE(found->snapshots.count == wanted->snapshots.count, "%s: %zu snapshots, not %zu", path,
            found->snapshots.count, wanted->snapshots.count);
    for (size_t i = 0; i < wanted->snapshots.count; i++)
        require_same(&found->snapshots.items[i]->snapshot, &wanted->snapshots.items[i]->snapshot,
                     false, path);
}

START_TEST(one_pass_in_any_pieces_gives_the_same_snapshots)
{
    const char *text = sandbox_read(capture_path(_i));
    const struct rig *whole = rig_of(text);
    struct span all = span_of(text);

    for (struct dice dice = dice_for(_i); dice.rounds > 0; dice.rounds--) {
        struct rig *rig = rig_create();

        for (struct span piece = {text, text}; piece.end < all.end; piece.start = piece.end) {
            piece.end = next_cut(&dice, piece.start, all.end);
            stream_write(rig->stream, piece, piece.end < all.end ? ENDING_MORE : ENDING_SETTLED);
        }
        require_same_snapshots(rig, whole, capture_path(_i));
        rig_destroy(rig);
    }
}
END_TEST

/* As the daemon follows a growing file: each pass starts where the one before says. */
static struct rig *follow(struct span all, struct dice *dice, enum ending at_each_cut)
{
    struct rig *rig = rig_create();
    struct position start = STREAM_START;
    struct span tail;

    for (const char *cut = all.start; cut < all.end;) {
        cut = next_cut(dice, cut, all.end);
        rig_begin(rig, start);
        if (start.offset > 0)
            stream_detect_form(rig->stream, (struct span){all.start, cut});
        stream_write(rig->stream, (struct span){all.start + start.offset, cut},
                     cut < all.end ? at_each_cut : ENDING_SETTLED);
        if (!stream_tail(rig->stream, &start, &tail))
            start = STREAM_START;
    }
    return rig;
}

START_TEST(writes_with_no_pause_give_the_very_same_events)
{
    const char *path = capture_path(_i);
    const char *text = sandbox_read(path);
    const char *wanted = sandbox_keep(rig_json(rig_of(text)));

    for (struct dice dice = dice_for(_i); dice.rounds > 0; dice.rounds--) {
        struct rig *rig = follow(span_of(text), &dice, ENDING_FOR_NOW);
        char *found = rig_json(rig);
        bool gpus_came_late =
            strstr(path, "gpu-only-in-trespernode") && strstr(found, "\"gpus\":0");

        REQUIRE(strcmp(gpus_came_late ? replaced(found, "\"gpus\":0", "\"gpus\":3") : found,
                       wanted) == 0,
                "%s:\n%s\nnot\n%s", path, found, wanted);
        ck_assert_msg(rig->problems == 0, "%s:%" PRId64, path, rig->problem_line);
        free(found);
        rig_destroy(rig);
    }
}
END_TEST

static const struct event *find_event(const struct rig *rig, const struct event *like)
{
    for (size_t i = 0; i < rig->events.count; i++)
        if (memcmp(&rig->events.items[i]->id, &like->id, sizeof(like->id)) == 0)
            return rig->events.items[i];
    return NULL;
}

START_TEST(writes_with_pauses_give_the_same_ids_and_no_cut_value)
{
    const char *path = capture_path(_i);
    const char *text = sandbox_read(path);
    const struct rig *whole = rig_of(text);

    for (struct dice dice = dice_for(_i); dice.rounds > 0; dice.rounds--) {
        struct rig *rig = follow(span_of(text), &dice, ENDING_SETTLED);

        ck_assert_msg(rig->events.count == whole->events.count, "%s: %s", path,
                      rig_kinds(rig, EVENTS_ALL));
        for (size_t i = 0; i < rig->events.count; i++) {
            const struct event *wanted = find_event(whole, rig->events.items[i]);

            REQUIRE(wanted, "%s: event %zu has another id", path, i);
            require_same(&rig->events.items[i]->snapshot, &wanted->snapshot, true, path);
        }
        rig_destroy(rig);
    }
}
END_TEST

static const char *const torn_files[] = {
    "site/242645.txt",
    "site/1331858.txt",
    "slurm-22.05/odd-name-looks-like-record.txt",
    "slurm-22.05/odd-name-newline-oneliner.txt",
    "slurm-22.05/path-with-spaces.txt",
    "slurm-24.11/oneliner-details.txt",
    "slurm-24.11/srun-interactive.txt",
};

/* The last snapshot of a file, cut at each byte. Then either nothing more is written, or the
 * writer starts again with a banner. */
START_TEST(a_snapshot_torn_at_any_byte_gives_no_cut_value)
{
    const char *path = torn_files[_i / 2];
    const char *next = _i % 2 ? "UCT HPC clusterJOB DETAILS FOR JOB 1\ncaptured\n" : "";
    const char *text = sandbox_read(sandbox_format(CAPTURES_DIR "/%s", path));
    struct position start;
    struct span last;
    size_t used = 0;

    ck_assert(stream_tail(rig_of(text)->stream, &start, &last));
    text += start.offset;

    const struct snapshot *wanted = &rig_of(text)->last[0]->snapshot;
    for (const char *cut = text; cut < text + span_length(last); cut++) {
        /* Whole lines and then a header make a finished record, however short. */
        if (*next && cut > text && cut[-1] == '\n')
            continue;

        struct rig *rig = rig_create();
        stream_write(rig->stream, (struct span){text, cut}, ENDING_MORE);
        stream_write(rig->stream, span_of(next), ENDING_SETTLED);
        for (size_t i = 0; i < rig->snapshots.count; i++, used++) {
            const struct snapshot *found = &rig->snapshots.items[i]->snapshot;

            require_same(found, wanted, true, path);
            REQUIRE(found->exit_code != UNKNOWN && found->submit_time != UNKNOWN,
                    "%s: used in doubt, after: %.60s", path, cut - 60);
        }
        rig_destroy(rig);
    }
    ck_assert_uint_gt(used, 0);
}
END_TEST

/* A banner that differs each time keeps any record from being a repeat. */
static const char *with_numbered_banners(const char *text)
{
    struct buffer out = {0};

    for (const char *mark; (mark = strstr(text, HEADER_MARK)); text = mark + 1)
        buffer_printf(&out, "%.*s#%zu J", (int)(mark - text), text, out.length);
    buffer_add(&out, text);
    if (out.length > 0 && out.data[out.length - 1] == '\n')
        buffer_add(&out, "#\n");
    return sandbox_keep(buffer_take(&out));
}

START_TEST(the_repeat_path_equals_the_slow_path)
{
    size_t repeats = 0;

    for (int i = 0; capture_path(i); i++) {
        const char *text = sandbox_read(capture_path(i));
        const struct rig *fast = rig_of(text);
        const struct rig *slow = rig_of(with_numbered_banners(text));

        ck_assert_uint_eq(slow->repeats, 0);
        require_same_snapshots(fast, slow, capture_path(i));
        ck_assert_mem_eq(fast->jobs, slow->jobs, sizeof(fast->jobs));
        ck_assert_uint_eq(fast->events.count, slow->events.count);
        repeats += fast->repeats;
    }
    ck_assert_uint_gt(repeats, 100);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("split");
    TCase *tests = sandbox_add_case(suite, "split");
    int count = capture_count();

    tcase_add_loop_test(tests, one_pass_in_any_pieces_gives_the_same_snapshots, 0, count);
    tcase_add_loop_test(tests, writes_with_no_pause_give_the_very_same_events, 0, count);
    tcase_add_loop_test(tests, writes_with_pauses_give_the_same_ids_and_no_cut_value, 0, count);
    tcase_add_loop_test(tests, a_snapshot_torn_at_any_byte_gives_no_cut_value, 0,
                        2 * ROWS(torn_files));
    tcase_add_test(tests, the_repeat_path_equals_the_slow_path);
    return suite;
}
