/* server.h - answers on the control socket, in threads, so that no client and no look-up of a name
 * holds up the loop. What needs the loop waits for its next cycle. */
#pragma once

#include "common/base/thread.h"
#include "daemon/control/call.h"
#include "daemon/settings/settings.h"

struct control_server;

/* NULL if there can be no socket. */
struct control_server *control_server_start(const struct settings *settings, struct waker waker,
                                            struct error *err);
/* The rest accept NULL. This one waits for no client. */
void control_server_stop(struct control_server *server);
void control_server_set_admin_group(struct control_server *server, const char *group);

/* The next call for the loop to answer in this cycle, or NULL. */
struct call *control_server_take(struct control_server *server);
/* Sends the answers to those, or else `failure`, which is NULL if the cycle was committed. */
void control_server_end_cycle(struct control_server *server, const char *failure);
