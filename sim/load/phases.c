/* The phases of a run. Every wait has a deadline. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/load/gauge.h"
#include "sim/load/testbed.h"

enum { PATIENCE_S = 120, COMMAND_S = 3600, LONGEST_IDLE_S = 4, WARMING_LEASES = 4, ROUND_MAX = 5000 };

static double now_s(void)
{
    return (double)uv_hrtime() / 1e9;
}

static uint64_t frames_to_hosts(const struct testbed *s)
{
    uint64_t frames = 0;
    VEC_EACH (a, &s->fleet.fleet_nodes)
        frames += *a == s->user ? 0 : (*a)->frames;
    return frames;
}

static void begin(const struct testbed *s, struct phase *p)
{
    p->ran = true;
    p->seconds -= now_s();
    p->host_frames -= frames_to_hosts(s);
    for (enum process each = 0; each < PROCESS_COUNT; each++)
        p->cpu_s[each] -= gauge_cpu_s(testbed_pid(s, each));
}

static void end(const struct testbed *s, struct phase *p)
{
    p->seconds += now_s();
    p->host_frames += frames_to_hosts(s);
    for (enum process each = 0; each < PROCESS_COUNT; each++) {
        p->cpu_s[each] += gauge_cpu_s(testbed_pid(s, each));
        p->rss_bytes[each] = gauge_rss_bytes(testbed_pid(s, each));
    }
}

/* A slow machine gets more time for as long as this rises, which in each wait has an end. */
static uint64_t progress_of(const struct testbed *s)
{
    const struct traffic *t = &s->traffic;
    return t->watching ? t->hosts_up : t->op != OP_MATCH ? t->sent : 0;
}

static int await(struct testbed *s, bool (*reached)(const struct testbed *), const char *what,
                 struct error *err)
{
    uint64_t furthest = 0;
    for (double since_s = now_s(); !reached(s);) {
        if (testbed_turn(s, err) < 0)
            return -1;
        since_s = progress_of(s) > furthest ? now_s() : since_s;
        furthest = GREATER(furthest, progress_of(s));
        if (now_s() - since_s > PATIENCE_S)
            return error_set(err, "waited %d s in vain for %s", PATIENCE_S, what);
    }
    return 0;
}

static bool is_connected(const struct testbed *s)
{
    return s->traffic.announced_bytes;
}

static bool all_are_up(const struct testbed *s)
{
    return s->traffic.hosts_up == s->plan->hosts;
}

static bool is_regrouping(const struct testbed *s)
{
    return gauge_works_aside(testbed_pid(s, PROCESS_GATEWAY));
}

static bool is_not_regrouping(const struct testbed *s)
{
    return !is_regrouping(s);
}

static bool all_are_grouped(const struct testbed *s)
{
    return s->traffic.hosts_grouped == s->plan->hosts && !is_regrouping(s);
}

static bool is_answered(const struct testbed *s)
{
    return traffic_is_idle(&s->traffic) && !s->traffic.looking;
}

static bool is_served(const struct testbed *s)
{
    return s->traffic.into->done;
}

/* What is still in flight counts, so that a request that hangs cannot go unseen. */
static int finish(struct testbed *s, struct phase *p, struct error *err)
{
    s->traffic.watching = false;
    s->traffic.left = 0;
    if (await(s, is_answered, "the last answers", err) < 0)
        return -1;
    end(s, p);
    return 0;
}

static int join(struct testbed *s, struct load_result *r, struct error *err)
{
    s->traffic.watching = true;
    if (await(s, is_connected, "the gateway's first announcement", err) < 0)
        return -1;
    r->empty_gateway_bytes = gauge_rss_bytes(testbed_pid(s, PROCESS_GATEWAY));
    begin(s, &r->phases[PHASE_JOIN]);
    while (s->hosts.n < s->plan->hosts)
        if (hosts_add_one(&s->hosts, &s->fleet, err) < 0 || testbed_poll(s, err) < 0)
            return -1;
    if (await(s, all_are_up, "all hosts to join", err) < 0 ||
        await(s, all_are_grouped, "all hosts to be announced", err) < 0)
        return -1;
    r->announced_bytes = s->traffic.announced_bytes;
    return finish(s, &r->phases[PHASE_JOIN], err);
}

/* Returns whether any of the time is left. */
static bool take_readings(const struct testbed *s, struct phase *p, double share_gone)
{
    for (; p->n_readings < RSS_READINGS && share_gone * RSS_READINGS >= (double)p->n_readings + 1;
         p->n_readings++)
        for (enum process each = 0; each < PROCESS_COUNT; each++)
            p->rss_readings[each][p->n_readings] = gauge_rss_bytes(testbed_pid(s, each));
    return p->n_readings < RSS_READINGS;
}

static int keep_up(struct testbed *s, bool matching, double seconds, struct phase *p, struct error *err)
{
    begin(s, p);
    testbed_send(s, OP_MATCH, matching ? UINT64_MAX : 0, &p->outcomes);
    for (double from_s = now_s(); take_readings(s, p, (now_s() - from_s) / seconds);)
        if (testbed_turn(s, err) < 0)
            return -1;
    return finish(s, p, err);
}

static int run_command(struct testbed *s, struct error *err)
{
    setenv("OGIVE_CONFIG", cluster_client_config(&s->rig.cluster, 0).text, 1);
    pid_t pid = rig_spawn((char *[]){"/bin/sh", "-c", (char *)s->plan->command, NULL}, STDERR_FILENO, err);
    int status = 0, result = pid < 0 ? -1 : 0;
    for (double until_s = now_s() + COMMAND_S; result == 0;) {
        if (waitpid(pid, &status, WNOHANG) == pid)
            return status ? error_set(err, "the command of --run failed") : 0;
        result = now_s() > until_s ? error_set(err, "the command of --run took over an hour")
                                   : testbed_turn(s, err);
    }
    if (pid > 0 && (kill(-pid, SIGKILL) == 0 || kill(pid, SIGKILL) == 0))
        waitpid(pid, NULL, 0);
    return result;
}

static int send_all(struct testbed *s, enum op op, uint64_t count, struct phase *p, struct error *err)
{
    begin(s, p);
    testbed_send(s, op, count, &p->outcomes);
    return await(s, is_answered, "the answers", err) < 0 ? -1 : finish(s, p, err);
}

/* Takes more leases, and then gives back the oldest until there is one for each host. */
static int lease_round(struct testbed *s, struct phase *leases, struct phase *releases, struct error *err)
{
    if (send_all(s, OP_LEASE, LESSER(2 * s->plan->hosts, ROUND_MAX), leases, err) < 0)
        return -1;
    return send_all(s, OP_RELEASE, less_or_zero(traffic_held(&s->traffic), s->plan->hosts), releases, err);
}

/* The first rounds are not timed. In them hosts work out their forecasts, which at a real site they would do
 * side by side. */
static int lease(struct testbed *s, double seconds, struct load_result *r, struct error *err)
{
    struct phase warming = {0}, *leases = &r->phases[PHASE_LEASE];
    while (s->traffic.last_number < (uint64_t)WARMING_LEASES * s->plan->hosts)
        if (lease_round(s, &warming, &warming, err) < 0)
            return -1;
    leases->outcomes.errors = warming.outcomes.errors;
    double from_s = now_s();
    do {
        if (lease_round(s, leases, &r->phases[PHASE_RELEASE], err) < 0)
            return -1;
    } while (take_readings(s, leases, (now_s() - from_s) / seconds));
    return 0;
}

/* A reload makes the gateway regroup. */
static int regroup(struct testbed *s, struct phase *p, struct error *err)
{
    kill(testbed_pid(s, PROCESS_GATEWAY), SIGHUP);
    if (await(s, is_regrouping, "a regrouping that is long enough to see; try more hosts", err) < 0)
        return -1;
    begin(s, p);
    testbed_send(s, OP_MATCH, UINT64_MAX, &p->outcomes);
    return await(s, is_not_regrouping, "the regrouping to end", err) < 0 ? -1 : finish(s, p, err);
}

/* No request can be served before the first host is back, so the phase starts there. */
static int restart(struct testbed *s, struct load_result *r, struct error *err)
{
    struct phase *p = &r->phases[PHASE_RESTART];
    struct outcomes outage = {0};
    struct error before = s->traffic.last_error;
    r->outage_s = -now_s();
    if (rig_restart(&s->rig, RIG_GATEWAY, err) < 0)
        return -1;
    testbed_send(s, OP_MATCH, UINT64_MAX, &outage);
    int result = await(s, is_served, "the restarted gateway to serve a request", err);
    r->outage_s += now_s();
    s->traffic.last_error = before;
    s->traffic.hosts_up = 0;
    s->traffic.watching = true;
    begin(s, p);
    testbed_send(s, OP_MATCH, UINT64_MAX, &p->outcomes);
    return result < 0 || await(s, all_are_up, "all hosts to come back", err) < 0 ? -1 : finish(s, p, err);
}

static int play(struct testbed *s, struct load_result *r, struct error *err)
{
    const struct load_plan *plan = s->plan;
    double seconds = (double)plan->phase_ms / SECOND_MS;
    bool failed = join(s, r, err) < 0 ||
                  keep_up(s, false, LESSER(seconds, LONGEST_IDLE_S), &r->phases[PHASE_IDLE], err) < 0 ||
                  (plan->command && run_command(s, err) < 0) ||
                  (plan->matches && keep_up(s, true, seconds, &r->phases[PHASE_MATCH], err) < 0) ||
                  (plan->leases && lease(s, seconds, r, err) < 0) ||
                  (plan->regroup && regroup(s, &r->phases[PHASE_REGROUP], err) < 0) ||
                  (plan->restart && restart(s, r, err) < 0);
    r->last_error = s->traffic.last_error;
    r->leases_asked = s->traffic.last_number;
    return failed ? -1 : 0;
}

int load_run(const struct load_plan *plan, struct load_result *out, struct error *err)
{
    SCOPED_FREE struct testbed *s = alloc_array(1, sizeof *s);
    int result = testbed_open(s, plan, err) < 0 ? -1 : play(s, out, err);
    testbed_close(s);
    return result;
}
