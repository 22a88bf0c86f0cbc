#include "common/model/lease.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *lease_state_name(enum lease_state state)
{
    return (const char *[]){"gone", "held", "active", "expired", "released"}[state];
}

const char *verdict_name(enum verdict verdict)
{
    return (const char *[]){"pending", "kept", "broken", "unknown"}[verdict];
}

const char *cut_name(enum cut cut)
{
    return cut == CUT_SHRUNK      ? "shrunk"
           : cut == CUT_RECLAIMED ? "reclaimed"
           : cut == CUT_DRAINED   ? "drained"
                                  : NULL;
}

bool lease_has_ended(enum lease_state state)
{
    return state == LEASE_EXPIRED || state == LEASE_RELEASED;
}

bool place_equal(const struct place *a, const struct place *b)
{
    return text_equal(a->host, b->host) && text_equal(a->site, b->site);
}

bool ticket_same_id(const struct ticket *a, const struct ticket *b)
{
    return text_equal(a->id, b->id) && text_equal(a->owner, b->owner);
}

bool ticket_same_grant(const struct ticket *a, const struct ticket *b)
{
    return a->attempt == b->attempt && ticket_same_id(a, b);
}

struct store_key ticket_key(const char *kind, const struct ticket *t)
{
    struct store_key key;
    snprintf(key.text, sizeof key.text, "%.16s/%s/%s/%016" PRIx64, kind, t->owner, t->id, t->attempt);
    return key;
}

int cgroup_check(const char *path, struct error *err)
{
    size_t length = strlen(path);
    if (length >= CGROUP_SIZE || !text_is_plain(path))
        return error_set(err, "a cgroup's path is plain text of under %d bytes", CGROUP_SIZE);
    if (path[0] != '/' || length == 1)
        return error_set(err, "'%s' is not a cgroup below the top; write it like /batch.slice/job.scope",
                         path);
    for (const char *at = path; *at; at += 1 + strcspn(at + 1, "/"))
        if (strspn(at + 1, ".") == strcspn(at + 1, "/"))
            return error_set(err, "the cgroup '%s' has an empty part, '.' or '..'", path);
    return 0;
}
