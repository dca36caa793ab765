#include "collector/entry_writer.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>

#include "collector/capture_directory.h"
#include "collector/listing.h"
#include "collector/stop_signal.h"
#include "common/base/calendar.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/model/implied_end.h"

enum {
    MAX_HELD = 500,
    /* Accounting hears of an end a moment after the controller. */
    SACCT_TRIES = 5,
    SACCT_PAUSE_MS = 400,
};

struct held_entry {
    int64_t id;
    int64_t uid;
    struct buffer text; /* empty if the entry is written, and only its logs are to be marked */
    struct entry_summary summary;
    struct event *job;
    struct buffer findings;
};

/* The daemon needs a running job's every entry, to see its time and memory, and that it lives. */
static bool is_news(const struct entry_summary *last, const struct entry_summary *next)
{
    return next->class == STATE_RUNNING || next->run_state_hash != last->run_state_hash ||
           (next->class != STATE_ENDED && next->details != last->details);
}

static void write_now(struct entry_writer *writer, int64_t id, struct span text,
                      struct entry_summary summary, struct span findings)
{
    struct capture_entry *entry = &writer->reader;
    struct error err;

    buffer_resize(&entry->text, 0);
    buffer_append(&entry->text, text.start, span_length(text));
    entry->summary = summary;
    entry_add_findings(entry, findings);
    if (capture_directory_add(writer->captures, id, entry, &err) < 0 && !writer->failed) {
        writer->failed = true;
        writer->failure = err;
    }
}

static void write_held(struct entry_writer *writer, const struct held_entry *held)
{
    if (held->text.length > 0)
        write_now(writer, held->id, buffer_span(&held->text), held->summary,
                  buffer_span(&held->findings));
}

static void add_span(struct held_entry *held, enum finding finding, struct span value)
{
    char *text = xstrndup(value.start ? value.start : "", span_length(value));

    neutralise_finding(finding, text, &held->findings);
    free(text);
}

static void add_accounting(struct held_entry *held, const struct sacct_run *run)
{
    if (held->summary.class != STATE_ENDED) {
        add_span(held, FINDING_REQUEUE_CAUSE, run->state);
        if (!span_starts(run->columns[SACCT_NODES], "None"))
            add_span(held, FINDING_LEFT_NODES, run->columns[SACCT_NODES]);
        return;
    }
    usage_write(&run->usage, &held->findings);
    add_span(held, FINDING_FAILED_STEP, run->failed_step);
    add_span(held, FINDING_STEP_EXIT_CODE, run->step_exit_code);
    if (run->cancelled_by == UNKNOWN || !text_equal(held->job->snapshot.state, "CANCELLED"))
        return;

    const struct passwd *user =
        run->cancelled_by == held->uid ? NULL : getpwuid((uid_t)run->cancelled_by);

    neutralise_finding(FINDING_CANCELLED_BY,
                       run->cancelled_by == held->uid ? held->job->snapshot.user
                       : user                         ? user->pw_name
                              : label_printf("%" PRId64, run->cancelled_by).text,
                       &held->findings);
}

/* The run that has ended: the entry's own, or the one that was requeued. NULL if it is not final.
 */
static const struct sacct_run *ended_run(const struct sacct_runs *answer,
                                         const struct held_entry *held)
{
    const struct sacct_run *run =
        sacct_find(answer, held->id, span_of(held->job->snapshot.submitted_at));

    if (held->summary.class != STATE_ENDED && run) {
        run = sacct_run_before(answer, run);
    } else if (held->summary.class != STATE_ENDED) {
        /* A run that is not eligible yet has no row. */
        for (size_t i = 0; i < answer->count; i++)
            run = answer->runs[i].id == held->id ? &answer->runs[i] : run;
    }
    return run && run->is_final ? run : NULL;
}

static void ask_accounting(struct entry_writer *writer)
{
    bool *is_done = xcalloc(writer->held_count, sizeof(bool));
    struct sacct_runs answer = {0};
    struct buffer ids = {0};

    for (int try = 0; try < SACCT_TRIES; try++) {
        buffer_resize(&ids, 0);
        for (size_t i = 0; i < writer->held_count; i++)
            if (!is_done[i] && writer->held[i].text.length > 0)
                buffer_printf_item(&ids, ",", "%" PRId64, writer->held[i].id);
        if (ids.length == 0 || stop_wait(try > 0 ? SACCT_PAUSE_MS : 0) ||
            !sacct_ask_jobs(&writer->sacct, buffer_text(&ids), &answer))
            break;
        for (size_t i = 0; i < writer->held_count; i++) {
            const struct sacct_run *run = is_done[i] ? NULL : ended_run(&answer, &writer->held[i]);

            if (run)
                add_accounting(&writer->held[i], run);
            is_done[i] |= run != NULL;
        }
    }
    for (size_t i = 0;
         i < writer->held_count && writer->names_someone && writer->sacct.has_answered; i++)
        if (!is_done[i] && writer->held[i].text.length > 0 &&
            text_equal(writer->held[i].job->snapshot.state, "CANCELLED"))
            add_span(&writer->held[i], FINDING_CANCELLED_BY, span_of("someone"));
    sacct_runs_free(&answer);
    buffer_free(&ids);
    free(is_done);
}

static bool is_running_entry(const struct entry_summary *summary, const void *restarts)
{
    return summary->class == STATE_RUNNING && summary->restarts == *(const int64_t *)restarts;
}

/* The run as it was first seen running, which has the paths from before any rename; or NULL. */
static struct event *find_start(struct entry_writer *writer, int64_t id, int64_t restarts)
{
    struct buffer file = {0};
    struct entry_summary summary;

    capture_directory_read(writer->captures, id, &file);

    struct span text = job_file_find(span_of(buffer_text(&file)), &writer->reader, is_running_entry,
                                     &restarts, &summary);
    struct event *start = text.start ? entry_read_job(&writer->reader, text) : NULL;

    buffer_free(&file);
    return start;
}

/* Returns false if there is nothing to ask. */
static bool make_question(struct entry_writer *writer, const struct held_entry *held,
                          struct log_question *question)
{
    const struct snapshot *job = &held->job->snapshot;
    bool has_ended = held->summary.class == STATE_ENDED;
    bool failed = held->summary.implies_end || text_equal(job->state, "FAILED");
    struct event *start =
        has_ended || failed ? find_start(writer, held->id, job->restarts - !has_ended) : NULL;

    *question = (struct log_question){
        .uid = held->uid, .marks_only = !has_ended && !failed, .failed = failed};
    log_question_set_run(question, start && start->snapshot.std_out ? &start->snapshot : job);
    event_destroy(start);
    return (question->paths[0] || question->paths[1]) && (!has_ended || snapshot_has_run(job));
}

struct asked {
    struct entry_writer *writer;
    size_t *held_indexes; /* for each question */
};

static void answered_cb(void *context, size_t index, const struct log_answer *answer)
{
    const struct asked *asked = context;
    struct entry_writer *writer = asked->writer;
    struct held_entry *held = &writer->held[asked->held_indexes[index]];

    if (answer && answer->signature >= 0) {
        const struct signature *found = &writer->readers.signatures->items[answer->signature];

        neutralise_finding(FINDING_CAUSE, found->id, &held->findings);
        neutralise_finding(FINDING_CAUSE_NAME, found->name, &held->findings);
        neutralise_finding(FINDING_CAUSE_SUMMARY, found->summary, &held->findings);
        neutralise_finding(FINDING_CAUSE_ADVICE, found->advice, &held->findings);
        neutralise_finding(FINDING_CAUSE_LINE, writer->logs == LOGS_QUOTE ? answer->quote : NULL,
                           &held->findings);
    }
    write_held(writer, held);
}

static void read_logs_and_write(struct entry_writer *writer)
{
    struct log_question *questions = xcalloc(writer->held_count + 1, sizeof(*questions));
    struct asked asked = {writer, xcalloc(writer->held_count, sizeof(size_t))};
    size_t count = 0;

    /* Jobs that were cancelled for another's failure go before it, so that its alert can name them.
     */
    for (size_t i = writer->held_count; i-- > 0;) {
        struct held_entry *held = &writer->held[i];

        if (held->job->snapshot.dependency && held->summary.class == STATE_ENDED &&
            !snapshot_has_run(&held->job->snapshot)) {
            write_held(writer, held);
            buffer_free(&held->text);
        }
    }
    for (size_t i = 0; i < writer->held_count; i++) {
        if (writer->logs != LOGS_OFF &&
            make_question(writer, &writer->held[i], &questions[count])) {
            asked.held_indexes[count++] = i;
        } else {
            log_question_free(&questions[count]);
            write_held(writer, &writer->held[i]);
        }
    }
    log_questions_note_shared(questions, count);
    log_readers_ask(&writer->readers, questions, count, answered_cb, &asked);
    for (size_t i = 0; i < count; i++)
        log_question_free(&questions[i]);
    free(questions);
    free(asked.held_indexes);
}

static void write_all_held(struct entry_writer *writer)
{
    if (writer->held_count == 0)
        return;
    ask_accounting(writer);
    read_logs_and_write(writer);
    for (size_t i = 0; i < writer->held_count; i++) {
        buffer_free(&writer->held[i].text);
        buffer_free(&writer->held[i].findings);
        event_destroy(writer->held[i].job);
    }
    free(writer->held);
    writer->held = NULL;
    writer->held_count = 0;
}

static bool is_held(const struct entry_writer *writer, int64_t id)
{
    for (size_t i = 0; i < writer->held_count; i++)
        if (writer->held[i].id == id)
            return true;
    return false;
}

bool entry_writer_add(struct entry_writer *writer, const struct capture_entry *entry, int64_t id,
                      int64_t uid)
{
    const struct entry_summary *next = &entry->summary;
    struct span text = buffer_span(&entry->text);

    if (writer->held_count == MAX_HELD || is_held(writer, id))
        write_all_held(writer);

    struct entry_summary last = capture_directory_last(writer->captures, id);
    bool opens_run =
        next->class < STATE_FLAG && (next->run != last.run || last.class >= STATE_FLAG);
    bool waits = next->class == STATE_ENDED || (opens_run && next->restarts > 0);
    bool needs_marks = writer->logs != LOGS_OFF && next->class <= STATE_RUNNING &&
                       next->run_state_hash != last.run_state_hash;

    if (!is_news(&last, next))
        return false;

    struct event *job = waits || needs_marks ? entry_read_job(&writer->reader, text) : NULL;

    if (job && (waits || log_may_be_reused(&job->snapshot))) {
        writer->held = array_grow(writer->held, writer->held_count, sizeof(*writer->held));
        writer->held[writer->held_count] =
            (struct held_entry){id, uid, .summary = *next, .job = job};
        if (waits)
            buffer_append(&writer->held[writer->held_count].text, text.start, span_length(text));
        writer->held_count++;
    } else {
        event_destroy(job);
    }
    if (!waits || !job)
        write_now(writer, id, text, *next, (struct span){0});
    return true;
}

bool entry_writer_is_holding(const struct entry_writer *writer, int64_t uid)
{
    for (size_t i = 0; i < writer->held_count; i++)
        if (writer->held[i].summary.class == STATE_ENDED &&
            (uid == UNKNOWN || writer->held[i].uid == uid))
            return true;
    return false;
}

bool entry_writer_settle(struct entry_writer *writer)
{
    write_all_held(writer);
    return !writer->failed;
}

int entry_writer_flush(struct entry_writer *writer, struct error *err)
{
    if (entry_writer_settle(writer))
        return 0;
    writer->failed = false;
    *err = writer->failure;
    return -1;
}

void entry_writer_free(struct entry_writer *writer)
{
    log_readers_free(&writer->readers);
    entry_free(&writer->reader);
}
