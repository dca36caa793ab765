/* digest.h - the message about several events. `minimal` leaves out job names and paths. */
#pragma once

#include "message/message.h"
#include "model/event.h"

/* The list must not be empty. A single event gives its alert. */
struct message digest_compose(const struct event_list *events, bool minimal);
