#include "tests/support/services.h"

#include "common/api/service/spec.h"

static const struct ticket name = {.id = "web"};

const struct answer *apply_as(struct site via, struct identity user, const char *more)
{
    char *text = alloc_printf("name: web\n%s", more);
    struct config file;
    struct service_spec spec;
    struct error err;
    require(service_spec_parse("web.yaml", text, &file, &spec, &err) == 0, "%s", err.text);
    const struct answer *a =
        ask_as(via, user, (struct query){.op = OP_APPLY, .ticket = &name, .apply.spec = &spec});
    config_free(&file);
    free(text);
    return a;
}

const struct answer *apply(struct site via, const char *more)
{
    return apply_as(via, person(ROLE_USER, "u"), more);
}

const struct answer *rescale(struct site via, struct rescaling change)
{
    return ask(via, (struct query){.op = OP_SCALE, .ticket = &name, .scale.rescaling = &change});
}

const struct answer *report_load(struct site via, double rate, double latency_s)
{
    return ask(via, (struct query){.op = OP_REPORT,
                                   .ticket = &name,
                                   .report.load = &(struct service_load){rate, latency_s}});
}

const struct answer *delete_web(struct site via)
{
    return ask(via, (struct query){.op = OP_DELETE, .ticket = &name});
}

const struct service_row *web(struct site via)
{
    const struct answer *a = ask(via, (struct query){.op = OP_SERVICES, .ticket = &name});
    require(a->services.n_rows == 1, "%s", a->text);
    return a->services.rows;
}

const char *web_decision(struct site via, const char *kind)
{
    const struct service_row *row = web(via);
    size_t i = row->n_events;
    while (i > 0 && !text_equal(row->events[i - 1].kind, kind))
        i--;
    require(i > 0, "there is no decision to %s", kind);
    return row->events[i - 1].reason;
}

size_t endpoints_of(struct site via)
{
    const char *text = map_get(&via.scheduler->endpoints, "web");
    size_t lines = 0;
    while (text && *text)
        lines += *text++ == '\n';
    return lines;
}

process_list running_on(struct world *w, const struct machine *host)
{
    static process_list found;
    found.n = 0;
    VEC_EACH (m, &w->machines)
        VEC_EACH (p, &(*m)->processes)
            if ((!host || *m == host) && process_end_ms(*p) > w->now_ms)
                VEC_PUSH(&found, *p);
    return found;
}
