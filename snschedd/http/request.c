#include "snschedd/http/request.h"

#include "common/api/catalog/template.h"
#include "common/method/policy/policy.h"

/* A body's keys for the fields in `groups`. They fill `options`. */
static void body_keys(const struct user_field *table, unsigned groups, void *options,
                      struct api_key rows[FIELDS_MAX])
{
    static const enum key_shape shapes[] = {
        [FIELD_ONE] = KEY_ONE, [FIELD_WORDS] = KEY_WORDS, [FIELD_PAIRS] = KEY_PAIRS};
    for (const struct user_field *f = table; f->group; f++)
        if (f->key && f->group & groups)
            *rows++ = (struct api_key){f->key,  f->parse, (char *)options + f->offset,
                                       f->unit, f->alias, .shape = shapes[f->shape]};
    *rows = (struct api_key){0};
}

static int check_own_availabilities(const struct request_options *o, struct error *err)
{
    EACH_RESOURCE (r)
        if (o->request.demand.own_availability[r] > 0 && !o->amounts[r].given)
            return error_set(err, "%s_availability needs %s", resources[r].name, resources[r].name);
    return 0;
}

static int check_rho(const struct demand *d, struct error *err)
{
    return d->rho > 0 && d->gpus == GPUS_UNSTATED ? error_set(err, "rho needs gpu") : 0;
}

static void drop_amount(struct demand *d, enum resource r)
{
    d->amounts.of[r] = 0;
    d->own_availability[r] = 0;
}

static bool has_label(const struct request *r, const struct label *label)
{
    for (size_t i = 0; i < r->n_labels; i++)
        if (text_equal(r->labels[i].text, label->text))
            return true;
    return false;
}

/* An answer repeats its first implementation at the top, and may be sent back. So the other implementations
 * do not inherit an amount or a label that the first one states too. */
static void drop_repeats(struct request_options *top, const struct request *first)
{
    struct demand *d = &top->request.demand;
    EACH_RESOURCE (r)
        if (d->amounts.of[r] == first->demand.amounts.of[r])
            drop_amount(d, r);
    if (d->gpus == first->demand.gpus)
        d->gpus = GPUS_UNSTATED;
    if (d->rho == first->demand.rho)
        d->rho = 0;
    size_t kept = 0;
    for (size_t i = 0; i < top->request.n_labels; i++)
        if (!has_label(first, &top->labels[i]))
            top->labels[kept++] = top->labels[i];
    top->request.n_labels = kept;
}

/* As in a request file, it inherits from the top whatever it does not state. */
static int read_implementation(struct api_call *c, struct request_options *top, size_t index, json_t *input,
                               struct error *err)
{
    struct implementation *to = &top->file.implementations[index];
    struct request_options o;
    struct api_key fields[FIELDS_MAX];
    SCOPED(vec_free) word_list words = {0};
    request_options_prepare(&o, top->query.op);
    body_keys(request_fields, REQUEST_DEMAND | REQUEST_LABELS, &o, fields);
    const struct api_key command[] = {{"command", add_word, &words, .shape = KEY_WORDS}, {0}};
    const struct api_key keys[] = {{"name", parse_name, to->name, .required = true},
                                   {.more = fields},
                                   {.more = top->query.op == OP_SUBMIT ? command : NULL},
                                   {0}};
    int result = api_keys_read(keys, input, err);
    if (words.n)
        top->file.commands[index] =
            (struct command_line){arena_copy(&c->arena, words.items, words.n * sizeof *words.items), words.n};
    if (result < 0 || check_own_availabilities(&o, err) < 0 || request_options_check_typed(&o, err) < 0)
        return -1;
    if (index == 0)
        drop_repeats(top, &o.request);
    struct demand inherited = top->request.demand;
    EACH_RESOURCE (r)
        if (o.amounts[r].given) /* It may be 0, which a file cannot say. */
            drop_amount(&inherited, r);
    to->demand = o.request.demand;
    to->demand.gpus = to->demand.gpus == GPUS_UNSTATED ? inherited.gpus : to->demand.gpus;
    if (check_rho(&to->demand, err) < 0 ||
        labels_inherit(o.labels, &o.request.n_labels, top->labels, top->request.n_labels, err) < 0)
        return -1;
    demand_inherit(&to->demand, &inherited);
    to->n_labels = o.request.n_labels;
    to->labels = arena_copy(&c->arena, o.labels, to->n_labels * sizeof *o.labels);
    for (size_t earlier = 0; earlier < index; earlier++)
        if (text_equal(top->file.implementations[earlier].name, to->name))
            return error_set(err, "two are called '%s'", to->name);
    return 0;
}

/* Whether every implementation overrides one of the top's amounts or labels. Whoever changes the top of an
 * answer and sends it back must not be ignored. */
static bool top_is_overridden(struct request_options *top, size_t n)
{
    const struct request *r = &top->request;
    for (size_t i = 0; i < n; i++) {
        const struct implementation *each = &top->file.implementations[i];
        drop_repeats(top, &(struct request){
                              .demand = each->demand, .labels = each->labels, .n_labels = each->n_labels});
    }
    EACH_RESOURCE (each)
        if (r->demand.amounts.of[each])
            return true;
    return r->demand.gpus != GPUS_UNSTATED || r->n_labels;
}

static int read_implementations(struct api_call *c, struct request_options *o, json_t *list,
                                struct error *err)
{
    struct request *r = &o->request;
    size_t n = json_array_size(list);
    if (n < 1 || n > IMPLEMENTATIONS_MAX)
        return error_set(err, "write a list of 1 to %d objects", IMPLEMENTATIONS_MAX);
    if (request_options_check_typed(o, err) < 0)
        return -1;
    o->tolerance = -1;
    for (size_t i = 0; i < n; i++)
        if (read_implementation(c, o, i, json_array_get(list, i), err) < 0)
            return error_wrap(err, "item %zu", i);
    if (top_is_overridden(o, n))
        return error_set(err, "each has its own amounts and labels, so leave those out at the top");
    if (r->timing.deadline_ms && n > 1)
        return error_set(err, "a task with a deadline takes one");
    request_take_implementations(r, o->file.implementations, n);
    if (!r->policy[0] && n > 1)
        TEXT_COPY(r->policy, policy_energy.name);
    o->amounts[RESOURCE_MEMORY].given = false;
    return 0;
}

static int read_phases(struct request_options *top, json_t *list, struct error *err)
{
    struct demand phases[PHASES_MAX];
    for (size_t i = 0; i < LESSER(json_array_size(list), PHASES_MAX); i++) {
        struct request_options o;
        struct api_key keys[FIELDS_MAX], *key = keys;
        request_options_prepare(&o, top->query.op);
        for (const struct user_field *f = request_fields; f->group; f++)
            if (f->files & IN_PHASE)
                *key++ =
                    (struct api_key){f->key, f->parse, (char *)&o + f->offset, f->unit, .alias = f->alias};
        *key = (struct api_key){0};
        if (api_keys_read(keys, json_array_get(list, i), err) < 0)
            return error_wrap(err, "item %zu", i);
        phases[i] = o.request.demand;
    }
    return demand_take_phases(&top->request.demand, phases, json_array_size(list), err);
}

static int lift_request(json_t *input, struct error *err)
{
    json_t *inner = json_object_get(input, "request");
    if (!inner)
        return 0;
    if (!json_is_object(inner))
        return error_set(err, "request: write an object");
    for (void *at = json_object_iter(inner); at; at = json_object_iter_next(inner, at))
        if (json_object_get(input, json_object_iter_key(at)))
            return error_set(err, "%s is given twice: in request, and beside it", json_object_iter_key(at));
    return json_object_update(input, inner);
}

int api_read_request(struct api_call *c, struct request_options *o, unsigned groups,
                     const struct api_key *keys, struct error *err)
{
    json_t *implementations = NULL, *phases = NULL, *ignored;
    struct api_key demand[FIELDS_MAX], labels[FIELDS_MAX], selection[FIELDS_MAX], timing[FIELDS_MAX];
    body_keys(request_fields, groups & REQUEST_DEMAND, o, demand);
    body_keys(request_fields, groups & REQUEST_LABELS, o, labels);
    body_keys(request_fields, groups & REQUEST_SELECTION, o, selection);
    body_keys(request_fields, groups & REQUEST_TIMING, o, timing);
    const struct api_key whole_selection[] = {
        {.more = selection},
        {"implementations", .out = &implementations, .shape = KEY_JSON},
        {"phases", .out = &phases, .shape = KEY_JSON},
        {"full_amounts", .out = &ignored,
         .shape = KEY_JSON}, /* A counter-offer has it, and may be sent back. */
        {0},
    };
    const struct api_key all[] = {
        {.more = keys},
        {.more = demand},
        {.more = labels},
        {.more = groups & REQUEST_SELECTION ? whole_selection : selection},
        {.more = timing},
        {"request", .out = &ignored, .shape = KEY_JSON},
        {0},
    };
    if (lift_request(c->input, err) < 0 || api_read(c, all, err) < 0 ||
        check_own_availabilities(o, err) < 0 || (!implementations && check_rho(&o->request.demand, err) < 0))
        return -1;
    if (o->file.template[0] && implementations)
        return error_set(err, "give template or implementations, not both");
    if (o->file.template[0])
        return c->template ? template_take(&o->file, c->template, err)
                           : error_set(err, "template: it goes beside request, not in it");
    if (o->file.only[0])
        return error_set(err, "implementation picks one of a template's");
    if (implementations && read_implementations(c, o, implementations, err) < 0)
        return error_wrap(err, "implementations");
    if (phases && o->file.template[0])
        return error_set(err, "give template or phases, not both");
    return phases && read_phases(o, phases, err) < 0 ? error_wrap(err, "phases") : 0;
}

int api_read_job(struct api_call *c, struct job_options *o, unsigned groups, const struct api_key *keys,
                 struct error *err)
{
    request_options_prepare(&o->request, OP_SUBMIT);
    struct api_key job[FIELDS_MAX], array[FIELDS_MAX];
    body_keys(job_fields, JOB_COMMAND | JOB_HANDLING, o, job);
    body_keys(job_fields, groups & REQUEST_SELECTION ? JOB_ARRAY : 0, o, array);
    const struct api_key all[] = {{.more = job}, {.more = array}, {.more = keys}, {0}};
    return api_read_request(c, &o->request, groups, all, err);
}

int api_check_job(struct api_call *c, struct job_options *o, struct error *err)
{
    o->keyed = true;
    if (job_options_check(o, c->random, err) < 0)
        return -1;
    c->query = o->query;
    return 0;
}
