/* bus_error.h - survives a file server that takes back the state's mapped file. */
#pragma once

/* For a program that is the daemon alone. Without it, the next does nothing. */
void bus_error_remember_command(void);
/* From now on SIGBUS starts the program again, in this process and with the same arguments. That
 * loses as little as a kill does, and needs no service manager. */
void restart_on_bus_error(void);
