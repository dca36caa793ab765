#include "daemon/jobs/node_event.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/base/text.h"

/* Returns how many of the failures have the commonest fault. */
static int commonest_fault(const struct node_evidence *evidence, uint32_t *fault)
{
    int most = 0;

    for (int i = 0; i < evidence->failed; i++) {
        int count = 0;

        for (int other = 0; other < evidence->failed; other++)
            count += evidence->failures[other].fault == evidence->failures[i].fault;
        if (count >= most) {
            most = count;
            *fault = evidence->failures[i].fault;
        }
    }
    return most;
}

static const char *what_to_check(uint32_t node, uint32_t fault, bool is_local)
{
    if (fault == node_gpu_fault(node))
        return "GPUs";
    return is_local ? "software and its mounts" : "mounts, disks and system log";
}

static struct label times_label(int count)
{
    return count == 1 ? label_printf("once") : label_printf("%d times", count);
}

/* Not every success of a large array is counted. */
static void add_elsewhere(struct buffer *hints, const struct node_evidence *evidence)
{
    int completed = evidence->completed_elsewhere;

    if (completed == 0)
        return;
    buffer_printf(hints, " On other nodes, the same scripts completed at least %s",
                  times_label(completed).text);
    if (evidence->ends_elsewhere > completed)
        buffer_printf(hints, ", and failed %s",
                      times_label(evidence->ends_elsewhere - completed).text);
    buffer_add(hints, ".");
}

void node_event_raise(const struct tracker *tracker, uint32_t node, bool is_local,
                      const struct node_evidence *evidence)
{
    uint32_t moment = evidence->failures[evidence->failed - 1].at;
    uint32_t fault = 0;
    int alike = commonest_fault(evidence, &fault);
    struct node_example example;
    struct buffer summary = {0};
    struct buffer hints = {0};

    if (!history_load(tracker, (struct history_key){HISTORY_EXAMPLE, node, fault}, &example,
                      sizeof(example)))
        return;
    if (is_local)
        buffer_printf(&summary, "%d jobs on %s failed with \"%s\"", alike, example.node.text,
                      example.cause.text);
    else
        buffer_printf(&summary, "%d of the last %d jobs on %s failed", evidence->failed,
                      evidence->failed + evidence->completed, example.node.text);
    buffer_printf(&hints, "They belong to %d owner%s, and ended within %s.", evidence->owners,
                  evidence->owners == 1 ? "" : "s",
                  duration_label(MAX(moment - evidence->failures->at, 1)).text);
    add_elsewhere(&hints, evidence);
    if (evidence->sudden_owners > 0)
        buffer_printf(&hints, " No job was seen to complete there in the last day.");
    if (alike == 1)
        buffer_printf(&hints, "\nNo two failed alike. The last was job %s, with \"%s\".",
                      example.job.text, example.cause.text);
    else
        buffer_printf(&hints, "\nThe commonest cause is \"%s\" (%d of %d), as in job %s.",
                      example.cause.text, alike, evidence->failed, example.job.text);
    buffer_printf(&hints, "\nCheck the node's %s, and drain it if the fault is there.",
                  what_to_check(node, fault, is_local));

    struct event event = event_of_subject(EVENT_NODE_SUSPECT, tracker->cluster, example.node.text,
                                          label_printf("%" PRIu32, moment).text);

    event.text = (struct event_text){.summary = summary.data, .hints = hints.data};
    if (tracker_raise_once(tracker, &event))
        incident_note_suspect(tracker, &example.shared, &event);
    buffer_free(&summary);
    buffer_free(&hints);
}
