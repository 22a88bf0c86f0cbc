/* apiserver.h: the three things that the extender asks of Kubernetes. Each call blocks, for a bounded time.
 */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

/* The files are read at each call, as Kubernetes renews tokens in place. */
struct apiserver_settings {
    const char *server, *ca, *token_file;
};

struct apiserver;

/* The settings are borrowed. */
struct apiserver *apiserver_create(const struct apiserver_settings *settings, struct error *err);
/* Takes NULL. */
void apiserver_destroy(struct apiserver *a);

/* The caller releases it. NULL on failure. */
json_t *apiserver_pod(struct apiserver *a, const char *namespace, const char *name, struct error *err);
/* Visits each pod that is bound and has not ended. After a failure, some may have been left out. */
int apiserver_each_pod(struct apiserver *a, void (*visit)(void *context, const json_t *pod), void *context,
                       struct error *err);

struct binding {
    const char *namespace, *name, *uid, *node;
    const char *lease; /* For the pod's annotations, or NULL. */
};

enum bound { BOUND_YES, BOUND_NO, BOUND_PERHAPS };
enum bound apiserver_bind(struct apiserver *a, const struct binding *b, struct error *err);
