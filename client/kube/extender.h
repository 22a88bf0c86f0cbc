/* extender.h: all that ogive-kube makes of its config. It stores nothing: leases are named after their pods.
 * It does one thing at a time, so a filter sees every bind that came before it. */
#pragma once

#include "client/kube/apiserver.h"
#include "client/kube/pod.h"
#include "client/lib/session.h"
#include "common/daemon/http/http.h"
#include "common/daemon/http/settings.h"
#include "common/wire/reply.h"

struct extender_config {
    const char *client;
    char site[NAME_SIZE], policy[NAME_SIZE];
    struct http_config http;
    struct apiserver_settings kubernetes;
    struct pod_defaults pods;
    int64_t resync_ms;
};

struct extender {
    struct config file;
    struct extender_config config;
    struct http_settings http;
    struct session *session;
    struct apiserver *api;

    char matched_uid[NAME_SIZE]; /* The pod that was filtered last. */
    struct reply matched;        /* Its hosts, for the prioritize call that follows. */
};

/* config.c */
extern const struct config_key extender_keys[];
/* `running` is NULL, or the one whose address holds. */
struct extender *extender_load(const char *path, const struct extender *running, struct error *err);
/* Takes NULL. */
void extender_destroy(struct extender *x);

/* extender.c: queries to an Ogive scheduler. */
/* Each returns 0 when it is done, and says why not otherwise. Free `r` either way. */
int extender_ask(struct extender *x, struct query q, struct reply *r, struct error *err);
/* The hosts that fit, best first. A refusal is no failure: it has none, and `err` says why. */
int extender_match(struct extender *x, const struct pod *p, struct reply *r, struct error *err);
/* On the pod's node. */
int extender_lease(struct extender *x, const struct pod *p, struct ticket *out, struct error *err);
int extender_renew(struct extender *x, const struct ticket *t, struct demand d, struct error *err);
int extender_release(struct extender *x, const struct ticket *t, struct error *err);

/* verbs.c: kube-scheduler's calls. The context is the extender. */
http_handler extender_serve;

/* resync.c: makes the leases follow the pods. Returns when to run again. */
int64_t extender_resync(struct extender *x);
