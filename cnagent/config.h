/* config.h: cnagent.yaml. */
#pragma once

#include "cnagent/core/agent.h"
#include "cnagent/owner/settings.h"
#include "cnagent/probe/probe.h"
#include "cnagent/runner/settings.h"
#include "common/daemon/shell/setup.h"

struct agent_config {
    struct daemon_config daemon;
    struct agent_settings core;
    int64_t slot_ms;
    LIST(struct label) labels;
    LIST(int64_t) shadow_durations_ms;
    bool jobs;
    struct runner_settings runner;
    struct owner_config owner;
    LIST(struct name) allowed_sites;
    uint32_t gpus;
    LIST(const char *) gpu_devices;
    char gpu_type[NAME_SIZE];
    double speed;
    struct hardware hardware;
    struct probe_settings probe;
    struct {
        const char *trace;
        char node[NAME_SIZE];
        int64_t at_ms;
    } replay;
};

extern const struct setup_form agent_form;

static inline struct agent_config *agent_config_of(const struct setup *s)
{
    return (struct agent_config *)s->config;
}

/* The checks that need no source. */
int agent_config_check(const struct setup *s, struct error *err);

struct source_facts;
/* Completes the core's settings with what the source knows of the host, and sets `s->core`. */
int agent_config_complete(struct setup *s, const struct source_facts *facts, struct error *err);
