/* values.h - Slurm's spellings of durations, times, sizes and resources.
 * Each function gives UNKNOWN for a value that is absent, or that it cannot read. */
#pragma once

#include "common/base/span.h"

/* True for a value that is absent or empty, or one of Slurm's words for nothing. */
bool value_is_nothing(struct span value);

/* "[D-]HH:MM:SS", in seconds. */
int64_t value_duration(struct span value);

/* Slurm's ISO time, a Unix time or today's "HH:MM:SS", in civil seconds. The last two are read
 * by the capture's zone and time. */
int64_t value_time(struct span value, int64_t captured_at, const char *zone);

/* "62.50G", in bytes. A bare number counts in `bare_unit` bytes. */
int64_t value_size(struct span value, int64_t bare_unit);

/* The two halves of "1:0". */
int64_t value_exit_code(struct span value);
int64_t value_signal(struct span value);
/* True for "Yes", or a number above 0. */
bool value_flag(struct span value);
/* The first number of "4" or "4-8". */
int64_t value_lower_bound(struct span value);
/* What follows "NAME=" in a TRES list such as "cpu=4,mem=2G"; absent if it has none. */
struct span value_tres(struct span list, const char *name);
/* The size or count of that name in a TRES list of usage. Slurm shows an unset counter as nearly
 * 2^64, so LARGEST_FIGURE and more is UNKNOWN. */
#define LARGEST_FIGURE (INT64_C(1) << 52)
int64_t value_tres_figure(struct span list, const char *name);

/* The GPUs in a TRES or GRES list of any version; 0 if it shows none. Sets *type, unless the list
 * names no type, or several. */
int64_t value_gpus(struct span list, struct span *type);

/* The set of event kinds for which Slurm would send mail under this MailType. */
int64_t value_mail_events(struct span list);

/* RunTime. Slurm counts that of some jobs that never started from 1970; it is then 0. */
int64_t value_run_time(struct span value);
/* A size in which a bare number is MiB. */
int64_t value_mebibytes(struct span value);
/* The bytes in MemPerTres: "gres/gpu:4096", "gres:gpu:4096" or "gres/gpu=4096". */
int64_t value_memory_per_gpu(struct span value);
/* False for "None" and "Unknown". */
bool value_is_time(struct span value);

/* "[D-][HH:]MM:SS[.mmm]", in whole seconds. */
int64_t value_cpu_time(struct span value);
