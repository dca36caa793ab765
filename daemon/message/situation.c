#include "daemon/message/situation.h"

#include "common/base/string_list.h"
#include "common/base/text.h"
#include "common/model/activity.h"
#include "common/model/cause.h"
#include "common/model/cause_words.h"

#define HOLDS "holds {holding}{for_the_rest}."

enum {
    MAX_IDS_BYTES = 400 /* so that the command fits every service */
};

struct situation {
    const char *facts; /* may hold the words of cause_words.h; NULL if there is nothing to say */
    const char *verdict;
    bool offers_scancel;
};

/* A script may survive one error, and then run a program that writes nothing. So scancel needs a
 * second sign. */
static struct situation situation_of_hung(const struct event *event)
{
    const struct job *run = &event->job;
    /* A dying program may work for a while yet, as when it writes a core file. */
    int64_t halfway = run->error_at + (event->snapshot.sample.run_seconds - run->error_at) / 2;
    const char *facts = "It has written nothing since, and " HOLDS;

    if (run->writes_after_error == 1)
        facts = "It has shown no progress since, and " HOLDS;
    if (run->rank_gone == 1 || activity_is_quiet_since(run, halfway))
        return (struct situation){facts, "", true};
    if (run->quiet_samples > 0 && run->quiet_since > halfway)
        return (struct situation){facts, " It is still busy, so it may have survived the error.",
                                  false};
    return (struct situation){facts, " It may have survived the error, and be working in silence.",
                              false};
}

static struct situation situation_of(const struct event *event)
{
    if (event->run_is_over)
        return (struct situation){0};

    switch (event->kind) {
    case EVENT_IDLE:
        if (text_equal(cause_of(event).id, "gpu_idle"))
            return (struct situation){"It " HOLDS, " If it should be using them, cancel it:", true};
        return (struct situation){"It " HOLDS, " If it has hung, cancel it:", true};
    case EVENT_HUNG:
        return situation_of_hung(event);
    case EVENT_DIVERGED:
        return (struct situation){"It " HOLDS, " If it cannot recover by itself, cancel it:", true};
    case EVENT_RESTART_LOOP:
        return (struct situation){"Each run holds {holding}.",
                                  " The next will probably end in the same way.", true};
    default:
        return (struct situation){0};
    }
}

/* Empty if the id is not fit for a command. A component of a heterogeneous job is of no use by
 * itself. */
static struct label id_to_cancel(const struct event *event)
{
    struct snapshot job = event->snapshot;
    struct label id = {""};

    job.het_job_id = NULL;
    if (event->snapshot.het_job_id)
        job.job_id = event->snapshot.het_job_id;
    if (!cause_words_fill("{id}", &(struct event){.snapshot = job}, id.text, sizeof(id.text)))
        return (struct label){""};
    return id;
}

void situation_add(struct lines *hints, const struct event *event)
{
    struct situation situation = situation_of(event);
    char facts[200];

    if (event->kind == EVENT_IDLE && event->run_is_over)
        lines_add(hints, "It has ended since.");
    if (situation.facts && cause_words_fill(situation.facts, event, facts, sizeof(facts)))
        lines_add(hints, AS_OURS("%s%s"), facts, situation.verdict);
    if (!situation.offers_scancel)
        return;

    struct label id = id_to_cancel(event);

    if (id.text[0])
        lines_add(hints, AS_COMMAND("scancel %s"), id.text);
}

void situation_add_for_digest(struct lines *hints, const struct event_list *events)
{
    struct strings listed = {0};
    struct buffer ids = {0};

    for (size_t i = 0; i < events->count && ids.length < MAX_IDS_BYTES; i++) {
        if (!situation_of(events->items[i]).offers_scancel)
            continue;

        struct label id = id_to_cancel(events->items[i]);

        if (id.text[0] && strings_add_new(&listed, id.text))
            buffer_add_item(&ids, " ", id.text);
    }
    if (listed.count > 0) {
        lines_add(hints, "To stop those that seem to be getting nowhere:");
        lines_add(hints, AS_COMMAND("scancel %s"), buffer_text(&ids));
    }
    strings_free(&listed);
    buffer_free(&ids);
}
