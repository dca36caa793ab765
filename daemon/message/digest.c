/* Its counts always add up to the number in its title: what does not fit a line is counted at the
 * end of that line. */
#include "message/digest.h"

#include "common/calendar.h"
#include "common/text.h"
#include "message/alert.h"
#include "message/line.h"
#include "message/ranges.h"
#include "model/cause.h"
#include "model/hostlist.h"

enum {
    MAX_COUNTS_BYTES = 600,
    MAX_IDS_BYTES = 1000,
    MAX_NODES_BYTES = 400,
    MAX_HOST_BYTES = 70,
    MAX_IDS_ONE_BY_ONE = 40,
    MAX_SUMMARIES = 5,
};

/* How often each value occurs among the events, the most common first. */
struct census {
    struct share {
        struct label value;
        size_t events;
    } * shares;
    size_t count;
    size_t events; /* those that have a value */
};

/* What to count an event under; "" to leave it out. */
typedef struct label value_f(const struct event *event);

static struct label cause_value(const struct event *event)
{
    if (event_has_job(event))
        return cause_of(event->kind, &event->snapshot).name;

    struct label name = label_printf("%s", event_kinds[event->kind].name);

    for (char *at = name.text; (at = strchr(at, '_'));)
        *at = ' ';
    return name;
}

static struct label owner_value(const struct event *event)
{
    return short_label(event->snapshot.user, MAX_WORD_BYTES);
}

static struct label name_value(const struct event *event)
{
    return short_label(event->snapshot.name, MAX_NAME_BYTES);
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
    if (!event_has_job(event) || snapshot_is_task_range(&event->snapshot))
        return (struct label){""};
    return label_printf("%.20s %s", event->snapshot.job_id, event->cluster ? event->cluster : "");
}

static int compare_values(const void *first, const void *second)
{
    return strverscmp(((const struct share *)first)->value.text,
                      ((const struct share *)second)->value.text);
}

static int compare_shares(const void *first, const void *second)
{
    size_t first_events = ((const struct share *)first)->events;
    size_t second_events = ((const struct share *)second)->events;

    if (first_events == second_events)
        return compare_values(first, second);
    return first_events > second_events ? -1 : 1;
}

/* The caller frees `shares`. */
static struct census census_take(const struct event_list *events, value_f *value_of)
{
    struct census census = {.shares = xcalloc(events->count, sizeof(struct share))};
    struct share *shares = census.shares;

    for (size_t i = 0; i < events->count; i++) {
        shares[census.events] = (struct share){value_of(events->items[i]), 1};
        census.events += shares[census.events].value.text[0] != '\0';
    }
    qsort(shares, census.events, sizeof(*shares), compare_values);
    for (size_t i = 0; i < census.events; i++) {
        if (census.count > 0 && compare_values(&shares[census.count - 1], &shares[i]) == 0)
            shares[census.count - 1].events++;
        else
            shares[census.count++] = shares[i];
    }
    qsort(shares, census.count, sizeof(*shares), compare_shares);
    return census;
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

static void add_census(struct strings *lines, const char *heading, const struct census *census)
{
    struct buffer line = {0};
    size_t left = census->events;

    for (size_t i = 0; i < census->count && line.length < MAX_COUNTS_BYTES; i++) {
        buffer_separate(&line, ", ");
        buffer_printf(&line, "%zu x %s", census->shares[i].events, census->shares[i].value.text);
        left -= census->shares[i].events;
    }
    if (left > 0)
        buffer_printf(&line, " and %zu more", left);
    line_add(lines, "%s: %s", heading, buffer_text(&line));
    buffer_free(&line);
}

static const char *heading_of(const struct event_list *events)
{
    enum event_kind first = events->items[0]->kind;
    int64_t kinds = 0;

    for (size_t i = 0; i < events->count; i++)
        kinds |= EVENT_BIT(events->items[i]->kind);
    if (kinds == EVENT_BIT(first))
        return event_kinds[first].heading;
    return (kinds & ~EVENTS_FAILURES) == 0 ? "FAILURES" : "DIGEST";
}

/* "FAILED: 997 jobs of alice (sweep): exit 1". */
static char *title_of(const struct event_list *events, const struct census *causes,
                      const struct census *owners, bool minimal)
{
    struct census jobs = census_take(events, job_value);
    bool job_each = jobs.count == events->count;
    const char *whose = job_each ? "of" : "for jobs of";
    struct label name = common_value(events, name_value);
    struct buffer title = {0};

    buffer_printf(&title, "%s: %zu %s", heading_of(events), events->count,
                  job_each ? "jobs" : "events");
    if (owners->events == events->count && owners->count == 1)
        buffer_printf(&title, " %s %s", whose, owners->shares[0].value.text);
    else if (owners->events == events->count)
        buffer_printf(&title, " %s %zu owners", whose, owners->count);
    if (!minimal && name.text[0])
        buffer_printf(&title, " (%s)", name.text);
    if (causes->count == 1 && strcasecmp(causes->shares[0].value.text, heading_of(events)) != 0)
        buffer_printf(&title, ": %s", causes->shares[0].value.text);
    free(jobs.shares);
    return buffer_take(&title);
}

static void add_facts(struct message *message, const struct event_list *events)
{
    struct census clusters = census_take(events, cluster_value);
    const struct label shared[] = {common_value(events, account_value),
                                   common_value(events, partition_value)};
    struct buffer line = {0};

    for (size_t i = 0; i < ARRAY_SIZE(shared); i++) {
        if (shared[i].text[0])
            buffer_add_item(&line, FACT_SEPARATOR, shared[i].text);
    }
    if (clusters.count == 1 && strcmp(clusters.shares[0].value.text, "default") != 0) {
        buffer_separate(&line, FACT_SEPARATOR);
        buffer_printf(&line, "cluster %s", clusters.shares[0].value.text);
    }
    if (line.length > 0)
        line_add(&message->facts, "%s", buffer_text(&line));
    if (clusters.count > 1)
        add_census(&message->facts, "Clusters", &clusters);
    buffer_free(&line);
    free(clusters.shares);
}

static void list_ids(struct buffer *line, const struct event_list *events, bool with_owners)
{
    struct strings ids = {0};
    size_t listed = 0;

    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = events->items[i];

        if (!event_has_job(event))
            continue;

        struct label id = short_label(snapshot_label(&event->snapshot).text, MAX_NAME_BYTES);
        char *item = with_owners && event->snapshot.user
                         ? xasprintf("%s (%s)", id.text, owner_value(event).text)
                         : xstrdup(id.text);

        strings_add_new(&ids, item);
        free(item);
    }
    for (; listed < ids.count && line->length < MAX_IDS_BYTES; listed++)
        buffer_add_item(line, ", ", ids.items[listed]);
    if (listed < ids.count)
        buffer_printf(line, " and %zu more", ids.count - listed);
    strings_free(&ids);
}

static void list_id_ranges(struct buffer *line, const struct event_list *events)
{
    struct ranges ids = {0};

    for (size_t i = 0; i < events->count; i++) {
        const struct snapshot *job = &events->items[i]->snapshot;

        if (job->job_id) {
            struct label id =
                job->array_job_id ? snapshot_label(job) : label_printf("%s", job->job_id);

            ranges_add(&ids, short_label(id.text, MAX_NAME_BYTES).text, false);
        }
    }
    ranges_write(&ids, line, MAX_IDS_BYTES);
}

static void add_ids(struct strings *lines, const struct event_list *events, bool with_owners)
{
    struct buffer line = {0};

    if (events->count <= MAX_IDS_ONE_BY_ONE)
        list_ids(&line, events, with_owners);
    else
        list_id_ranges(&line, events);
    if (line.length > 0)
        line_add(lines, "Jobs: %s", buffer_text(&line));
    buffer_free(&line);
}

static bool add_host(void *context, const char *host)
{
    struct ranges *hosts = context;

    ranges_add(hosts, short_label(host, MAX_HOST_BYTES).text, true);
    return hosts->count >= HOSTLIST_MAX_HOSTS;
}

static void add_nodes(struct strings *lines, const struct event_list *events)
{
    struct ranges hosts = {0};
    struct buffer line = {0};
    const char *previous = NULL;
    bool too_many = false;

    for (size_t i = 0; i < events->count && !too_many; i++) {
        const char *nodes = events->items[i]->snapshot.nodes;

        if (!text_equal(nodes, previous))
            too_many = hostlist_each(nodes, add_host, &hosts);
        previous = nodes;
    }
    ranges_write(&hosts, &line, MAX_NODES_BYTES);
    if (line.length > 0)
        line_add(lines, "%s: %s", too_many ? "Nodes include" : "Nodes", buffer_text(&line));
    buffer_free(&line);
}

static void add_summaries(struct strings *lines, const struct event_list *events, bool minimal)
{
    size_t seen = 0;

    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = events->items[i];

        if (event_has_job(event) || ++seen > MAX_SUMMARIES)
            continue;

        char *summary = alert_summary(event, minimal);

        line_add(lines, "%s: %s", event_kinds[event->kind].heading, summary);
        free(summary);
    }
    if (seen > MAX_SUMMARIES)
        line_add(lines, "and %zu more with no job", seen - MAX_SUMMARIES);
}

/* The log of the first job among those that fared worst. */
static void add_log(struct strings *lines, const struct event_list *events)
{
    const struct event *chosen = NULL;

    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = events->items[i];

        if ((!chosen || event_kinds[event->kind].tone > event_kinds[chosen->kind].tone) &&
            useful_path(event->snapshot.std_out) && runs_the_script(&event->snapshot) &&
            !cause_of(event->kind, &event->snapshot).no_log)
            chosen = event;
    }
    if (chosen)
        line_add(lines, "Log of %s: %s", snapshot_label(&chosen->snapshot).text,
                 chosen->snapshot.std_out);
}

/* When the jobs ended, if they all did, and in one zone. */
static char *footer_of(const struct event_list *events)
{
    const struct snapshot *first_job = &events->items[0]->snapshot;
    int64_t earliest = first_job->end_time;
    int64_t latest = earliest;

    for (size_t i = 0; i < events->count; i++) {
        const struct snapshot *job = &events->items[i]->snapshot;

        if (!event_kind_in(events->items[i]->kind, EVENTS_ENDS) || job->end_time == UNKNOWN ||
            !text_equal(job->zone, first_job->zone))
            return NULL;
        earliest = MIN(earliest, job->end_time);
        latest = MAX(latest, job->end_time);
    }
    if (earliest == latest)
        return xasprintf("Ended %s%s", civil_label(latest).text, zone_suffix(first_job).text);
    return xasprintf("Ended %s to %s%s", civil_label(earliest).text, civil_label(latest).text,
                     zone_suffix(first_job).text);
}

/* Advice that holds for every one of the jobs, or NULL. */
static const char *common_advice(const struct event_list *events)
{
    const char *advice = NULL;

    for (size_t i = 0; i < events->count; i++) {
        const struct event *event = events->items[i];
        const char *own =
            event_has_job(event) ? cause_of(event->kind, &event->snapshot).advice : NULL;

        if (!own || (advice && strcmp(advice, own) != 0))
            return NULL;
        advice = own;
    }
    return advice;
}

struct message digest_compose(const struct event_list *events, bool minimal)
{
    if (events->count == 1)
        return alert_compose(events->items[0], minimal);

    struct message message = {0};
    struct census causes = census_take(events, cause_value);
    struct census owners = census_take(events, owner_value);
    const char *advice = common_advice(events);

    for (size_t i = 0; i < events->count; i++)
        if (event_kinds[events->items[i]->kind].tone > message.tone)
            message.tone = event_kinds[events->items[i]->kind].tone;
    message.title = title_of(events, &causes, &owners, minimal);
    add_facts(&message, events);
    add_census(&message.hints, "Causes", &causes);
    if (advice)
        line_add(&message.hints, "%s", advice);
    if (owners.count > 1 || (owners.count == 1 && owners.events < events->count))
        add_census(&message.hints, "Owners", &owners);
    add_ids(&message.hints, events, owners.count > 1);
    add_nodes(&message.hints, events);
    add_summaries(&message.hints, events, minimal);
    if (!minimal)
        add_log(&message.places, events);
    message.footer = footer_of(events);
    free(causes.shares);
    free(owners.shares);
    return message;
}
