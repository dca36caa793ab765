/* job_title.h - what a message calls a job. All of it is a user's text, made harmless and short. */
#pragma once

#include "common/model/snapshot.h"

/* "Snakemake rule align" for a launcher's job, and otherwise snapshot_title. It may be empty. */
struct label job_title(const struct snapshot *job);

/* The same, and "(sample S7)" if the job has a sample. The caller frees it. */
char *job_title_with_sample(const struct snapshot *job);

/* What a sentence about the job begins with: "train (4711)", or `noun` and the id if the job has no
 * title or `minimal` hides it. A sample takes the place of the id. The caller frees it. */
char *job_subject(const struct snapshot *job, const char *noun, bool minimal);

/* "job 4711" if job_subject lacks the id, which the message must then give elsewhere; or else "".
 */
struct label job_id_beside_subject(const struct snapshot *job, bool minimal);
