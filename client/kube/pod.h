/* pod.h: what Ogive needs to know of a Kubernetes pod. Pure. */
#pragma once

#include <jansson.h>

#include "common/model/lease.h"

#define POD_AVAILABILITY "ogive/availability"
#define POD_DURATION "ogive/duration"
#define POD_LEASE "ogive/lease"
#define POD_RETRY "ogive/retry"

enum { POD_UID_LENGTH = 36 };

enum cgroup_driver { DRIVER_SYSTEMD, DRIVER_CGROUPFS };
parse_fn parse_cgroup_driver;

/* For pods without the annotations. */
struct pod_defaults {
    double availability;
    int64_t duration_ms;
    enum cgroup_driver driver;
    bool strip_domain;
};

struct pod {
    char uid[NAME_SIZE];
    struct phrase title;  /* NAMESPACE/NAME, for people. */
    char node[NAME_SIZE]; /* "" until it is bound, and for a name that no host can have. */
    bool leased;          /* The extender bound it, with a lease. */
    struct demand demand;
    char cgroup[CGROUP_SIZE];
    char scheduler[NAME_SIZE];
    char nominated[NAME_SIZE]; /* The host on which kube-scheduler has preempted for it, or "". */
    int64_t priority, grace_ms;
    bool exempt;      /* A node or the cluster needs it in order to work, perhaps before any agent runs. */
    bool may_preempt; /* The extender may evict others for it. */
    bool terminating;
};

/* "" for a member that is missing, or is not text. */
const char *text_at(const json_t *object, const char *key);

/* After a failure it has all but the demand, or else no uid. */
int pod_read(const json_t *object, const struct pod_defaults *defaults, struct pod *out, struct error *err);
/* One that is exempt, or requests nothing, may go anywhere. */
bool pod_needs_lease(const struct pod *p);
/* In units of 1/`scale`, rounded up: 500m, 1.5Gi, 129e6. */
int pod_parse_quantity(const char *text, double scale, uint64_t *out, struct error *err);

/* An id cannot be used again for a day after its lease, so each try has its own. */
struct ticket pod_ticket(const struct pod *p, uint32_t random);
/* Returns whether the id is such a one. */
bool pod_uid_in(const char *id, char uid[NAME_SIZE]);
/* Ogive's name for it. */
struct phrase host_of_node(const struct pod_defaults *defaults, const char *node);
