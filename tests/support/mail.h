/* mail.h - a mail, taken apart and judged. Any thread may call these. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct mail {
    char *raw;
    char *recipients; /* of the envelope: "<a@example.org><b@example.org>" */
    json_t *headers;  /* by name; unfolded and decoded */
    char *text;       /* both parts are decoded, with \n for line ends; "" if absent */
    char *html;
    char *violations; /* one a line */
    bool is_encrypted;
    bool has_login;
};

struct mail *mail_parse(const char *raw, const char *recipients);
void mail_destroy(struct mail *mail);
/* "" if absent. */
const char *mail_header(const struct mail *mail, const char *name);
