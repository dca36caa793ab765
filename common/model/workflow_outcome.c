#include "common/model/workflow_outcome.h"

#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/map.h"
#include "common/base/struct_fields.h"
#include "common/base/text.h"

enum {
    /* For one step, so that it fits one line of a message. */
    MAX_SAMPLES_BYTES = 400,
    MAX_IDS_BYTES = 300,
    MAX_SAMPLE_BYTES = 60,
};

/* The first few of many names. */
struct few_names {
    struct strings names;
    size_t bytes;
};

/* A failed_step while its jobs are added. */
struct gathering {
    struct failed_step step;
    struct map seen_work;
    struct few_names samples;
    struct few_names job_ids;
};

static void add_if_room(struct few_names *few, const char *name, size_t max_bytes)
{
    if (few->bytes >= max_bytes)
        return;
    few->bytes += strlen(strings_take(&few->names, text_harmless(name, MAX_SAMPLE_BYTES))) + 2;
}

/* Empties the list. The result goes into `texts`. */
static const char *join_backwards(struct few_names *few, struct strings *texts)
{
    struct buffer lines = {0};

    for (size_t i = few->names.count; i-- > 0;)
        buffer_add_item(&lines, "\n", few->names.items[i]);
    strings_free(&few->names);
    return lines.data ? strings_take(texts, buffer_take(&lines)) : NULL;
}

static void gather(struct map *gatherings, const struct step_job *job)
{
    struct hash128 key =
        hash128_printf("%d\n%s\n%s", job->retry, job->step ? job->step : "", job->cause);
    struct gathering *same = map_get(gatherings, MAP_KEY(key), sizeof(*same));

    if (same->step.job_count == 0)
        same->step = (struct failed_step){job->retry, job->is_cancelled, job->step_noun,
                                          job->step,  job->cause,        .newest_job = job->job_id};
    same->step.job_count++;
    add_if_room(&same->job_ids, job->job_id, MAX_IDS_BYTES);
    if (!job->sample || map_find(&same->seen_work, MAP_KEY(job->work)))
        return;
    map_get(&same->seen_work, MAP_KEY(job->work), 0);
    same->step.sample_count++;
    add_if_room(&same->samples, job->sample, MAX_SAMPLES_BYTES);
}

static int compare_worst_first(const void *first_item, const void *second_item)
{
    const struct failed_step *first = &((const struct gathering *)first_item)->step;
    const struct failed_step *second = &((const struct gathering *)second_item)->step;

    if (first->is_cancelled != second->is_cancelled)
        return (int)(first->is_cancelled - second->is_cancelled);
    if (first->retry != second->retry)
        return (int)(first->retry - second->retry);
    return strverscmp(first->newest_job, second->newest_job);
}

static void count(struct workflow_outcome *outcome, const struct step_job *job)
{
    bool has_crashed = outcome->counts_jobs ? job->is_cancelled != 1 : job->has_crashed;

    if (!has_crashed && job->retry == RETRY_NONE) {
        outcome->cancelled++;
        return;
    }
    outcome->failed++;
    outcome->retrying += job->retry == RETRY_LIVE;
    outcome->perhaps_completed += job->retry == RETRY_PERHAPS;
    outcome->completed += job->retry == RETRY_COMPLETED;
}

struct workflow_outcome workflow_outcome_of(const struct step_jobs *failed)
{
    const struct step_job *end = failed->items + failed->count;
    struct workflow_outcome outcome = {0};
    struct map gatherings = {0};

    for (const struct step_job *job = failed->items; job < end; job++) {
        outcome.counts_jobs |= job->is_uncertain;
        gather(&gatherings, job);
    }
    for (const struct step_job *job = failed->items; job < end; job++)
        if (job->is_latest || outcome.counts_jobs)
            count(&outcome, job);
    map_sort(&gatherings, compare_worst_first);
    MAP_EACH (struct gathering, same, &gatherings) {
        same->step.samples = join_backwards(&same->samples, &outcome.texts);
        same->step.job_ids = join_backwards(&same->job_ids, &outcome.texts);
        if (outcome.step_count < MAX_FAILED_STEPS)
            outcome.steps[outcome.step_count++] = same->step;
        else
            outcome.other_jobs += same->step.job_count;
        map_free(&same->seen_work);
    }
    map_free(&gatherings);
    return outcome;
}

bool workflow_outcome_is_clear(const struct workflow_outcome *outcome)
{
    return outcome->completed == outcome->failed && outcome->cancelled == 0;
}

#define OF_OUTCOME(name, type) FIELD(struct workflow_outcome, name, FIELD_##type)
#define OF_STEP(name, type) FIELD(struct failed_step, name, FIELD_##type)

static const struct field outcome_members[] = {
    OF_OUTCOME(counts_jobs, NUMBER), OF_OUTCOME(failed, NUMBER),
    OF_OUTCOME(retrying, NUMBER),    OF_OUTCOME(perhaps_completed, NUMBER),
    OF_OUTCOME(completed, NUMBER),   OF_OUTCOME(cancelled, NUMBER),
    OF_OUTCOME(is_live, NUMBER),     OF_OUTCOME(log_job, TEXT),
    OF_OUTCOME(other_jobs, NUMBER),
};
static const struct field step_members[] = {
    OF_STEP(retry, NUMBER),    OF_STEP(is_cancelled, NUMBER), OF_STEP(step_noun, TEXT),
    OF_STEP(step, TEXT),       OF_STEP(cause, TEXT),          OF_STEP(sample_count, NUMBER),
    OF_STEP(samples, TEXT),    OF_STEP(job_count, NUMBER),    OF_STEP(job_ids, TEXT),
    OF_STEP(newest_job, TEXT), OF_STEP(facts, TEXT),          OF_STEP(example, TEXT),
};
static const struct fields outcome_fields = {"outcome", outcome_members,
                                             ARRAY_SIZE(outcome_members)};
static const struct fields step_fields = {"step", step_members, ARRAY_SIZE(step_members)};

static json_t *write_members(const struct fields *fields, const void *from)
{
    json_t *object = json_object();

    for (const struct field *field = fields->items; field < fields->items + fields->count; field++)
        if (field->type == FIELD_TEXT)
            json_set_text(object, field->name, *(const char **)field_in(field, from));
        else
            json_object_set_new(object, field->name,
                                number_to_json(*(int64_t *)field_in(field, from)));
    return object;
}

static void read_members(const struct fields *fields, const json_t *object, void *to,
                         struct strings *texts)
{
    for (const struct field *field = fields->items; field < fields->items + fields->count; field++)
        if (field->type == FIELD_TEXT)
            *(const char **)field_in(field, to) = text_member(object, field->name);
        else
            *(int64_t *)field_in(field, to) = number_member(object, field->name);
    strings_take(texts, fields_own_text(fields, to));
}

char *workflow_outcome_write(const struct workflow_outcome *outcome)
{
    json_t *object = write_members(&outcome_fields, outcome);
    json_t *steps = json_array();

    for (size_t i = 0; i < outcome->step_count; i++)
        json_array_append_new(steps, write_members(&step_fields, &outcome->steps[i]));
    json_object_set_new(object, "steps", steps);

    char *text = json_dumps(object, JSON_COMPACT);

    json_decref(object);
    return text;
}

struct workflow_outcome workflow_outcome_read(const char *text)
{
    json_t *object = json_loads(text, 0, NULL);
    const json_t *steps = json_object_get(object, "steps");
    struct workflow_outcome outcome = {.step_count = MIN(json_array_size(steps), MAX_FAILED_STEPS)};

    read_members(&outcome_fields, object, &outcome, &outcome.texts);
    for (size_t i = 0; i < outcome.step_count; i++)
        read_members(&step_fields, json_array_get(steps, i), &outcome.steps[i], &outcome.texts);
    json_decref(object);
    return outcome;
}

void workflow_outcome_free(struct workflow_outcome *outcome)
{
    strings_free(&outcome->texts);
}
