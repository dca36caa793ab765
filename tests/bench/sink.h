/* sink.h - the receiver on loopback. It notes when each job's failure first arrives.
 * Under the path /chat it only answers as Slack does, and under /down it answers 503. */
#pragma once

void sink_start(void);
int sink_port(void);
void sink_reset(void);

/* How many jobs have arrived, and how many arrived again. */
int sink_jobs(void);
int sink_repeats(void);

/* How many posts came to /chat. */
int sink_chat_posts(void);

/* By now_seconds; 0 if the job has not arrived. */
double sink_arrival(int job);

/* Waits for `wanted` jobs to have arrived, and ends the benchmark if they do not. */
void sink_await(int wanted, const char *who);
