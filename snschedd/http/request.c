#include "snschedd/http/request.h"

#include <string.h>

#include "common/api/catalog/template.h"
#include "common/method/policy/policy.h"

struct request_keys {
    struct api_key demand[14], labels[2], selection[10], timing[5];
    json_t *implementations, *ignored;
};

static struct api_key like(const struct option *table, const char *option, const char *name, const char *unit)
{
    const struct option *o = option_named(table, option);
    return (struct api_key){name, o->parse, o->out, .unit = unit};
}

static struct api_key also(const char *alias, struct api_key key)
{
    key.alias = alias;
    return key;
}

static void prepare_keys(struct request_keys *k, struct request_options *o)
{
    struct demand *d = &o->request.demand;
    double *own = d->own_availability;
    *k = (struct request_keys){
        .demand =
            {
                like(o->demand, "--cpu", "cpu", NULL),
                like(o->demand, "--memory", "memory", "B"),
                like(o->demand, "--disk", "disk", "B"),
                like(o->demand, "--network", "network", "bit"),
                also("gpus", like(o->demand, "--gpu", "gpu", NULL)),
                {"rho", parse_rho, .out = &d->rho},
                like(o->demand, "--availability", "availability", NULL),
                like(o->demand, "--tolerance", "tolerance", NULL),
                also("seconds", like(o->demand, "--for", "for", "s")),
                {"cpu_availability", parse_availability, .out = &own[RESOURCE_CPU]},
                {"memory_availability", parse_availability, .out = &own[RESOURCE_MEMORY]},
                {"disk_availability", parse_availability, .out = &own[RESOURCE_DISK]},
                {"network_availability", parse_availability, .out = &own[RESOURCE_NETWORK]},
            },
        .labels = {also("labels", like(o->selection, "--label", "label", NULL))},
        .selection =
            {
                {.more = k->labels},
                like(o->selection, "--count", "count", NULL),
                like(o->selection, "--site", "site", NULL),
                {"proven", parse_bool, .out = &o->request.proven},
                like(o->selection, "--policy", "policy", NULL),
                like(o->selection, "--template", "template", NULL),
                like(o->selection, "--implementation", "implementation", NULL),
                {"implementations", .out = &k->implementations, .shape = KEY_JSON},
                /* So that a counter-offer can be sent back as it is. */
                {"full_amounts", .out = &k->ignored, .shape = KEY_JSON},
            },
        .timing =
            {
                like(o->timing, "--deadline", "deadline", "s"),
                like(o->timing, "--work", "work", NULL),
                like(o->timing, "--input-size", "input_size", "B"),
                like(o->timing, "--input-from", "input_from", NULL),
            },
    };
    k->labels[0].shape = KEY_PAIRS;
}

static int check_companions(const struct request_options *o, struct error *err)
{
    const struct demand *d = &o->request.demand;
    EACH_RESOURCE (r)
        if (d->own_availability[r] > 0 && !o->amounts[r].given)
            return error_set(err, "%s_availability needs %s", resources[r].name, resources[r].name);
    return d->rho > 0 && d->gpus == GPUS_UNSTATED ? error_set(err, "rho needs gpu") : 0;
}

static int add_word(const char *text, void *out, struct error *err)
{
    (void)err;
    VEC_PUSH((word_list *)out, (struct bytes){(const uint8_t *)text, strlen(text)});
    return 0;
}

/* Its amounts and labels are its own. Where it is silent on the terms, those at the top hold. */
static int read_implementation(struct api_call *c, struct request_options *top, size_t index, json_t *input,
                               struct error *err)
{
    struct implementation *to = &top->file.implementations[index];
    struct request_options o;
    struct request_keys k;
    word_list words = {0};
    request_options_prepare(&o, top->query.op);
    prepare_keys(&k, &o);
    const struct api_key command[] = {{"command", add_word, &words, .shape = KEY_WORDS}, {0}};
    const struct api_key keys[] = {{"name", parse_name, to->name, .required = true},
                                   {.more = k.demand},
                                   {.more = k.labels},
                                   {.more = top->query.op == OP_SUBMIT ? command : NULL},
                                   {0}};
    int result = api_keys_read(keys, input, err) < 0 || check_companions(&o, err) < 0
                     ? -1
                     : request_options_check_typed(&o, err);
    if (words.n)
        top->file.commands[index] =
            (struct command_line){arena_copy(&c->arena, words.items, words.n * sizeof *words.items), words.n};
    VEC_FREE(&words);
    const struct demand *terms = &top->request.demand;
    to->demand = o.request.demand;
    to->demand.availability = to->demand.availability > 0 ? to->demand.availability : terms->availability;
    to->demand.duration_ms = to->demand.duration_ms ? to->demand.duration_ms : terms->duration_ms;
    to->n_labels = o.request.n_labels;
    to->labels = arena_copy(&c->arena, o.labels, to->n_labels * sizeof *o.labels);
    for (size_t earlier = 0; result == 0 && earlier < index; earlier++)
        if (text_equal(top->file.implementations[earlier].name, to->name))
            return error_set(err, "two are called '%s'", to->name);
    return result;
}

/* As in an answer, the top may repeat what the first implementation has. */
static bool top_adds_nothing(const struct request *top, const struct implementation *first)
{
    EACH_RESOURCE (r)
        if (top->demand.amounts.of[r] && top->demand.amounts.of[r] != first->demand.amounts.of[r])
            return false;
    return (top->demand.gpus == GPUS_UNSTATED || top->demand.gpus == first->demand.gpus) &&
           request_selects(top, "", first->labels, first->n_labels);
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
    if (!top_adds_nothing(r, o->file.implementations))
        return error_set(err, "each has its own amounts and labels, so leave those out at the top");
    if (r->timing.deadline_ms && n > 1)
        return error_set(err, "a task with a deadline takes one");
    request_take_implementations(r, o->file.implementations, n);
    if (!r->policy[0] && n > 1)
        TEXT_COPY(r->policy, policy_energy.name);
    o->amounts[RESOURCE_MEMORY].given = false;
    return 0;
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

int api_read_request(struct api_call *c, struct request_options *o, unsigned parts,
                     const struct api_key *keys, struct error *err)
{
    static const struct api_key none[] = {{0}};
    struct request_keys k;
    prepare_keys(&k, o);
    const struct api_key all[] = {
        {.more = keys},
        {.more = parts & REQUEST_DEMAND ? k.demand : none},
        {.more = parts & REQUEST_SELECTION ? k.selection
                 : parts & REQUEST_LABELS  ? k.labels
                                           : none},
        {.more = parts & REQUEST_TIMING ? k.timing : none},
        {"request", .out = &k.ignored, .shape = KEY_JSON},
        {0},
    };
    if (lift_request(c->input, err) < 0 || api_read(c, all, err) < 0 || check_companions(o, err) < 0)
        return -1;
    if (o->file.template[0] && k.implementations)
        return error_set(err, "give template or implementations, not both");
    if (o->file.template[0])
        return c->template ? template_take(&o->file, c->template, err)
                           : error_set(err, "template: it goes beside request, not in it");
    if (o->file.only[0])
        return error_set(err, "implementation picks one of a template's");
    if (k.implementations && read_implementations(c, o, k.implementations, err) < 0)
        return error_wrap(err, "implementations");
    return 0;
}

static int add_variable(const char *text, void *out, struct error *err)
{
    struct job_options *o = out;
    if (text[0] == '=' || !strchr(text, '='))
        return error_set(err, "'%s' is not like KEY=VALUE", text);
    VEC_PUSH(&o->environment, (struct bytes){arena_copy(&o->arena, text, strlen(text)), strlen(text)});
    return 0;
}

static int parse_workdir(const char *text, void *out, struct error *err)
{
    struct job_options *o = out;
    if (text[0] != '/')
        return error_set(err, "write a path on the host that starts with /");
    o->job.invocation.workdir = (struct bytes){arena_copy(&o->arena, text, strlen(text)), strlen(text)};
    return 0;
}

int api_read_job(struct api_call *c, struct job_options *o, unsigned parts, const struct api_key *keys,
                 struct error *err)
{
    request_options_prepare(&o->request, OP_SUBMIT);
    const struct api_key all[] = {
        {"command", add_word, &o->arguments, .shape = KEY_WORDS},
        {"env", add_variable, o, .shape = KEY_PAIRS},
        {"workdir", parse_workdir, .out = o},
        {"retries", parse_whole, .out = &o->job.retries},
        {"wait", parse_duration, &o->job.wait_ms, .unit = "s"},
        {"id", parse_name, .out = o->job.id},
        {.more = keys},
        {0},
    };
    return api_read_request(c, &o->request, parts, all, err);
}

int api_check_job(struct api_call *c, struct job_options *o, struct error *err)
{
    o->keyed = true;
    if (job_options_check(o, c->random, err) < 0)
        return -1;
    c->query = o->query;
    return 0;
}
