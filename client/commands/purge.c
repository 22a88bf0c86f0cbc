#include "client/commands/commands.h"
#include "client/commands/job/find.h"
#include "common/api/job/jobs_json.h"

static int purge_on(struct client *c, const struct ticket *ticket, bool uploads)
{
    SCOPED(reply_free) struct reply r = {0};
    return client_ask(c, (struct query){.op = OP_PURGE, .ticket = ticket, .purge.uploads = uploads}, &r);
}

static int purge_uploads(struct client *c, struct ticket *ticket)
{
    int status = client_open(c);
    TEXT_COPY(ticket->id, UPLOADS_ID);
    for (size_t i = 0; status == STATUS_DONE && i < session_servers(c->session); i++) {
        session_pin(c->session, i);
        status = purge_on(c, ticket, true);
    }
    return status;
}

static int purge_job(struct client *c, const struct ticket *ticket)
{
    SCOPED(reply_free) struct reply r = {0};
    int status = job_find(c, ticket, &r);
    return status == STATUS_DONE ? purge_on(c, ticket, false) : status;
}

int command_purge(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive purge",
        "Deletes the inputs, results, checkpoints and output of a job that has ended, and keeps its record.\n"
        "What another of your jobs uses stays. Doing so twice does no harm.",
        NULL};
    SCOPED(client_close) struct client c = {0};
    struct job_name name;
    bool uploads = false;
    job_name_prepare(&name);
    name.options[0].required = false;
    const struct option options[] = {
        {.more = name.options},
        {"--uploads", .out = &uploads,
         .help = "In place of a job: inputs that were sent, and that no job uses"},
        {0},
    };
    int status;
    if (!client_parse(&c, &usage, options, argc, argv, &status))
        return status;
    if (uploads == (name.ticket.id[0] != '\0'))
        return client_fail(&c, STATUS_USAGE,
                           uploads ? "give a job's ID or --uploads, not both" : "ID is missing");
    status = uploads ? purge_uploads(&c, &name.ticket) : purge_job(&c, &name.ticket);
    if (status == STATUS_DONE && c.json)
        json_print(json_purged(uploads ? NULL : name.ticket.id));
    else if (status == STATUS_DONE && uploads)
        puts("What no job uses is deleted.");
    else if (status == STATUS_DONE)
        printf("The files and output of job %s are deleted.\n", name.ticket.id);
    return status;
}
