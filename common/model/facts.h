/* facts.h - short names that a log gives for its error, such as the module that is missing. Pure.
 * A log is private, so a fact is of a fixed kind, and is kept only if it fits that kind's alphabet
 * and length and looks like no token. It can then stand in any message as it is. */
#pragma once

#include <jansson.h>

#include "common/base/buffer.h"
#include "common/base/span.h"

enum fact_kind {
    FACT_MODULE, /* of a programming language */
    FACT_PACKAGE,
    FACT_LIBRARY,
    FACT_COMMAND,
    FACT_ENV_MODULE, /* of `module load` */
    FACT_EXCEPTION,  /* its type */
    FACT_RULE,
    FACT_FILE,      /* a data file's last component, which may name a patient */
    FACT_CODE_FILE, /* the last component of a header, a script or another log */
    FACT_SCRIPT,    /* with FACT_LINE, the place of the error in the owner's own code */
    FACT_LINE,
    FACT_SIZE,
    FACT_FUNCTION, /* that is missing or failed */
    FACT_VARIABLE, /* that is not set */
    FACT_OPTION,   /* of a command line, without its value */
    FACT_KIND_COUNT
};

enum {
    FACT_BYTES = 65
};

/* A zeroed one has no facts. It holds no pointers. */
struct facts {
    char values[FACT_KIND_COUNT][FACT_BYTES];
};

/* "env_module", as in templates, captures and JSON. */
const char *fact_kind_name(enum fact_kind kind);
/* FACT_KIND_COUNT if there is none of that name. */
enum fact_kind fact_kind_named(struct span name);

/* Returns false, and changes nothing, if the value cannot be a fact of that kind. For the kinds
 * that name a file or a command, a path gives its last component. */
bool facts_set(struct facts *facts, enum fact_kind kind, struct span value);

/* Which facts a reader may see. */
enum fact_access {
    FACTS_SHARED, /* all but a data file's name */
    FACTS_NONE,
    FACTS_ALL,
};

/* "module:einops,line:212". Reading checks each value as facts_set does. */
void facts_write(const struct facts *facts, struct buffer *out);
struct facts facts_read(const char *text, enum fact_access access);
/* An object with a member for each fact. The caller releases it. */
json_t *facts_to_json(const struct facts *facts);

/* Appends a template such as "could not import {module}", with its facts filled in. Other braces
 * are text. Returns false, and appends nothing, if `template` is NULL or a fact that it names is
 * missing. */
bool facts_fill(const char *template, const struct facts *facts, struct buffer *out);

/* Appends the filled template, or else `general`; and then the place, such as " at fit.py line
 * 212", if that is known and has not been given. */
void facts_summary(const char *template, const char *general, const struct facts *facts,
                   struct buffer *out);
