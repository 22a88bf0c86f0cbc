/* spec.h: a service as YAML, or as JSON, which is a subset of YAML. It reads text, and no file. */
#pragma once

#include "common/method/scaler/scaler.h"
#include "common/model/service.h"
#include "common/os/config/config.h"

/* Errors start with "ORIGIN:LINE: ". `file` then owns what the spec points at: config_free() it, even after
 * an error. */
int service_spec_parse(const char *origin, const char *text, struct config *file, struct service_spec *out,
                       struct error *err);
/* service_spec_check(), and that this version has its scaler and can follow its goal. */
int service_spec_vet(const struct service_spec *spec, struct error *err);
/* For a spec that allows some replicas. */
struct scaler_goal service_spec_goal(const struct service_spec *spec);
