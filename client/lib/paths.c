#include "client/lib/paths.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/os/file.h"

struct path path_of(const char *format, ...)
{
    struct path path;
    FORMAT_ARGUMENTS(path.text, format);
    return path;
}

struct path path_absolute(const char *path)
{
    struct path here;
    if (path[0] == '/' || !getcwd(here.text, sizeof here.text))
        return path_of("%s", path);
    return path_of("%s/%s", here.text, path);
}

struct path path_plain(struct path path)
{
    text_make_plain(path.text);
    return path;
}

/* NULL when it is unset or empty. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static struct path user_path(const char *xdg_variable, const char *below_home, const char *name)
{
    const char *base = variable(xdg_variable), *home = variable("HOME");
    if (base)
        return path_of("%s/ogive/%s", base, name);
    const struct passwd *user = home ? NULL : getpwuid(getuid());
    if (!home && !user)
        return (struct path){""};
    return path_of("%s/%s/ogive/%s", home ? home : user->pw_dir, below_home, name);
}

struct path path_of_default_cluster(void)
{
    return user_path("XDG_STATE_HOME", ".local/state", "local");
}

struct path path_of_user_config(void)
{
    return user_path("XDG_CONFIG_HOME", ".config", "client.yaml");
}

struct path path_of_client_config(void)
{
    const char *named = variable("OGIVE_CONFIG");
    if (named)
        return path_of("%s", named);
    const struct path usual[] = {path_of_user_config(),
                                 {"/etc/ogive/client.yaml"},
                                 user_path("XDG_STATE_HOME", ".local/state", "local/client.yaml")};
    for (size_t i = 0; i < LENGTH(usual); i++)
        if (file_exists(usual[i].text))
            return usual[i];
    return (struct path){""};
}
