#include "snschedd/issuer/registry.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/os/clock.h"
#include "common/os/file.h"
#include "common/os/join/invitation.h"
#include "common/os/join/message.h"

enum { ID_BYTES = 16 };

struct name invitation_id(const char *secret)
{
    struct fingerprint digest = fingerprint_of(secret, strlen(secret));
    struct name id;
    TEXT_COPY(id.text, hexadecimal(&digest, ID_BYTES).text);
    return id;
}

/* A use that a power failure could undo would be a second use. */
static int remove_synced(const char *folder, const char *name, struct error *err)
{
    SCOPED_FD int dir = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0 || unlinkat(dir, name, 0) < 0 || fsync(dir) < 0)
        return error_set(err, "cannot remove %s/%s: %s", folder, name, strerror(errno));
    return 0;
}

int registry_put_invitation(const char *folder, const struct open_invitation *in, struct error *err)
{
    SCOPED_FREE char *all = alloc_printf("%s/invitations", folder),
                     *path = alloc_printf("%s/%s", all, in->id.text);
    if (!in->uses)
        return remove_synced(all, in->id.text, err);
    json_auto_t *row =
        json_pack("{ss ss ss ss sI sI sb sI}", "role", invited_role_name(in->who.role), "site", in->who.site,
                  "name", in->who.name, "by", in->by, "expires_ms", (json_int_t)in->expires_ms, "uses",
                  (json_int_t)in->uses, "again", in->again, "after_version", (json_int_t)in->after_version);
    SCOPED_FREE char *text = json_dumps(row, 0);
    if (folder_make(folder, 0700, err) < 0 || folder_make(all, 0700, err) < 0)
        return -1;
    return file_write(path, text, strlen(text), 0600, FILE_SYNCED, err);
}

bool registry_find_invitation(const char *folder, const char *id, struct open_invitation *out)
{
    struct error ignored;
    SCOPED_FREE char *path = alloc_printf("%s/invitations/%s", folder, id);
    json_auto_t *row = name_check(id, &ignored) == 0 ? json_load_file(path, 0, NULL) : NULL;
    *out =
        (struct open_invitation){.expires_ms = json_integer_value(json_object_get(row, "expires_ms")),
                                 .after_version = json_integer_value(json_object_get(row, "after_version")),
                                 .uses = (uint32_t)json_integer_value(json_object_get(row, "uses")),
                                 .again = json_is_true(json_object_get(row, "again"))};
    TEXT_COPY(out->id.text, id);
    TEXT_COPY(out->who.site, trust_text(row, "site"));
    TEXT_COPY(out->who.name, trust_text(row, "name"));
    TEXT_COPY(out->by, trust_text(row, "by"));
    bool is_open = clock_wall_ms() < out->expires_ms;
    if (row && !is_open)
        unlink(path);
    return is_open && out->uses && parse_invited_role(trust_text(row, "role"), &out->who.role, &ignored) == 0;
}

size_t registry_each_invitation(const char *folder, invitation_fn *visit, void *context)
{
    SCOPED_FREE char *all = alloc_printf("%s/invitations", folder);
    struct dirent **names = NULL;
    size_t found = 0;
    int n = scandir(all, &names, NULL, alphasort);
    for (int i = 0; i < n; i++) {
        struct open_invitation in;
        bool is_open = strlen(names[i]->d_name) == (size_t)2 * ID_BYTES &&
                       registry_find_invitation(folder, names[i]->d_name, &in);
        found += is_open;
        if (is_open && visit)
            visit(context, &in);
        free(names[i]);
    }
    free(names);
    return found;
}

static char *path_of_name(const char *folder, const struct identity *who)
{
    return alloc_printf("%s/names/%s.%s", folder,
                        role_is_person(who->role) ? "person"
                        : who->role == ROLE_PEER  ? "site"
                                                  : role_name(who->role),
                        who->name);
}

bool registry_has_name(const char *folder, const struct identity *who)
{
    SCOPED_FREE char *path = path_of_name(folder, who);
    return file_exists(path);
}

int registry_add_name(const char *folder, const struct identity *who, bool synced, struct error *err)
{
    SCOPED_FREE char *all = alloc_printf("%s/names", folder), *path = path_of_name(folder, who);
    if (file_exists(path))
        return 0;
    if (folder_make(folder, 0700, err) < 0 || folder_make(all, 0700, err) < 0)
        return -1;
    return file_write(path, "", 0, 0600, synced ? FILE_SYNCED : FILE_CACHED, err);
}
