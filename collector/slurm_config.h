/* slurm_config.h - the few settings of the cluster that the collector must fit in with, from
 * `scontrol show config`. The collector works without them. */
#pragma once

#include "common/base/span.h"

/* The controller's limit on each user's requests, which rl_enable turns on. */
struct rate_limit {
    int64_t bucket;    /* requests that may come at once; 0 if there is no limit */
    int64_t refill;    /* how many more are allowed in each period */
    int64_t period_ms; /* above 0 if there is a limit */
};

/* A zeroed one is ready, and stands for a cluster that limits and hides nothing. */
struct slurm_config {
    int64_t min_job_age_ms; /* after which an ended job is forgotten; 0 for never, or not known */
    int64_t slurm_uid;      /* SlurmUser's */
    struct rate_limit rate_limit;
    bool has_private_jobs; /* PrivateData has "jobs" */
    bool has_private_nodes;
    bool is_remote; /* the cluster is not this host's own, or is not known to be */
    int64_t due_ms; /* monotonic: when Slurm is next asked */
};

/* Reads scontrol's output. Returns false, and changes nothing, if the text is something else. */
bool slurm_config_parse(struct slurm_config *config, struct span text);

/* Asks Slurm, if that is due: at first, and then every ten minutes. After a failure the old values
 * stay, and Slurm is asked again in a minute. `cluster` is NULL for this host's own. */
void slurm_config_refresh(struct slurm_config *config, const char *cluster);

/* Fills in only whose jobs slurmdbd hides, which it decides by settings of its own. Returns false
 * if it does not say. */
bool slurm_config_ask_accounting(struct slurm_config *config);

/* True for root and SlurmUser, who see everything and have no rate limit. Slurm's operators also
 * see everything, but only accounting knows who they are. */
bool slurm_config_is_privileged(const struct slurm_config *config, int64_t uid);
