#include "common/api/job/options.h"

#include <inttypes.h>
#include <string.h>

int parse_array(const char *text, void *out, struct error *err)
{
    struct job *job = out;
    const char *dash = text[0] ? strchr(text + 1, '-') : NULL;
    uint32_t last;
    if (!dash)
        return parse_count(text, &job->array, err) < 0 ? error_wrap(err, "write N or FIRST-LAST") : 0;
    if (parse_whole(phrase_of("%.*s", (int)(dash - text), text).text, &job->first_index, err) < 0 ||
        parse_whole(dash + 1, &last, err) < 0)
        return error_wrap(err, "write N or FIRST-LAST");
    if (last < job->first_index || last > INT32_MAX)
        return error_set(err, "in '%s', the last index must be from the first to %d", text, INT32_MAX);
    job->array = last - job->first_index + 1;
    return 0;
}

/* A command that is typed serves where the file has none. */
static int take_commands(struct job_options *o, struct error *err)
{
    const struct request *r = &o->job.request;
    struct command_line *commands = o->request.file.commands;
    bool used = false;
    for (size_t i = 0; i < GREATER(r->n_implementations, 1); i++) {
        if (commands[i].n_arguments)
            continue;
        if (!o->arguments.n && r->n_implementations)
            return error_set(err, "implementation %s has no command", r->implementations[i].name);
        if (!o->arguments.n)
            return error_set(err, "%s",
                             o->keyed ? "command is missing; write a list of words"
                                      : "COMMAND is missing; put it after --");
        commands[i] = (struct command_line){o->arguments.items, o->arguments.n};
        used = true;
    }
    if (o->arguments.n && !used)
        return error_set(err, "%s has its own command; leave out the one %s",
                         o->request.file.path ? o->request.file.path : "each implementation",
                         o->keyed ? "at the top" : "after --");
    struct invocation *v = &o->job.invocation;
    v->arguments = commands[0].arguments;
    v->n_arguments = commands[0].n_arguments;
    v->commands = commands;
    v->n_commands = r->n_implementations;
    return 0;
}

int job_options_check(struct job_options *o, uint64_t random, struct error *err)
{
    struct request *r = &o->request.request;
    if (o->request.amounts[RESOURCE_MEMORY].given && !r->demand.amounts.of[RESOURCE_MEMORY])
        return error_set(err, "a job needs some memory; leave --memory out to get %s",
                         format_bytes(JOB_DEFAULT_MEMORY).text);
    if (request_options_check(&o->request, err) < 0)
        return -1;
    o->query =
        (struct query){.op = OP_SUBMIT, .submit.job = &o->job, .ticket = &o->ticket, .fresh = !o->job.id[0]};
    if (o->query.fresh)
        TEXT_COPY(o->job.id, phrase_of("%016" PRIx64, random).text);
    TEXT_COPY(o->ticket.id, o->job.id);
    TEXT_COPY(o->query.site, o->request.query.site);
    o->job.request = *r;
    if (r->timing.deadline_ms)
        o->job.wait_ms = LESSER(o->job.wait_ms, r->timing.deadline_ms);
    struct invocation *v = &o->job.invocation;
    v->environment = o->environment.items;
    v->n_environment = o->environment.n;
    return take_commands(o, err) < 0 ? -1 : job_check(&o->job, err);
}

void job_options_free(struct job_options *o)
{
    request_options_free(&o->request);
    VEC_FREE(&o->arguments);
    VEC_FREE(&o->environment);
    arena_free(&o->arena);
}
