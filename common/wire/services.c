/* The messages and records about services. */
#include "common/model/service.h"
#include "common/wire/schema.h"
#include "ogive.pb-c.h"
#include "state.pb-c.h"

/* It goes into files that load balancers read. */
static int check_pulse(const void *ours, struct error *err)
{
    const struct pulse *v = ours;
    char ignored[ADDRESS_SIZE];
    return v->address[0] ? parse_host_address(v->address, ignored, err) : 0;
}

static int check_service_record(const void *ours, struct error *err)
{
    const struct service_record *r = ours;
    return r->fallback && service_spec_check(r->fallback, err) < 0 ? -1
                                                                   : service_spec_check(&r->row.spec, err);
}

// clang-format off
#define T struct checks
SCHEMA(checks, checks, NULL,
       NUMBER(kind, enum, CHECK_KIND_COUNT),
       PLAIN(health_path, text),
       TIME(every_ms),
       TIME(timeout_ms),
       NUMBER(failures, u32, UINT32_MAX),
       PLAIN(metrics_path, text),
       PLAIN(requests_metric, text),
       PLAIN(latency_metric, text));
#undef T

#define T struct latency_bin
SCHEMA(latency_bin, latency_bin, NULL,
       PLAIN(up_to_s, real),
       PLAIN(count, real));
#undef T

#define T struct pulse
SCHEMA(pulse, pulse, check_pulse,
       PLAIN(address, text),
       NUMBER(port, u32, UINT16_MAX),
       NUMBER(fitness, enum, FITNESS_COUNT),
       PLAIN(note, text),
       PLAIN(drained, flag),
       NUMBER(cpu, u64, QUANTITY_MAX),
       NUMBER(cpu_spent, u64, UINT64_MAX),
       TIME(cpu_span_ms),
       TIME(scraped_ms),
       PLAIN(requests, real),
       PLAIN(p95_s, real),
       ROWS(bins, latency_bin, LATENCY_BINS_MAX),
       PLAIN(scrape_note, text));
#undef T

#define T struct service_spec
SCHEMA(service_spec, service_spec, NULL,
       NAME(name),
       INNER(invocation, invocation),
       INNER(request, request),
       PLAIN(site, name),
       INNER(checks, checks),
       NUMBER(min_replicas, u32, UINT32_MAX),
       NUMBER(max_replicas, u32, UINT32_MAX),
       NUMBER(min_cpu, u64, QUANTITY_MAX),
       NUMBER(max_cpu, u64, QUANTITY_MAX),
       TIME(latency_ms),
       PLAIN(scaler, name),
       TIME(period_ms),
       TIME(settle_ms),
       PLAIN(target_use, share),
       PLAIN(violations, share),
       TIME(start_within_ms),
       TIME(lost_after_ms),
       NUMBER(surge, u32, UINT32_MAX),
       TIME(steady_ms),
       TIME(stop_delay_ms),
       PLAIN(resize_first, flag));
#undef T

#define T struct rescaling
SCHEMA(rescaling, rescaling, NULL,
       PLAIN(sets_min, flag),
       PLAIN(sets_max, flag),
       NUMBER(min_replicas, u32, UINT32_MAX),
       NUMBER(max_replicas, u32, UINT32_MAX),
       NUMBER(cpu, u64, QUANTITY_MAX));
#undef T

#define T struct service_load
SCHEMA(service_load, service_load, NULL,
       PLAIN(rate, real),
       PLAIN(latency_s, real));
#undef T

#define T struct replica_row
SCHEMA(replica, replica, NULL,
       NAME(job),
       NUMBER(revision, u32, UINT32_MAX),
       NUMBER(state, enum, REPLICA_STATE_COUNT),
       PLAIN(site, name),
       PLAIN(host, name),
       PLAIN(address, text),
       NUMBER(port, u32, UINT16_MAX),
       PLAIN(published, flag),
       NUMBER(cpu, u64, QUANTITY_MAX),
       PLAIN(note, text));
#undef T

#define T struct service_event
SCHEMA(service_event, service_event, NULL,
       TIME(wall_ms),
       PLAIN(kind, name),
       NUMBER(replicas, u32, REPLICAS_MAX),
       NUMBER(cpu, u64, QUANTITY_MAX),
       PLAIN(reason, text));
#undef T

#define T struct service_row
SCHEMA(service, service, NULL,
       PLAIN(owner, owner),
       INNER(spec, service_spec),
       NUMBER(state, enum, SERVICE_STATE_COUNT),
       PLAIN(note, text),
       NUMBER(revision, u32, UINT32_MAX),
       NUMBER(wanted, u32, REPLICAS_MAX),
       NUMBER(ready, u32, REPLICA_ROWS_MAX),
       NUMBER(cpu, u64, QUANTITY_MAX),
       TIME(created_wall_ms),
       PLAIN(source, name),
       INNER(load, service_load),
       PLAIN(cpu_use, real),
       ROWS(replicas, replica, REPLICA_ROWS_MAX),
       ROWS(events, service_event, SERVICE_EVENTS_MAX),
       SPARSE(latest, service_event),
       PLAIN(file, text));
#undef T

#define T struct service_record
SCHEMA(service_record, service_record, check_service_record,
       INNER(user, identity),
       INNER(row, service),
       MAYBE(fallback, service_spec),
       NUMBER(fallback_revision, u32, UINT32_MAX),
       NUMBER(last_revision, u32, UINT32_MAX),
       NUMBER(last_replica, u32, UINT32_MAX),
       PLAIN(proven, flag),
       PLAIN(reported, flag),
       PLAIN(deleted, flag),
       PLAIN(stall, text));
#undef T

#define T struct learnt_record
SCHEMA(learnt, learnt, NULL,
       PLAIN(owner, owner),
       NAME(name),
       NUMBER(saved, bytes, LEARNT_BYTES_MAX));
#undef T

// clang-format on
