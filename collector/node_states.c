#include "collector/node_states.h"

#include <stdlib.h>
#include <time.h>

#include "collector/program.h"
#include "common/base/calendar.h"
#include "common/base/log.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "common/capture/node_change.h"

#define LIMIT_MS (8 * SECOND_MS) /* the next round's ends may be waiting */

enum {
    MAX_OUTPUT_BYTES = 256 * 1024 * 1024,
    MAX_REASON_BYTES = 200,
    NO_NEWS = EVENT_KIND_COUNT,
};

static bool has_flag(struct span state, const char *flags)
{
    while (state.start)
        if (span_in_list(span_split(&state, '+'), flags))
            return true;
    return false;
}

/* Slurm appends each stage to the reason: "Reboot ASAP : reboot issued : reboot timed out". A node
 * that is down after its reboot is complete was asked to stay so. */
static bool is_rebooting(struct span state, struct span reason)
{
    if (has_flag(state, "reboot_issued"))
        return true;
    if (has_flag(state, "down"))
        return span_find(reason, "reboot complete") && !span_find(reason, "reboot timed out");
    return has_flag(state, "reboot_requested") || span_starts(reason, "Reboot ASAP");
}

/* The kind of event that a node's state calls for. Power saving and reboots are no news: they set
 * the same flags as faults, but pass by themselves. */
static int kind_of(struct span state, struct span reason)
{
    bool has_reason = span_length(reason) > 0;
    bool is_down = has_flag(state, "down");

    if (has_flag(state, "future,unknown") || is_rebooting(state, reason) ||
        (!is_down && has_flag(state, "power_down,powering_down,not_responding")) ||
        (!has_reason && has_flag(state, "powered_down,powering_down,powering_up,power_down") &&
         has_flag(state, "down,drain")))
        return NO_NEWS;
    if (is_down)
        return EVENT_NODE_DOWN;
    return has_flag(state, "drain,fail") ? EVENT_NODE_DRAINED : EVENT_NODE_BACK;
}

struct update {
    struct map latest; /* struct node_change, by node */
    struct buffer added;
    int64_t now;
};

/* Slurm's own time gives two collectors the same event id; but two changes of a node must not share
 * one. A state that is old when it is first seen gets the time 0. */
static int64_t time_of_change(int kind, struct span since, const struct node_change *last,
                              int64_t now)
{
    int64_t civil = civil_take(&since);
    int64_t began = now;

    if (civil != UNKNOWN && kind != EVENT_NODE_BACK)
        began = civil_to_unix(civil);
    if (!last && began < now - HOUR)
        return 0;
    if (last && began <= last->at)
        return MAX(now, last->at + 1);
    return began;
}

/* The line is "NODE|STATE|TIME|REASON". A node has one for each of its partitions. */
static void note_node(struct update *update, struct span line)
{
    struct node_change change = {.node = span_trim(span_split(&line, '|'))};
    struct span state = span_trim(span_split(&line, '|'));
    struct span since = span_trim(span_split(&line, '|'));
    struct span reason = span_is(span_trim(line), "none") ? span_of("") : span_trim(line);

    if (!line.start || span_length(change.node) == 0 || span_find_byte(change.node, ' '))
        return;

    int kind = kind_of(state, reason);
    const struct node_change *last = map_find(&update->latest, change.node);

    if (kind == NO_NEWS || kind == (last ? (int)last->kind : EVENT_NODE_BACK))
        return;

    char *text = xstrndup(reason.start, span_length(reason));
    char *harmless = text_harmless(text, MAX_REASON_BYTES);

    change.at = time_of_change(kind, since, last, update->now);
    change.kind = (enum event_kind)kind;
    /* Nothing in the reason may pass for markup or a header. */
    for (char *at = harmless; (at = strpbrk(at, "<&"));)
        *at = *at == '<' ? '(' : '+';
    /* Slurm keeps the old reason for a while after a node is back. */
    if (kind == EVENT_NODE_BACK || strstr(harmless, HEADER_MARK))
        harmless[0] = '\0';
    change.reason = span_of(harmless);
    node_change_write(&change, &update->added);
    *(struct node_change *)map_get(&update->latest, change.node, sizeof(change)) = change;
    free(harmless);
    free(text);
}

static void write_kept(const struct update *update, struct span old, struct buffer *out)
{
    struct node_change change;

    while (old.start) {
        if (!node_change_read(span_split(&old, '\n'), &change))
            continue;

        const struct node_change *last = map_find(&update->latest, change.node);

        if (change.at > update->now - DAY ||
            (last->at == change.at && change.kind != EVENT_NODE_BACK))
            node_change_write(&change, out);
    }
}

static int update_file(struct capture_directory *captures, struct span output, struct error *err)
{
    struct update update = {.now = time(NULL)};
    struct buffer old = {0};
    struct buffer text = {0};
    struct node_change change;
    int result = 0;

    capture_directory_read_named(captures, NODE_CHANGES_ID, &old);
    for (struct span rest = buffer_span(&old); rest.start;)
        if (node_change_read(span_split(&rest, '\n'), &change))
            *(struct node_change *)map_get(&update.latest, change.node, sizeof(change)) = change;
    while (span_find_byte(output, '\n'))
        note_node(&update, span_split(&output, '\n'));
    if (update.added.length > 0) {
        entry_write_header(&text, NODE_CHANGES_ID, update.now);
        write_kept(&update, buffer_span(&old), &text);
        buffer_add(&text, buffer_text(&update.added));
        result = capture_directory_write_named(captures, NODE_CHANGES_ID, buffer_span(&text), err);
    }
    map_free(&update.latest);
    buffer_free(&update.added);
    buffer_free(&old);
    buffer_free(&text);
    return result;
}

int node_states_capture(struct capture_directory *captures, bool *failure_told, struct error *err)
{
    const char *argv[] = {"sinfo",      "--local",
                          "--all",      "--Node",
                          "--noheader", "--Format=NodeList:|,StateComplete:|,Timestamp:|,Reason:",
                          NULL};
    struct output output = {0};
    int result = 0;

    if (program_run(&(struct program){argv, LIMIT_MS, .limit_bytes = MAX_OUTPUT_BYTES}, &output,
                    err) == 0) {
        result = update_file(captures, buffer_span(&output.text), err);
    } else if (!*failure_told && !stop_requested()) {
        *failure_told = true;
        log_warning("%s; while that lasts, nodes that go down are not reported", err->text);
    }
    output_free(&output);
    return result;
}
