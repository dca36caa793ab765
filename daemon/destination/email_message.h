/* email_message.h - a post as a mail: its headers, its text and its HTML. */
#pragma once

#include "daemon/destination/type.h"

/* To the destination's `to`, or else to the post's one person. */
struct request email_message(const struct post *post);
