#include "client/commands/shared/request_options.h"

#include "common/api/catalog/template.h"

int client_fetch_template(struct client *c, const char *name, struct reply *r)
{
    struct template_row wanted = {0};
    TEXT_COPY(wanted.name, name);
    int status = client_ask(c, (struct query){.op = OP_CATALOG, .catalog.template = &wanted}, r);
    return status == STATUS_DONE && !r->templates.n
               ? client_fail(c, STATUS_FAILED, "the scheduler sent no template")
               : status;
}

int request_options_fetch(struct request_options *o, struct client *c)
{
    if (!o->file.template[0])
        return STATUS_DONE;
    SCOPED(reply_free) struct reply r = {0};
    struct error err;
    int status = client_fetch_template(c, o->file.template, &r);
    if (status == STATUS_DONE && template_take(&o->file, &r.templates.items[0], &err) < 0)
        status = client_fail(c, STATUS_USAGE, "%s", err.text);
    return status;
}

int request_options_finish(struct request_options *o, struct client *c)
{
    struct error err;
    int status = request_options_fetch(o, c);
    if (status != STATUS_DONE || request_options_check(o, &err) == 0)
        return status;
    return client_fail(c, STATUS_USAGE, "%s", err.text);
}
