#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "client/commands/job/tell.h"

static void take_jobs(struct reply *sum, const struct reply *r, struct map *known)
{
    VEC_EACH (job, &r->jobs) {
        SCOPED_FREE char *key =
            alloc_printf("%s/%s/%lld", job->owner, job->id, (long long)job->submitted_wall_ms);
        if (!map_get(known, key))
            VEC_PUSH(&sum->jobs, *job);
        map_put(known, key, sum);
    }
    if (r->last.text[0])
        complain(STATUS_DONE, "%s", r->last.text);
}

static int list(struct client *c, bool everyone)
{
    SCOPED(reply_free) struct reply sum = {0};
    bool complete = false;
    struct query q = {.op = OP_JOBS, .jobs.everyones = everyone};
    int status = client_gather(c, q, "jobs", take_jobs, &sum, &complete);
    VEC_SORT(&sum.jobs, jobs_oldest_first);
    if (status == STATUS_DONE && c->json)
        json_print(json_jobs(sum.jobs.items, sum.jobs.n, complete));
    else if (sum.jobs.n)
        print_jobs(&sum, everyone);
    else if (status == STATUS_DONE)
        puts("No jobs.");
    return status;
}

static int show_one(struct client *c, const struct ticket *ticket)
{
    SCOPED(reply_free) struct reply r = {0};
    int status = job_find(c, ticket, &r);
    if (status == STATUS_DONE && c->json) {
        json_print(json_one_job(&r));
    } else if (status == STATUS_DONE) {
        print_jobs(&r, ticket->owner[0]);
        if (r.runs.n) {
            putchar('\n');
            print_runs(&r);
        }
        print_stored(&r);
    }
    return status;
}

int command_jobs(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive jobs", "Lists your jobs, or shows one with each of its runs and how that ended.", NULL};
    SCOPED(client_close) struct client c = {0};
    struct job_name name;
    bool everyone = false;
    job_name_prepare(&name);
    name.options[0].required = false;
    const struct option options[] = {
        {.more = name.options},
        {"--all", .out = &everyone, .help = "Everyone's; only admins see their commands"},
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    if (name.ticket.owner[0] && !name.ticket.id[0])
        return client_fail(&c, STATUS_USAGE, "--owner goes with an id; --all lists everyone's jobs");
    return name.ticket.id[0] ? show_one(&c, &name.ticket) : list(&c, everyone);
}
