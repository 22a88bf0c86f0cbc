#include "cnagent/import/import.h"
#include "cnagent/owner/commands.h"
#include "cnagent/owner/gauge.h"
#include "cnagent/owner/server.h"
#include "cnagent/runner/runner.h"
#include "cnagent/source/source.h"
#include "common/daemon/shell/daemon.h"
#include "common/os/join/command.h"
#include "common/os/times.h"
#include "common/os/volume.h"

/* Ties the core to the machine: samples come from the source, and orders go to the runner. */
struct sampler {
    const struct source_kind *kind;
    void *source; /* NULL until it is open. */
    struct source_facts facts;
    struct runner *runner;
    struct volume *files;
    struct owner_gauge owner_gauge;
    struct owner_server *owner_server; /* NULL if its socket could not be made. */
    struct shell *shell;
    uv_timer_t timer;
};

static int prepare(void *context, struct setup *setup, struct error *err)
{
    struct sampler *s = context;
    if (!s->source)
        s->kind = config_has(&setup->file, "replay.trace") ? &replay_source : &live_source;
    if (agent_config_check(setup, err) < 0 ||
        (!s->source && !(s->source = s->kind->open(setup, &s->facts, err))))
        return -1;
    struct agent_config *c = agent_config_of(setup);
    SCOPED_FREE char *files_dir = runner_files_dir(&c->runner, c->daemon.state_dir);
    if (!s->files)
        s->files = local_volume_create(files_dir);
    c->core.jobs.cache.volume = s->files;
    c->runner.key_file = c->daemon.tls.key;
    c->runner.probe_root = c->probe.root;
    if (s->facts.gpus) {
        c->runner.gpus.items = s->facts.gpus->addresses;
        c->runner.gpus.n = s->facts.gpus->n;
    }
    if (c->jobs && runner_settings_check(&c->runner, c->daemon.state_dir, &setup->file, err) < 0)
        return -1;
    if (c->jobs && runtime_find(c->runner.runtime_name, &c->runner.runtime, err) < 0)
        return config_blame(&setup->file, "jobs.runtime", err);
    return agent_config_complete(setup, &s->facts, err);
}

static struct node *create(void *context, const struct setup *setup, struct boot *boot)
{
    const struct source_facts *facts = &((struct sampler *)context)->facts;
    if (facts->has_own_time)
        boot->wall_ms = facts->start_ms;
    return agent_create(&setup->node, setup->core);
}

static void give_order(void *context, const void *order)
{
    runner_order(((struct sampler *)context)->runner, order);
}

static void tell(void *context, const struct run_news *news)
{
    shell_step(((struct sampler *)context)->shell, (struct event){.kind = EVENT_NEWS, .input = news});
}

static int attach(void *context, const struct setup *setup, struct shell *sh, struct error *err)
{
    struct sampler *s = context;
    const struct agent_config *c = agent_config_of(setup);
    if (!(s->runner = runner_create(&sh->loop, &c->runner, c->daemon.state_dir, tell, s, err)))
        return -1;
    sh->obey = give_order;
    sh->context = s;
    return 0;
}

static void take_sample(uv_timer_t *timer)
{
    struct sampler *s = timer->data;
    struct sample sample = {0};
    s->kind->sample(s->source, s->shell->node, &sample);
    sample.change = clock_change_near(sample.wall_ms);
    sample.runs = runner_uses(s->runner, &sample.n_runs);
    sample.owner = owner_gauge_read(&s->owner_gauge);
    shell_step(s->shell, (struct event){.kind = EVENT_INPUT, .input = &sample});
}

static void configured(void *context, const struct setup *setup, struct shell *sh)
{
    struct sampler *s = context;
    const struct owner_config *owner = &agent_config_of(setup)->owner;
    uint64_t period_ms = (uint64_t)agent_config_of(setup)->core.sample_ms;
    uint64_t first_ms = s->shell ? uv_timer_get_due_in(&s->timer) : (uint64_t)s->kind->first_sample_ms;
    if (!s->shell) {
        s->shell = sh;
        uv_timer_init(&sh->loop, &s->timer);
        s->timer.data = s;
        struct error err;
        if (!(s->owner_server = owner_server_start(sh, owner, setup->config->state_dir, &err)))
            log_line(LOG_LEVEL_ERROR, "%s; nobody can pause this host until owner.socket names another",
                     err.text);
    }
    owner_server_configure(s->owner_server, owner);
    owner_gauge_configure(&s->owner_gauge, owner);
    runner_configure(s->runner, &agent_config_of(setup)->runner);
    uv_update_time(&sh->loop);
    uv_timer_start(&s->timer, take_sample, LESSER(first_ms, period_ms), period_ms);
}

static void stop(void *context)
{
    struct sampler *s = context;
    uv_close((uv_handle_t *)&s->timer, NULL);
    owner_server_stop(s->owner_server);
    owner_gauge_free(&s->owner_gauge);
    runner_stop(s->runner);
}

static int command_join(int argc, char **argv)
{
    return join_command(ROLE_HOST, argc, argv);
}

int main(int argc, char **argv)
{
    static const struct command commands[] = {
        {"join", command_join, "Make this machine a host, with a token of 'ogive invite host'"},
        {"pause", command_pause, "Take this machine back: freeze its jobs, and take no more"},
        {"resume", command_resume, "End a pause"},
        {"jobs", command_jobs_here, "Show the jobs on this machine"},
        {"probe", command_probe, "Show what this machine has, and has free"},
        {"import", command_import, "Fill this host's history from Prometheus or a trace"},
        {0},
    };
    struct sampler sampler = {.facts.labels = ""};
    const struct daemon agent = {
        .usage = {"cnagent", "A host's agent: measures the host, keeps its history, and grants its leases.",
                  "  cnagent join TOKEN              Make this machine a host\n"
                  "  cnagent --config cnagent.yaml   Run it\n"
                  "  cnagent pause --for 2h          Take this machine back; see also resume and jobs\n"
                  "  cnagent probe                   Show what this machine has, and has free\n"
                  "  cnagent import n1.json          Fill its history from Prometheus or a trace\n"},
        .form = agent_form,
        .context = &sampler,
        .prepare = prepare,
        .attach = attach,
        .create = create,
        .configured = configured,
        .stop = stop,
    };
    if (argc > 1 && argv[1][0] != '-')
        return args_dispatch(&agent.usage, commands, argc, argv);
    int status = daemon_main(&agent, argc, argv);
    runner_destroy(sampler.runner);
    free(sampler.files);
    if (sampler.source)
        sampler.kind->close(sampler.source);
    return status;
}
