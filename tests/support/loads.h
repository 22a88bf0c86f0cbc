/* loads.h: generated hosts of known character, for testing what is quoted from their past. */
#pragma once

#include "common/method/quote/quote.h"
#include "common/os/trace/trace.h"

/* Use as a share of a host's size: the sum of these parts. Each resource draws its own. */
struct load {
    double base;
    double noise;     /* The deviation of independent slots. */
    double wander;    /* The deviation of a drift that forgets itself in about six hours. */
    double afternoon; /* Added from 12:00 to 18:00. */
    double wave;      /* The amplitude of a daily sine. */
    double burst;     /* Added for about half an hour, about four times a day. */
    double trend;     /* Added every day. */
};

/* 16 cores, 64 GiB, 1 TiB and 10 Gbit. */
extern const struct amounts load_size;

/* Starts at midnight, with no nodes. Release it with trace_free(). */
struct trace load_trace(uint32_t slot_s, int64_t length_ms);
void load_add(struct trace *t, struct load load, size_t n_nodes, uint64_t seed);
/* A node with all its slots before `time_ms`. What is free now is the last of them, or else all of it. */
struct quote_host load_host(const struct trace *t, size_t node, int64_t time_ms);
/* CPU alone, at a confidence of 95%. */
struct quote_terms cpu_terms(double availability, int64_t duration_ms);
