/* Any bytes, in pieces of any size, through the parser and the tracker to alerts and JSON. */
#include <assert.h>

#include "common/base/hash.h"
#include "common/capture/stream.h"
#include "daemon/jobs/memory_store.h"
#include "daemon/jobs/tracker.h"
#include "daemon/message/alert.h"
#include "daemon/message/digest.h"
#include "daemon/message/event_json.h"
#include "daemon/message/message.h"

enum {
    JOB_SLOTS = 8, /* jobs that share a slot look like wrapped ids, which is worth trying too */
    MAX_DIGEST_EVENTS = 16,
};

struct trial {
    struct tracker tracker;
    struct job jobs[JOB_SLOTS];
    struct event_list events;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* jansson takes nothing but valid UTF-8. */
static void check_text(const char *text)
{
    json_t *string = json_string(text ? text : "");

    assert(string);
    json_decref(string);
}

static void check_message(struct message message)
{
    char *text = message_text(&message, false);

    check_text(text);
    assert(message.title.text.length <= MESSAGE_MAX_LINE_BYTES);
    assert(!strpbrk(text, "\033\r"));
    free(text);
    message_free(&message);
}

static void raise_cb(void *context, const struct event *event)
{
    struct trial *trial = context;
    json_t *object = event_to_json(event, false);

    assert(json_is_string(json_object_get(object, "summary")));
    json_decref(object);
    check_message(alert_compose(event, false));
    if (trial->events.count < MAX_DIGEST_EVENTS)
        event_list_add(&trial->events, event);
}

static void snapshot_cb(void *context, const struct snapshot *snapshot, bool repeated)
{
    struct trial *trial = context;

    assert(snapshot->job_id && snapshot->state);
    for (size_t i = 0; !repeated && i < snapshot_fields.count; i++) {
        const struct field *field = &snapshot_fields.items[i];

        if (field->type == FIELD_TEXT)
            check_text(*(const char **)field_in(field, snapshot));
        else
            assert(*(const int64_t *)field_in(field, snapshot) >= UNKNOWN);
    }
    tracker_observe(&trial->tracker, &trial->jobs[hash_text(snapshot->job_id) % JOB_SLOTS],
                    snapshot, repeated);
}

static void node_change_cb(void *context, const struct node_change *change)
{
    tracker_observe_node(&((struct trial *)context)->tracker, change);
}

/* The cuts come from a hash of the input, so that a finding repeats from its file alone. */
static void write_in_pieces(struct stream *stream, struct span bytes)
{
    int64_t dice = hash_bytes(bytes.start, span_length(bytes));

    while (bytes.start < bytes.end) {
        size_t length = MIN(span_length(bytes), 1 + (size_t)dice % 2048);

        stream_write(stream, (struct span){bytes.start, bytes.start + length}, ENDING_MORE);
        bytes.start += length;
        dice = hash_bytes(&dice, sizeof(dice));
    }
    stream_write(stream, bytes, dice % 2 ? ENDING_SETTLED : ENDING_FOR_NOW);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Low, so that warnings are easy to reach. */
    static const struct thresholds thresholds = {.memory_percent = 5,
                                                 .time_percent = 5,
                                                 .node_owners = 2,
                                                 .node_runtime_ms = 300000,
                                                 .node_window_ms = 1800000};
    struct span bytes = {(const char *)data, (const char *)data + size};
    struct tracker_store store = memory_store_create();
    struct trial trial = {
        .tracker = {store, &thresholds, "default", 0, raise_cb, .raise_context = &trial}};
    struct parser_sink sink = {snapshot_cb, .context = &trial, .node_change = node_change_cb};
    struct stream *stream = stream_create();
    struct position start;
    struct span tail;

    trial.tracker.arrays = memory_store_arrays(&store);
    for (size_t i = 0; i < JOB_SLOTS; i++)
        trial.jobs[i] = job_blank();
    stream_begin(stream, sink, STREAM_START);
    write_in_pieces(stream, bytes);
    check_text(stream_rejection(stream));

    /* The daemon's next pass. */
    if (stream_tail(stream, &start, &tail)) {
        assert((size_t)start.offset + span_length(tail) == size);
        assert(memcmp(tail.start, bytes.start + start.offset, span_length(tail)) == 0);
        stream_begin(stream, sink, start);
        stream_detect_form(stream, bytes);
        stream_write(stream, (struct span){bytes.start + start.offset, bytes.end}, ENDING_SETTLED);
    }
    if (trial.events.count > 1)
        check_message(digest_compose(&trial.events, size % 2));

    event_list_free(&trial.events);
    stream_destroy(stream);
    memory_store_destroy(&store);
    return 0;
}
