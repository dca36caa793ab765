/* services.h - what stands in for the network. The linker sends the scheduler's calls of
 * transfer_start, transfer_response and transfer_destroy here, so a post takes no thread, and is
 * answered by the rig's clock. */
#pragma once

#include "unit/message_model/story.h"

/* A message that a service has answered. */
struct letter {
    enum place_id place;
    int owner; /* to whom a mail goes, or NOBODY */
    int64_t posted_at;
    int64_t answered_at;
    long status;
    bool is_accepted;
    char *text; /* as a person sees it, with the title first; for a webhook, the JSON */
};

struct letters {
    struct letter *items;
    size_t count;
};

/* From now on posts fare as the story says, by the clock at `now_ms`, and are added to `letters`. A
 * post that the daemon abandons has never arrived. */
void services_start(const struct story *story, const int64_t *now_ms, struct letters *letters);
/* When the next answer comes, or NEVER. */
int64_t services_next_answer_ms(void);

void letters_free(struct letters *letters);
