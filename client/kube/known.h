/* known.h: the live pods, and what the extender has done for each. Pure. All of it can be learnt again from
 * Kubernetes and Ogive, so nothing is stored. Times are on the boot clock. */
#pragma once

#include "client/kube/apiserver.h"
#include "client/kube/pod.h"
#include "common/base/map.h"
#include "common/base/vec.h"

struct held {
    char id[NAME_SIZE], host[NAME_SIZE];
};

struct known_pod {
    struct pod pod;
    bool readable;    /* Otherwise it has no demand. */
    json_t *metadata; /* Only its namespace, name and labels. */
    uint64_t listing; /* The last that it was in. */
    bool is_ours;     /* kube-scheduler has asked the extender about it. */
    bool evicted;     /* By the extender. The watch may not have said so yet. */

    /* Once it is bound. */
    struct held lease; /* Its id is "" when there is none, or none is known. */
    bool lacks_lease;  /* It is known to have none, and should. */
    bool lease_is_due; /* It is worth asking for one again. */
    bool warned;       /* It has an event that says that it has none. */

    /* Until then. */
    bool waits;            /* The filter has refused it. */
    uint64_t refused_with; /* A hash of the hosts that fitted then, though Kubernetes offered none of them. */
    bool tried_nominated;  /* The last filter was offered its nominated node alone. */
    char promised[NAME_SIZE]; /* The host on which room is being made for it. */
    int64_t promised_until_ms;
};

/* Zero is empty. */
struct known_pods {
    struct map by_uid;
    uint64_t listing;
    VEC(struct held) ended; /* The leases of pods that have ended, which are yet to be released. */
};

/* Adds the pod, or brings it up to date. NULL if it has no uid. */
struct known_pod *known_note(struct known_pods *all, const json_t *object,
                             const struct pod_defaults *defaults);
/* It does nothing if the pod is not known. */
void known_forget(struct known_pods *all, const char *uid);
/* Forgets the pods of a host, or with NULL all pods, that were not noted since `listing` was last raised. */
void known_forget_unlisted(struct known_pods *all, const char *host);
void known_free(struct known_pods *all);

void known_set_lease(struct known_pod *k, const char *id, const char *host);
struct pod_name known_name(const struct known_pod *k);
bool known_is_leaving(const struct known_pod *k);
/* Whether it is yet to be placed, and will need a lease. */
bool known_is_pending(const struct known_pod *k);
/* The host whose room is kept for a pending pod, because pods were evicted there for it; or NULL. */
const char *known_promised_host(const struct known_pod *k, int64_t now_ms);
/* For each host, the struct amounts that are kept from this pod, for others of at least its priority. Release
 * it with map_free_all(). */
struct map known_promises(const struct known_pods *all, const struct known_pod *to, int64_t now_ms);
