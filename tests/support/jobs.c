#include "tests/support/jobs.h"

#include <stdio.h>

struct machine *add_worker(struct site site, const char *name, double cores)
{
    struct machine *m = add_host(site, name, cores);
    m->agent.inventory.jobs = true;
    return m;
}

struct job job_of(const char *id, const char *command)
{
    static struct bytes words[16];
    struct job job = {.invocation.arguments = words, .request = cores(1), .wait_ms = DAY_MS};
    job.request.purpose = PURPOSE_OPEN_JOB;
    TEXT_COPY(job.id, id);
    for (const char *at = command; *at; at += strspn(at, " ")) {
        words[job.invocation.n_arguments++] = (struct bytes){(const uint8_t *)at, strcspn(at, " ")};
        at += strcspn(at, " ");
    }
    return job;
}

struct job job_for(struct job job, int64_t duration_ms)
{
    job.request.purpose = PURPOSE_JOB;
    job.request.demand.duration_ms = duration_ms;
    return job;
}

const struct answer *submit(struct site via, struct job job)
{
    struct ticket t = ticket_named(job.id);
    struct query q = {.op = OP_SUBMIT, .submit.job = &job, .ticket = &t, .fresh = true};
    TEXT_COPY(q.site, job.site);
    return ask(via, q);
}

const struct answer *cancel(struct site via, const char *id, uint32_t signal)
{
    struct ticket t = ticket_named(id);
    return ask(via, (struct query){.op = OP_CANCEL, .ticket = &t, .cancel.signal = signal});
}

const struct answer *job_seen_by(struct site via, const char *user, const char *id)
{
    struct ticket t = ticket_named(id);
    return ask_as(via, person(ROLE_USER, user), (struct query){.op = OP_JOBS, .ticket = &t});
}

const struct answer *job_seen(struct site via, const char *id)
{
    return job_seen_by(via, "u", id);
}

const char *output_of(struct site via, const char *id)
{
    static char text[4096];
    struct ticket t = ticket_named(id);
    const struct flow *flow = ask(via, (struct query){.op = OP_READ,
                                                      .ticket = &t,
                                                      .stream.run = job_seen(via, id)->jobs.runs,
                                                      .stream.flow = &(struct flow){.most = 0}})
                                  ->stream.flow;
    if (!flow)
        return NULL;
    snprintf(text, sizeof text, "%.*s", (int)flow->out.data.size, (const char *)flow->out.data.data);
    return text;
}
