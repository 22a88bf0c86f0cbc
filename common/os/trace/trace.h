/* trace.h: recorded hosts, as a folder of nodes.csv and usage.csv or usage.csv.gz. */
#pragma once

#include "common/model/hardware.h"
#include "common/model/resource.h"
#include "common/model/series.h"

struct trace_node {
    char name[NAME_SIZE];
    char site[NAME_SIZE];     /* "" without a site column. */
    char gpu_type[NAME_SIZE]; /* "" when it is not given. */
    char *labels;             /* "k=v,k=v" from the `labels` column, or "". */
    uint32_t gpus;
    double speed; /* 0 when it is not given. */
    struct hardware hardware;
    struct amounts size;         /* 0 for a resource that the trace lacks for this node. */
    float *free[RESOURCE_COUNT]; /* `n_slots` each, NAN in a gap; NULL where the size is 0. */
};

struct trace {
    uint32_t slot_s;
    int64_t first_slot; /* Slot s starts at time s * slot_s. */
    size_t n_slots;
    /* What "7d into the trace" counts from: 0, or for a trace in Unix time the start of its first day. */
    int64_t origin_s;
    size_t n_nodes;
    struct trace_node *nodes;
};

/* Errors name the file, the line and the cause. After one, `t` is empty. */
int trace_read(const char *folder, struct trace *t, struct error *err);
/* Makes the folder. Writes usage.csv.gz. A trace may be a view of part of another, such as one node. */
int trace_write(const char *folder, const struct trace *t, struct error *err);
/* The name of the first of a trace's files that the folder has, or NULL. */
const char *trace_file_in(const char *folder);
void trace_free(struct trace *t);

/* NULL if there is none. */
const struct trace_node *trace_find(const struct trace *t, const char *name);
/* Empty for a resource that the node lacks. */
struct series trace_series(const struct trace *t, const struct trace_node *node, enum resource r);

/* For whatever builds a trace. */

/* For sites that have no name of their own: a to z, then aa. */
struct phrase trace_site_name(size_t index);
/* The `origin_s` of a trace that starts at this time. */
int64_t trace_origin(int64_t first_time_s);
/* Gives every node slots, all gaps, for each resource that has a size. Fails if they would be too many. */
int trace_make_slots(struct trace *t, struct error *err);
