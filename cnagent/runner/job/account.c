#include "cnagent/runner/job/account.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cnagent/runner/proc.h"
#include "common/base/rng.h"
#include "common/os/login.h"

/* Neither Debian nor systemd hands these out. The second range is for containers that have only 16 bits. */
enum { WIDE_FIRST = 1900000000, WIDE_LAST = 1999999999, NARROW_FIRST = 60706, NARROW_LAST = 61183 };
enum { PROBES_MAX = 4096 };

/* A container may have only some. */
static bool has_uids(uint64_t lowest, uint64_t highest)
{
    char text[1024], *at = text;
    kernel_text(text, sizeof text, "/proc/self", "uid_map");
    for (uint64_t count = 1; count;) {
        uint64_t first = strtoull(at, &at, 10);
        strtoull(at, &at, 10);
        count = strtoull(at, &at, 10);
        if (first <= lowest && first + count > highest)
            return true;
    }
    return !text[0];
}

/* 1 if the uid is the owner's now, 0 if it is another's. Making the link is what claims it. */
static int claim(const char *folder, uid_t uid, const char *owner)
{
    char path[PATH_MAX + NAME_SIZE], holder[OWNER_SIZE + 1] = "";
    snprintf(path, sizeof path, "%s/%u", folder, uid);
    if (readlink(path, holder, sizeof holder - 1) > 0)
        return text_equal(holder, owner);
    if (getpwuid(uid) || getgrgid(uid))
        return 0;
    mkdir(folder, 0700);
    if (symlink(owner, path) < 0 && errno != EEXIST)
        return -1;
    return readlink(path, holder, sizeof holder - 1) > 0 ? text_equal(holder, owner) : -1;
}

/* The search starts at a hash of the name, so a user nearly always has one uid on all hosts. */
static int assign_uid(const struct run_plan *plan, const char *runs, struct job_account *out,
                      struct error *err)
{
    uint64_t first = plan->host.uids.first, last = plan->host.uids.last;
    if (!first) {
        bool wide = has_uids(WIDE_FIRST, WIDE_LAST);
        first = wide ? WIDE_FIRST : NARROW_FIRST;
        last = wide ? WIDE_LAST : NARROW_LAST;
    }
    if (!has_uids(first, last))
        return error_set(err,
                         "the agent is root in a container without the uids %" PRIu64 "-%" PRIu64
                         ", and jobs never run as root; its operator can set jobs.uids",
                         first, last);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/uids", runs);
    uint64_t count = last - first + 1, start = hash_text(0, plan->owner) % count;
    for (uint64_t i = 0; i < LESSER(count, PROBES_MAX); i++) {
        uid_t uid = (uid_t)(first + (start + i) % count);
        int claimed = claim(folder, uid, plan->owner);
        if (claimed < 0)
            return error_set(err, "cannot record the uid of %s: %s", plan->owner, strerror(errno));
        if (claimed) {
            *out = (struct job_account){.uid = uid, .gid = uid, .assigned = true};
            snprintf(out->name, sizeof out->name, "ogive-%s", plan->owner);
            out->name[strcspn(out->name, "@")] = 0;
            return 0;
        }
    }
    return error_set(err, "no uid is left for %s; the host's operator can widen jobs.uids", plan->owner);
}

int job_account_find(const struct run_plan *plan, const char *runs, struct job_account *out,
                     struct error *err)
{
    if (geteuid() != 0) {
        const struct passwd *self = getpwuid(geteuid());
        *out = (struct job_account){.uid = geteuid(), .gid = getegid()};
        TEXT_COPY(out->name, self ? self->pw_name : phrase_of("%u", out->uid).text);
        return 0;
    }
    if (!plan->host.account)
        return assign_uid(plan, runs, out, err);
    const struct passwd *local = local_account_find(plan->host.account);
    if (!local || local->pw_uid == 0 || local->pw_gid == 0)
        return error_set(err, "the account '%s' in jobs.accounts %s", plan->host.account,
                         local ? "is root, which no job runs as" : "does not exist");
    *out = (struct job_account){.uid = local->pw_uid, .gid = local->pw_gid};
    TEXT_COPY(out->name, local->pw_name);
    return 0;
}

int job_account_assume(const struct job_account *a, struct error *err)
{
    if (geteuid() == 0 && ((a->assigned ? setgroups(0, NULL) : initgroups(a->name, a->gid)) < 0 ||
                           setresgid(a->gid, a->gid, a->gid) < 0))
        return error_set(err, "cannot join the group %u: %s", a->gid, strerror(errno));
    if (setresuid(a->uid, a->uid, a->uid) < 0)
        return error_set(err, "cannot become uid %u: %s", a->uid, strerror(errno));
    return 0;
}
