/* An answer, and the rows that only answers have. */
#include "common/wire/schema.h"
#include "common/wire/wire.h"
#include "ogive.pb-c.h"

static int check_slots(const void *ours, struct error *err)
{
    const struct slots *slots = ours;
    if (!slots->slot_s)
        return error_set(err, "slots have no length");
    return slots->first <= (int64_t)TIME_MAX / slots->slot_s ? 0 : error_set(err, "the slots are too late");
}

// clang-format off
#define T struct reason
SCHEMA(reason, reason, NULL,
       NAME(name),
       NUMBER(hosts, u32, UINT32_MAX));
#undef T

#define T struct offer
SCHEMA(offer, offer, NULL,
       PLAIN(site, name),
       INNER(demand, demand),
       NUMBER(count, u32, COUNT_MAX),
       PLAIN(holds, share),
       PLAIN(holds_site, name));
#undef T

#define T struct host_row
SCHEMA(host, host, NULL,
       NAME(site),
       NAME(name),
       NUMBER(state, enum, HOST_STATE_COUNT),
       INNER(inventory, inventory),
       INNER(headroom, headroom),
       NUMBER(group, u32, UINT32_MAX),
       TIME(age_ms));
#undef T

#define T struct gpu_status
SCHEMA(gpu_status, gpu_status, NULL,
       NUMBER(number, u32, GPUS_MAX - 1),
       PLAIN(address, text),
       PLAIN(uuid, name),
       NUMBER(state, enum, GPU_STATE_COUNT),
       PLAIN(busy, real),
       NUMBER(memory_used, u64, QUANTITY_MAX),
       NUMBER(memory_total, u64, QUANTITY_MAX),
       PLAIN(free_share, real),
       PLAIN(problem, text));
#undef T

#define T struct explanation
SCHEMA(explanation, explanation, NULL,
       PLAIN(refusal, name),
       PLAIN(background, amounts),
       PLAIN(quote, amounts),
       PLAIN(held, amounts),
       PLAIN(room, amounts),
       PLAIN(proven, flag),
       TIME(proof_ms),
       TIME(sample_age_ms),
       PLAIN(confidence, share),
       ROWS(gpus, gpu_status, GPUS_MAX));
#undef T

#define T struct track
SCHEMA(track, track, NULL,
       PLAIN(resource, resource),
       MANY(free, slot, FRAME_MAX, .limit = 0));
#undef T

#define T struct slots
SCHEMA(slots, slots, check_slots,
       NUMBER(slot_s, u32, SLOT_S_MAX),
       TIME(first),
       ROWS(tracks, track, 32));
#undef T

#define T struct site_row
SCHEMA(site, site, NULL,
       INNER(gateway, identity),
       PLAIN(reachable, flag),
       TIME(age_ms),
       NUMBER(hops, u32, ROUTE_MAX),
       NUMBER(bytes, u32, UINT32_MAX),
       INNER(announcement, announcement));
#undef T

#define T struct prospect
SCHEMA(prospect, prospect, NULL,
       PLAIN(possible, flag),
       PLAIN(likely, sum),
       PLAIN(closeness, share),
       PLAIN(merit, rough));
#undef T

#define T struct lead
SCHEMA(lead, lead, NULL,
       INNER(site, site),
       ROWS(route, identity, ROUTE_MAX),
       NUMBER(incarnation, u64, UINT64_MAX),
       PLAIN(above, flag),
       PLAIN(rebuilding, flag),
       PLAIN(lacks_hosts, flag),
       INNER(prospect, prospect));
#undef T

#define T struct proof
SCHEMA(proof, proof, NULL,
       TIME(duration_ms),
       NUMBER(hosts, u32, HOSTS_MAX),
       TIME(wait_ms));
#undef T

#define T struct census
SCHEMA(census, census, NULL,
       INNER(gateway, identity),
       NUMBER(up, u32, HOSTS_MAX),
       NUMBER(suspect, u32, HOSTS_MAX),
       NUMBER(lost, u32, HOSTS_MAX),
       NUMBER(closed, u32, HOSTS_MAX),
       NUMBER(leases, u32, UINT32_MAX),
       ROWS(proofs, proof, 16));
#undef T

#define T struct site_edge
SCHEMA(site_edge, edge, NULL,
       NAME(a),
       NAME(b));
#undef T

#define T struct answer
SCHEMA(answer, answer, NULL,
       NUMBER(call, u64, UINT64_MAX),
       PLAIN(more, flag),
       NUMBER(outcome, enum, OUTCOME_COUNT),
       PLAIN(text, text),
       ROWS_IN(places, placement, places, place, ROWS_MAX),
       ROWS_IN(reasons, placement, reasons, reason, 256),
       MANY(unreachable, name, ROWS_MAX, .required = true),
       NAMED(contended, placement.contended, flag),
       PLAIN(unsure, flag),
       ROWS_IN(offers, placement, offers, offer, ROWS_MAX),
       ROWS_IN(hosts, hosts, rows, host, ROWS_MAX),
       ROWS_IN(leases, leases, rows, lease, ROWS_MAX),
       ROWS_IN(audits, audit, rows, audit, ROWS_MAX),
       MAYBE_IN(explain, explanation, explanation, .required = false),
       ROWS_IN(slots, export, slots, slots, ROWS_MAX),
       ROWS_IN(sites, groups, sites, site, ROWS_MAX),
       ROWS_IN(censuses, status, censuses, census, ROWS_MAX),
       ROWS_IN(schedulers, status, schedulers, identity, ROWS_MAX),
       MANY_IN(events, watch, events, text, ROWS_MAX, .limit = 0),
       ROWS_IN(jobs, jobs, rows, job, ROWS_MAX),
       ROWS_IN(runs, jobs, runs, run, ROWS_MAX),
       MAYBE_IN(stream, flow, flow, .required = false),
       AS(version, jobs.version, u64, .limit = UINT64_MAX),
       NAMED(absent_leases, leases.hosts_absent, flag),
       ROWS_IN(leads, groups, leads, lead, ROWS_MAX),
       NAMED(cold, groups.cold, flag),
       ROWS_IN(regions, groups, regions, site, ROWS_MAX),
       ROWS_IN(parents, status, parents, parent, PARENTS_MAX),
       ROWS_IN(children, status, children, identity, ROWS_MAX),
       AS(implementation, placement.implementation, u32, .limit = IMPLEMENTATIONS_MAX - 1),
       MAYBE_IN(explain, reasoning, reasoning, .required = false),
       ROWS_IN(choices, explain, choices, choice, CHOICES_MAX),
       ROWS_IN(proposals, placement, proposals, proposal, ROWS_MAX),
       ROWS_IN(site_links, links, site_links, site_link, SITE_LINKS_MAX),
       ROWS_IN(services, services, rows, service, ROWS_MAX),
       MAYBE_IN(jobs, pulse, pulse, .required = false),
       ROWS_IN(alerts, status, alerts, alert, ROWS_MAX),
       ROWS_IN(edges, status, edges, site_edge, ROWS_MAX),
       NUMBER(obstacle, enum, OBSTACLE_COUNT),
       ROWS_IN(templates, catalog, templates, template, ROWS_MAX),
       ROWS_IN(accounts, usage, accounts, account, ROWS_MAX),
       ROWS_IN(acts, activity, acts, act, ROWS_MAX),
       ROWS_IN(missing, blobs, missing, blob_ref, BLOB_REFS_MAX),
       MAYBE_IN(blobs, piece, piece, .required = false),
       MAYBE_IN(blobs, gateway, identity, .required = false),
       ROWS_IN(storage, usage, storage, storage_use, ROWS_MAX),
       ROWS_IN(openings, queue, openings, opening, ROWS_MAX),
       MAYBE_IN(queue, share_terms, share_terms, .required = false),
       AS(count, queue.count, u32, .limit = UINT32_MAX),
       ROWS_IN(cpu_uses, usage, cpu_uses, cpu_use, ROWS_MAX),
       ROWS_IN(laters, placement, laters, later, ROWS_MAX),
       ROWS_IN(hours, calendar, hours, calendar_hour, WEEK_HOURS),
       MAYBE_IN(queue, usable, usable, .required = false),
       MAYBE_IN(queue, eta, eta, .required = false),
       MAYBE_IN(audit, finishes, finish_tallies, .required = false),
       NAMED(quote, placement.quote, amounts));
#undef T

// clang-format on
