#include "daemon/deliver/recipients.h"

#include "common/base/text.h"
#include "daemon/store/choices.h"
#include "daemon/store/destinations.h"

enum {
    MAX_LOGIN_LENGTH = 64 /* the most that an address may have before its @ */
};

/* A login with any other character could turn the pattern into somebody else's address. */
static bool is_safe_in_address(const char *login)
{
    size_t length = strlen(login);

    for (size_t i = 0; i < length; i++)
        if (!is_letter(login[i]) && !is_digit(login[i]) && !strchr("._-", login[i]))
            return false;
    return length > 0 && length <= MAX_LOGIN_LENGTH && login[0] != '.' &&
           login[length - 1] != '.' && !strstr(login, "..");
}

/* From a [user] section or else the destination's pattern, and never from the job. */
static char *email_of(const struct settings *settings,
                      const struct destination_settings *destination, const char *login)
{
    const struct user_settings *user = settings_find_user(settings, login);
    const char *rest = destination->email;
    struct buffer address = {0};

    if (user && user->email)
        return xstrdup(user->email);
    if (!rest || !login || !is_safe_in_address(login))
        return NULL;
    for (const char *mark; (mark = strstr(rest, "{user}")); rest = mark + strlen("{user}"))
        buffer_printf(&address, "%.*s%s", (int)(mark - rest), rest, login);
    buffer_add(&address, rest);
    return buffer_take(&address);
}

struct address recipients_address(const struct settings *settings,
                                  const struct destination_settings *destination, const char *login)
{
    const struct addressing *addressing = destination_type_of(destination)->addressing;
    char *email = email_of(settings, destination, login);
    struct owner owner = {login && is_safe_in_address(login) ? login : NULL,
                          settings_find_user_id(settings, login, destination->type), email};
    struct address address = {.id = addressing ? xstrdup(addressing->find(&owner)) : NULL};

    if (!address.id && addressing && addressing->lookup_request && destination->token)
        address.look_up = xstrdup(email);
    free(email);
    return address;
}

static bool was_refused(const struct cycle *cycle, const struct destination_settings *destination,
                        const char *id)
{
    char *known = people_find(cycle->store, destination->name, id, cycle->now_ms);
    bool refused = known && !*known;

    free(known);
    return refused;
}

struct strings recipients_left_out(const struct cycle *cycle,
                                   const struct destination_settings *destination)
{
    struct strings refused = {0};

    for (size_t i = 0; i < destination->to.count; i++)
        if (was_refused(cycle, destination, destination->to.items[i]))
            strings_add(&refused, destination->to.items[i]);
    return refused;
}

struct recipients recipients_of(struct cycle *cycle, const struct destination_settings *destination,
                                const struct stored_message *message)
{
    if (!destination_type_of(destination)->addressing)
        return (struct recipients){0};

    struct strings logins = {0};

    if (destination->type->grouping != GROUPING_PER_OWNER)
        logins = messages_mentions(cycle->store, message);
    else
        strings_take(&logins, messages_owner(cycle->store, message));

    struct recipients recipients = {.people = xcalloc(logins.count, sizeof(struct person))};

    for (size_t i = 0; i < logins.count; i++) {
        const char *login = cycle_printf(cycle, "%s", logins.items[i]);

        if (cycle->now < choices_load(cycle->store, login, &cycle->texts).off_until) {
            recipients.is_off = true;
            continue;
        }

        struct address address = recipients_address(cycle->settings, destination, login);

        if (address.look_up)
            address.id =
                people_find(cycle->store, destination->name, address.look_up, cycle->now_ms);
        if (address.id && *address.id && destination->type->grouping == GROUPING_PER_OWNER &&
            was_refused(cycle, destination, address.id))
            recipients.refused = cycle_printf(cycle, "%s", address.id);
        else if (address.id && *address.id)
            recipients.people[recipients.count++] =
                (struct person){login, cycle_printf(cycle, "%s", address.id)};
        /* A digest of many owners does not wait for a look-up each. */
        if (!address.id && address.look_up && logins.count == 1)
            recipients.look_up = cycle_printf(cycle, "%s", address.look_up);
        free(address.id);
        free(address.look_up);
    }
    strings_free(&logins);
    return recipients;
}
