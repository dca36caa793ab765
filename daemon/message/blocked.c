#include "daemon/message/blocked.h"

#include "common/base/text.h"
#include "daemon/message/event_lists.h"

enum {
    MAX_TITLES = 6,
    MAX_COMMAND_BYTES = 800,
    MAX_UNCUT_BYTES = 300, /* no service cuts a line shorter than this */
};

/* The jobs that wait, or those that were cancelled. */
struct part {
    size_t count;
    struct strings titles;
    struct buffer to_cancel; /* ids, each after a space */
    size_t cancel_count;
    struct ranges named;
    bool names_others; /* whose ids the command leaves out */
};

static void add_job(struct part *part, const struct blocked_job *job, bool with_id)
{
    bool is_plain_id = !job->id[strspn(job->id, "0123456789_")];

    part->count++;
    if (part->titles.count <= MAX_TITLES) {
        if (!job->title)
            strings_add_new(&part->titles, job->is_own ? "the owner's" : "another user's");
        else if (*job->title && with_id)
            strings_take(&part->titles, xasprintf("%s (%s)", job->title, job->id));
        else
            strings_add_new(&part->titles, *job->title ? job->title : job->id);
    }
    if (job->is_named)
        ranges_add(&part->named, job->id, false);
    part->names_others |= job->is_named && !job->is_own;
    if (job->title && job->is_own && !job->is_cancelled && is_plain_id &&
        part->to_cancel.length < MAX_COMMAND_BYTES) {
        buffer_printf(&part->to_cancel, " %s", job->id);
        part->cancel_count++;
    }
}

static void add_sentence(struct lines *lines, struct line *line, const struct blocked_jobs *jobs,
                         bool are_cancelled)
{
    bool is_few = jobs->count <= MAX_TITLES;
    struct part part = {0};
    struct buffer ids = {0};

    for (size_t i = 0; i < jobs->count; i++)
        if (jobs->items[i].is_cancelled == are_cancelled)
            add_job(&part, &jobs->items[i], are_cancelled && is_few);
    if (part.count == 0)
        return;
    line_printf(
        line, AS_OURS("%s %s") "%zu waiting job%s: ", are_cancelled ? "That cancelled" : "Blocks",
        jobs->items->has_more ? "at least " : "", part.count, text_plural((int64_t)part.count));
    for (size_t i = 0; i < part.titles.count; i++)
        line_printf(line, "%s%s", i > 0 ? ", " : "",
                    i < MAX_TITLES ? part.titles.items[i] : "and others");
    line_printf(line, ".");
    if (part.cancel_count > 0 && part.cancel_count < part.count)
        line_printf(line, " To clear %zu of them:", part.cancel_count);
    if (part.cancel_count > 0)
        line_printf(line, " " AS_COMMAND("scancel%s"), buffer_text(&part.to_cancel));

    size_t named = ranges_count(&part.named);
    bool command_has_ids = part.cancel_count >= named && !part.names_others;
    bool has_ids =
        (are_cancelled ? is_few : command_has_ids) && line->text.length <= MAX_UNCUT_BYTES;

    lines_take(lines, line);
    ranges_write(&part.named, &ids, LIST_LINE_BYTES);
    if (!has_ids && named > 0)
        lines_add(lines, AS_OURS("%s") " %s.", named < part.count ? "They include" : "They are",
                  buffer_text(&ids));
    buffer_free(&ids);
    buffer_free(&part.to_cancel);
    strings_free(&part.titles);
}

void blocked_add_lines(struct lines *lines, const struct event *failure, bool with_id)
{
    struct line line = {0};

    if (failure->blocked.count == 0)
        return;
    if (with_id)
        line_printf(&line, "Job %s: ", snapshot_label(&failure->snapshot).text);
    add_sentence(lines, &line, &failure->blocked, false);
    add_sentence(lines, &line, &failure->blocked, true);
}
