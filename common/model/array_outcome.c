#include "common/model/array_outcome.h"

#include "common/base/json.h"
#include "common/base/struct_fields.h"

/* A member's name is its name in JSON. */
static const struct field members[] = {
    FIELD(struct array_outcome, total, FIELD_NUMBER),
    FIELD(struct array_outcome, completed, FIELD_NUMBER),
    FIELD(struct array_outcome, completed_tasks, FIELD_TEXT),
    FIELD(struct array_outcome, failed, FIELD_NUMBER),
    FIELD(struct array_outcome, failed_tasks, FIELD_TEXT),
    FIELD(struct array_outcome, cancelled, FIELD_NUMBER),
    FIELD(struct array_outcome, cancelled_tasks, FIELD_TEXT),
    FIELD(struct array_outcome, cancelled_waiting, FIELD_NUMBER),
    FIELD(struct array_outcome, unseen, FIELD_NUMBER),
    FIELD(struct array_outcome, unseen_tasks, FIELD_TEXT),
    FIELD(struct array_outcome, running, FIELD_NUMBER),
    FIELD(struct array_outcome, waiting, FIELD_NUMBER),
    FIELD(struct array_outcome, resubmit, FIELD_TEXT),
};

static const struct field cause_texts[] = {
    FIELD(struct array_cause, id, FIELD_TEXT),
    FIELD(struct array_cause, name, FIELD_TEXT),
    FIELD(struct array_cause, tasks, FIELD_TEXT),
};

static const struct fields outcome_fields = {"outcome", members, ARRAY_SIZE(members)};
static const struct fields cause_fields = {"cause", cause_texts, ARRAY_SIZE(cause_texts)};

struct array_outcome *array_outcome_copy(const struct array_outcome *outcome)
{
    if (!outcome)
        return NULL;

    struct array_outcome *copy = xcalloc(1, sizeof(*copy));

    *copy = *outcome;
    copy->texts = (struct strings){0};
    strings_take(&copy->texts, fields_own_text(&outcome_fields, copy));
    for (size_t i = 0; i < copy->cause_count; i++)
        strings_take(&copy->texts, fields_own_text(&cause_fields, &copy->causes[i]));
    return copy;
}

void array_outcome_destroy(struct array_outcome *outcome)
{
    if (outcome)
        strings_free(&outcome->texts);
    free(outcome);
}

json_t *array_outcome_to_json(const struct array_outcome *outcome)
{
    json_t *object = json_object();
    json_t *causes = json_array();

    for (const struct field *field = members; field < members + ARRAY_SIZE(members); field++) {
        const void *member = field_in(field, outcome);

        if (field->type == FIELD_NUMBER)
            json_object_set_new(object, field->name, number_to_json(*(const int64_t *)member));
        else
            json_object_set_new(object, field->name, json_string(*(const char *const *)member));
    }
    for (size_t i = 0; i < outcome->cause_count; i++) {
        const struct array_cause *cause = &outcome->causes[i];

        json_array_append_new(causes, json_pack("{so so sI ss}", "cause", line_to_json(cause->id),
                                                "name", line_to_json(cause->name), "count",
                                                (json_int_t)cause->count, "tasks", cause->tasks));
    }
    json_object_set_new(object, "causes", causes);
    return object;
}

static const char *text_or_empty(const json_t *object, const char *name)
{
    const char *text = text_member(object, name);

    return text ? text : "";
}

struct array_outcome *array_outcome_from_json(const json_t *object)
{
    const json_t *causes = json_object_get(object, "causes");
    struct array_outcome outcome = {.cause_count = MIN(json_array_size(causes), MAX_ARRAY_CAUSES)};

    for (const struct field *field = members; field < members + ARRAY_SIZE(members); field++) {
        void *member = field_in(field, &outcome);

        if (field->type == FIELD_NUMBER)
            *(int64_t *)member = number_member(object, field->name);
        else
            *(const char **)member = text_or_empty(object, field->name);
    }
    for (size_t i = 0; i < outcome.cause_count; i++) {
        const json_t *cause = json_array_get(causes, i);

        outcome.causes[i] = (struct array_cause){.id = text_or_empty(cause, "cause"),
                                                 .name = text_or_empty(cause, "name"),
                                                 .count = number_member(cause, "count"),
                                                 .tasks = text_or_empty(cause, "tasks")};
    }
    return array_outcome_copy(&outcome);
}
