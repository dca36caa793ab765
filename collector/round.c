#include "collector/round.h"

#include "collector/round_steps.h"

/* Returns false if the directory cannot be used. */
static bool begin(struct round *round, struct round_memory *memory, struct round_result *result,
                  struct error *err)
{
    struct error failure;

    *result = (struct round_result){.good = true};
    *round = (struct round){.captures = memory->writer.captures,
                            .writer = &memory->writer,
                            .waiting_ends = &memory->waiting_ends,
                            .result = result,
                            .err = err};
    if (capture_directory_refresh(memory->writer.captures, &failure) < 0)
        round_spoil(round, &failure);
    return result->good;
}

static int finish(struct round *round)
{
    round_flush(round);
    entry_free(&round->entry);
    job_list_free(&round->list);
    listing_free(&round->listing);
    if (round->listing.file)
        fclose(round->listing.file);
    output_free(&round->queues[BEFORE]);
    output_free(&round->queues[AFTER]);
    return round->failed ? -1 : 0;
}

int round_run(const struct round_plan *plan, struct round_memory *memory,
              struct round_result *result, struct error *err)
{
    struct round round;

    if (begin(&round, memory, result, err)) {
        round.may_wait = !plan->last;
        (plan->is_sparing ? round_of_changes : round_of_listing)(&round, plan, memory);
    }
    return finish(&round);
}

int round_write_waiting(struct round_memory *memory, struct error *err)
{
    struct round round;
    struct round_result result;

    if (begin(&round, memory, &result, err))
        round_write_hopeless_ends(&round);
    return finish(&round);
}
