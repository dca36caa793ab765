#include "cli/why/answer.h"

#include "common/base/calendar.h"
#include "common/base/json.h"
#include "common/base/terminal.h"
#include "common/base/text.h"
#include "daemon/message/alert.h"
#include "daemon/message/event_json.h"
#include "daemon/message/job_title.h"

struct answer answer_of_event(const struct event *event)
{
    const struct snapshot *job = &event->snapshot;
    struct event shown = *event;
    struct answer answer = {.excerpt = job->log_excerpt ? job->log_excerpt : job->log_line};

    shown.fact_access = FACTS_ALL;
    /* The terminal gets the log's lines as a block of their own. */
    shown.shows_log_line = false;
    answer.message = alert_compose(&shown, false);
    shown.shows_log_line = true;
    answer.object = event_to_json(&shown, false);
    return answer;
}

struct answer answer_of_live_job(const struct seen_job *seen, const char *heading,
                                 const char *phrase)
{
    const struct snapshot *job = &seen->snapshot;
    struct event start = event_of_job(EVENT_STARTED, seen->cluster, job, &seen->job);
    struct answer answer = {.message = alert_compose(&start, false), .object = job_to_json(seen)};
    struct message *message = &answer.message;
    char *subject = job_subject(job, "job", false);
    char *summary = xasprintf("%s %s", subject, phrase);

    /* Of the alert about a start, the log's path, the resources and the time stay. */
    line_free(&message->title);
    lines_free(&message->hints);
    line_printf(&message->title, "%s: %s", heading, summary);
    if (!snapshot_has_run(job)) {
        lines_free(&message->places);
        lines_free(&message->footer);
        if (job->submit_time != UNKNOWN)
            lines_add(&message->footer, "Submitted %s%s", civil_label(job->submit_time).text,
                      zone_suffix(job).text);
    }
    json_set_text(answer.object, "event", NULL);
    json_set_text(answer.object, "cause", NULL);
    json_set_text(answer.object, "summary", summary);
    free(summary);
    free(subject);
    return answer;
}

void answer_take_notes(struct answer *answer, struct lines *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        lines_take(&answer->notes, &notes->items[i]);
    lines_free(notes);
}

static json_t *lines_to_json(const struct lines *lines)
{
    json_t *array = json_array();

    for (size_t i = 0; i < lines->count; i++)
        json_array_append_new(array, json_string(line_text(&lines->items[i])));
    return array;
}

static void print_json(const struct answer *answer)
{
    json_object_set_new(answer->object, "hints", lines_to_json(&answer->message.hints));
    json_object_set_new(answer->object, "notes", lines_to_json(&answer->notes));
    /* Without this flag a job's name could carry a terminal's 8-bit controls. */
    json_dumpf(answer->object, stdout, JSON_ENSURE_ASCII);
    putchar('\n');
}

static const char *code(const char *colour)
{
    return terminal_wants_colour(stdout) ? colour : "";
}

/* A line that holds a command or a path is not wrapped, so that those can be copied. */
static void print_line(const struct line *line, const char *colour)
{
    struct span types = buffer_span(&line->types);
    const char *text = line_text(line);
    const char *command = span_find_byte(types, PIECE_COMMAND);

    if (!command && !span_find_byte(types, PIECE_PATH)) {
        print_coloured(colour, 0, "%s", text);
        return;
    }
    for (size_t at = 0; at < span_length(types);) {
        size_t length = strspn(types.start + at, (char[]){types.start[at], '\0'});

        if (types.start[at] == PIECE_COMMAND)
            printf("%s%.*s%s", code(COLOUR_BOLD), (int)length, text + at, code(COLOUR_OFF));
        else
            printf("%.*s", (int)length, text + at);
        at += length;
    }
    putchar('\n');
}

static void print_lines(const struct lines *lines, const char *colour)
{
    for (size_t i = 0; i < lines->count; i++)
        print_line(&lines->items[i], colour);
}

static void print_excerpt(const char *excerpt)
{
    const char *bar = terminal_wants_colour(stdout) ? COLOUR_DIM "│" COLOUR_OFF : "|";
    struct lines lines = {0};

    lines_add_each(&lines, PIECE_USERS, excerpt);
    for (size_t i = 0; i < lines.count; i++)
        printf("%s  %s %s\n", i == 0 ? "\n" : "", bar, line_text(&lines.items[i]));
    if (lines.count > 0)
        putchar('\n');
    lines_free(&lines);
}

static void print_text(const struct answer *answer)
{
    const struct message *message = &answer->message;

    print_line(&message->title, message_title_colour(message));
    print_lines(&message->hints, NULL);
    print_excerpt(answer->excerpt);
    print_lines(&message->places, NULL);
    print_lines(&answer->notes, NULL);
    print_lines(&message->facts, COLOUR_DIM);
    print_lines(&message->footer, COLOUR_DIM);
}

void answer_print(struct answer *answer, bool as_json)
{
    if (as_json)
        print_json(answer);
    else
        print_text(answer);
    message_free(&answer->message);
    lines_free(&answer->notes);
    json_decref(answer->object);
}
