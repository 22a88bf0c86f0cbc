#include "client/commands/service/commands.h"
#include "client/commands/service/reach.h"
#include "client/commands/shared/request_options.h"
#include "common/api/catalog/template.h"
#include "common/api/service/spec.h"

static int read_spec_file(const char *path, struct config *file, struct service_spec *spec, struct error *err)
{
    SCOPED(buf_free) struct buf text = {0};
    int result = config_read_text(path, &text, err);
    return result < 0 ? -1 : service_spec_parse(path, buf_text(&text), file, spec, err);
}

static int read_spec(struct client *c, const char *path, const char *template, struct config *file,
                     struct service_spec *spec)
{
    struct error err;
    if (!path == !template[0])
        return client_fail(c, STATUS_USAGE, "give a FILE or a --template, and not both");
    if (path)
        return read_spec_file(text_equal(path, "-") ? "/dev/stdin" : path, file, spec, &err) == 0
                   ? STATUS_DONE
                   : client_fail(c, STATUS_USAGE, "%s", err.text);
    SCOPED(reply_free) struct reply r = {0};
    int status = client_fetch_template(c, template, &r);
    SCOPED_FREE char *text =
        status == STATUS_DONE ? template_text(r.templates.items, TEMPLATE_SERVICE, &err) : NULL;
    if (status == STATUS_DONE && (!text || service_spec_parse(template, text, file, spec, &err) < 0))
        status = client_fail(c, STATUS_USAGE, "%s", err.text);
    return status;
}

int service_command_apply(int argc, char **argv)
{
    static const struct usage usage = {"ogive service apply",
                                       "Starts the service that a file describes, or changes it. New "
                                       "replicas are ready before old ones stop.",
                                       "  ogive service apply web.yaml --wait 5m\n"};
    SCOPED(client_close) struct client c = {0};
    const char *path = NULL;
    char template[NAME_SIZE] = "", name[NAME_SIZE] = "";
    int64_t wait_ms = 0;
    bool anyway = false;
    const struct option options[] = {
        {"FILE", NULL, parse_text, &path, .help = "The service, in YAML; - for stdin"},
        {"--template", "NAME", parse_name, template, .help = "One from the catalog, in place of a file"},
        {"--name", "NAME", parse_service_name, name, .help = "Call it this, in place of the file's name"},
        WAIT_OPTION(&wait_ms),
        {"--new", .out = &anyway,
         .help = "Go on though one of your schedulers, which might have it, is silent"},
        {0},
    };
    int status;
    client_take(&c, &usage, options, argc, argv);
    SCOPED(config_free) struct config file = {0};
    struct service_spec spec = {0};
    struct ticket ticket = {0};
    if ((status = read_spec(&c, path, template, &file, &spec)) == STATUS_DONE) {
        struct query q = {.op = OP_APPLY, .ticket = &ticket, .apply.spec = &spec};
        if (name[0])
            TEXT_COPY(spec.name, name);
        TEXT_COPY(ticket.id, spec.name);
        TEXT_COPY(q.site, spec.site);
        if ((status = service_choose_scheduler(&c, &ticket, anyway)) == STATUS_DONE)
            status = service_change(&c, q, wait_ms);
    }
    return status;
}
