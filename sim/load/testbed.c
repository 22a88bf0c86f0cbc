#include "sim/load/testbed.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PULSE_MS = 5, SPARE_DESCRIPTORS = 1200 };

/* The gateway inherits the limit, and also needs room for handshakes. */
static int allow_descriptors(uint32_t hosts, struct error *err)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t needed = (rlim_t)hosts + LESSER(hosts + 200, SPARE_DESCRIPTORS);
    if (files.rlim_max < needed)
        return error_set(err, "%u hosts need %ju open files, but the hard limit (ulimit -Hn) is %ju", hosts,
                         (uintmax_t)needed, (uintmax_t)files.rlim_max);
    files.rlim_cur = GREATER(files.rlim_cur, needed);
    setrlimit(RLIMIT_NOFILE, &files);
    return 0;
}

static void on_pulse(uv_timer_t *timer)
{
    ((struct testbed *)timer->data)->beat = true;
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)number;
    ((struct testbed *)handle->data)->interrupted = true;
}

static void watch_clock_and_signals(struct testbed *s)
{
    static const int caught[LENGTH(s->signals)] = {SIGHUP, SIGINT, SIGTERM};
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < LENGTH(caught); i++) {
        uv_signal_init(&s->shell->loop, &s->signals[i]);
        s->signals[i].data = s;
        uv_signal_start(&s->signals[i], on_signal, caught[i]);
    }
    uv_timer_init(&s->shell->loop, &s->pulse);
    s->pulse.data = s;
    uv_timer_start(&s->pulse, on_pulse, PULSE_MS, PULSE_MS);
}

static void add_user(struct testbed *s)
{
    s->scheduler = s->rig.addresses[RIG_SCHEDULER].text;
    s->traffic = (struct traffic){.in_flight = s->plan->in_flight, .per_s = s->plan->per_s};
    struct node_settings settings = {.self = s->rig.tls->self,
                                     .heartbeat_ms = 4 * SECOND_MS,
                                     .addresses = &s->scheduler,
                                     .n_addresses = 1,
                                     .seed = s->plan->seed};
    struct fleet_node user = {.node = traffic_create(&s->traffic, &settings), .address = s->scheduler};
    s->user = fleet_add(&s->fleet, user, &(struct boot){0});
}

int testbed_open(struct testbed *s, const struct load_plan *plan, struct error *err)
{
    s->plan = plan;
    if (allow_descriptors(plan->hosts, err) < 0 || !(s->shell = shell_create(err)))
        return -1;
    watch_clock_and_signals(s);
    if (rig_open(&s->rig, plan->parent, plan->hosts, err) < 0 ||
        hosts_prepare(&s->hosts, &s->rig, plan->hosts, plan->seed, err) < 0)
        return -1;
    struct saved nothing = {0};
    struct store *store = store_open(path_of("%s/hosts", s->rig.cluster.dir.text).text, &nothing, err);
    if (!store)
        return -1;
    shell_configure(s->shell, &(struct shell_settings){.tls = s->rig.tls});
    fleet_start(&s->fleet, s->shell, store, plan->dials);
    add_user(s);
    return 0;
}

void testbed_close(struct testbed *s)
{
    if (s->shell) {
        /* The handlers go with their handles, and a second signal must not stop the clearing up. */
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, NULL);
        for (size_t i = 0; i < LENGTH(s->signals); i++)
            uv_close((uv_handle_t *)&s->signals[i], NULL);
        uv_close((uv_handle_t *)&s->pulse, NULL);
        shell_destroy(s->shell);
    }
    fleet_free(&s->fleet);
    hosts_free(&s->hosts);
    rig_close(&s->rig);
}

static int check(struct testbed *s, struct error *err)
{
    if (s->interrupted)
        return error_set(err, "interrupted");
    if (s->fleet.store_failure.text[0])
        return error_set(err, "the hosts cannot store their leases: %s", s->fleet.store_failure.text);
    return rig_check(&s->rig, err);
}

int testbed_turn(struct testbed *s, struct error *err)
{
    bool busy = !traffic_is_idle(&s->traffic);
    for (s->beat = false; !s->beat && !(busy && traffic_is_idle(&s->traffic));)
        uv_run(&s->shell->loop, UV_RUN_ONCE);
    return check(s, err);
}

int testbed_poll(struct testbed *s, struct error *err)
{
    uv_run(&s->shell->loop, UV_RUN_NOWAIT);
    return check(s, err);
}

void testbed_send(struct testbed *s, enum op op, uint64_t count, struct outcomes *into)
{
    s->traffic.op = op;
    s->traffic.left = count;
    s->traffic.into = into;
    fleet_wake(&s->fleet, s->user);
}

pid_t testbed_pid(const struct testbed *s, enum process which)
{
    if (which == PROCESS_HOSTS)
        return getpid();
    return s->rig.pids[which == PROCESS_GATEWAY ? RIG_GATEWAY : RIG_SCHEDULER];
}
