/* exposition.h: a replica's requests and latency, from metrics in Prometheus' text format. */
#pragma once

#include "common/model/checks.h"

#define LATENCY_QUANTILE 0.95

/* Running totals, summed over all labels. A plain value. */
struct scrape {
    double requests;
    double p95_s; /* The worst that a summary states, or NAN. */
    uint32_t n_bins;
    struct latency_bin bins[LATENCY_BINS_MAX]; /* Cumulative, and lowest first. */
};

/* Without the counter `requests`, the count of `latency` stands in. With neither it fails. */
int exposition_read(const char *text, const char *requests, const char *latency, struct scrape *out,
                    struct error *err);

/* As Prometheus' histogram_quantile(), but of bins that are not cumulative, may repeat, and come in any
 * order. It sorts them. NAN when they are empty. */
double latency_quantile(struct latency_bin *bins, size_t n, double share);
