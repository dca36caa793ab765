/* An assignment is a byte, the field's tag, and then its value. Numbers take seven bits to a byte,
 * lowest first, and are stored plus one, so that UNKNOWN is 0. Any other value is a number that
 * says how many bytes it shares with the start of the value before it (UNKNOWN for a NULL text),
 * then the length of the rest, and the rest. A job's paths mostly start alike.
 *
 * The tags number the fields by format and then by name. So a new field changes no tag, but a
 * released field must never be renamed or removed. */
#include "daemon/store/packing.h"

#include <assert.h>
#include <pthread.h>

#include "common/base/text.h"

enum {
    MAX_FIELDS = UINT8_MAX + 1,
    MORE_BYTES = 0x80,   /* set in each byte of a number but the last */
    MAX_HEAD_BYTES = 21, /* a tag and two numbers */
    USUAL_BYTES = 600,   /* of a whole job */
};

static struct {
    size_t count;
    struct field by_tag[MAX_FIELDS];
    uint8_t order[MAX_FIELDS]; /* the tags in the order of the structs' own tables */
    struct seen_job blank;
} table;

static int compare_fields(const void *first_item, const void *second_item)
{
    const struct field *first = first_item;
    const struct field *second = second_item;

    if (first->format != second->format)
        return (int)(first->format - second->format);
    return strcmp(first->name, second->name);
}

static void add_fields(struct field *all, const struct fields *fields, size_t offset)
{
    assert(table.count + fields->count <= MAX_FIELDS);
    for (size_t i = 0; i < fields->count; i++) {
        all[table.count] = fields->items[i];
        all[table.count++].offset += offset;
    }
}

static void make_table(void)
{
    static struct field all[MAX_FIELDS];

    add_fields(all, &snapshot_fields, offsetof(struct seen_job, snapshot));
    add_fields(all, &job_fields, offsetof(struct seen_job, job));
    for (size_t i = 0; i < table.count; i++) {
        for (size_t j = 0; j < table.count; j++)
            if (compare_fields(&all[j], &all[i]) < 0)
                table.order[i]++;
        table.by_tag[table.order[i]] = all[i];
    }
    fields_reset(&(struct fields){"packed", all, table.count}, &table.blank);
}

/* Whatever reads `table` has called this first. */
struct seen_job packing_blank(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, make_table);
    return table.blank;
}

struct fields packing_fields(int64_t format)
{
    struct fields fields = {"packed", table.by_tag, 0};

    packing_blank();
    while (fields.count < table.count && table.by_tag[fields.count].format <= format)
        fields.count++;
    return fields;
}

/* Returns the end of what it wrote. */
static char *put_number(char *out, int64_t number)
{
    uint64_t rest = (uint64_t)number + 1;

    for (; rest >= MORE_BYTES; rest >>= 7)
        *out++ = (char)(rest | MORE_BYTES);
    *out++ = (char)rest;
    return out;
}

static int64_t take_number(struct span *in)
{
    uint64_t number = 0;

    for (int shift = 0; in->start < in->end && shift < 64; shift += 7) {
        uint8_t byte = (uint8_t)*in->start++;

        number |= (uint64_t)(byte & ~MORE_BYTES) << shift;
        if (!(byte & MORE_BYTES))
            break;
    }
    return (int64_t)(number - 1);
}

/* The bytes of a field that is no number, without the zeros at their end. */
static struct span value_of(const struct field *field, const void *member)
{
    if (field->type == FIELD_TEXT)
        return span_of(*(const char *const *)member);
    if (field->type == FIELD_CHARS)
        return span_of(member);

    struct span bytes = {member, (const char *)member + field->size};

    while (bytes.end > bytes.start && bytes.end[-1] == 0)
        bytes.end--;
    return bytes;
}

static bool is_same(const struct field *field, const void *member, const void *old)
{
    if (field->type == FIELD_NUMBER)
        return *(const int64_t *)member == *(const int64_t *)old;
    if (field->type == FIELD_CHARS)
        return strcmp(member, old) == 0;
    if (field->type == FIELD_BYTES)
        return memcmp(member, old, field->size) == 0;

    const char *text = *(const char *const *)member;
    const char *old_text = *(const char *const *)old;

    return text == old_text || (text && old_text && strcmp(text, old_text) == 0);
}

static void put_assignment(struct buffer *out, uint8_t tag, const void *member,
                           struct span *previous)
{
    const struct field *field = &table.by_tag[tag];
    struct span value = field->type == FIELD_NUMBER ? (struct span){0} : value_of(field, member);
    char *end = buffer_reserve(out, MAX_HEAD_BYTES + span_length(value));

    *end++ = (char)tag;
    if (field->type == FIELD_NUMBER) {
        end = put_number(end, *(const int64_t *)member);
    } else if (!value.start) {
        end = put_number(end, UNKNOWN);
    } else {
        size_t most = (size_t)MIN(value.end - value.start, previous->end - previous->start);
        size_t shared = 0;

        while (shared < most && value.start[shared] == previous->start[shared])
            shared++;
        end = put_number(end, (int64_t)shared);
        end = put_number(end, (int64_t)(span_length(value) - shared));
        end = mempcpy(end, value.start + shared, span_length(value) - shared);
        *previous = value;
    }
    buffer_resize(out, (size_t)(end - out->data));
}

/* A list that is being read. Values are known by their offsets, because `texts` may move. */
struct reading {
    struct span rest;
    struct buffer *texts;
    size_t previous;
    size_t previous_length;
    int64_t offsets[MAX_FIELDS]; /* of each text, by tag; UNKNOWN for NULL */
};

/* Returns false if the bytes are no assignment. */
static bool take_assignment(struct reading *in, struct seen_job *job)
{
    uint8_t tag = (uint8_t)*in->rest.start++;
    const struct field *field = &table.by_tag[tag];
    int64_t number = take_number(&in->rest);

    if (tag >= table.count)
        return false;
    if (field->type == FIELD_NUMBER) {
        *(int64_t *)field_in(field, job) = number;
        return true;
    }
    in->offsets[tag] = UNKNOWN;
    if (number == UNKNOWN)
        return true;

    size_t shared = (size_t)number;
    size_t own = (size_t)take_number(&in->rest);

    if (shared > in->previous_length || own > span_length(in->rest))
        return false;

    size_t length = shared + own;
    char *value = buffer_reserve(in->texts, length + 1);

    memcpy(value, in->texts->data + in->previous, shared);
    memcpy(value + shared, in->rest.start, own);
    value[length] = '\0';
    in->rest.start += own;
    in->previous = in->texts->length;
    in->previous_length = length;
    buffer_resize(in->texts, in->previous + length + 1);
    if (field->type == FIELD_TEXT) {
        in->offsets[tag] = (int64_t)in->previous;
    } else {
        memset(field_in(field, job), 0, field->size);
        memcpy(field_in(field, job), value,
               MIN(length, field->size - (field->type == FIELD_CHARS)));
    }
    return true;
}

struct seen_job packing_read(struct store *store, sqlite3_stmt *rows, int column,
                             struct buffer *texts)
{
    struct seen_job job = packing_blank();
    const char *bytes = sqlite3_column_blob(rows, column);
    struct reading in = {.texts = texts};

    if (bytes)
        in.rest = (struct span){bytes, bytes + sqlite3_column_bytes(rows, column)};
    for (size_t tag = 0; tag < table.count; tag++)
        in.offsets[tag] = UNKNOWN;
    buffer_resize(texts, 0);
    buffer_reserve(texts, USUAL_BYTES);
    while (span_length(in.rest) > 0) {
        if (!take_assignment(&in, &job)) {
            sql_note_damage(store, "a job's row is malformed");
            break;
        }
    }
    for (size_t tag = 0; tag < table.count; tag++)
        if (in.offsets[tag] != UNKNOWN)
            *(const char **)field_in(&table.by_tag[tag], &job) = texts->data + in.offsets[tag];
    return job;
}

/* The event that a new row is compared with. */
struct base {
    int64_t sequence;
    struct seen_job job;
    struct buffer texts;
};

#define LATEST_EVENT                                                                               \
    "SELECT seq, base," WHOLE("events") "FROM events WHERE job_id = ? AND cluster = ?"             \
                                        " ORDER BY seq DESC LIMIT 1"

static struct base blank_base(void)
{
    return (struct base){.sequence = UNKNOWN, .job = packing_blank()};
}

static bool has_newest_event(const struct store *store, const char *cluster, const char *job_id)
{
    const struct seen_job *job = store->known.newest_event.job;

    return job && text_equal(job->snapshot.job_id, job_id) && text_equal(job->cluster, cluster);
}

/* The job's latest event, or else a blank job. With `must_be_whole`, an event that has a base of
 * its own will not do, so that no chain of bases grows longer. */
static struct base find_base(struct store *store, const char *cluster, const char *job_id,
                             bool must_be_whole)
{
    const struct newest_event *newest = &store->known.newest_event;

    if (!job_id)
        return blank_base();
    if (has_newest_event(store, cluster, job_id)) {
        if (must_be_whole && !newest->is_whole)
            return blank_base();
        return (struct base){.sequence = newest->sequence, .job = *newest->job};
    }

    const struct sql_value *args = ARGS(TEXT(job_id), TEXT(cluster));
    sqlite3_stmt *rows = sql_query(store, LATEST_EVENT, args);
    struct base base = blank_base();

    if (sql_row(store, rows) && (!must_be_whole || sql_number(rows, 1) == UNKNOWN)) {
        base.sequence = sql_number(rows, 0);
        base.job = packing_read(store, rows, 2, &base.texts);
    }
    sql_done(rows);
    return base;
}

void packing_note_event(struct store *store, int64_t sequence, int64_t base,
                        const struct seen_job *job)
{
    struct newest_event *newest = &store->known.newest_event;

    seen_job_destroy(newest->job);
    *newest = (struct newest_event){.sequence = sequence, .is_whole = base == UNKNOWN};
    if (job->cluster && !store->failed)
        newest->job = seen_job_copy(job);
}

/* Frees `base`. */
static struct packed pack(const struct seen_job *job, struct base *base)
{
    struct packed packed = {.base = base->sequence};
    struct span previous = span_of("");

    buffer_reserve(&packed.bytes, USUAL_BYTES);
    for (size_t i = 0; i < table.count; i++) {
        const struct field *field = &table.by_tag[table.order[i]];

        if (!is_same(field, field_in(field, job), field_in(field, &base->job)))
            put_assignment(&packed.bytes, table.order[i], field_in(field, job), &previous);
    }
    buffer_free(&base->texts);
    return packed;
}

struct packed packing_of_job(const struct seen_job *job)
{
    struct base base = blank_base();

    return pack(job, &base);
}

struct packed packing_of_event(struct store *store, const struct seen_job *job)
{
    struct base base = find_base(store, job->cluster, job->snapshot.job_id, true);

    return pack(job, &base);
}

struct packed packing_of_snapshot(struct store *store, const char *cluster,
                                  const struct snapshot *snapshot)
{
    struct base base = find_base(store, cluster, snapshot->job_id, false);

    return pack(&(struct seen_job){cluster, *snapshot, base.job.job}, &base);
}

/* A live job's progress is read and written for every snapshot, so it stands alone. */
struct packed packing_of_progress(struct store *store, const char *cluster, const char *job_id,
                                  const struct job *job)
{
    struct base base = find_base(store, cluster, job_has_ended(job) ? job_id : NULL, false);

    return pack(&(struct seen_job){cluster, base.job.snapshot, *job}, &base);
}
