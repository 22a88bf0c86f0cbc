#include "client/commands/local/relocate.h"

#include <signal.h>

#include "client/lib/local/configs.h"
#include "client/lib/local/manifest.h"
#include "client/lib/local/ports.h"
#include "client/lib/local/process.h"

int relocate_member(struct cluster *c, struct member *moved, struct error *err)
{
    uint16_t old = moved->port;
    if (port_choose(c, &moved->port, err) < 0 || manifest_save(c, err) < 0)
        return -1;
    for (size_t site = 0; site <= c->n_sites; site++)
        if (config_replace_port(cluster_client_config(c, site).text, old, moved->port, err) < 0)
            return -1;
    VEC_EACH (m, &c->members) {
        int changed = config_replace_port(member_file(c, m, "yaml").text, old, moved->port, err);
        if (changed < 0)
            return -1;
        pid_t pid = changed ? process_holding(member_file(c, m, "pid").text) : 0;
        if (pid)
            kill(pid, SIGHUP);
    }
    return 0;
}
