/* server.h - serves the control socket in threads, so that no client and no look-up of a name can
 * stall the daemon's loop. A request that needs the loop waits for its next cycle. */
#pragma once

#include "common/base/thread.h"
#include "daemon/control/call.h"
#include "daemon/settings/settings.h"

struct control_server;

/* NULL if there can be no socket. */
struct control_server *control_server_start(const struct settings *settings, struct waker waker,
                                            struct error *err);
/* The functions below accept a NULL server. Stopping waits for no client. */
void control_server_stop(struct control_server *server);
void control_server_set_admin_group(struct control_server *server, const char *group);

/* The next call for the loop to handle in this cycle, or NULL. */
struct call *control_server_take(struct control_server *server);
/* Sends the replies to the calls that were taken. `failure` is NULL if the cycle was committed;
 * otherwise it replaces each reply. */
void control_server_end_cycle(struct control_server *server, const char *failure);
