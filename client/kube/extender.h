/* extender.h: all that ogive-kube makes of its config. It stores nothing: leases are named after their pods.
 * It does one thing at a time, so a filter sees every bind that came before it. Times are on the boot clock.
 * The modules are listed from the bottom up. */
#pragma once

#include "client/kube/known.h"
#include "client/kube/watch.h"
#include "client/lib/session.h"
#include "common/daemon/http/http.h"
#include "common/daemon/http/settings.h"
#include "common/wire/reply.h"

/* kube-scheduler waits while the extender works, so long work is cut into turns. */
#define TURN_MS SECOND_MS

struct extender_config {
    const char *client, *scheduler_name;
    char site[NAME_SIZE], policy[NAME_SIZE];
    struct http_config http;
    struct apiserver_settings kubernetes;
    struct pod_defaults pods;
    int64_t resync_ms;
};

/* What outlives a reload. */
struct extender_state {
    struct known_pods pods;
    uv_async_t wake; /* The watch sends it. */
    struct watch *watch;
    int64_t resync_at_ms, retry_ms;
    bool leases_are_due;               /* Some pod has lease_is_due. */
    int64_t check_at_ms, check_gap_ms; /* For the pods that wait. */

    /* A filter is held back until the pod before it is bound, since that takes from the same quotes. */
    char binding_uid[NAME_SIZE];
    int64_t binding_until_ms;
    struct http_request *held_filter;
};

struct extender {
    struct config file;
    struct extender_config config;
    struct http_settings http;
    struct session *session;
    struct apiserver *api;
    struct extender_state *state; /* Borrowed. */

    char matched_uid[NAME_SIZE]; /* The pod that was filtered last. */
    struct reply matched;        /* Its hosts, for the prioritize call that follows. */
};

/* config.c */
extern const struct config_key extender_keys[];
/* `running` is NULL, or the one whose address holds. */
struct extender *extender_load(const char *path, const struct extender *running, struct error *err);
/* Takes NULL. */
void extender_destroy(struct extender *x);

/* leases.c: queries to an Ogive scheduler. */
/* Each returns 0 when it is done, and says why not otherwise. Free `r` either way. */
int extender_ask(struct extender *x, struct query q, struct reply *r, struct error *err);
/* The hosts that fit, best first, less those whose room is promised to other pods. A refusal is no failure:
 * it has none. On success, `err` says why a host may be missing. */
int extender_match(struct extender *x, const struct known_pod *k, struct reply *r, struct error *err);
/* Whether the host would promise `d` if these pods had ended. If so, `room` is the most that it would. */
bool extender_would_fit(struct extender *x, const char *host, struct demand d,
                        struct known_pod *const *without, size_t n_without, struct amounts *room);
int extender_lease(struct extender *x, struct known_pod *k, const char *host, struct error *err);
int extender_renew(struct extender *x, const char *id, struct demand d, struct error *err);
int extender_release(struct extender *x, const char *id, struct error *err);
/* Logs a failure that the next resync will mend. */
void extender_report(const char *action, const char *what, const struct error *err);

/* waiting.c: has kube-scheduler try a refused pod again once there is room. */
/* `matched` is what the filter went by. */
void waiting_add(struct known_pod *k, const struct reply *matched);
void waiting_check_soon(struct extender *x);
void waiting_check(struct extender *x);

/* follow.c: makes the leases follow the pods as they change. */
/* Lists the pods of a node again, or with NULL all of them, and then watches them. */
int follow_list(struct extender *x, const char *node, struct error *err);
/* Takes what the watch has seen, releases the leases of pods that have ended, and gets those that are due. */
void follow_pods(struct extender *x);
/* Notes that a bound pod has no lease, which it gets if it should. */
void follow_note_unleased(struct extender *x, struct known_pod *k);

/* resync.c: compares all leases with all pods, and renews them. */
void extender_resync(struct extender *x);

/* preempt.c: room for a pod that is held by pods of lower priority. */
typedef VEC(struct known_pod *) pod_list;

/* Zero is none. */
struct preemption {
    const char *node;
    pod_list victims; /* Highest priority first. There are none if enough pods are leaving already. */
    int64_t grace_ms; /* The longest that it may take until the room is there. */
};

void preemption_free(struct preemption *p);
/* The least harmful way on one of the nodes that Kubernetes offers, which are borrowed. */
int preempt_choose(struct extender *x, struct known_pod *k, const json_t *nodes, struct preemption *out,
                   struct error *err);
/* Evicts the victims, and keeps the room for the pod. */
int preempt_carry_out(struct extender *x, struct known_pod *k, const struct preemption *p, struct error *err);
/* Of kube-scheduler's own victims by node, keeps the nodes on which the pod would then get its lease, with
 * further victims where that takes more. NULL on failure. */
json_t *preempt_review(struct extender *x, struct known_pod *k, json_t *victims_by_node, struct error *err);

/* verbs.c: kube-scheduler's calls. Each returns its answer, or NULL with an HTTP status and why. */
typedef json_t *verb_fn(struct extender *x, json_t *call, unsigned *status, struct error *err);
verb_fn verb_filter, verb_prioritize, verb_preempt, verb_bind;

/* serve.c: who may call, and in which order. */
void extender_serve(struct extender *x, struct http_request *r);
/* Does what is due between calls. */
void extender_work(struct extender *x);
int64_t extender_due_ms(const struct extender *x);
