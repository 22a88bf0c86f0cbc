#include "cnagent/owner/access.h"

#include <sys/socket.h>
#include <unistd.h>

#include "cnagent/owner/logind.h"
#include "cnagent/probe/cgroup.h"
#include "cnagent/runner/runfile.h"

static bool is_in_groups(const struct owner_config *config, int connection, gid_t own)
{
    socklen_t size = 0;
    getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, NULL, &size); /* It fails, and tells the size. */
    SCOPED_FREE gid_t *groups = alloc_array(size / sizeof(gid_t) + 1, sizeof *groups);
    size_t n =
        getsockopt(connection, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0 ? 0 : size / sizeof(gid_t);
    groups[n++] = own;
    for (size_t i = 0; i < config->groups.n; i++)
        for (size_t j = 0; j < n; j++)
            if (groups[j] == config->groups.items[i])
                return true;
    return false;
}

static bool is_owner(const struct owner_config *config, int connection, const struct ucred *peer)
{
    for (size_t i = 0; i < config->users.n; i++)
        if (config->users.items[i] == peer->uid)
            return true;
    return peer->uid == 0 || peer->uid == geteuid() || is_in_groups(config, connection, peer->gid) ||
           logind_is_at_seat(peer->uid);
}

/* A job may run under an owner's account, but cannot leave its supervisor's tree. A process that has gone may
 * have been a job's. One without a pid is outside the agent's container, where no job is. */
static bool may_be_job(pid_t pid)
{
    SCOPED(tree_free) struct tree proc = {0};
    return pid && process_descends_from(&proc, (uint32_t)pid, SUPERVISOR_PROGRAM) != 0;
}

int owner_access_check(const struct owner_config *config, int connection, struct error *err)
{
    struct ucred peer;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        !is_owner(config, connection, &peer))
        return error_set(err,
                         "only the machine's owner may do that: whoever is logged in at its console, root, "
                         "and the accounts in owner.users and owner.groups of the agent's config");
    return may_be_job(peer.pid) ? error_set(err, "a job may not do that, under any account") : 0;
}
