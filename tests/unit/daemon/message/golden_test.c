/* Every alert of every recorded capture, word for word. After a change of wording, run this with
 * UPDATE_GOLDEN=1, and read the difference in tests/golden as the job's owner would. */
#include <glob.h>
#include <stdio.h>

#include "common/base/files.h"
#include "common/base/map.h"
#include "common/capture/stream.h"
#include "daemon/jobs/memory_store.h"
#include "daemon/jobs/tracker.h"
#include "daemon/message/alert.h"
#include "daemon/message/event_json.h"
#include "daemon/message/message.h"
#include "support/test_main.h"

enum {
    OBSERVED_AT = 1756107697, /* 2025-08-25T07:41:37Z */
    MAX_FILE_BYTES = 16 * 1024 * 1024,
};

struct replay {
    struct tracker tracker;
    struct map jobs;
};

static void raise_cb(void *context, const struct event *event)
{
    event_list_add(context, event);
}

static void snapshot_cb(void *context, const struct snapshot *snapshot, bool repeated)
{
    struct replay *replay = context;
    struct job *job = map_find(&replay->jobs, span_of(snapshot->job_id));

    if (!job) {
        job = map_get(&replay->jobs, span_of(snapshot->job_id), sizeof(*job));
        *job = job_blank();
    }
    tracker_observe(&replay->tracker, job, snapshot, repeated);
}

static struct event_list events_of(const char *path)
{
    static const struct thresholds thresholds = {.memory_percent = 90,
                                                 .time_percent = 90,
                                                 .vanished_after_ms = 10 * MINUTE_MS,
                                                 .idle_after_ms = 30 * MINUTE_MS,
                                                 .hung_after_ms = 5 * MINUTE_MS,
                                                 .node_owners = 3,
                                                 .node_runtime_ms = 5 * MINUTE_MS,
                                                 .node_window_ms = 30 * MINUTE_MS};
    struct event_list events = {0};
    struct tracker_store store = memory_store_create();
    struct replay replay = {.tracker = {store, &thresholds, "default", OBSERVED_AT, raise_cb,
                                        .raise_context = &events}};
    struct stream *stream = stream_create();
    struct buffer file = {0};

    ck_assert_int_eq(files_read(path, 0, MAX_FILE_BYTES, &file, &(struct stat){0}), 0);
    stream_begin(stream, (struct parser_sink){.snapshot = snapshot_cb, .context = &replay},
                 STREAM_START);
    stream_write(stream, (struct span){file.data, file.data + file.length}, ENDING_SETTLED);

    map_free(&replay.jobs);
    stream_destroy(stream);
    buffer_free(&file);
    memory_store_destroy(&store);
    return events;
}

static char *alerts_of(const char *path)
{
    struct event_list events = events_of(path);
    struct buffer out = {0};

    for (size_t i = 0; i < events.count; i++) {
        struct message message = alert_compose(events.items[i], false);
        char *text = message_text(&message, false);

        buffer_add_item(&out, "\n", text);
        free(text);
        message_free(&message);
    }
    event_list_free(&events);
    return buffer_take(&out);
}

static void check_capture(const char *path)
{
    char *golden_path = xasprintf(SOURCE_DIR "/tests/golden%s", path + strlen(CAPTURES_DIR));
    char *alerts = alerts_of(path);
    struct buffer golden = {0};

    if (getenv("UPDATE_GOLDEN")) {
        FILE *file = fopen(golden_path, "w");

        ck_assert_ptr_nonnull(file);
        fputs(alerts, file);
        fclose(file);
    }
    ck_assert_msg(files_read(golden_path, 0, MAX_FILE_BYTES, &golden, &(struct stat){0}) == 0,
                  "cannot read %s", golden_path);
    ck_assert_msg(strcmp(alerts, buffer_text(&golden)) == 0, "%s differs from:\n%.3000s",
                  golden_path, alerts);
    buffer_free(&golden);
    free(alerts);
    free(golden_path);
}

static const char *const patterns[] = {
    CAPTURES_DIR "/site/*.txt", CAPTURES_DIR "/slurm-22.05/*.txt", CAPTURES_DIR "/misread/*.txt"};

START_TEST(each_capture_gives_its_golden_alerts)
{
    glob_t found;

    ck_assert_int_eq(glob(patterns[_i], 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check_capture(found.gl_pathv[i]);
    globfree(&found);
}
END_TEST

START_TEST(the_documented_event_object_comes_out_field_for_field)
{
    static const char documented[] =
        "{\"event\":\"failed\",\"cluster\":\"default\",\"job_id\":\"242645\",\"subject\":null,"
        "\"observed_at\":\"2025-08-25T07:41:37Z\",\"array_job_id\":null,\"array_task_id\":null,"
        "\"restarts\":0,\"name\":\"lm-finetune\",\"user\":\"usrone001\",\"account\":\"nlpgroup\","
        "\"partition\":\"a100\",\"qos\":\"nlpgroup\",\"nodes\":\"srvrocgpu010\","
        "\"state\":\"FAILED\",\"previous_state\":\"RUNNING\",\"reason\":\"NonZeroExitCode\","
        "\"exit_code\":1,\"signal\":0,\"submitted_at\":\"2025-08-25T08:24:19\","
        "\"started_at\":\"2025-08-25T09:40:33\",\"ended_at\":\"2025-08-25T09:41:10\","
        "\"zone\":\"SAST\",\"wait_seconds\":4574,\"run_seconds\":37,\"limit_seconds\":172800,"
        "\"cpus\":4,\"gpus\":2,\"memory_bytes\":38344327168,\"peak_memory_bytes\":2791728742,"
        "\"command\":\"/home/usrone001/thesis/lm/scripts/launch_finetune.sh\","
        "\"work_dir\":\"/home/usrone001/thesis/lm\","
        "\"stdout\":\"/home/usrone001/thesis/lm/slurm-242645.out\","
        "\"stderr\":\"/home/usrone001/thesis/lm/slurm-242645.out\","
        "\"interactive\":false,\"cancelled_by\":null,\"cpu_seconds\":null,\"gpu_percent\":null,"
        "\"peak_gpu_memory_bytes\":null,\"read_bytes\":2038131226,\"written_bytes\":1539890,"
        "\"workflow\":null,\"cause\":\"exit_code\",\"planned\":false,\"facts\":{},"
        "\"summary\":\"lm-finetune (242645) exited with code 1 after 37s\",\"hints\":["
        "\"Waited 1h 16m in the queue.\"]}";
    struct event_list events = events_of(CAPTURES_DIR "/site/242645.txt");
    const struct event *failed = events.items[events.count - 1];
    json_t *object = event_to_json(failed, false);
    struct seen_job seen = event_job(failed);
    json_t *job = job_to_json(&seen);

    ck_assert_str_eq(json_string_value(json_object_get(object, "id")),
                     hash128_hex(&failed->id).text);
    json_object_del(object, "id");

    char *text = json_dumps(object, JSON_COMPACT);

    ck_assert_str_eq(text, documented);
    json_object_del(object, "event");
    json_object_del(object, "planned");
    json_object_del(object, "summary");
    json_object_del(object, "cause");
    json_object_del(object, "facts");
    json_object_del(object, "hints");
    ck_assert(json_equal(object, job));
    free(text);
    json_decref(job);
    json_decref(object);
    event_list_free(&events);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("golden");
    TCase *tests = tcase_create("golden");

    tcase_add_loop_test(tests, each_capture_gives_its_golden_alerts, 0, ROWS(patterns));
    tcase_add_test(tests, the_documented_event_object_comes_out_field_for_field);
    suite_add_tcase(suite, tests);
    return suite;
}
