#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "client/commands/job/tell.h"
#include "common/base/map.h"

/* Each scheduler has its own jobs. A config may name a scheduler twice. */
static void take_jobs(struct reply *sum, struct reply *r, struct map *known)
{
    VEC_EACH (job, &r->jobs) {
        char *key = alloc_printf("%s/%s/%lld", job->owner, job->id, (long long)job->submitted_wall_ms);
        if (!map_get(known, key))
            VEC_PUSH(&sum->jobs, *job);
        map_put(known, key, sum);
        free(key);
    }
    VEC_EACH (packet, &r->packets)
        VEC_PUSH(&sum->packets, packet_hold(*packet));
    if (r->last.text[0])
        complain(STATUS_DONE, "%s", r->last.text);
}

static void show(const struct client *c, const struct reply *sum, bool everyone, size_t silent)
{
    if (c->json) {
        json_print(json_jobs(sum->jobs.items, sum->jobs.n, !silent));
    } else if (sum->jobs.n) {
        print_jobs(sum, everyone);
    } else {
        puts("No jobs.");
    }
}

static int list(struct client *c, bool everyone)
{
    int status = client_open(c);
    if (status != STATUS_DONE)
        return status;
    struct reply sum = {0};
    struct map known = {0};
    struct error err;
    size_t servers = session_servers(c->session), silent = 0;
    for (size_t i = 0; i < servers; i++) {
        struct reply r;
        session_pin(c->session, i);
        int result = client_try(c, (struct query){.op = OP_JOBS, .jobs.everyones = everyone}, &r, &err);
        if (result == 0 && r.last.outcome != OUTCOME_DONE)
            result = error_set(&err, "%s", r.last.text);
        if (result == 0)
            take_jobs(&sum, &r, &known);
        else if (++silent < servers)
            complain(STATUS_DONE, "%s; its jobs are left out", err.text);
        reply_free(&r);
    }
    VEC_SORT(&sum.jobs, jobs_oldest_first);
    if (silent < servers)
        show(c, &sum, everyone, silent);
    map_free(&known);
    reply_free(&sum);
    return silent < servers ? STATUS_DONE : client_fail(c, STATUS_FAILED, "%s", err.text);
}

static int show_one(struct client *c, const struct ticket *ticket)
{
    struct reply r;
    int status = job_find(c, ticket, &r);
    if (status == STATUS_DONE && c->json) {
        json_print(json_one_job(&r));
    } else if (status == STATUS_DONE) {
        print_jobs(&r, ticket->owner[0]);
        if (r.runs.n) {
            putchar('\n');
            print_runs(&r);
        }
    }
    reply_free(&r);
    return status;
}

int command_jobs(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive jobs", "Lists your jobs, or shows one with each of its runs and how that ended.", NULL};
    struct client c = {0};
    struct job_name name;
    bool everyone = false;
    job_name_prepare(&name);
    name.options[0].required = false;
    const struct option options[] = {
        {.more = name.options},
        {"--all", .out = &everyone, .help = "Everyone's; only admins see their commands"},
        {0},
    };
    int status;
    if (!client_parse(&c, &usage, options, argc, argv, &status))
        return status;
    if (name.ticket.owner[0] && !name.ticket.id[0])
        return client_fail(&c, STATUS_USAGE, "--owner goes with an id; --all lists everyone's jobs");
    status = name.ticket.id[0] ? show_one(&c, &name.ticket) : list(&c, everyone);
    client_close(&c);
    return status;
}
