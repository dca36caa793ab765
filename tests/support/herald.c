#include "support/herald.h"

#include <stdlib.h>
#include <string.h>

#include "support/rules.h"

enum {
    FIRST_MARKER_JOB = 900001,
    MARKERS_PER_CATCH_UP = 2,
};

static int next_marker_job = FIRST_MARKER_JOB;

struct command_result herald_command(const struct process_options *options, const char *const *args)
{
    struct process *process = process_start(options, args);
    int status = process_wait(process);

    return (struct command_result){status, process_stdout(process), process_stderr(process)};
}

void herald_configure(const char *const *pieces)
{
    const char *text = "[daemon]\nstate_dir = state\n[watch main]\ndirectory = captures\n";

    for (; *pieces; pieces++)
        text = sandbox_format("%s%s", text, *pieces);

    const char *watch = strstr(text, "backfill") ? NULL : strstr(text, "\n[watch ");

    sandbox_mkdir("captures");
    sandbox_write("jobherald.ini", "");
    for (; watch; watch = strstr(text, "\n[watch ")) {
        const char *keys = strchrnul(watch + 1, '\n');

        sandbox_append("jobherald.ini",
                       sandbox_format("%.*s\nbackfill = all", (int)(keys - text), text));
        text = keys;
    }
    sandbox_append("jobherald.ini", text);
}

struct process *herald_start_with(const struct process_options *options, const char *const *args)
{
    struct process *daemon =
        process_start(options, args ? args : ARGS("run", "-c", "jobherald.ini"));

    process_await_notification(daemon, "READY=1");
    return daemon;
}

struct process *herald_start(void)
{
    return herald_start_with(NULL, NULL);
}

int herald_catch_up(struct receiver *receiver)
{
    for (int i = 0; i < MARKERS_PER_CATCH_UP; i++) {
        int id = next_marker_job++;

        /* A node each, so that together they accuse none. */
        sandbox_write(sandbox_format("captures/%d.txt", id),
                      fake_job_snapshot(FAKE_JOB(id, .nodes = sandbox_format("marker%d", id))));
        receiver_await_job(receiver, id);
    }
    return next_marker_job - 1;
}

int herald_count_messages(struct receiver *chat)
{
    int count = receiver_accepted_count(chat);

    for (int id = FIRST_MARKER_JOB; id < next_marker_job; id++)
        count -= receiver_times_told(chat, id);
    return count;
}

void herald_copy_site(const char *folder)
{
    static const int ids[] = {SITE_FAILED, 1058747, SITE_CANCELLED, 152421, SITE_FAILED_NAMELESS};

    for (int i = 0; i < ROWS(ids); i++)
        sandbox_copy(sandbox_format(SITE_DIR "/%d.txt", ids[i]),
                     sandbox_format("%s/%d.txt", folder, ids[i]));
}

static void decref_cb(void *json)
{
    json_decref(json);
}

const json_t *herald_parse_lines(const char *text)
{
    json_t *objects = json_array();

    sandbox_defer(decref_cb, objects);
    while (*text) {
        size_t length = strcspn(text, "\n");
        json_t *object = json_loadb(text, length, JSON_REJECT_DUPLICATES, NULL);

        ck_assert_msg(json_is_object(object) && text[length], "not a line of JSON: %.300s", text);
        json_array_append_new(objects, object);
        text += length + 1;
    }
    return objects;
}

static int compare_cb(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

const char *herald_list_events(const json_t *events)
{
    const char **items = sandbox_keep(calloc(json_array_size(events) + 1, sizeof(*items)));
    const char *list = "";
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        const char *id = rules_string(event, "job_id");
        long number = strtol(id, NULL, 10);

        if (number < FIRST_MARKER_JOB || number >= next_marker_job)
            items[count++] = sandbox_format("%s:%s", id, rules_string(event, "event"));
    }
    qsort(items, count, sizeof(*items), compare_cb);
    for (size_t i = 0; i < count; i++)
        list = sandbox_format("%s%s%s", list, i > 0 ? " " : "", items[i]);
    return list;
}

const char *herald_all_told(struct receiver *hook)
{
    herald_catch_up(hook);
    return herald_list_events(receiver_events(hook));
}

const json_t *herald_find_event(const json_t *events, int job_id)
{
    const char *id = sandbox_format("%d", job_id);

    for (size_t i = 0; i < json_array_size(events); i++) {
        if (rules_string_is(json_array_get(events, i), "job_id", id))
            return json_array_get(events, i);
    }
    ck_abort_msg("job %s is not among: %s", id, herald_list_events(events));
    return NULL;
}

static const char *dump(const json_t *value)
{
    return value ? sandbox_keep(json_dumps(value, JSON_ENCODE_ANY)) : "missing";
}

void herald_assert_members(const json_t *object, const char *wanted)
{
    char *text = sandbox_keep(strdup(wanted));
    const char *name;
    json_t *value;

    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';

    json_t *members = json_loads(text, 0, NULL);

    ck_assert_msg(json_object_size(members) > 0, "not a JSON object: %s", text);
    json_object_foreach (members, name, value) {
        const json_t *found = json_object_get(object, name);

        ck_assert_msg(json_equal(found, value), "\"%s\" is %s, not %s", name, dump(found),
                      dump(value));
    }
    json_decref(members);
}
