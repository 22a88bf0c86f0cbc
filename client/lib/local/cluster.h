/* cluster.h: a cluster on this machine: its daemons, and where their files are. docs/user/local-cluster.md
 * shows the folder. */
#pragma once

#include <sys/types.h>

#include "client/lib/paths.h"
#include "common/base/vec.h"
#include "common/model/identity.h"
#include "common/os/config/address.h"

/* No site can have this name. It holds the authority and whatever else belongs to no daemon. */
#define CLUSTER_OWN ".ogive"
/* The usual `home`. */
#define HOME_SITE "local"

/* What a cluster is made with, and keeps for life. */
struct recipe {
    char trace[PATH_MAX]; /* "" for none. */
    char digest[NAME_SIZE];
    int64_t at_ms;
    uint32_t slot_s;
    uint32_t sites;  /* Of the trace's hosts. */
    uint32_t fanout; /* Children of a scheduler, or 0 when all are peers. */
    bool this_machine;
};

struct member {
    struct identity who;
    size_t site;        /* Its place among the sites. */
    uint16_t port;      /* 0 for a host. */
    uint16_t http_port; /* The same. */
    bool replayed;
    bool revoked; /* A host that `up` neither starts nor waits for. The manifest does not keep this. */
};

struct cluster {
    struct path dir; /* Absolute. */
    struct recipe recipe;
    char user[NAME_SIZE];
    char home[NAME_SIZE]; /* The site of this machine, and of the person who uses the cluster. */
    char listen_host[ADDRESS_HOST_SIZE]; /* Of its schedulers and gateways; "" until others may join. */
    size_t n_sites;
    /* Each site's scheduler, then each site's gateway, then the hosts: a member dials only earlier ones. */
    VEC(struct member) members;
};

/* Sets `dir` from --dir, which may be NULL. The folder need not exist. */
int cluster_locate(struct cluster *c, const char *dir, struct error *err);
/* Waits until no other `up` or `down` is at work there. Returns a descriptor to close, or -1. */
int cluster_lock(const struct cluster *c, struct error *err);
void cluster_free(struct cluster *c);

struct member *cluster_scheduler(const struct cluster *c, size_t site);
struct member *cluster_gateway(const struct cluster *c, size_t site);
const char *cluster_site_name(const struct cluster *c, size_t site);
/* The site whose scheduler the client asks first, and which so has the user's jobs. */
size_t cluster_first_site(const struct cluster *c);
/* With a fanout, for any site but the first. */
size_t cluster_parent_of(const struct cluster *c, size_t site);
size_t cluster_hosts_at(const struct cluster *c, size_t site);
/* Of the scheduler or the gateway that has the port. */
struct phrase cluster_address(const struct cluster *c, uint16_t port);
/* A file in the folder that belongs to no daemon. */
struct path cluster_own_file(const struct cluster *c, const char *name);
/* The client.yaml of one site, or with `site` equal to n_sites that of the whole cluster. */
struct path cluster_client_config(const struct cluster *c, size_t site);

const char *member_program(const struct member *m);
struct path member_folder(const struct cluster *c, const struct member *m);
/* The member's PROGRAM.EXTENSION. */
struct path member_file(const struct cluster *c, const struct member *m, const char *extension);
