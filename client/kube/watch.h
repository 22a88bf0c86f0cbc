/* watch.h: the changes to live pods, as the API server streams them. A thread only receives the bytes. */
#pragma once

#include <uv.h>

#include "client/kube/apiserver.h"

struct watch;

/* `wake` is sent whenever there is something to take. NULL on failure. */
struct watch *watch_start(const struct apiserver_settings *settings, const char *version, uv_async_t *wake,
                          struct error *err);
/* Takes NULL. */
void watch_stop(struct watch *w);
/* Never waits. A pod has ended when it is deleted, has succeeded or has failed. Returns -1 once the watch is
 * over, after which changes may be missed. */
int watch_take(struct watch *w, pod_visitor *changed, pod_visitor *ended, void *context, struct error *err);
