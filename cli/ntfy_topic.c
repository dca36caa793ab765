#include "cli/ntfy_topic.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/base/files.h"
#include "common/base/hash.h"
#include "common/base/text.h"
#include "daemon/settings/paths.h"
#include "daemon/settings/url.h"

/* The file appears whole or not at all, and of two commands that start together one's topic wins.
 */
static int create_topic_file(const char *folder, const char *path)
{
    uint64_t secret[2];

    if (getrandom(secret, sizeof(secret), 0) != sizeof(secret) ||
        files_make_directories(folder, 0700) < 0)
        return -1;

    char *draft = xasprintf("%s.%lld", path, (long long)getpid());
    struct label topic =
        label_printf("jobherald-%016" PRIx64 "%016" PRIx64 "\n", secret[0], secret[1]);
    bool is_made = files_replace(draft, span_of(topic.text), 0600) == 0 &&
                   (link(draft, path) == 0 || errno == EEXIST);
    int failure = errno;

    unlink(draft);
    free(draft);
    errno = failure;
    return is_made ? 0 : -1;
}

/* Each server has a topic of its own, since its admins can see the name. Appends "/TOPIC". */
static int add_topic_of(const char *server, struct buffer *out, struct error *err)
{
    char *folder = path_of_own_state();

    if (!folder)
        return error_set(err, "HOME is not set, so there is no place to keep an ntfy topic");

    int64_t server_hash = hash_bytes(server, (size_t)(url_path(server).start - server));
    char *path = xasprintf("%s/ntfy-topic-%" PRIx64, folder, (uint64_t)server_hash);
    struct buffer text = {0};
    struct stat status;
    int result = access(path, F_OK) == 0 ? 0 : create_topic_file(folder, path);

    if (result < 0 || files_read(path, 0, NAME_MAX, &text, &status) < 0)
        result = error_set(err, "%s: cannot keep the ntfy topic: %s", path, strerror(errno));

    struct span topic = span_trim(buffer_span(&text));

    if (result == 0 && span_length(topic) == 0)
        result = error_set(err, "%s: it holds no topic; remove it to get a new one", path);
    if (result == 0)
        buffer_printf(out, "/%.*s", (int)span_length(topic), topic.start);
    buffer_free(&text);
    free(path);
    free(folder);
    return result;
}

static bool is_only_a_server(const char *url)
{
    struct error ignored;

    return url_check(url, NULL, &ignored) == 0 &&
           (span_length(url_path(url)) == 0 || span_is(url_path(url), "/"));
}

/* Replaces "@FILE" by its contents if those are only a server. The settings read any other file. */
static void read_server_from_file(char **value)
{
    struct buffer text = {0};
    struct stat status;

    if (**value == '@' && files_read(*value + 1, 0, PATH_MAX, &text, &status) == 0) {
        struct span line = span_trim(buffer_span(&text));
        char *url = xstrndup(line.start, span_length(line));

        if (is_only_a_server(url))
            text_replace(value, xstrdup(url));
        free(url);
    }
    buffer_free(&text);
}

int ntfy_topics_add(struct arguments *arguments, FILE *out, struct error *err)
{
    for (size_t i = 0; i < arguments->destination_types.count; i++) {
        char **url = &arguments->destination_values.items[i];
        struct buffer topic = {0};

        if (strcmp(arguments->destination_types.items[i], "ntfy") != 0)
            continue;
        read_server_from_file(url);
        if (!is_only_a_server(*url))
            continue;
        if (add_topic_of(*url, &topic, err) < 0)
            return -1;

        char *server = url_server(*url);

        fprintf(out,
                "To get the alerts, subscribe to this topic in the ntfy app, or open it in a "
                "browser. Keep it to yourself.\n  %s%s\n",
                server, buffer_text(&topic));
        text_replace(url, url_with_default_path(*url, buffer_text(&topic)));
        free(server);
        buffer_free(&topic);
    }
    return 0;
}
