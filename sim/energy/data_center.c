#include "sim/energy/data_center.h"

size_t data_center_servers(const struct data_center *e)
{
    size_t servers = 0;
    VEC_EACH (kind, &e->kinds)
        servers += kind->servers;
    return servers;
}

struct data_center data_center_scaled(const struct data_center *e, size_t servers)
{
    struct data_center scaled = {.pods = e->pods, .spills = e->spills};
    size_t all = GREATER(data_center_servers(e), 1), passed = 0, given = 0;
    VEC_EACH (kind, &e->kinds) {
        passed += kind->servers;
        size_t share = passed * servers / all - given;
        given += share;
        if (share)
            VEC_PUSH(&scaled.kinds, (struct server_kind){kind->inventory, share});
    }
    return scaled;
}

void data_center_free(struct data_center *e)
{
    VEC_FREE(&e->kinds);
    VEC_FREE(&e->pods);
}
