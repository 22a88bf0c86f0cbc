/* traffic.h: what messages weigh, by the daemons' own encoder. Each counts once, however far it goes. */
#pragma once

#include "common/model/message.h"
#include "sim/backtest/scene.h"

/* The longest P-256 signature, and about the size of a certificate from `ogive pki`. */
enum { TRAFFIC_SIGNATURE_BYTES = 72, TRAFFIC_CERTIFICATE_BYTES = 516 };

struct query_traffic {
    uint64_t sites, hosts;    /* Asked. */
    uint64_t bytes;           /* Between schedulers and gateways, both ways, unsigned. */
    uint64_t signature_bytes; /* What signing adds to those. */
    uint64_t host_bytes;      /* Between gateways and their hosts, both ways. */
};

/* With the length that goes before it. */
size_t traffic_frame(const struct message *m);
/* What a signature and its certificate add to a message. */
size_t traffic_signature(void);
/* The frame that floods an announcement from a site's gateway, unsigned. */
size_t traffic_notice(const struct scene *s, size_t site, const struct announcement *a);
/* An announcement that has only what every method sends: the count of hosts and the slot length. */
struct announcement traffic_heading(const struct scene *s, size_t site);

/* The query for as many hosts of `site` as the request wants, or for all that fit. It borrows the request. */
struct query traffic_query(const struct scene *s, size_t site, const struct request *r, uint64_t call,
                           bool all);
/* Counts a query from the scheduler of `home`, and the gateway's answer. Between sites both are signed. */
void traffic_ask_site(struct query_traffic *t, const struct scene *s, size_t home, size_t site,
                      struct query q, struct answer a);
/* Counts that query as the gateway passes it on, and the host's answer. */
void traffic_ask_host(struct query_traffic *t, struct query q, struct answer a);
