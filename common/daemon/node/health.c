#include "common/daemon/node/health.h"

struct vitals node_vitals(const struct node *n)
{
    struct vitals v = n->vitals;
    v.cannot_store = n->store_failure.text[0];
    return v;
}

int64_t node_wall_ms(const struct node *n)
{
    return n->now_ms + n->wall_offset_ms;
}

void node_alerts(const struct node *n, alert_list *out)
{
    struct vitals v = node_vitals(n);
    alerts_from_vitals(&v, &n->settings.self, node_wall_ms(n), out);
    if (n->ops->alerts)
        n->ops->alerts(n->core, out);
}

int node_check_health(const struct node *n, struct error *err)
{
    if (n->store_failure.text[0])
        return error_set(err, "it cannot write its state");
    if (n->vitals.certificate_wall_ms && n->vitals.certificate_wall_ms <= node_wall_ms(n))
        return error_set(err, "its certificate is no longer valid");
    return n->ops->check_health(n->core, err);
}

static void measure_links(const struct node *n, struct metrics *m)
{
    size_t by_role[ROLE_COUNT] = {0}, dialled = 0;
    VEC_EACH (link, &n->links) {
        by_role[(*link)->peer.role] += (*link)->up;
        dialled += (*link)->up && (*link)->dial != ACCEPTED;
    }
    metrics_family(m, "links", "Links that are up, by the role of the other end.");
    for (enum role role = ROLE_HOST; role < ROLE_COUNT; role++)
        METRICS_PUT(m, by_role[role], "role", role_name(role));
    size_t wanted = n->settings.one_address ? 1 : n->settings.n_addresses;
    metrics_one(m, "links_missing", (double)less_or_zero(wanted, dialled),
                "Links that its config asks for, and that are not up.");
}

static void measure_vitals(const struct vitals *v, struct metrics *m)
{
    metrics_family(m, "certificate_expiry_timestamp_seconds",
                   "When a certificate, or one of its CAs, expires.");
    if (v->certificate_wall_ms)
        METRICS_PUT(m, (double)v->certificate_wall_ms / SECOND_MS, "use", "links");
    if (v->https_wall_ms)
        METRICS_PUT(m, (double)v->https_wall_ms / SECOND_MS, "use", "https");
    if (!v->disk_size)
        return;
    metrics_one(m, "storage_free_bytes", (double)v->disk_free,
                "Room on the disk of its state, or of its log.");
    metrics_one(m, "storage_size_bytes", (double)v->disk_size, "The size of that disk.");
}

static void measure_alerts(const struct node *n, struct metrics *m)
{
    static const char *const names[] = {"certificate_expiring", "disk_full", "hosts_lost",
                                        "promises_slipping", "state_damaged"};
    SCOPED(vec_free) alert_list alerts = {0};
    node_alerts(n, &alerts);
    metrics_family(m, "alerts", "Built-in alerts that it raises. A gateway's include its hosts'.");
    for (size_t i = 0; i < LENGTH(names); i++) {
        uint64_t counts[2] = {0};
        VEC_EACH (a, &alerts)
            counts[a->critical] += text_equal(a->name, names[i]) ? a->count : 0;
        METRICS_PUT(m, counts[false], "alert", names[i], "severity", "warning");
        METRICS_PUT(m, counts[true], "alert", names[i], "severity", "critical");
    }
}

void node_measure(const struct node *n, struct metrics *m)
{
    struct error ignored;
    metrics_family(m, "build_info", "Always 1.");
    METRICS_PUT(m, 1, "name", n->settings.self.name, "version", OGIVE_VERSION);
    metrics_one(m, "healthy", node_check_health(n, &ignored) == 0, "1 while /healthz passes.");
    measure_alerts(n, m);
    measure_vitals(&n->vitals, m);
    measure_links(n, m);
    counts_measure(&n->counts, m);
    n->ops->measure(n->core, m);
}
