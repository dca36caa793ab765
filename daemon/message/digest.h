/* digest.h - the message about several events. `minimal` leaves out job names and paths. */
#pragma once

#include "common/model/event.h"
#include "daemon/message/message.h"

/* The list must not be empty. A single event gives its alert. */
struct message digest_compose(const struct event_list *events, bool minimal);
