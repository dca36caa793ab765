/* batch_builder.h - gathers what the parser finds in one file into the entries of a reading. */
#pragma once

#include "parse/parser.h"
#include "watch/batch.h"

/* A zeroed harvest is empty. */
struct harvest {
    struct reading_entry *entries;
    size_t count;
    size_t bytes;      /* roughly the memory that they hold */
    bool has_news;     /* one of them differs from what was showing before */
    char problem[160]; /* "line N: cause" for the first bad record; else empty */
    int64_t showing;   /* these two as in a cursor */
    bool ended;
    bool running; /* the last snapshot shows a running job */

    /* Of the snapshot before, to tell where a listing of several jobs starts. */
    int64_t captured_at;
    int64_t job;
};

/* Empties the harvest, and returns the sink that fills it. `showing` and `ended` hold until the
 * first snapshot. */
struct parser_sink harvest_begin(struct harvest *harvest, int64_t showing, bool ended);
/* Moves the entries so far into the reading. */
void harvest_move(struct harvest *harvest, struct reading *reading);
void harvest_free(struct harvest *harvest);
