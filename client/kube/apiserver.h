/* apiserver.h: what the extender asks of Kubernetes. Each call blocks, for a bounded time. */
#pragma once

#include <curl/curl.h>
#include <jansson.h>

#include "common/base/text.h"

/* Those that have not ended, whether they are bound or not. */
#define LIVE_PODS "/api/v1/pods?fieldSelector=status.phase!=Succeeded,status.phase!=Failed"

enum { APISERVER_ANSWER_MAX = 256 << 20 };

/* The files are read at each call, as Kubernetes renews tokens in place. */
struct apiserver_settings {
    const char *server, *ca, *token_file;
};

struct apiserver;

/* The settings are borrowed. */
struct apiserver *apiserver_create(const struct apiserver_settings *settings, struct error *err);
/* Takes NULL. */
void apiserver_destroy(struct apiserver *a);
/* Gives a handle the address, the authority and the token. */
int apiserver_prepare(CURL *c, const struct apiserver_settings *settings, const char *path,
                      struct error *err);

struct pod_name {
    const char *namespace, *name, *uid;
};

typedef void pod_visitor(void *context, const json_t *pod);

/* The caller releases these two. NULL on failure. */
json_t *apiserver_pod(struct apiserver *a, struct pod_name pod, struct error *err);
/* An array of all PodDisruptionBudgets. */
json_t *apiserver_budgets(struct apiserver *a, struct error *err);
/* Visits the live pods of a node, or with NULL all of them. After a failure, some may have been left out.
 * A watch from `version` has all that happens after the list. */
int apiserver_each_pod(struct apiserver *a, const char *node, pod_visitor *visit, void *context,
                       struct phrase *version, struct error *err);

enum bound { BOUND_YES, BOUND_NO, BOUND_PERHAPS };
/* `lease` is for the pod's annotations, or NULL. */
enum bound apiserver_bind(struct apiserver *a, struct pod_name pod, const char *node, const char *lease,
                          struct error *err);
/* Kubernetes gives the pod its grace period, and refuses if a disruption budget forbids it. */
int apiserver_evict(struct apiserver *a, struct pod_name pod, struct error *err);
int apiserver_annotate(struct apiserver *a, struct pod_name pod, const char *key, const char *value,
                       struct error *err);
/* A warning for `kubectl describe pod`. One that cannot be recorded is dropped. */
void apiserver_warn(struct apiserver *a, struct pod_name pod, const char *reason, const char *message);
