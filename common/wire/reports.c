/* What a host tells its gateway, and what a gateway has its schedulers keep. */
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

// clang-format off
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

// clang-format on
