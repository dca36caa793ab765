#include "cli/why/limits.h"

#include <fnmatch.h>

#include "cli/why/inquiry.h"
#include "common/capture/values.h"

/* From a reason to the limit's name in scontrol or sacctmgr. The first row that fits wins. */
static const struct {
    const char *reason;
    const char *name;
} limits[] = {
    {"PartitionTimeLimit", "MaxTime"},
    {"PartitionNodeLimit", "MaxNodes"},
    {"*MaxJobsPerUser*", "MaxJobsPerUser"},
    {"*MaxJobsPerAccount*", "MaxJobsPerAccount"},
    {"AssocMaxJobs*", "MaxJobs"},
    {"*Max*PerUser*", "MaxTRESPerUser"},
    {"*Max*PerAccount*", "MaxTRESPerAccount"},
    {"*MaxWallDuration*", "MaxWall"},
    {"*Max*MinutesPerJob*", "MaxTRESMins"},
    {"*Max*PerJob*", "MaxTRES"},
    {"*Max*PerNode*", "MaxTRESPerNode"},
    {"*GrpJobs*", "GrpJobs"},
    {"*GrpWall*", "GrpWall"},
    {"*Grp*RunMinutes*", "GrpTRESRunMins"},
    {"*Grp*Minutes*", "GrpTRESMins"},
    {"@(QOS|Assoc)Grp*", "GrpTRES"},
    {"QOSMin*", "MinTRES"},
};

static struct output ask(const char *const *argv)
{
    struct output output = {0};
    struct error err;

    if (inquiry_run(argv, &output, &err) < 0)
        output_free(&output);
    return output;
}

/* One value of `scontrol show partition`; "" if it has none, or if the job has several. */
static struct label partition_value(const char *cluster, const char *partition, const char *key)
{
    struct cluster_option option = cluster_option(cluster);
    const char *argv[] = {"scontrol", option.text, "-a", "show", "partition", partition, NULL};
    struct label value = {""};

    if (!partition || strchr(partition, ','))
        return value;

    struct output output = ask(argv);
    const char *found = strstr(buffer_text(&output.text), label_printf(" %s=", key).text);

    if (found) {
        found = strchr(found, '=') + 1;
        value = label_printf("%.*s", (int)strcspn(found, " \n"), found);
    }
    output_free(&output);
    return value;
}

/* A partition can have a QOS of its own, whose limits hold too. */
static void describe_qos(const char *cluster, const struct snapshot *job, const char *limit,
                         struct lines *hints)
{
    struct label of_partition = partition_value(cluster, job->partition, "QoS");
    struct label format = label_printf("format=Name,%s", limit);
    struct buffer names = {0};

    buffer_printf(&names, "names=%s", job->qos);
    if (!value_is_nothing(span_of(of_partition.text)))
        buffer_printf(&names, ",%s", of_partition.text);

    struct output output = ask((const char *[]){"sacctmgr", "--noheader", "--parsable2", "show",
                                                "qos", buffer_text(&names), format.text, NULL});

    for (struct span rest = buffer_span(&output.text); rest.start;) {
        struct span value = span_split(&rest, '\n');
        struct span name = span_split(&value, '|');

        if (span_length(value) > 0)
            lines_add(hints, "The QOS %.*s sets %s to %.*s.", (int)span_length(name), name.start,
                      limit, (int)span_length(value), value.start);
    }
    output_free(&output);
    buffer_free(&names);
}

/* The limit can be the user's own within the account, or the whole account's. */
static void describe_account(const char *cluster, const struct snapshot *job, const char *limit,
                             struct lines *hints)
{
    struct label format = label_printf("format=Cluster,User,%s", limit);
    char *account = xasprintf("accounts=%s", job->account);
    struct output output = ask((const char *[]){"sacctmgr", "--noheader", "--parsable2", "show",
                                                "assoc", account, format.text, NULL});

    for (struct span rest = buffer_span(&output.text); rest.start;) {
        struct span value = span_split(&rest, '\n');
        struct span where = span_split(&value, '|');
        struct span user = span_split(&value, '|');
        bool is_for_all = span_length(user) == 0;

        if (span_length(value) > 0 && (is_for_all || span_is(user, job->user)) &&
            (!cluster || span_in_list(where, cluster)))
            lines_add(hints, "On %.*s, the account %s sets %s to %.*s%s%s.",
                      (int)span_length(where), where.start, job->account, limit,
                      (int)span_length(value), value.start, is_for_all ? "" : " for ",
                      is_for_all ? "" : job->user);
    }
    output_free(&output);
    free(account);
}

static void describe_partition(const char *cluster, const struct snapshot *job, const char *limit,
                               struct lines *hints)
{
    struct label value = partition_value(cluster, job->partition, limit);

    if (value.text[0] && strcmp(value.text, "UNLIMITED") != 0)
        lines_add(hints, "The partition %s sets %s to %s.", job->partition, limit, value.text);
}

void limits_describe(const char *cluster, const struct snapshot *job, struct lines *hints)
{
    struct span reason = span_of(job->reason);

    for (size_t i = 0; job->reason && i < ARRAY_SIZE(limits); i++) {
        if (fnmatch(limits[i].reason, job->reason, FNM_EXTMATCH) != 0)
            continue;
        if (span_starts(reason, "Partition"))
            describe_partition(cluster, job, limits[i].name, hints);
        else if (span_starts(reason, "Assoc") && job->account && job->user)
            describe_account(cluster, job, limits[i].name, hints);
        else if (!span_starts(reason, "Assoc") && job->qos)
            describe_qos(cluster, job, limits[i].name, hints);
        return;
    }
}
