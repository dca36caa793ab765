#include "collector/job_file.h"

struct part {
    struct span text;
    struct entry_summary summary;
    bool kept;
};

struct parts {
    struct part *items;
    size_t count;
};

static void add_part(struct parts *parts, struct span text, struct entry_summary summary)
{
    parts->items = array_grow(parts->items, parts->count, sizeof(*parts->items));
    parts->items[parts->count++] = (struct part){.text = text, .summary = summary};
}

/* Neutralising leaves the mark nowhere but in headers. */
static struct parts split(struct span file, struct capture_entry *reader)
{
    struct parts parts = {0};
    const char *start = span_find(file, HEADER_MARK);

    while (start) {
        const char *next = span_find((struct span){start + 1, file.end}, HEADER_MARK);
        struct span text = {start, next ? next : file.end};
        struct entry_summary summary;

        if (entry_summarise(reader, text, &summary))
            add_part(&parts, text, summary);
        start = next;
    }
    return parts;
}

bool job_file_last(struct span file, struct capture_entry *reader, struct entry_summary *last)
{
    struct parts parts = split(file, reader);

    if (parts.count > 0)
        *last = parts.items[parts.count - 1].summary;
    free(parts.items);
    return parts.count > 0;
}

struct span job_file_last_full(struct span file, struct capture_entry *reader)
{
    struct parts parts = split(file, reader);
    struct span last = {0};

    for (size_t i = 0; i < parts.count; i++)
        if (!parts.items[i].summary.minimal)
            last = parts.items[i].text;
    free(parts.items);
    return last;
}

struct span job_file_find(struct span file, struct capture_entry *reader, entry_test_f *test,
                          const void *wanted, struct entry_summary *summary)
{
    struct parts parts = split(file, reader);
    struct span found = {0};

    for (size_t i = 0; i < parts.count && !found.start; i++) {
        if (test(&parts.items[i].summary, wanted)) {
            found = parts.items[i].text;
            *summary = parts.items[i].summary;
        }
    }
    free(parts.items);
    return found;
}

static bool is_live(const struct entry_summary *summary)
{
    return summary->class < STATE_ENDED;
}

static bool is_needed(const struct parts *parts, size_t index)
{
    const struct entry_summary *own = &parts->items[index].summary;
    bool last_live = is_live(own);
    bool last_running = own->class == STATE_RUNNING;
    bool peak = own->used_memory > 0;
    bool first_running = last_running;
    bool renamed = false;
    bool last_measured = peak;
    bool implies_end = own->implies_end;

    if (index == parts->count - 1 || own->class == STATE_ENDED || own->has_findings)
        return true;
    for (size_t i = 0; i < parts->count; i++) {
        const struct entry_summary *other = &parts->items[i].summary;
        bool later = i > index;

        if (i == index || other->run != own->run)
            continue;
        last_live &= !(later && is_live(other));
        first_running &= later || other->class != STATE_RUNNING;
        renamed |= other->name != own->name;
        last_measured &= !(later && other->used_memory > 0 && other->class == STATE_RUNNING);
        implies_end &= !(later && other->implies_end);
        last_running &= !(later && other->class == STATE_RUNNING);
        peak &=
            later ? own->used_memory > other->used_memory : own->used_memory >= other->used_memory;
    }
    return last_live || last_running || last_measured || peak || implies_end ||
           (first_running && renamed);
}

void job_file_add(struct span file, struct capture_entry *entry, struct buffer *out)
{
    struct parts parts = split(file, entry);
    size_t kept = 0;

    add_part(&parts, buffer_span(&entry->text), entry->summary);
    for (size_t i = parts.count; i-- > 0 && kept < JOB_FILE_MAX_ENTRIES;) {
        parts.items[i].kept = is_needed(&parts, i);
        kept += parts.items[i].kept;
    }
    buffer_add(out, JOB_FILE_BANNER);
    for (size_t i = 0; i < parts.count; i++)
        if (parts.items[i].kept)
            buffer_append(out, parts.items[i].text.start, span_length(parts.items[i].text));
    free(parts.items);
}
