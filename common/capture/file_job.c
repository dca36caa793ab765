#include "common/capture/file_job.h"

enum {
    LONG_ID_DIGITS = 5 /* too long to be a part of a date, or a file's serial number */
};

#define DIGITS "0123456789"

/* 49 for "49", "49_1" and "49+1". 0 for NULL, and for a word such as "all". */
static uint32_t leading_id(const char *text)
{
    struct span rest = span_of(text);
    int64_t number = span_take_number(&rest);

    if (number == UNKNOWN || number > UINT32_MAX)
        return 0;
    return (uint32_t)number;
}

/* "job-49.txt" is named for job 49, and "week-2026-49.txt" is not. */
static bool name_holds(const char *name, const char *id)
{
    size_t length = strlen(id);

    for (const char *at = name; (at = strstr(at, id)); at++) {
        bool is_whole = (at == name || !is_digit(at[-1])) && !is_digit(at[length]);
        bool is_first_number = at == name + strcspn(name, DIGITS);
        bool is_set_apart = at[length] == '.' || !strpbrk(at + length, DIGITS);

        if (is_whole && ((is_first_number && is_set_apart) || length >= LONG_ID_DIGITS))
            return true;
    }
    return false;
}

static bool is_named_for(const char *path, const char *header_id)
{
    if (!path || leading_id(header_id) == 0 || header_id[strspn(header_id, DIGITS "_+")])
        return false;

    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;

    return name_holds(name, header_id) ||
           name_holds(name, label_printf("%.*s", (int)strspn(header_id, DIGITS), header_id).text);
}

static bool is_for_one_job(const struct file_job *file)
{
    return file->kind == FILE_OF_HEADER || file->kind == FILE_OF_JOB || file->kind == FILE_DISPUTED;
}

bool file_job_admits_header(struct file_job *file, const char *path, const char *header_id)
{
    if (file->kind == FILE_UNSEEN) {
        file->kind = is_named_for(path, header_id) ? FILE_OF_HEADER : FILE_OF_ANY_JOB;
        file->id = leading_id(header_id);
    }
    return !is_for_one_job(file) || leading_id(header_id) == file->id;
}

bool file_job_admits_record(struct file_job *file, const struct snapshot *record)
{
    if (file->kind == FILE_UNSEEN)
        file->kind = FILE_OF_ANY_JOB;
    if (!is_for_one_job(file))
        return true;
    if (file->kind == FILE_DISPUTED)
        return false;

    uint32_t array_id = leading_id(record->array_job_id);
    uint32_t het_id = leading_id(record->het_job_id);
    int64_t owner = snapshot_owner_hash(record);
    bool has_files_id = leading_id(record->job_id) == file->id;

    if (file->kind == FILE_OF_HEADER) {
        if (!has_files_id && array_id != file->id && het_id != file->id)
            return false;
        *file = (struct file_job){FILE_OF_JOB, file->id, array_id, het_id, owner};
    }
    /* A record that was cut down by hand has no user line. */
    if (file->owner == UNKNOWN)
        file->owner = owner;
    if (owner != file->owner && !(owner == UNKNOWN && has_files_id))
        return false;
    if (array_id == 0 && het_id == 0)
        return has_files_id;
    return array_id == file->array_id && het_id == file->het_id;
}

bool file_job_is_sibling(const struct file_job *file, const struct snapshot *record)
{
    return is_for_one_job(file) && leading_id(record->job_id) != file->id;
}

bool file_job_is_settled(const struct file_job *file)
{
    return file->kind != FILE_UNSEEN && file->kind != FILE_OF_HEADER;
}
