#include "common/api/lease/request_file.h"

#include <string.h>

#include "common/method/policy/policy.h"

/* An implementation, or the top of the file. */
struct part {
    struct written_request written;
    char name[NAME_SIZE];
    const struct item *command;
};

struct contents {
    struct part top;
    LIST(struct part) implementations;
    LIST(struct written_request) phases;
};

static int read_contents(struct request_file *f, struct contents *c, struct error *err)
{
    static const struct part blank = {.written.request.demand.gpus = GPUS_UNSTATED};
    struct config_key shared[FIELDS_MAX], top_only[FIELDS_MAX];
    fields_as_file_keys(request_fields, IN_IMPLEMENTATION, shared);
    fields_as_file_keys(request_fields, IN_REQUEST_TOP, top_only);
    struct config_key phase_keys[FIELDS_MAX];
    fields_as_file_keys(request_fields, IN_PHASE, phase_keys);
    const struct config_key part_keys[] = {
        {.more = shared},
        {"command", .offset = offsetof(struct part, command), .shape = CONFIG_TREE},
        {0},
    };
    const struct config_key implementation_keys[] = {
        {"name", CONFIG_FIELD(struct part, name), parse_name, .help = "What it is called in answers",
         .required = true},
        {.more = part_keys},
        {0},
    };
    const struct config_key keys[] = {
        {.more = part_keys},
        {.more = top_only},
        {"implementations", CONFIG_ITEMS(CONFIG_ROWS, struct contents, implementations), .blank = &blank,
         .more = implementation_keys},
        {"phases", CONFIG_ITEMS(CONFIG_ROWS, struct contents, phases), .more = phase_keys},
        {0},
    };
    *c = (struct contents){.top = blank};
    return f->text ? config_parse(&f->config, f->path, f->text, keys, c, err)
                   : config_read(&f->config, f->path, keys, c, err);
}

void demand_inherit(struct demand *d, const struct demand *from)
{
    EACH_RESOURCE (r) {
        if (d->amounts.of[r])
            continue;
        d->amounts.of[r] = from->amounts.of[r];
        d->own_availability[r] = from->own_availability[r];
    }
    d->gpus = d->gpus != GPUS_UNSTATED ? d->gpus : from->gpus;
    d->rho = d->rho > 0 ? d->rho : from->rho;
    d->availability = d->availability > 0 ? d->availability : from->availability;
    d->duration_ms = d->duration_ms ? d->duration_ms : from->duration_ms;
}

int labels_inherit(struct label to[LABELS_MAX], size_t *n, const struct label *more, size_t n_more,
                   struct error *err)
{
    for (size_t before = *n; n_more > 0; n_more--, more++) {
        size_t i = 0;
        while (i < before && strncmp(to[i].text, more->text, strcspn(more->text, "=") + 1) != 0)
            i++;
        if (i == before && *n == LABELS_MAX)
            return error_set(err, "no host can have more than %d labels", LABELS_MAX);
        if (i == before)
            to[(*n)++] = *more;
    }
    return 0;
}

static int take_command(struct request_file *f, const struct item *list, struct command_line *out,
                        struct error *err)
{
    *out = (struct command_line){0};
    if (list && command_from_item(list, &f->config.arena, out, err) < 0)
        return error_wrap(err, "%s:%zu: command", f->path, list->line);
    return 0;
}

static int take_part(struct request_file *f, size_t index, const struct request *typed,
                     const struct part *part, const struct part *top, struct error *err)
{
    struct implementation *to = &f->implementations[index];
    struct label *labels = arena_array(&f->config.arena, LABELS_MAX, sizeof *labels);
    *to = (struct implementation){.demand = typed->demand, .labels = labels};
    TEXT_COPY(to->name, part->name);
    demand_inherit(&to->demand, &part->written.request.demand);
    demand_inherit(&to->demand, &top->written.request.demand);
    if (part->written.request.demand.rho > 0 && to->demand.gpus == GPUS_UNSTATED)
        return error_set(err, "%s: %s%srho needs gpu", f->path, part->name, part->name[0] ? ": " : "");
    if (labels_inherit(labels, &to->n_labels, typed->labels, typed->n_labels, err) < 0 ||
        labels_inherit(labels, &to->n_labels, part->written.labels.items, part->written.labels.n, err) < 0 ||
        labels_inherit(labels, &to->n_labels, top->written.labels.items, top->written.labels.n, err) < 0)
        return error_wrap(err, "%s", f->path);
    return take_command(f, part->command ? part->command : top->command, &f->commands[index], err);
}

static int check_names(const struct request_file *f, const struct contents *c, struct error *err)
{
    const struct part *all = c->implementations.items;
    if (c->implementations.n > IMPLEMENTATIONS_MAX)
        return error_set(err, "give at most %d", IMPLEMENTATIONS_MAX);
    struct suggestion near = {.typed = f->only};
    bool found = !f->only[0];
    for (size_t i = 0; i < c->implementations.n; i++) {
        found |= text_equal(all[i].name, f->only);
        suggestion_offer(&near, all[i].name);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (text_equal(all[earlier].name, all[i].name))
                return error_set(err, "two are called '%s'", all[i].name);
    }
    return found ? 0 : error_set(err, "none is called '%s'%s", f->only, suggestion_hint(&near).text);
}

void request_take_implementations(struct request *r, const struct implementation *all, size_t n)
{
    r->demand = all[0].demand;
    r->labels = all[0].labels;
    r->n_labels = all[0].n_labels;
    r->implementations = all;
    r->n_implementations = r->timing.deadline_ms ? 0 : n; /* Its one implementation is the request. */
}

int demand_take_phases(struct demand *d, const struct demand *phases, size_t n, struct error *err)
{
    if (n < 1 || n > PHASES_MAX)
        return error_set(err, "give 1 to %d", PHASES_MAX);
    struct demand_phase whole = {0};
    for (size_t i = 0; i < n; i++) {
        struct demand_phase *to = &d->phases[i];
        *to = (struct demand_phase){phases[i].duration_ms, phases[i].amounts};
        if (!to->duration_ms)
            return error_set(err, "phase %zu needs 'for'", i + 1);
        EACH_RESOURCE (r) {
            if (phases[i].own_availability[r] > 0)
                return error_set(err, "an availability is for the whole lease; write it beside the phases");
            to->amounts.of[r] = to->amounts.of[r] ? to->amounts.of[r] : d->amounts.of[r];
        }
        whole.duration_ms += to->duration_ms;
        whole.amounts = amounts_max(whole.amounts, to->amounts);
    }
    if (d->duration_ms && d->duration_ms != whole.duration_ms)
        return error_set(err, "they last %s in all, and 'for' is %s; leave that out",
                         format_duration(whole.duration_ms).text, format_duration(d->duration_ms).text);
    d->n_phases = n;
    d->duration_ms = whole.duration_ms;
    d->amounts = whole.amounts;
    return 0;
}

static int take_phases(struct request *r, const struct contents *c, struct error *err)
{
    struct demand phases[PHASES_MAX];
    for (size_t i = 0; i < LESSER(c->phases.n, PHASES_MAX); i++)
        phases[i] = c->phases.items[i].request.demand;
    return demand_take_phases(&r->demand, phases, c->phases.n, err);
}

int request_file_apply(struct request_file *f, struct request *r, char site[NAME_SIZE], struct error *err)
{
    if (!f->path)
        return f->only[0] ? error_set(err, "--implementation needs --file or --template") : 0;
    struct contents c;
    if (read_contents(f, &c, err) < 0)
        return -1;
    if (check_names(f, &c, err) < 0)
        return config_blame(&f->config, "implementations", err);
    size_t n = 0;
    for (size_t i = 0; i < c.implementations.n; i++) {
        const struct part *part = &c.implementations.items[i];
        if ((!f->only[0] || text_equal(f->only, part->name)) && take_part(f, n++, r, part, &c.top, err) < 0)
            return -1;
    }
    if (!n && take_part(f, 0, r, &c.top, &c.top, err) < 0)
        return -1;
    bool timed = r->timing.deadline_ms;
    if (timed && n > 1)
        return error_set(
            err,
            "%s has %zu implementations, and a task with a deadline takes one; name it with --implementation",
            f->path, n);
    request_take_implementations(r, f->implementations, n);
    const struct request *top = &c.top.written.request;
    r->count = r->count ? r->count : top->count;
    r->proven |= top->proven;
    if (!r->start_wall_ms) {
        r->start_wall_ms = top->start_wall_ms;
        r->start_key = top->start_key;
    }
    if (config_has(&f->config, "phases") && take_phases(r, &c, err) < 0)
        return config_blame(&f->config, "phases", err);
    if (!r->policy[0])
        TEXT_COPY(r->policy,
                  top->policy[0] || timed || c.implementations.n < 2 ? top->policy : policy_energy.name);
    if (!site[0])
        text_copy(site, NAME_SIZE, c.top.written.site);
    return 0;
}

void request_file_free(struct request_file *f)
{
    config_free(&f->config);
    free(f->text);
    f->text = NULL;
}
