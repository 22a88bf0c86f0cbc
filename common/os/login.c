#include "common/os/login.h"

#include <ctype.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct name made_valid(const char *text, const char *otherwise)
{
    struct name name;
    TEXT_COPY(name.text, text && *text ? text : otherwise);
    for (char *at = name.text; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == name.text || !strchr(".-", *at)))
            *at = '_';
    return name;
}

struct name login_name(void)
{
    const struct passwd *user = getpwuid(getuid());
    return made_valid(user ? user->pw_name : getenv("USER"), phrase_of("user%ld", (long)getuid()).text);
}

struct name login_machine(void)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    name[strcspn(name, ".")] = '\0';
    return made_valid(name, "localhost");
}

int parse_local_group(const char *text, void *out, struct error *err)
{
    const struct group *group = getgrnam(text);
    if (group)
        *(gid_t *)out = group->gr_gid;
    return group || parse_whole(text, out, err) == 0 ? 0
                                                     : error_set(err, "this machine has no group '%s'", text);
}

const struct passwd *local_account_find(const char *name)
{
    const struct passwd *named = getpwnam(name);
    uint32_t uid;
    struct error ignored;
    return named || parse_whole(name, &uid, &ignored) < 0 ? named : getpwuid(uid);
}
