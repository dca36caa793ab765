/* Keys count on their own line and in Slurm's order. A key that stands elsewhere is used only if
 * its own line never shows, which serves one-line records and layouts that we have not met. */
#include "common/capture/record.h"

#include "common/capture/syntax.h"

enum {
    MAX_NAME_BYTES = 1024,
    /* Slurm allows 1,024 bytes. The rest is for indents and line ends that an editor changed. */
    TEXT_REACH = 1100,
    NAME_REACH = 3 * TEXT_REACH, /* the same after re-encoding, and the user line itself */
    LAST_LINE_REACH = 8 * 1024,  /* a path, and the words after it */
    NOTES_REACH = 8 * 1024,      /* a comment and an Extra=, re-encoded */
    COMMAND_REACH = 2200 * 1024, /* SubmitLine may be 2 MiB */
};

struct splitter {
    struct record *record;
    const char *end;
    enum key line_key; /* the first key on the current line */
    bool past_words;   /* the free text has begun, so earlier keys no longer count */
    bool past_command;
    const char *comment; /* where it starts, once there is one */
    bool in_place[KEY_COUNT];
};

static bool is_user_line(struct span line)
{
    struct user_line user;

    return boundary_find_user(within(line.start, line.end, TEXT_REACH), &user) &&
           user.start == line.start;
}

bool record_starts(struct span line)
{
    return boundary_is_job_line(line) || is_user_line(line);
}

static bool is_batch(const struct record *record)
{
    return span_number(record->values[KEY_BATCH_FLAG]) > 0;
}

static void keep(struct splitter *splitter, enum key key, struct span value)
{
    struct record *record = splitter->record;
    bool in_place = keys[key].line == splitter->line_key;

    if (value.end == splitter->end) {
        record->torn = true;
    } else if (!record->values[key].start || (in_place && !splitter->in_place[key])) {
        record->values[key] = value;
        splitter->in_place[key] = in_place;
    }
}

/* A name can imitate a user line, so Slurm's own is the last within a name's length. */
static bool find_own_user_line(const struct splitter *splitter, const char *name,
                               struct user_line *user)
{
    struct span reach = within(line_end(name, splitter->end), splitter->end, NAME_REACH);
    struct user_line later;

    if (!boundary_find_user((struct span){name, reach.end}, user))
        return false;
    reach = within(name, splitter->end, TEXT_REACH);
    while (user->group < reach.end &&
           boundary_find_user((struct span){user->group, reach.end}, &later)) {
        struct span between = {user->group, later.start};

        if (span_find(between, "JobId=") || span_find(between, "Command="))
            break;
        *user = later;
    }
    return true;
}

/* Drops the SLUID and het set that Slurm prints between the name and the user. */
static struct span trim_name(struct span name)
{
    for (;;) {
        while (name.end > name.start && is_space(name.end[-1]))
            name.end--;
        const char *last = name.end;
        while (last > name.start && !is_space(last[-1]))
            last--;
        struct span word = {skip_blanks(last, name.end), name.end};

        if (last == name.start ||
            (span_length(word) > 0 && !span_starts(word, "SLUID=") &&
             !span_starts(word, "HetJobIdSet=") && !span_starts(word, "PackJobIdSet=")))
            return name;
        name.end = last;
    }
}

static const char *take_user(struct splitter *splitter, const struct user_line *user)
{
    struct span line = {user->group, line_end(user->group, splitter->end)};

    splitter->record->values[KEY_USER] = user->login;
    splitter->record->one_line = span_find(line, "JobState=") != NULL;
    return word_end(user->group, splitter->end);
}

/* Takes the ids, the name and the user, and returns where the plain words begin. */
static const char *take_head(struct splitter *splitter, const char *at)
{
    const char *end = splitter->end;
    const char *name = NULL;
    struct user_line user;

    if (!boundary_is_job_line((struct span){at, end}))
        return boundary_find_user((struct span){at, end}, &user) ? take_user(splitter, &user) : end;

    while (!name && at < end && *at != '\n') {
        const char *value;
        enum key key = key_read((struct span){at, end}, &value);

        if (key == KEY_NAME)
            name = value;
        else if (keys[key].place > PLACE_IDS)
            break;
        else if (key != KEY_UNKNOWN)
            keep(splitter, key, (struct span){value, word_end(value, end)});
        if (!name)
            at = skip_blanks(word_end(at, end), end);
    }

    bool has_user = find_own_user_line(splitter, name ? name : at, &user);
    const char *name_end = has_user ? user.start : line_end(at, end);

    if (name && name_end < end)
        splitter->record->values[KEY_NAME] = trim_name((struct span){name, name_end});
    if (has_user)
        return take_user(splitter, &user);
    splitter->record->undecided = (size_t)(end - name_end) < NAME_REACH;
    splitter->record->torn = name_end == end;
    return name_end;
}

static struct span trim_end(struct span text)
{
    while (text.end > text.start && is_space(text.end[-1]))
        text.end--;
    return text;
}

/* Free text runs to the end of its line, or to the next key in a one-line record. */
static const char *take_text(struct splitter *splitter, enum key key, const char *value)
{
    struct span text = {value, line_end(value, splitter->end)};

    if (splitter->record->one_line)
        text.end = boundary_end_of_text(text);
    if (text.end == splitter->end)
        splitter->record->torn = true;
    else
        keep(splitter, key, trim_end(text));
    return text.end;
}

/* The arguments and the submit line can hold anything, so all up to WorkDir= is stepped over. */
static const char *take_command(struct splitter *splitter, enum key key, const char *value)
{
    struct record *record = splitter->record;
    struct span reach = within(value, splitter->end, COMMAND_REACH);
    struct span text = {value, boundary_find_work_dir(&reach, record->one_line)};

    splitter->past_command = true;
    if (!text.end && reach.end == splitter->end) {
        record->undecided = true;
        take_text(splitter, key, value);
        return splitter->end;
    }
    if (!text.end)
        return take_text(splitter, key, value);

    const char *submit_line = boundary_find_key(text, "SubmitLine=", record->one_line);
    struct span command = {value, line_end(value, submit_line ? submit_line : text.end)};

    keep(splitter, key, trim_end(command));
    if (submit_line)
        keep(splitter, KEY_SUBMIT_LINE,
             trim_end((struct span){submit_line + strlen("SubmitLine="), text.end}));
    return record->one_line ? text.end : line_start(value, text.end) - 1;
}

/* True if `text` is too long for a comment and an Extra=, and runs into another record. */
static bool overruns_notes(struct span text)
{
    size_t characters = 0;

    for (const char *at = text.start; at < text.end; at++)
        characters += (*at & 0xC0) != 0x80 && *at != '\r';
    return characters > (span_find(text, "Extra=") ? 2 * TEXT_REACH : TEXT_REACH) &&
           boundary_has_job_line(text);
}

/* A batch job's comment can hold a whole false record, so all up to StdErr= is the comment. */
static const char *take_comment(struct splitter *splitter, enum key key, const char *value)
{
    struct record *record = splitter->record;
    struct span reach = within(value, splitter->end, NOTES_REACH);

    if (splitter->comment)
        return take_text(splitter, key, value);
    splitter->comment = value;
    if (!is_batch(record) || record->values[KEY_STD_ERR].start)
        return take_text(splitter, key, value);

    const char *std_err = boundary_find_std_err(reach, record->one_line);
    struct span text = {value, std_err ? std_err : reach.end};

    if (overruns_notes(text) || (!std_err && reach.end < splitter->end))
        return take_text(splitter, key, value);
    record->values[key] = text;
    if (!std_err) {
        record->undecided = true;
        return splitter->end;
    }
    return record->one_line ? std_err : line_start(value, std_err) - 1;
}

/* The user line of the record that `job_line` opens; NULL if another job line comes first. */
static const char *find_user_of(const struct splitter *splitter, const char *job_line)
{
    struct user_line user;

    if (!boundary_find_user(within(job_line, splitter->end, NAME_REACH), &user) ||
        user.start <= job_line || boundary_has_job_line((struct span){job_line, user.group}))
        return NULL;
    return user.start;
}

/* A torn write, or files joined with no newline between them, leave a job line on our last. */
static void end_at_glued_job(struct splitter *splitter, const char *at)
{
    struct span line = within(at, splitter->end, LAST_LINE_REACH);

    line.end = line_end(line.start, line.end);
    const char *job = boundary_find_glued_job(line);
    const char *user = job ? find_user_of(splitter, job) : NULL;

    /* A comment may well quote a whole record on one line. */
    if (user && (user > line.end || !span_find((struct span){at, job}, "Comment="))) {
        splitter->end = splitter->record->end = job;
        splitter->record->followed = true;
    }
}

static const char *take_free_text(struct splitter *splitter, enum key key, const char *value)
{
    const struct record *record = splitter->record;
    bool before_work_dir = !splitter->past_command && !record->values[KEY_WORK_DIR].start;

    splitter->past_words = true;
    if (record->one_line && key == (is_batch(record) ? KEY_STD_OUT : KEY_WORK_DIR))
        end_at_glued_job(splitter, value);
    if (before_work_dir && (key == KEY_COMMAND || key == KEY_SUBMIT_LINE))
        return take_command(splitter, key, value);
    if (key == KEY_COMMENT || key == KEY_EXTRA)
        return take_comment(splitter, key, value);
    return take_text(splitter, key, value);
}

/* Times can hold spaces, as in "Ystday 10:00": they run to the next word that has an "=". */
static const char *time_end(const char *value, const char *end)
{
    const char *at = word_end(value, end);

    for (;;) {
        struct span word = {skip_blanks(at, end), NULL};

        word.end = word_end(word.start, end);
        if (span_find_byte(word, '='))
            return at;
        if (word.end == end)
            return end;
        if (span_length(word) == 0)
            return at;
        at = word.end;
    }
}

/* False for a line whose text runs on to a later key, whatever it holds. */
static bool may_end_record(const struct splitter *splitter, const char *line)
{
    struct span text = {line, splitter->end};

    return !span_starts(text, "Command=") && !span_starts(text, "SubmitLine=") &&
           !((span_starts(text, "Comment=") || span_starts(text, "Extra=")) &&
             is_batch(splitter->record));
}

/* Takes the word at `at`, with all that belongs to it, and returns where it ends. */
static const char *take_word(struct splitter *splitter, const char *at, bool opens_line)
{
    struct record *record = splitter->record;
    const char *value;

    if (opens_line && may_end_record(splitter, at))
        end_at_glued_job(splitter, at);

    enum key key = key_read((struct span){at, splitter->end}, &value);
    if (opens_line)
        splitter->line_key = key;
    if (key_is_free_text(key) && (opens_line || record->one_line))
        return take_free_text(splitter, key, value);

    enum key_place place = keys[key].place;
    bool is_time = keys[key].line == KEY_SUBMIT_TIME || keys[key].line == KEY_START_TIME;
    const char *end =
        is_time ? time_end(value, splitter->end) : word_end(value ? value : at, splitter->end);

    if (place <= PLACE_OWNER || key_is_free_text(key) ||
        (splitter->past_words && place < PLACE_COMMAND))
        return end;
    if (key == KEY_NODES && !record->node_lines.start)
        record->node_lines = (struct span){at, at};
    if (key == KEY_MIN_CPUS_NODE && record->node_lines.start)
        record->node_lines.end = at;
    keep(splitter, key, (struct span){value, end});
    return end;
}

/* Nothing marks the end of an srun job's comment. Within a comment's length, a job line therefore
 * counts only if it has a user line of its own. */
static bool is_in_comment(const struct splitter *splitter, const char *job_line)
{
    return splitter->comment && !is_batch(splitter->record) &&
           job_line - splitter->comment <= TEXT_REACH && !find_user_of(splitter, job_line);
}

/* Most lines open with "Key=", and need no search for a user. */
static bool opens_next_record(const struct splitter *splitter, const char *at)
{
    const char *end = splitter->end;
    const char *after = at;

    while (after < end && is_letter(*after))
        after++;
    if (after < end && *after == '=' && !span_is((struct span){at, after}, "UserId"))
        return boundary_is_job_line((struct span){at, end}) && !is_in_comment(splitter, at);
    return is_user_line((struct span){at, line_end(at, end)});
}

void record_split(struct span text, struct record *record)
{
    struct splitter splitter = {.record = record, .end = text.end};
    size_t newlines = 0;

    *record = (struct record){.end = text.end};
    for (const char *at = take_head(&splitter, text.start);;) {
        at = skip_blanks(at, splitter.end);
        if (at == splitter.end)
            return;
        if (*at == '\n') {
            record->closed |= ++newlines > 1;
            at++;
        } else if (newlines > 0 && opens_next_record(&splitter, at)) {
            record->followed = true;
            record->end = at;
            return;
        } else {
            const char *word = at;

            at = take_word(&splitter, word, newlines > 0);
            /* The next banner does not open a record again. */
            if (record->closed &&
                (!record->values[KEY_USER].start || span_find_byte((struct span){word, at}, '=')))
                record->closed = false;
            newlines = 0;
        }
    }
}

/* True if all from `name` up to the user line can be a job's name. A whole record is barely longer
 * than that, so any slack would take in the start of a comment. */
static bool may_end_name(const char *name, const struct user_line *user)
{
    return span_length(trim_name((struct span){name, user->start})) <= MAX_NAME_BYTES;
}

struct claimed_owner record_claimed_owner(const struct record *record, struct span text)
{
    const char *key =
        span_find((struct span){text.start, line_end(text.start, text.end)}, "JobName=");
    const char *name = key ? key + strlen("JobName=") : text.start;
    struct span rest = within(name, text.end, NAME_REACH);
    struct claimed_owner owner = {record->values[KEY_USER], .is_cut_short = rest.end == text.end};
    struct user_line user;

    /* Lines before the record's own user line are known to be part of the name. */
    if (owner.login.start)
        rest.start = MIN(owner.login.end, rest.end);
    for (; boundary_find_user(rest, &user) && may_end_name(name, &user); rest.start = user.group) {
        if (!owner.login.start)
            owner.login = user.login;
        if (span_length(user.login) != span_length(owner.login) ||
            memcmp(user.login.start, owner.login.start, span_length(user.login)) != 0)
            owner.is_disputed = true;
    }
    return owner;
}

bool record_is_whole(const struct record *record)
{
    int64_t batch = span_number(record->values[KEY_BATCH_FLAG]);

    return batch != UNKNOWN && !record->undecided &&
           record->values[batch > 0 ? KEY_STD_OUT : KEY_WORK_DIR].start;
}

bool record_is_partial(const struct record *record)
{
    const struct span *values = record->values;
    /* Cut down by hand, or from a Slurm too old to print RunTime: nothing more was due. */
    bool is_short =
        !values[KEY_USER].start || (values[KEY_SUBMIT_TIME].start && !values[KEY_RUN_TIME].start);

    return !is_short && (record->torn || !record->closed) && !record_is_whole(record);
}

bool record_is_certain(const struct record *record)
{
    const struct span *values = record->values;

    if (!values[KEY_STATE].start)
        return false;
    /* With a later line there, a key that is missing was never printed. */
    for (enum key key = 0; values[KEY_USER].start && key < KEY_COUNT; key++)
        if (values[key].start && keys[key].place > PLACE_STATE)
            return true;
    return values[KEY_RESTARTS].start && values[KEY_EXIT_CODE].start &&
           values[KEY_SUBMIT_TIME].start;
}
