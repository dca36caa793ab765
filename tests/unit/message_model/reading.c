#include "unit/message_model/reading.h"

#include <ctype.h>
#include <jansson.h>
#include <time.h>

#include "common/base/buffer.h"
#include "common/base/text.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DOT " · "

struct reader {
    struct reading *reading;
    const char *subject;      /* the job or array that the lines now speak of */
    struct summary *summary;  /* whose lines these are, or NULL */
    struct listing *open;     /* which a line of bare ids goes on with */
    struct listing *lacks_id; /* of a step, until a later line gives it */
    int killed;               /* by the title */
    int requeued;
    unsigned node_kinds; /* of the nodes that the title counts */
};

/* What is said of one job, and the name under which a digest lists such jobs. The first row that
 * fits decides. */
static const struct {
    const char *phrase;
    const char *cause;
    unsigned kinds;
} words[] = {
    {"started", "started", BIT(KIND_STARTED)},
    {"completed", "completed", BIT(KIND_COMPLETED)},
    {"exited with 0", "a step failed", BIT(KIND_WITH_ERRORS)},
    {"exited with code ", "exit ", BIT(KIND_FAILED)},
    {"timed out", "time limit", BIT(KIND_TIMEOUT)},
    {"hit its time limit", NULL, BIT(KIND_TIMEOUT)},
    {"reached its time limit", "planned", BIT(KIND_TIMEOUT)},
    {"ran out of memory", "out of memory", BIT(KIND_OUT_OF_MEMORY)},
    {"was requeued after a node failure", "node failure, requeued", BIT(KIND_REQUEUED)},
    {"was ended by a node failure", "node failure", BIT(KIND_NODE_FAIL)},
    {"was requeued", "requeued", BIT(KIND_REQUEUED)},
    {"was cancelled", "cancelled", BIT(KIND_CANCELLED)},
    {"had ", NULL, BIT(KIND_CANCELLED)},
    {"will never start", NULL, BIT(KIND_STUCK)},
    {NULL, "dependency not met", BIT(KIND_STUCK) | BIT(KIND_CANCELLED)},
    {"has 2m", "time running out", BIT(KIND_TIME_HIGH)},
    {NULL, "session ends soon", BIT(KIND_TIME_HIGH)},
    {"is down", NULL, BIT(KIND_NODE_DOWN)},
    {"takes no new jobs", NULL, BIT(KIND_NODE_DRAINED)},
    {"is back in service", NULL, BIT(KIND_NODE_BACK)},
    {NULL, "other causes", ALL_KINDS},
};

/* Takes `prefix` off the front of the text, if it is there. */
static bool take(const char **text, const char *prefix)
{
    if (!prefix || strncmp(*text, prefix, strlen(prefix)) != 0)
        return false;
    *text += strlen(prefix);
    return true;
}

/* UNKNOWN if the text does not begin with one. */
static int64_t take_number(const char **text)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return UNKNOWN;

    int64_t number = strtoll(*text, &end, 10);

    *text = end;
    return number;
}

static const char *take_span(struct reader *reader, const char **text, size_t length)
{
    const char *span = strings_take(&reader->reading->memory, xstrndup(*text, length));

    *text += length;
    return span;
}

/* The number that stands just before `after`, or `otherwise`. */
static int number_before(const char *text, const char *after, int otherwise)
{
    for (const char *at = text; *at;) {
        int64_t number = take_number(&at);

        if (number == UNKNOWN)
            at++;
        else if (take(&at, after))
            return (int)number;
    }
    return otherwise;
}

/* Expands "01-04,07". */
static void take_numbers(const char **text, const char *prefix, struct strings *names)
{
    while (isdigit((unsigned char)**text)) {
        int width = (int)strspn(*text, "0123456789");
        int64_t first = take_number(text);
        int64_t last = take(text, "-") ? take_number(text) : first;

        for (int64_t number = first; number <= last; number++)
            strings_take(names, xasprintf("%s%0*lld", prefix, width, (long long)number));
        if ((*text)[0] != ',' || !isdigit((unsigned char)(*text)[1]))
            return;
        ++*text;
    }
}

/* Expands "101-103,107, 200_[1,3], gpu07". Returns how many more the list says that there are. */
static int take_names(struct reader *reader, const char **text, struct strings *names)
{
    do {
        size_t digits = strspn(*text, "0123456789");
        size_t length = (*text)[digits] == '_' ? digits + 1 : strspn(*text, LETTERS);
        const char *prefix = take_span(reader, text, length);

        take(text, "[");
        take_numbers(text, prefix, names);
        take(text, "]");
    } while (take(text, ", "));
    return take(text, " and ") ? (int)take_number(text) : 0;
}

static void *allocate(struct reader *reader, size_t size)
{
    void *memory = xcalloc(1, size);

    strings_take(&reader->reading->memory, memory);
    return memory;
}

static struct listing *add_listing(struct reader *reader, struct listing **list, unsigned kinds,
                                   int count)
{
    struct listing *listing = allocate(reader, sizeof(*listing));

    *listing = (struct listing){kinds, .exit_code = UNKNOWN, .count = count, .next = *list};
    return *list = listing;
}

/* Takes a phrase or a cause into a new listing. NULL if the words are unknown. */
static struct listing *take_kind(struct reader *reader, const char **text, bool is_cause,
                                 struct listing **list, int count)
{
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (!take(text, is_cause ? words[i].cause : words[i].phrase))
            continue;

        struct listing *listing = add_listing(reader, list, words[i].kinds, count);

        listing->is_planned = text_equal(words[i].cause, "planned");
        if (listing->kinds == BIT(KIND_FAILED))
            listing->exit_code = (int)take_number(text);
        *text += strcspn(*text, ":");
        return listing;
    }
    return NULL;
}

static void read_counts(struct reader *reader, const char *text, bool is_final)
{
    struct summary *summary = allocate(reader, sizeof(*summary));
    const char *rest = text;

    *summary = (struct summary){reader->subject, is_final, .next = reader->reading->summaries};
    summary->completed = (int)take_number(&rest);
    summary->total = take(&rest, " of ") ? (int)take_number(&rest) : UNKNOWN;
    summary->failed = number_before(text, " failed", 0);
    summary->with_errors = number_before(text, " exited with 0 after an error", 0);
    summary->unseen = number_before(text, " not seen", 0);
    summary->cancelled = number_before(text, " cancelled", 0);
    summary->cancelled_waiting = number_before(text, " of those while waiting", 0);
    summary->running = number_before(text, " running", 0);
    summary->waiting = number_before(text, " waiting", 0);
    reader->summary = reader->reading->summaries = summary;
}

/* "FAILED: align (101) timed out", "gpu07 is down" or "FINISHED: sweep (100): 3 of 5 tasks ...". */
static bool read_event(struct reader *reader, const char *line)
{
    const char *text = line + strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ ");

    if (text > line && !take(&text, ": "))
        return false;

    const char *label = take_span(reader, &text, strspn(text, LETTERS "0123456789"));

    if (take(&text, " ("))
        label = take_span(reader, &text, strcspn(text, ")"));
    else if (text == line || !strpbrk(label, "0123456789") || isdigit((unsigned char)*label))
        return false;
    take(&text, ")");
    reader->subject = label;

    struct listing *doom = NULL;

    if (take(&text, " looks doomed (") && !take_kind(reader, &text, true, &doom, UNKNOWN))
        reader->reading->unreadable = line;
    if (take(&text, ": ")) {
        read_counts(reader, text, take(&line, "FINISHED"));
        reader->summary->doom = doom;
        return true;
    }

    struct listing *listing =
        take(&text, " ") ? take_kind(reader, &text, false, &reader->reading->listings, 1) : NULL;

    if (listing)
        take_names(reader, &label, &listing->labels);
    else if (*text && !strchr(":,", *text))
        reader->reading->unreadable = line;
    return listing != NULL;
}

/* "Snakemake run in flow7: 3 steps failed, 2 since completed by a retry; the run goes on". */
static bool read_run_summary(struct reader *reader, const char *line)
{
    const char *text = strstr(line, " run in ");

    if (!text || !take(&text, " run in "))
        return false;

    struct run_summary *summary = allocate(reader, sizeof(*summary));

    summary->folder = take_span(reader, &text, strcspn(text, ":"));
    take(&text, ": ");
    summary->is_clear = strstr(text, " that failed") != NULL;
    summary->goes_on = strstr(text, "; the run goes on") != NULL;
    summary->counts_jobs = strstr(text, " job") != NULL;
    if (summary->is_clear) {
        summary->counts[RETRIED] = number_before(text, " ", strstr(text, "both") ? 2 : 1);
    } else if (strstr(text, " failed")) {
        summary->counts[RETRIED] = number_before(text, " since completed", 0);
        summary->counts[PERHAPS_RETRIED] = number_before(text, " perhaps completed", 0);
        summary->counts[BEING_RETRIED] = number_before(text, " being retried", 0);
        summary->counts[ONLY_CANCELLED] = number_before(text, " more cancelled", 0);
        summary->counts[NOT_RETRIED] = (int)take_number(&text) - summary->counts[RETRIED] -
                                       summary->counts[PERHAPS_RETRIED] -
                                       summary->counts[BEING_RETRIED];
    } else {
        summary->counts[ONLY_CANCELLED] = (int)take_number(&text);
    }
    if (take(&line, "ALL CLEAR") ? !summary->is_clear : take(&line, "SUMMARY") && summary->is_clear)
        reader->reading->unreadable = line;
    summary->next = reader->reading->run_summaries;
    reader->reading->run_summaries = summary;
    return true;
}

/* "rule align (samples S1, S2 and 3 more): exit 1, jobs 101-104 and 2 more.". */
static void read_failed_step(struct reader *reader, const char *text, unsigned fate)
{
    struct run_summary *summary = reader->reading->run_summaries;
    struct failed_step *step = allocate(reader, sizeof(*step));
    const char *cause = strstr(text, ": ");
    const char *jobs = strstr(text, ", job");

    if (!summary || !take(&cause, ": ") || !take_kind(reader, &cause, true, &step->jobs, UNKNOWN)) {
        reader->reading->unreadable = text;
        return;
    }
    step->fate = fate;
    step->next = summary->steps;
    summary->steps = step;
    text = strchr(text, ' ') + 1;
    step->name = take_span(reader, &text, strspn(text, LETTERS));
    if (take(&text, " (")) {
        text += strcspn(text, "S");
        while (take(&text, "S") &&
               (numbers_add(&step->samples, take_number(&text)), take(&text, ", ")))
            continue;
        step->more_samples = take(&text, " and ") ? (int)take_number(&text) : 0;
    }
    if (!jobs)
        return;
    jobs = strchr(jobs + strlen(", job"), ' ') + 1;
    step->more_jobs = take_names(reader, &jobs, &step->jobs->labels);
}

/* "Snakemake rule align (101) timed out". A sample takes the id's place, and the id then follows at
 * the end of the line, or on a later one. */
static bool read_step_event(struct reader *reader, const char *line)
{
    const char *text = line + strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ ");

    if (!take(&text, ": "))
        text = line;
    if (!take(&text, "Snakemake rule ") && !take(&text, "Nextflow process "))
        return false;
    text += strspn(text, LETTERS);
    if (!take(&text, " ("))
        return false;

    const char *id = take_span(reader, &text, strcspn(text, ")"));
    const char *later_id = strstr(text, DOT "job ");
    struct listing *listing =
        take(&text, ") ") ? take_kind(reader, &text, false, &reader->reading->listings, 1) : NULL;

    if (!listing)
        reader->reading->unreadable = line;
    else if (isdigit((unsigned char)*id))
        take_names(reader, &id, &listing->labels);
    else if (later_id && take(&later_id, DOT "job "))
        take_names(reader, &later_id, &listing->labels);
    else
        reader->lacks_id = listing;
    return true;
}

static void read_step_id(struct reader *reader, const char *text, unsigned kinds)
{
    (void)kinds;
    if (reader->lacks_id)
        take_names(reader, &text, &reader->lacks_id->labels);
    reader->lacks_id = NULL;
}

static void read_more_steps(struct reader *reader, const char *text, unsigned kinds)
{
    (void)kinds;
    if (reader->reading->run_summaries)
        reader->reading->run_summaries->has_more_steps = true;
    else
        reader->reading->unreadable = text;
}

static void read_list(struct reader *reader, const char *text, struct listing *listing)
{
    reader->open = listing;
    listing->unnamed =
        take(&text, ": ") ? take_names(reader, &text, &listing->labels) : listing->count;
}

/* "12 x exit 1: 101-112", or more of that list. */
static bool read_cause(struct reader *reader, const char *line)
{
    const char *text = line;
    int64_t count = take_number(&text);

    if (count == UNKNOWN || !take(&text, " x "))
        return false;

    struct listing *listing =
        take_kind(reader, &text, true, &reader->reading->listings, (int)count);

    if (listing)
        read_list(reader, text, listing);
    else
        reader->reading->unreadable = line;
    return true;
}

static bool read_more_names(struct reader *reader, const char *line, struct listing *listing)
{
    const char *after_prefix = line + strspn(line, LETTERS);

    if (!listing || !(isdigit((unsigned char)*after_prefix) || *after_prefix == '['))
        return false;
    reader->open = listing;
    listing->unnamed = take_names(reader, &line, &listing->labels);
    return true;
}

static void take_tasks(struct reader *reader, const char **text, struct listing *listing)
{
    take_numbers(text, label_printf("%s_", reader->summary->array).text, &listing->labels);
}

/* "Tasks 3,5: exit 1.", or "Tasks 7-9,… (40 in all): time limit.". */
static bool read_task_causes(struct reader *reader, const char *text)
{
    const char *cause = strstr(text, ": ");

    if (!reader->summary || !cause || !(take(&text, "Tasks ") || take(&text, "Task ")))
        return false;
    cause += strlen(": ");

    struct listing *listing = take_kind(reader, &cause, true, &reader->summary->listings, UNKNOWN);

    if (!listing)
        return false;
    take_tasks(reader, &text, listing);
    if (take(&text, ",… ("))
        listing->count = (int)take_number(&text);
    return true;
}

static void read_tasks(struct reader *reader, const char *text, unsigned kinds)
{
    if (!reader->summary) {
        reader->reading->unreadable = text;
        return;
    }

    struct listing *listing =
        add_listing(reader, &reader->summary->listings, kinds & ALL_KINDS, UNKNOWN);

    listing->is_of_earlier_run = kinds & BIT(KIND_WAITING);
    take_tasks(reader, &text, listing);
}

/* A list that must leave no task out. It is empty if a command stands in its place. */
static void read_all_tasks(struct reader *reader, const char *text, unsigned kinds)
{
    read_tasks(reader, text, kinds);
    if (!reader->summary || reader->summary->listings->labels.count == 0)
        return;
    reader->summary->listings->count = (int)reader->summary->listings->labels.count;
    reader->summary->listings->takes_unseen = true;
}

static void read_cancellation(struct reader *reader, const char *text, unsigned kinds)
{
    (void)kinds;
    if (reader->summary)
        reader->summary->to_cancel = text;
    else
        reader->reading->unreadable = text;
}

/* Adds each id that follows `mark`. */
static void add_ids_after(struct reader *reader, const char *text, const char *mark,
                          struct strings *ids)
{
    while ((text = strstr(text, mark))) {
        text += strlen(mark);
        if (isdigit((unsigned char)*text))
            take_names(reader, &text, ids);
    }
}

static void read_blocking(struct reader *reader, const char *text, unsigned kinds)
{
    struct blocking *blocking = allocate(reader, sizeof(*blocking));
    const char *command = strstr(text, "scancel ");

    *blocking = (struct blocking){reader->subject, .are_cancelled = kinds == BIT(KIND_CANCELLED),
                                  .next = reader->reading->blockings};
    reader->reading->blockings = blocking;
    blocking->count = (int)take_number(&text);
    blocking->is_partial = strstr(text, "another user's") || strstr(text, "the owner's");
    add_ids_after(reader, text, "(", &blocking->labels);
    if (command) {
        add_ids_after(reader, command, " ", &blocking->labels);
        add_ids_after(reader, command, " ", &blocking->to_cancel);
    }
}

static void read_blocked_ids(struct reader *reader, const char *text, unsigned kinds)
{
    struct blocking *blocking = reader->reading->blockings;

    (void)kinds;
    blocking->is_partial |= take(&text, "include ");
    take(&text, "are ");
    strings_free(&blocking->labels);
    take_names(reader, &text, &blocking->labels);
}

/* "align (101, alice), call (102, bob)", or a list of ids. */
static void read_victims(struct reader *reader, const char *text, unsigned kinds)
{
    int count = kinds == BIT(KIND_REQUEUED) ? reader->requeued : reader->killed;
    struct listing *listing = add_listing(reader, &reader->reading->listings, kinds, count);

    if (!strchr(text, '(')) {
        read_list(reader, text, listing);
        return;
    }
    while ((text = strchr(text, '('))) {
        text++;
        strings_add(&listing->labels, take_span(reader, &text, strcspn(text, ",")));
    }
}

/* In a digest of jobs, "Nodes" only says where they ran. */
static void read_nodes(struct reader *reader, const char *text, unsigned kinds)
{
    struct reading *reading = reader->reading;

    if (reader->node_kinds) {
        strings_free(&reading->listings->labels);
        read_list(reader, text, reading->listings);
    } else if (kinds) {
        read_list(reader, text, add_listing(reader, &reading->listings, kinds, UNKNOWN));
    }
}

static void read_hosts(struct reader *reader, const char *text, unsigned kinds)
{
    (void)kinds;
    reader->reading->has_more_hosts = take_names(reader, &text, &reader->reading->hosts) > 0;
}

static int take_owner(const char **text)
{
    size_t length = strspn(*text, LETTERS);

    for (int owner = 0; owner < OWNER_COUNT; owner++)
        if (strlen(owner_names[owner]) == length && take(text, owner_names[owner]))
            return owner;
    return NOBODY;
}

static void read_owners(struct reader *reader, const char *text, unsigned kinds)
{
    (void)kinds;
    reader->reading->counts_owners = true;
    do {
        int count = (int)take_number(&text);
        int owner = take(&text, " x ") ? take_owner(&text) : NOBODY;

        if (owner != NOBODY)
            reader->reading->events_of_owner[owner] = count;
    } while (take(&text, ", "));
}

static void read_mentions(struct reader *reader, const char *text, unsigned kinds)
{
    (void)kinds;
    for (int owner; (owner = take_owner(&text)) != NOBODY; take(&text, " @"))
        reader->reading->mentions |= BIT(owner);
}

static unsigned kinds_named(const char *name)
{
    for (int kind = 0; kind < KIND_COUNT; kind++)
        if (strcmp(name, kind_names[kind]) == 0)
            return BIT(kind);
    return 0;
}

static void read_history_command(struct reader *reader, const char *text, unsigned kinds)
{
    struct tm since = {0};

    do
        kinds |= kinds_named(take_span(reader, &text, strcspn(text, ", ")));
    while (take(&text, ","));
    if (take(&text, " --since ") && strptime(text, "%Y-%m-%dT%H:%M:%SZ", &since)) {
        reader->reading->history_kinds = kinds;
        reader->reading->history_since = timegm(&since);
    }
}

/* The lines that begin with fixed words. */
static const struct {
    const char *start;
    void (*read)(struct reader *reader, const char *rest, unsigned kinds);
    unsigned kinds;
} line_types[] = {
    {"Submit again with --array=", read_all_tasks, FAILURES | BIT(KIND_WITH_ERRORS)},
    {"Not seen, perhaps cancelled while waiting: ", read_all_tasks, 0},
    {"Tasks that exited with 0 after an error: ", read_tasks, BIT(KIND_WITH_ERRORS)},
    {"Failed tasks: ", read_tasks, CRASHES},
    {"Cancelled tasks: ", read_tasks, BIT(KIND_CANCELLED)},
    {"Completed tasks: ", read_tasks, BIT(KIND_COMPLETED)},
    {"Tasks that failed, and were then requeued: ", read_tasks, FAILURES | BIT(KIND_WAITING)},
    {"scancel ", read_cancellation, 0},
    {"Blocks ", read_blocking, BIT(KIND_STUCK)},
    {"That cancelled ", read_blocking, BIT(KIND_CANCELLED)},
    {"They ", read_blocked_ids, 0},
    {"Killed, so submit it again", read_victims, BIT(KIND_NODE_FAIL)},
    {"Killed, so submit them again", read_victims, BIT(KIND_NODE_FAIL)},
    {"Killed", read_victims, BIT(KIND_NODE_FAIL)},
    {"Requeued by Slurm", read_victims, BIT(KIND_REQUEUED)},
    {"Down", read_nodes, BIT(KIND_NODE_DOWN)},
    {"Nodes", read_nodes, 0},
    {"The jobs' nodes: ", read_hosts, 0},
    {"Owners: ", read_owners, 0},
    {"To list them all: jobherald history --events ", read_history_command, 0},
    {"Not completed: ", read_failed_step, NOT_RETRIED},
    {"Being retried: ", read_failed_step, BEING_RETRIED},
    {"Perhaps completed by a retry: ", read_failed_step, PERHAPS_RETRIED},
    {"Completed by a retry: ", read_failed_step, RETRIED},
    {"The steps of ", read_more_steps, 0},
    {"job ", read_step_id, 0},
    {"@", read_mentions, 0},
};

/* A line that is none of these is advice or a particular, and names no event. */
static void read_line(struct reader *reader, const char *line)
{
    struct listing *open = reader->open;

    reader->open = NULL;
    if (take(&line, "Job ")) {
        reader->subject = take_span(reader, &line, strcspn(line, ":"));
        take(&line, ": ");
    }
    for (size_t i = 0; i < ARRAY_SIZE(line_types); i++) {
        if (take(&line, line_types[i].start)) {
            line_types[i].read(reader, line, line_types[i].kinds);
            return;
        }
    }
    if (!read_cause(reader, line) && !read_more_names(reader, line, open) &&
        !read_task_causes(reader, line) && !read_run_summary(reader, line) &&
        !read_step_event(reader, line))
        read_event(reader, line);
}

/* "2 jobs killed and 3 requeued on gpu[01-02]". The title gives no number of events. */
static void read_node_failure(struct reader *reader, const char *text)
{
    const char *hosts = strstr(text, " on ") ? strstr(text, " on ") : strstr(text, " from ");

    reader->reading->is_of_nodes = true;
    reader->reading->count = UNKNOWN;
    reader->killed = number_before(text, " job", 0);
    reader->requeued = number_before(text, " requeued", 0);
    if (!strstr(hosts, "…"))
        read_hosts(reader, strchr(hosts + 1, ' ') + 1, 0);
}

/* "3 nodes, gpu[01-03]". */
static void read_node_changes(struct reader *reader, const char *title, const char *text)
{
    struct reading *reading = reader->reading;

    reader->node_kinds = BIT(KIND_NODE_BACK);
    if (take(&title, "NODE DOWN"))
        reader->node_kinds = BIT(KIND_NODE_DOWN);
    else if (take(&title, "NODE DRAINED"))
        reader->node_kinds = BIT(KIND_NODE_DRAINED);
    text = strchr(text, ' ') + 1;
    take_names(
        reader, &text,
        &add_listing(reader, &reading->listings, reader->node_kinds, reading->count)->labels);
}

static void read_title(struct reader *reader, const char *title)
{
    struct reading *reading = reader->reading;
    const char *after_heading = title + strcspn(title, ":");
    const char *text = take(&after_heading, ": ") ? after_heading : title;
    const char *whose = strstr(text, " of ");

    reading->count = (int)take_number(&text);
    if (read_run_summary(reader, title)) {
        reading->is_of_run = true;
    } else if (reading->count == UNKNOWN) {
        reading->count = 1;
        if (!read_step_event(reader, title) && !read_event(reader, title))
            reading->unreadable = title;
    } else if (strstr(text, " killed ") || take(&text, " requeued ")) {
        read_node_failure(reader, after_heading);
    } else if (take(&text, " node")) {
        read_node_changes(reader, title, text);
    } else if (whose && take(&whose, " of ")) {
        reading->owner_count = (int)take_number(&whose);
        reading->owner = take_owner(&whose);
    }
}

/* A program is sent each event by itself. Its hints may speak of the jobs that it blocks. As a
 * fallback it is also sent the summary of a workflow, or of an array that still runs, which is no
 * fact of the story.
 */
static void read_json(struct reader *reader, const char *text)
{
    json_t *body = json_loads(text, 0, NULL);
    const json_t *events = json_object_get(body, "events");

    reader->reading->count = (int)json_array_size(events);
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i);
        const json_t *hints = json_object_get(event, "hints");
        const char *kind = json_string_value(json_object_get(event, "event"));
        const char *id = json_string_value(json_object_get(event, "job_id"));
        const char *array = json_string_value(json_object_get(event, "array_job_id"));
        const char *tasks = json_string_value(json_object_get(event, "array_task_id"));
        const char *node = json_string_value(json_object_get(event, "subject"));
        char *label = tasks ? xasprintf("%s_%.*s", array, (int)strcspn(tasks, "-"), tasks)
                            : xstrdup(id ? id : node);
        bool is_of_run = strncmp(kind, "workflow_", strlen("workflow_")) == 0;
        bool is_so_far = is_of_run || strcmp(kind, "array_so_far") == 0;

        reader->subject = strings_take(&reader->reading->memory, label);
        if (is_of_run) {
            read_run_summary(reader, json_string_value(json_object_get(event, "summary")));
        } else if (is_so_far) {
            read_event(reader, json_string_value(json_object_get(event, "summary")));
        } else {
            struct listing *listing =
                add_listing(reader, &reader->reading->listings, kinds_named(kind), 1);

            listing->is_planned = json_is_true(json_object_get(event, "planned"));
            strings_add(&listing->labels, label);
        }
        for (size_t j = 0; j < json_array_size(hints); j++) {
            const char *hint = json_string_value(json_array_get(hints, j));

            if (is_so_far || strstr(hint, " waiting job") || strncmp(hint, "They ", 5) == 0)
                read_line(reader, hint);
        }
    }
    json_decref(body);
}

struct reading reading_of(const struct letter *letter)
{
    struct reading reading = {.owner_count = UNKNOWN, .owner = NOBODY};
    struct reader reader = {.reading = &reading};
    const char *text = letter->text;

    if (letter->place == HOOK) {
        read_json(&reader, text);
        return reading;
    }
    read_title(&reader, take_span(&reader, &text, strcspn(text, "\n")));
    while (take(&text, "\n"))
        read_line(&reader, take_span(&reader, &text, strcspn(text, "\n")));
    return reading;
}

static void free_listings(struct listing *listing)
{
    for (; listing; listing = listing->next)
        strings_free(&listing->labels);
}

void reading_free(struct reading *reading)
{
    free_listings(reading->listings);
    for (struct summary *summary = reading->summaries; summary; summary = summary->next)
        free_listings(summary->listings);
    for (struct run_summary *run = reading->run_summaries; run; run = run->next) {
        for (struct failed_step *step = run->steps; step; step = step->next) {
            free(step->samples.items);
            free_listings(step->jobs);
        }
    }
    for (struct blocking *blocking = reading->blockings; blocking; blocking = blocking->next) {
        strings_free(&blocking->labels);
        strings_free(&blocking->to_cancel);
    }
    strings_free(&reading->hosts);
    strings_free(&reading->memory);
}
