/* rules.h - what each service accepts. Used by receiver.c, under its lock and on its threads, so
 * nothing here may call Check or the sandbox. */
#pragma once

#include <stdio.h>

#include "support/receiver.h"

struct verdict {
    /* Given. */
    const struct request *request;
    const json_t *mentions;   /* array of the mentions that are allowed */
    const json_t *user_texts; /* array of strings that job owners chose */
    const json_t *members;    /* object: Slack member ids by e-mail address */
    bool signed_only;

    /* Found. */
    FILE *text;       /* takes what a reader would see */
    FILE *violations; /* takes a line for each broken rule */
    int violation_count;
    unsigned status;
    char reply[256];
    bool accepted;
};

/* Each judges one request to the right URL, and sets the answer that the service would give. */
void rules_slack(struct verdict *verdict);
void rules_slack_api(struct verdict *verdict);
void rules_teams(struct verdict *verdict);
void rules_webhook(struct verdict *verdict);
void rules_ntfy(struct verdict *verdict);
void rules_mattermost(struct verdict *verdict);
void rules_discord(struct verdict *verdict);
void rules_telegram(struct verdict *verdict);
void rules_matrix(struct verdict *verdict);
void rules_google_chat(struct verdict *verdict);

void rules_violated(struct verdict *verdict, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void rules_answer(struct verdict *verdict, unsigned status, const char *reply, bool accepted);

/* These read text as a program that shows it would, and pass what it shows to verdict->text. Any
 * link but the site's is a violation, and so is a mention that was not allowed, or stray markup. */
void rules_read_plain(struct verdict *verdict, const char *text);
/* `bold` may surround the first line. <URL|NAME> is read too, as Mattermost and Google Chat do. */
void rules_read_markdown(struct verdict *verdict, const char *text, const char *bold);
/* `tags` is a list split by spaces. */
void rules_read_html(struct verdict *verdict, const char *text, const char *tags);
void rules_require_length(struct verdict *verdict, const char *text, size_t most_characters,
                          const char *what);
bool rules_starts(const char *text, const char *start);

/* Requires a POST (for Matrix, a PUT) of a JSON object in UTF-8. Returns whether there is an object
 * to go on with. */
bool rules_require_json_post(struct verdict *verdict);

/* Requires that `object` has no member beyond `names`, a list split by spaces. */
void rules_require_only(struct verdict *verdict, const json_t *object, const char *what,
                        const char *names);

/* Requires that text which will be read as markup holds nothing that a job's owner chose. */
void rules_require_no_user_text(struct verdict *verdict, const char *text, const char *where);

/* The member if it is a string, otherwise "". */
const char *rules_string(const json_t *object, const char *name);
bool rules_string_is(const json_t *object, const char *name, const char *wanted);
bool rules_word_in(const char *word, const char *words);
bool rules_mention_allowed(const struct verdict *verdict, const char *mention, size_t length);
