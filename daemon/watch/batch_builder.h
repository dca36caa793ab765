/* batch_builder.h - gathers what the parser finds in one file into the entries of a batch. */
#pragma once

#include "parse/parser.h"
#include "watch/batch.h"

/* A zeroed builder is empty. */
struct batch_builder {
    struct batch_entry *entries;
    size_t count;
    size_t bytes;      /* roughly the memory that they hold */
    bool has_news;     /* one of them differs from what was showing before */
    char problem[160]; /* "line N: cause" for the first bad record; else empty */
    int64_t problem_line;
    int64_t showing; /* these two as in a cursor */
    bool ended;
    bool running; /* the last snapshot shows a running job */

    /* Of the snapshot before, to tell where a listing of several jobs starts. */
    int64_t captured_at;
    int64_t job;
};

/* Empties the builder, and returns the sink that fills it. `showing` and `ended` hold until the
 * first snapshot. */
struct parser_sink batch_builder_begin(struct batch_builder *builder, int64_t showing, bool ended);
/* Moves the entries so far into the batch. */
void batch_builder_move(struct batch_builder *builder, struct batch *batch);
void batch_builder_free(struct batch_builder *builder);
