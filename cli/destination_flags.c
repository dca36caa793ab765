#include "cli/destination_flags.h"

#include "daemon/destination/type.h"

static struct quick_destination with_url(const char *type, const char *url)
{
    bool in_file = url && url[0] == '@';

    return (struct quick_destination){type,
                                      {{in_file ? "url_file" : "url", in_file ? url + 1 : url}}};
}

/* Mail to one address is from that address too, which is the one sender known to exist. */
static struct quick_destination with_address(const char *address, const char *server,
                                             struct strings *texts)
{
    struct quick_destination quick = with_url("email", server);
    bool is_pattern = strstr(address, "{user}") && strchr(address, '@');

    quick.keys[1].name = is_pattern ? "email" : "to";
    quick.keys[1].text = address;
    quick.keys[2].name = "from";
    quick.keys[2].text =
        strings_take(texts, is_pattern ? xasprintf("jobherald%s", strchr(address, '@'))
                                       : xstrndup(address, strcspn(address, ", ")));
    return quick;
}

struct settings *destination_flags_settings(const struct arguments *arguments,
                                            const struct strings *directories,
                                            struct settings_report *report)
{
    size_t count = arguments->destination_types.count;
    struct quick_destination *destinations = xcalloc(count, sizeof(*destinations));
    struct strings texts = {0};

    for (size_t i = 0; i < count; i++) {
        const char *type = arguments->destination_types.items[i];
        const char *value = arguments->destination_values.items[i];

        destinations[i] = strcmp(type, "email") == 0
                              ? with_address(value, flag_value(arguments, "smtp"), &texts)
                              : with_url(type, value);
    }

    struct settings *settings =
        settings_quick(directories, destinations, count, destination_types, report);

    strings_free(&texts);
    free(destinations);
    return settings;
}

bool destination_flags_lack_email(const struct arguments *arguments)
{
    return flag_value(arguments, "smtp") &&
           !strings_contain(&arguments->destination_types, "email");
}
