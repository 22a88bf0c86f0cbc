/* The messages of proto/ogive.proto. */
#include "common/wire/ops.h"
#include "common/wire/schema.h"
#include "common/wire/wire.h"
#include "ogive.pb-c.h"

static int check_shape(const void *ours, struct error *err)
{
    return shape_check(ours, err);
}

static int check_inventory(const void *ours, struct error *err)
{
    const struct inventory *inventory = ours;
    const struct hardware *h = &inventory->hardware;
    const double figures[] = {inventory->speed, h->gpu_speed,      h->idle_watts,
                              h->peak_watts,    h->gpu_idle_watts, h->gpu_peak_watts};
    for (size_t i = 0; i < LENGTH(figures); i++)
        if (figures[i] > 0 && figure_check(figures[i], err) < 0)
            return -1;
    const char *key;
    return hardware_check(h, &key, err) < 0 ? error_wrap(err, "%s", key) : 0;
}

static int check_slots(const void *ours, struct error *err)
{
    const struct slots *slots = ours;
    if (!slots->slot_s)
        return error_set(err, "slots have no length");
    return slots->first <= (int64_t)TIME_MAX / slots->slot_s ? 0 : error_set(err, "the slots are too late");
}

static int check_relay(const void *ours, struct error *err)
{
    const struct relay *relay = ours;
    return relay->n_route >= 2 && relay->at < relay->n_route ? 0 : error_set(err, "it is off its route");
}

static const struct schema *fields_of_op(const void *query)
{
    return op_row(((const struct query *)query)->op)->fields;
}

// clang-format off
#define T struct identity
SCHEMA(identity, identity, NULL,
       NUMBER(role, enum, ROLE_COUNT),
       NAME(site),
       NAME(name));
#undef T

#define T struct hello
SCHEMA(hello, hello, NULL,
       NUMBER(version, u32, UINT32_MAX),
       MANY(features, name, 64, .required = true),
       INNER(self, identity),
       NUMBER(heartbeat_ms, u64, HOUR_MS),
       PLAIN(software, text),
       NUMBER(wall_ms, u64, UINT64_MAX),
       PLAIN(region, name));
#undef T

#define T struct bye
SCHEMA(bye, bye, NULL,
       PLAIN(reason, text));
#undef T

#define T struct demand
SCHEMA(demand, demand, NULL,
       {.name = "needs", .kind = &kind_needs},
       PLAIN(availability, share),
       NUMBER(gpus, u32, INT32_MAX),
       TIME(duration_ms),
       PLAIN(rho, share),
       NUMBER(implementation, u32, IMPLEMENTATIONS_MAX - 1),
       NUMBER(cpu_asked, u64, QUANTITY_MAX),
       PLAIN(takes_core, flag),
       NUMBER(lead_ms, u64, TIME_MAX / 4),
       {.name = "phases", .kind = &kind_phases});
#undef T

#define T struct implementation
SCHEMA(implementation, implementation, NULL,
       NAME(name),
       INNER(demand, demand),
       MANY(labels, label, LABELS_MAX, .required = true));
#undef T

#define T struct request
SCHEMA(request, request, NULL,
       INNER(demand, demand),
       NUMBER(count, u32, INT32_MAX),
       MANY(labels, label, LABELS_MAX, .required = true),
       PLAIN(proven, flag),
       PLAIN(policy, name),
       NUMBER(purpose, enum, PURPOSE_COUNT),
       ROWS(implementations, implementation, IMPLEMENTATIONS_MAX),
       SPARSE(timing, timing),
       ROWS(avoid, place, REPLICA_ROWS_MAX),
       NUMBER(image, enum, IMAGE_FORMAT_COUNT),
       TIME(start_wall_ms),
       NUMBER(start_key, u64, UINT64_MAX));
#undef T

#define T struct place
SCHEMA(place, place, NULL,
       NAME(site),
       NAME(host),
       PLAIN(proven, flag),
       NUMBER(gpu_mask, u64, UINT64_MAX));
#undef T

#define T struct ticket
SCHEMA(ticket, ticket, NULL,
       NAME(id),
       PLAIN(owner, owner),
       NUMBER(attempt, u64, UINT64_MAX),
       NUMBER(term, u32, TERM_MAX),
       NUMBER(digest, u64, UINT64_MAX),
       NUMBER(count, u32, COUNT_MAX));
#undef T

#define T struct lease
SCHEMA(lease, lease, NULL,
       INNER(ticket, ticket),
       INNER(place, place),
       NUMBER(state, enum, LEASE_STATE_COUNT),
       INNER(demand, demand),
       TIME(left_ms),
       NUMBER(verdict, enum, VERDICT_COUNT),
       PLAIN(delivered, share),
       PLAIN(silent, flag),
       PLAIN(growth, amounts),
       NUMBER(gpu_growth, u32, GPUS_MAX),
       TIME(idle_ms),
       NUMBER(cut, enum, CUT_COUNT),
       PLAIN(for_job, flag),
       PLAIN(doubt, name));
#undef T

#define T struct shape
SCHEMA(shape, shape, check_shape,
       PLAIN(resource, resource),
       NUMBER(levels_per_octave, u32, LEVELS_PER_OCTAVE),
       MANY(steps, u32, LEVEL_COUNT, .limit = LEVEL_COUNT),
       MANY(counts, u32, LEVEL_COUNT, .limit = INT32_MAX),
       NUMBER(ceiling, u64, QUANTITY_MAX));
#undef T

#define T struct inventory
SCHEMA(inventory, inventory, check_inventory,
       PLAIN(total, amounts),
       NUMBER(gpus, u32, GPUS_MAX),
       PLAIN(gpu_type, name),
       MANY(labels, label, LABELS_MAX, .required = true),
       NUMBER(slot_s, u32, SLOT_S_MAX),
       NUMBER(packages, u32, INT32_MAX),
       NUMBER(cores, u32, INT32_MAX),
       NUMBER(numa_nodes, u32, INT32_MAX),
       PLAIN(jobs, flag),
       PLAIN(speed, sum),
       NAMED(hardware_type, hardware.type, name),
       NAMED(gpu_speed, hardware.gpu_speed, sum),
       NAMED(idle_watts, hardware.idle_watts, sum),
       NAMED(peak_watts, hardware.peak_watts, sum),
       NAMED(gpu_idle_watts, hardware.gpu_idle_watts, sum),
       NAMED(gpu_peak_watts, hardware.gpu_peak_watts, sum),
       NAMED(watts_fitted, hardware.watts_fitted, flag),
       TIME(max_lease_ms),
       NUMBER(runtime, enum, RUNTIME_COUNT));
#undef T

#define T struct headroom
SCHEMA(headroom, headroom, NULL,
       PLAIN(free, amounts),
       PLAIN(ceiling, amounts),
       PLAIN(held, amounts),
       NUMBER(gpus_free, u32, GPUS_MAX),
       PLAIN(closed, name),
       PLAIN(note, text),
       TIME(observed_ms),
       NUMBER(gpus_used, u32, GPUS_MAX),
       NUMBER(gpus_unmeasured, u32, GPUS_MAX),
       TIME(closes_wall_ms),
       TIME(opens_wall_ms),
       TIME(empty_wall_ms));
#undef T

#define T struct expected
SCHEMA(expected, expected, NULL,
       NAMED(hour, free[0], amounts),
       NAMED(four_hours, free[1], amounts),
       NAMED(day, free[2], amounts));
#undef T

#define T struct error_cell
SCHEMA(error_cell, error_cell, NULL,
       PLAIN(resource, resource),
       NUMBER(duration_s, u32, INT32_MAX),
       PLAIN(availability, share),
       COUNTS(counts));
#undef T

#define T struct error_table
SCHEMA(errors, errors, NULL,
       PLAIN(method, text),
       ROWS(cells, error_cell, ERROR_CELLS_MAX));
#undef T

#define T struct tally
SCHEMA(tally, tally, NULL,
       PLAIN(shadow, flag),
       TIME(duration_ms),
       NUMBER(kept, u32, UINT32_MAX),
       NUMBER(broken, u32, UINT32_MAX),
       NUMBER(unknown, u32, UINT32_MAX),
       PLAIN(promised, sum),
       PLAIN(delivered, sum),
       NUMBER(evicted, u32, UINT32_MAX),
       PLAIN(kept_excess, sum),
       PLAIN(broken_excess, sum),
       PLAIN(unknown_excess, sum));
#undef T

#define T struct audit
SCHEMA(audit, audit, NULL,
       PLAIN(site, name),
       PLAIN(host, name),
       PLAIN(confidence, share),
       ROWS(tallies, tally, TALLIES_MAX),
       ROWS(open, tally, TALLIES_MAX),
       NUMBER(id, u64, UINT64_MAX));
#undef T

#define T struct cpu_use
SCHEMA(cpu_use, cpu_use, NULL,
       PLAIN(site, name),
       PLAIN(host, name),
       NUMBER(source, u64, UINT64_MAX),
       NUMBER(day, u32, INT32_MAX),
       PLAIN(owner, owner),
       NUMBER(jobs, u64, INT64_MAX),
       NUMBER(cpu_ms, u64, INT64_MAX),
       NUMBER(leased_ms, u64, INT64_MAX),
       NUMBER(wasted_ms, u64, INT64_MAX),
       NUMBER(idle_ms, u64, INT64_MAX),
       NUMBER(total_ms, u64, INT64_MAX),
       NUMBER(promisable_ms, u64, INT64_MAX));
#undef T

#define T struct report
SCHEMA(report, report, NULL,
       MAYBE(inventory, inventory),
       MAYBE(headroom, headroom),
       ROWS(shapes, shape, 32),
       PLAIN(leases_reset, flag),
       ROWS(leases, lease, ROWS_MAX),
       MAYBE(errors, errors),
       MAYBE(audit, audit),
       MAYBE(expected, expected),
       MAYBE(vitals, vitals),
       ROWS(cpu_uses, cpu_use, ROWS_MAX),
       MAYBE(week, usual_week));
#undef T

#define T struct group
SCHEMA(group, group, NULL,
       NUMBER(id, u32, UINT32_MAX),
       NUMBER(hosts, u32, HOSTS_MAX),
       PLAIN(gpu_type, name),
       NUMBER(gpus, u32, GPUS_MAX),
       ROWS(shapes, shape, 32));
#undef T

#define T struct region
SCHEMA(region, region, NULL,
       NAME(name),
       NUMBER(gateways, u32, HOSTS_MAX),
       NUMBER(height, u32, INT32_MAX),
       PLAIN(partial, flag),
       NUMBER(digest, u64, UINT64_MAX),
       NUMBER(filter, bytes, 4096),
       NUMBER(overlap, u32, HOSTS_MAX));
#undef T

#define T struct parent
SCHEMA(parent, parent, NULL,
       INNER(scheduler, identity),
       NAME(region),
       PLAIN(connected, flag));
#undef T

#define T struct announcement
SCHEMA(announcement, announcement, NULL,
       NUMBER(hosts, u32, HOSTS_MAX),
       NUMBER(slot_s, u32, SLOT_S_MAX),
       ROWS(groups, group, GROUPS_MAX),
       PLAIN(loss, share),
       PLAIN(why, name),
       MAYBE(region, region),
       ROWS(types, hardware_type, HARDWARE_TYPES_MAX),
       SPARSE(week, week_profile));
#undef T

#define T struct notice
SCHEMA(notice, notice, NULL,
       INNER(origin, identity),
       NUMBER(incarnation, u64, UINT64_MAX),
       NUMBER(sequence, u64, UINT64_MAX),
       NUMBER(lifetime_ms, u64, 7 * DAY_MS),
       MAYBE(announcement, announcement),
       ROWS(links, identity, NOTICE_LINKS_MAX),
       ROWS(parents, parent, PARENTS_MAX),
       PLAIN(signs_answers, flag),
       ROWS(site_links, site_link, SITE_LINKS_MAX));
#undef T

#define T struct sealed
SCHEMA(sealed, signed, NULL,
       NUMBER(payload, bytes, PAYLOAD_MAX),
       NUMBER(signature, bytes, 2048),
       NUMBER(certificates, bytes, 16384),
       TIME(age_ms));
#undef T

#define T struct delta
SCHEMA(delta, delta, NULL,
       INNER(origin, identity),
       NUMBER(incarnation, u64, UINT64_MAX),
       NUMBER(sequence, u64, UINT64_MAX),
       NUMBER(earlier, u64, UINT64_MAX),
       NUMBER(patch, bytes, PAYLOAD_MAX),
       NUMBER(signature, bytes, 2048),
       TIME(age_ms));
#undef T

#define T struct signed_answer
SCHEMA(signed_answer, signed_answer, NULL,
       NUMBER(answer, bytes, FRAME_MAX),
       NUMBER(signature, bytes, 2048),
       NUMBER(certificates, bytes, 16384));
#undef T

#define T struct holding
SCHEMA(holding, holding, NULL,
       ONE(owner, owner, .required = true),
       PLAIN(amounts, amounts),
       NUMBER(gpus, u64, UINT32_MAX),
       NUMBER(leases, u64, UINT32_MAX),
       TIME(left_ms),
       TIME(lead_ms),
       TIME(lease_ms));
#undef T

#define T struct host_record
SCHEMA(host_record, host_record, NULL,
       PLAIN(host, name),
       NAME(gateway),
       NUMBER(incarnation, u64, UINT64_MAX),
       NUMBER(sequence, u64, UINT64_MAX),
       TIME(age_ms),
       ROWS(holdings, holding, HOLDINGS_MAX),
       TIME(stored_wall_ms),
       SPARSE(audit, audit),
       PLAIN(lost, flag),
       PLAIN(forgotten, flag),
       TIME(leased_ms));
#undef T

#define T struct site_state
SCHEMA(site_state, site_state, NULL,
       ROWS(hosts, host_record, ROWS_MAX),
       MAYBE(asked, host_record),
       ROWS(uses, share_use, ROWS_MAX),
       ROWS(cpu_uses, cpu_use, ROWS_MAX));
#undef T

#define T struct relay
SCHEMA(relay, relay, check_relay,
       ROWS(route, identity, ROUTE_MAX),
       NUMBER(at, u32, ROUTE_MAX),
       NUMBER(call, u64, UINT64_MAX),
       MAYBE(query, sealed),
       NUMBER(answer, bytes, FRAME_MAX));
#undef T

/* What every query has. The rest of its fields are in its operation's row. */
#define T struct query
static const struct field query_fields[] = {
       NUMBER(call, u64, UINT64_MAX),
       NUMBER(op, enum, OP_COUNT),
       TIME(budget_ms),
       PLAIN(requires, requirements),
       MAYBE(user, identity),
       MAYBE(gateway, identity),
       NUMBER(incarnation, u64, UINT64_MAX),
       PLAIN(site, name),
       PLAIN(host, name),
       MAYBE(request, request),
       MAYBE(ticket, ticket),
       PLAIN(fresh, flag),
       PLAIN(cgroup, text),
       PLAIN(guest, flag),
       PLAIN(wants_signature, flag)};
static const struct schema schema_query = {
       &pb__query__descriptor, query_fields, LENGTH(query_fields), .variant = fields_of_op};
#undef T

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

#define T struct message
SCHEMA(frame, frame, NULL,
       MAYBE(hello, hello),
       MAYBE(bye, bye),
       MAYBE(report, report),
       MAYBE(errors, errors),
       MAYBE(flood, sealed),
       MAYBE(query, query),
       MAYBE(answer, answer),
       MAYBE(relay, relay),
       MAYBE(notice, notice),
       MAYBE(signed_answer, signed_answer),
       MAYBE(site_state, site_state),
       MAYBE(delta, delta));
#undef T

// clang-format on
