/* email_answers.h - what a mail server's replies mean: the judges of the two e-mail types. */
#pragma once

#include "daemon/destination/type.h"

struct answer email_judge_for_owner(const struct destination_settings *destination,
                                    const struct response *response, int64_t now);
struct answer email_judge_for_list(const struct destination_settings *destination,
                                   const struct response *response, int64_t now);
