/* A digest names every event that is not marked `is_counted`, however long that makes it, and its
 * counts add up to the number in its title. */
#include "daemon/message/digest.h"

#include <inttypes.h>

#include "common/base/calendar.h"
#include "common/base/map.h"
#include "common/base/text.h"
#include "common/model/cause.h"
#include "daemon/message/alert.h"
#include "daemon/message/blocked.h"
#include "daemon/message/digest_advice.h"
#include "daemon/message/event_lists.h"
#include "daemon/message/incident_alert.h"
#include "daemon/message/job_title.h"
#include "daemon/message/node_digest.h"
#include "daemon/message/situation.h"
#include "daemon/message/workflow.h"

enum {
    MAX_ADVISED_STEPS = 3,
    MAX_ADVISED_CAUSES = 3,
    MAX_COUNTS_BYTES = 600,
    MAX_NAMES_BYTES = 40, /* under one cause */
    MAX_ONE_BY_ONE = 10,
    MAX_CAUSES = 10,
};

/* How often each value occurs among the events, the most common first. */
struct values {
    struct map counts;
    size_t different;
    size_t events; /* how many events have a value */
    const char *commonest;
};

/* What to count an event under; "" to leave it out. */
typedef struct label value_f(const struct event *event);

static struct label cause_value(const struct event *event)
{
    if (event_has_job(event) && event_kinds[event->kind].about != ABOUT_ARRAY)
        return cause_of(event).name;
    return words_of_id(event_kinds[event->kind].name);
}

static struct label owner_value(const struct event *event)
{
    return short_label(event->snapshot.user, MAX_WORD_BYTES);
}

static struct label name_value(const struct event *event)
{
    return job_title(&event->snapshot);
}

static struct label account_value(const struct event *event)
{
    return short_label(event->snapshot.account, MAX_WORD_BYTES);
}

static struct label partition_value(const struct event *event)
{
    return short_label(event->snapshot.partition, MAX_WORD_BYTES);
}

static struct label cluster_value(const struct event *event)
{
    return short_label(event->cluster, MAX_WORD_BYTES);
}

static struct label job_value(const struct event *event)
{
    if (!event_has_job(event) || (!event->tasks && snapshot_is_task_range(&event->snapshot)))
        return (struct label){""};
    return label_printf("%.20s %s", event->snapshot.job_id, event->cluster ? event->cluster : "");
}

/* The caller frees the result's `counts`. */
static struct values count_values(const struct event_list *events, value_f *value_of)
{
    struct values values = {.commonest = ""};

    for (size_t i = 0; i < events->count; i++) {
        struct label value = value_of(events->items[i]);

        if (value.text[0])
            counts_add(&values.counts, value.text);
        values.events += value.text[0] != '\0';
    }
    counts_sort(&values.counts);
    values.different = map_count(&values.counts);
    if (values.different > 0)
        values.commonest = ((struct count *)map_first(&values.counts))->name;
    return values;
}

/* The value that every event has, or "". */
static struct label common_value(const struct event_list *events, value_f *value_of)
{
    struct label first = value_of(events->items[0]);

    for (size_t i = 1; i < events->count; i++)
        if (strcmp(first.text, value_of(events->items[i]).text) != 0)
            return (struct label){""};
    return first;
}

static void add_counts(struct lines *lines, const char *heading, const struct values *values)
{
    struct buffer line = {0};
    int64_t left = 0;

    MAP_EACH (struct count, count, &values->counts) {
        if (line.length < MAX_COUNTS_BYTES)
            buffer_printf_item(&line, ", ", "%" PRId64 " x %s", count->times, count->name);
        else
            left += count->times;
    }
    if (left > 0)
        buffer_printf(&line, " and %" PRId64 " more", left);
    lines_add(lines, "%s: %s", heading, buffer_text(&line));
    buffer_free(&line);
}

static int64_t kinds_of(const struct event_list *events)
{
    int64_t kinds = 0;

    for (size_t i = 0; i < events->count; i++)
        kinds |= EVENT_BIT(events->items[i]->kind);
    return kinds;
}

static bool only_failures(const struct event_list *events)
{
    return (kinds_of(events) & ~EVENTS_FAILURES) == 0;
}

static bool only_arrays(const struct event_list *events)
{
    return (kinds_of(events) & ~event_set_about(ABOUT_ARRAY)) == 0;
}

static const char *heading_of(const struct event_list *events)
{
    enum event_kind first = events->items[0]->kind;

    if (kinds_of(events) == EVENT_BIT(first))
        return event_kinds[first].heading;
    return only_failures(events) ? event_kinds[EVENT_FAILED].heading : "DIGEST";
}

/* "FAILED: 997 jobs of alice (sweep): exit 1". */
static struct line title_of(const struct event_list *events, const struct values *causes,
                            const struct values *owners, bool minimal)
{
    struct values jobs = count_values(events, job_value);
    bool has_array = kinds_of(events) & event_set_about(ABOUT_ARRAY);
    /* An array's summary among other events stands for many jobs, and perhaps for one of those. */
    bool job_each = jobs.different == events->count && (only_arrays(events) || !has_array);
    const char *whose = job_each ? "of" : "for jobs of";
    struct label name = common_value(events, name_value);
    struct line title = {0};

    const char *noun = job_each ? "jobs" : "events";

    if (job_each && has_array)
        noun = "arrays";
    line_printf(&title, "%s: %zu %s", heading_of(events), events->count, noun);
    if (owners->events == events->count && owners->different == 1)
        line_printf(&title, " %s %s", whose, owners->commonest);
    else if (owners->events == events->count)
        line_printf(&title, " %s %zu owners", whose, owners->different);
    if (!minimal && name.text[0])
        line_printf(&title, " (%s)", name.text);
    if (causes->different == 1 && !events->items[0]->tasks &&
        strcasecmp(causes->commonest, heading_of(events)) != 0)
        line_printf(&title, ": %s", causes->commonest);
    map_free(&jobs.counts);
    return title;
}

static void add_facts(struct message *message, const struct event_list *events)
{
    struct values clusters = count_values(events, cluster_value);
    struct label account = common_value(events, account_value);
    struct label partition = common_value(events, partition_value);
    struct line line = {0};

    if (account.text[0])
        line_printf(&line, "account %s", account.text);
    if (partition.text[0])
        line_printf_item(&line, FACT_SEPARATOR, "partition %s", partition.text);
    if (clusters.different == 1)
        add_cluster_fact(&line, clusters.commonest);
    lines_take(&message->facts, &line);
    if (clusters.different > 1)
        add_counts(&message->facts, "Clusters", &clusters);
    map_free(&clusters.counts);
}

static bool has_cause(const struct event *event, const void *name)
{
    return event_has_job(event) && !event->tasks && strcmp(cause_value(event).text, name) == 0;
}

static bool is_failure(const struct event *event, const void *wanted)
{
    return event_has_job(event) && !event->tasks &&
           (event_kinds[event->kind].group == GROUP_FAILURES) == *(const bool *)wanted;
}

/* `heading` may be "". */
static void add_one_line(struct lines *lines, const char *heading, const struct event *event,
                         bool with_owner, bool minimal)
{
    char *summary = alert_summary(event, minimal);
    struct label id = job_id_beside_subject(&event->snapshot, minimal);
    struct line line = {0};

    line_printf(&line, "%s%s%s", heading, *heading ? ": " : "", summary);
    if (id.text[0])
        line_printf(&line, FACT_SEPARATOR "%s", id.text);
    if (with_owner && event->snapshot.user)
        line_printf(&line, FACT_SEPARATOR "%s", owner_value(event).text);
    lines_take(lines, &line);
    free(summary);
}

static bool has_other_cause(const struct event *event, const void *names)
{
    return !strings_contain(names, cause_value(event).text);
}

/* Appends " (prep, align and others)". */
static void add_names(struct buffer *out, const struct event_list *jobs)
{
    struct values names = count_values(jobs, name_value);
    struct buffer list = {0};
    const char *rest = "";

    MAP_EACH (struct count, name, &names.counts) {
        if (list.length == 0 || list.length + strlen(name->name) <= MAX_NAMES_BYTES)
            buffer_add_item(&list, ", ", name->name);
        else
            rest = " and others";
    }
    if (list.length > 0)
        buffer_printf(out, " (%s%s)", buffer_text(&list), rest);
    buffer_free(&list);
    map_free(&names.counts);
}

static void add_cause(struct lines *lines, const char *name, struct event_list chosen,
                      bool with_names)
{
    struct buffer heading = {0};

    buffer_printf(&heading, "%zu x %s", chosen.count, name);
    if (with_names)
        add_names(&heading, &chosen);
    event_lists_add_ids(lines, buffer_text(&heading), &chosen);
    buffer_free(&heading);
    free(chosen.items);
}

static void add_each_cause(struct lines *lines, const struct event_list *jobs, bool with_names)
{
    struct values causes = count_values(jobs, cause_value);
    struct strings named = {0};

    MAP_EACH (struct count, cause, &causes.counts) {
        if (named.count == MAX_CAUSES)
            break;
        strings_add(&named, cause->name);
        add_cause(lines, cause->name, event_lists_choose(jobs, has_cause, cause->name), with_names);
    }
    add_cause(lines, "other causes", event_lists_choose(jobs, has_other_cause, &named), with_names);
    strings_free(&named);
    map_free(&causes.counts);
}

static bool is_one_by_one(const struct event_list *events)
{
    size_t jobs = 0;

    for (size_t i = 0; i < events->count; i++)
        jobs += event_has_job(events->items[i]) && !events->items[i]->tasks;
    return jobs <= MAX_ONE_BY_ONE && !events->items[events->count - 1]->is_counted;
}

/* Failures come first. */
static void add_jobs(struct lines *lines, const struct event_list *events, bool with_owners,
                     bool minimal)
{
    struct event_list parts[] = {event_lists_choose(events, is_failure, &(bool){true}),
                                 event_lists_choose(events, is_failure, &(bool){false})};
    bool one_by_one = is_one_by_one(events);
    /* A name that all of them have is in the title. */
    bool with_names = !minimal && !common_value(events, name_value).text[0];

    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        if (!one_by_one)
            add_each_cause(lines, &parts[i], with_names);
        for (size_t j = 0; one_by_one && j < parts[i].count; j++)
            add_one_line(lines, "", parts[i].items[j], with_owners, minimal);
        free(parts[i].items);
    }
}

static const char *nodes_of(const struct event *event)
{
    return event->snapshot.nodes;
}

static void add_nodes(struct lines *lines, const struct event_list *events)
{
    struct buffer line = {0};
    struct ranges hosts = {0};
    bool is_whole = event_lists_add_hosts(&hosts, events, nodes_of);

    ranges_write(&hosts, &line, MAX_NODES_BYTES);
    if (line.length > 0)
        lines_add(lines, "%s: %s", is_whole ? "Nodes" : "Nodes include", buffer_text(&line));
    buffer_free(&line);
}

/* A summary is kept whole. */
static void add_arrays_and_others(struct lines *lines, const struct event_list *events,
                                  bool with_owners, bool minimal)
{
    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = events->items[i];

        if (event->tasks || !event_has_job(event))
            add_one_line(lines, event_kinds[event->kind].heading, event, with_owners, minimal);
        if (event->tasks)
            alert_add_tasks(lines, event);
        if (event->text.steps)
            workflow_add_steps(lines, event, minimal);
    }
}

/* The log of the first job among those that fared worst. */
static void add_log(struct lines *lines, const struct event_list *events)
{
    const struct event *chosen = NULL;

    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = events->items[i];

        if ((!chosen || event_kinds[event->kind].tone > event_kinds[chosen->kind].tone) &&
            useful_path(&event->snapshot, event->snapshot.std_out) &&
            event->snapshot.log_is_guess != 1 && runs_the_script(&event->snapshot) &&
            !cause_of(event).no_log)
            chosen = event;
    }
    if (chosen)
        lines_add(lines, "Log of %s: " AS_PATH("%s"), snapshot_label(&chosen->snapshot).text,
                  chosen->snapshot.std_out);
}

static void add_why_command(struct lines *lines, const struct event_list *events)
{
    if (kinds_of(events) & (EVENTS_FAILURES | EVENT_BIT(EVENT_COMPLETED_WITH_ERRORS)))
        lines_add(lines, "For any job's details and log: " AS_COMMAND("jobherald why JOBID"));
}

/* Says when the jobs ended, but only if all of them have ended, in one time zone. */
static void add_footer(struct lines *footer, const struct event_list *events)
{
    const struct snapshot *first_job = &events->items[0]->snapshot;
    int64_t earliest = first_job->end_time;
    int64_t latest = earliest;

    for (size_t i = 0; i < events->count; i++) {
        const struct snapshot *job = &events->items[i]->snapshot;

        if (!event_kind_in(events->items[i]->kind, EVENTS_ENDS) || job->end_time == UNKNOWN ||
            !text_equal(job->zone, first_job->zone))
            return;
        earliest = MIN(earliest, job->end_time);
        latest = MAX(latest, job->end_time);
    }
    if (earliest == latest)
        lines_add(footer, "Ended %s%s", civil_label(latest).text, zone_suffix(first_job).text);
    else
        lines_add(footer, "Ended %s to %s%s", civil_label(earliest).text, civil_label(latest).text,
                  zone_suffix(first_job).text);
}

/* Jobs that are listed by cause get one piece of advice for each of the commonest causes. */
static void add_advice(struct lines *lines, const struct event_list *events,
                       const struct values *causes)
{
    size_t given = 0;

    if (digest_advice_add_common(lines, events))
        return;
    if (is_one_by_one(events)) {
        digest_advice_add_each(lines, events, MAX_ONE_BY_ONE);
        return;
    }

    size_t tried = 0;

    MAP_EACH (struct count, cause, &causes->counts) {
        if (given == MAX_ADVISED_CAUSES || tried++ == MAX_CAUSES)
            break;

        struct event_list jobs = event_lists_choose(events, has_cause, cause->name);

        given += digest_advice_add_each(lines, &jobs, 1);
        free(jobs.items);
    }
}

static void add_passed_on(struct lines *lines, const struct event_list *events)
{
    const char *why = NULL;
    size_t count = 0;

    for (size_t i = 0; i < events->count; i++) {
        if (!why)
            why = events->items[i]->text.passed_on;
        count += events->items[i]->text.passed_on != NULL;
    }
    if (count == events->count)
        lines_add(lines, "These were sent here because an owner could not be reached by %s.", why);
    else if (count > 0)
        lines_add(lines, "%zu of these were sent here because an owner could not be reached by %s.",
                  count, why);
}

static struct message compose_any(const struct event_list *events, bool minimal)
{
    struct message message = {0};
    struct values causes = count_values(events, cause_value);
    struct values owners = count_values(events, owner_value);

    for (size_t i = 0; i < events->count; i++)
        message.tone = MAX(message.tone, alert_tone(events->items[i]));
    message.title = title_of(events, &causes, &owners, minimal);
    add_facts(&message, events);
    add_jobs(&message.hints, events, owners.different > 1, minimal);
    event_lists_add_listing_command(&message.hints, events);
    if (owners.different == 1 && common_value(events, cluster_value).text[0])
        situation_add_for_digest(&message.hints, events);
    incident_alert_add_for_digest(&message.hints, events);
    add_advice(&message.hints, events, &causes);
    for (size_t i = 0; i < events->count; i++)
        if (!events->items[i]->tasks)
            blocked_add_lines(&message.hints, events->items[i], true);
    /* An array's line has its owner. */
    if (events->count > MAX_ONE_BY_ONE && !only_arrays(events) &&
        (owners.different > 1 || (owners.different == 1 && owners.events < events->count)))
        add_counts(&message.hints, "Owners", &owners);

    add_nodes(&message.hints, events);
    add_arrays_and_others(&message.hints, events, owners.different > 1, minimal);
    add_passed_on(&message.hints, events);
    if (!minimal)
        add_log(&message.places, events);
    add_why_command(&message.places, events);
    add_footer(&message.footer, events);
    map_free(&causes.counts);
    map_free(&owners.counts);
    return message;
}

/* The summary of a workflow's run, and the failures that have waited for it. */
static struct message compose_workflow(const struct event *summary, const struct event_list *events,
                                       bool minimal)
{
    struct message message = alert_compose(summary, minimal);
    struct event_list unnamed = workflow_unnamed(summary, events);
    struct event_list unfinished = workflow_unfinished(summary, events);

    add_each_cause(&message.hints, &unnamed, false);
    event_lists_add_listing_command(&message.hints, events);
    digest_advice_add_each(&message.hints, &unfinished, summary->is_brief ? 1 : MAX_ADVISED_STEPS);
    if (unfinished.count > 0 && message.advice.count + message.link_urls.count == 0) {
        const struct event *worst = unfinished.items[0];

        message_add_site_lines(&message, &worst, 1);
    }
    free(unfinished.items);
    for (size_t i = 0; i < events->count; i++)
        blocked_add_lines(&message.hints, events->items[i], true);
    free(unnamed.items);
    return message;
}

struct message digest_compose(const struct event_list *events, bool minimal)
{
    if (events->count == 1)
        return alert_compose(events->items[0], minimal);

    const struct event *summary = workflow_find_summary(events);
    struct message message;

    if (summary)
        return compose_workflow(summary, events, minimal);
    if (node_digest_fits(events))
        message = node_digest_compose(events, minimal);
    else
        message = compose_any(events, minimal);
    message_add_site_lines(&message, (const struct event *const *)events->items, events->count);
    return message;
}
