/* The rows of the fields that users write, against the OpenAPI file and across flags, YAML and bodies. */
#include "common/api/job/options.h"
#include "common/api/lease/request_json.h"
#include "common/base/alloc.h"
#include "common/wire/wire.h"
#include "snschedd/http/routes.h"
#include "tests/support/test.h"

extern const char api_description[];

static const struct item *member(const struct item *map, const char *key)
{
    const struct item *found = map ? map->first : NULL;
    while (found && !text_equal(found->key, key))
        found = found->next;
    return found;
}

static size_t check_described(const struct item *properties, const char *schema, const char *key)
{
    require(!key || member(properties, key), "add '%s' to %s in snschedd/http/openapi.yaml", key, schema);
    return key != NULL;
}

TEST(the_openapi_file_has_every_field_and_no_other)
{
    static const struct {
        const char *schema;
        const struct user_field *table;
        unsigned groups;
        const char *beside[3]; /* Keys that hold JSON, which no row describes. */
    } schemas[] = {
        {"Demand", request_fields, .groups = REQUEST_DEMAND},
        {"Labels", request_fields, .groups = REQUEST_LABELS},
        {"Request",
         request_fields,
         REQUEST_SELECTION | REQUEST_TIMING,
         {"implementations", "full_amounts", "phases"}},
        {"Handling", job_fields, .groups = JOB_COMMAND | JOB_HANDLING},
        {"JobOrder", job_fields, .groups = JOB_ARRAY},
    };
    struct arena arena = {0};
    struct error err;
    size_t line = 0;
    const struct item *all =
        member(member(document_parse(api_description, &arena, &line, &err), "components"), "schemas");
    for (size_t i = 0; i < LENGTH(schemas); i++) {
        const char *name = schemas[i].schema;
        const struct item *properties = member(member(all, name), "properties");
        require(properties, "%s has no properties", name);
        size_t keys = 0;
        for (size_t each = 0; each < LENGTH(schemas[i].beside); each++)
            keys += check_described(properties, name, schemas[i].beside[each]);
        for (const struct user_field *f = schemas[i].table; f->group; f++)
            if (f->group & schemas[i].groups)
                keys +=
                    check_described(properties, name, f->key) + check_described(properties, name, f->alias);
        require(keys == properties->n_children, "%s in snschedd/http/openapi.yaml has a key without a row",
                name);
    }
    arena_free(&arena);
}

/* JSON is written with ' for ". */
static void replace_all(char *text, char old, char new)
{
    while ((text = strchr(text, old)))
        *text++ = new;
}

static struct error shown(const struct query *q)
{
    struct error text;
    json_t *request = json_request_in_full(q);
    char *dumped = json_dumps(json_object_get(request, "implementations"), JSON_STYLE | JSON_COMPACT);
    error_format(&text, "%s", dumped);
    replace_all(text.text, '"', '\'');
    free(dumped);
    json_decref(request);
    return text;
}

/* These give the request's implementations as JSON, or the error. */
static struct error from_body(const char *body)
{
    struct error outcome;
    char *text = alloc_string(body);
    replace_all(text, '\'', '"');
    size_t i = 0;
    while (!text_equal(api_route_at(i)->path, "/v1/match"))
        i++;
    struct api_call *c = api_call_create(api_route_at(i));
    c->input = api_parse_body((struct bytes){(const uint8_t *)text, strlen(text)}, &outcome);
    if (c->input && api_call_read(c, &outcome) == 0)
        outcome = shown(&c->query);
    api_call_destroy(c);
    free(text);
    return outcome;
}

static struct error from_file(const char *yaml, int argc, char **argv)
{
    struct request_options o;
    struct error outcome;
    int status;
    request_options_prepare(&o, OP_MATCH);
    const struct option options[] = {{.more = o.demand}, {.more = o.selection}, {0}};
    assert_true(args_parse(&(struct usage){.command = "match"}, options, argc, argv, &status));
    o.file.path = "request.yaml";
    o.file.text = alloc_string(yaml);
    if (request_options_check(&o, &outcome) == 0)
        outcome = shown(&o.query);
    request_options_free(&o);
    return outcome;
}

#define TWO_WAYS "'implementations': [{'name': 'a', 'gpu': 1}, {'name': 'b', 'cpu': 2}]"

TEST(implementations_inherit_alike_from_flags_a_file_and_a_body)
{
    static const char expected[] =
        "[{'name':'a','labels':{'z':'e'},'memory':1024,'gpus':1,'availability':0.9,'seconds':3600},"
        "{'name':'b','labels':{'z':'e'},'cpu':2,'memory':1024,'availability':0.9,'seconds':3600}]";
    static const char whole[] =
        "{'memory': '1Ki', 'availability': '90%', 'labels': {'z': 'e'}, " TWO_WAYS "}";
    char *flags[] = {"match", "--memory", "1Ki", "--availability", "90%", "--label", "z=e"};
    assert_string_equal(from_file("{" TWO_WAYS "}", LENGTH(flags), flags).text, expected);
    assert_string_equal(from_file(whole, 1, flags).text, expected);
    assert_string_equal(from_body(whole).text, expected);
}

TEST(an_implementation_overrides_the_top_of_a_file_and_of_a_body)
{
    static const char expected[] =
        "[{'name':'a','labels':{},'cpu':1,'gpus':1,'availability':0.95,'seconds':3600},"
        "{'name':'b','labels':{},'cpu':2,'availability':0.95,'seconds':3600}]";
    static const char whole[] = "{'cpu': 1, " TWO_WAYS "}";
    assert_string_equal(from_file(whole, 1, (char *[]){"match"}).text, expected);
    assert_string_equal(from_body(whole).text, expected);
}

TEST(the_top_of_an_answer_is_not_inherited_when_it_is_sent_back)
{
    assert_string_equal(
        from_body("{'memory':9,'memory_availability':1,'labels':{'host':'x'},'disk':5,'implementations':["
                  "{'name':'a','memory':9,'labels':{'host':'x'},'disk':0},{'name':'b','cpu':2}]}")
            .text,
        "[{'name':'a','labels':{'host':'x'},'memory':9,'availability':0.95,'seconds':3600},"
        "{'name':'b','labels':{},'cpu':2,'disk':5,'availability':0.95,'seconds':3600}]");
    assert_contains(from_body("{'label':'z=e','implementations':[{'name':'a','cpu':1,'label':'z=w'}]}").text,
                    "leave those out at the top");
}

TEST(a_copy_of_a_job_outlives_the_original_and_has_its_digest)
{
    uint8_t text[] = "/a=b";
    struct bytes word = {text, 4};
    struct label label = {"z=e"};
    struct implementation way = {"a", .labels = &label, .n_labels = 1};
    struct job job = {
        .invocation = {&word, 1, &word, 1, word, .commands = &(struct command_line){&word, 1},
                       .n_commands = 1},
        .request = {.labels = &label, .n_labels = 1, .implementations = &way, .n_implementations = 1}};
    struct arena arena = {0};
    struct job copy = job_copy(&job, &arena);
    uint64_t digest = job_digest(&job);
    text[1] = 'x';
    label.text[0] = way.name[0] = 'x';
    assert_int_not_equal(job_digest(&job), digest);
    assert_int_equal(job_digest(&copy), digest);
    assert_string_equal(copy.request.implementations[0].name, "a");

    job = (struct job){"id",
                       "ann@a",
                       copy.invocation,
                       copy.request,
                       .wait_ms = 1,
                       .state = JOB_DONE,
                       .tasks = {1},
                       .submitted_wall_ms = 1,
                       .started_wall_ms = 2,
                       .ended_wall_ms = 3,
                       .ending.status = 1,
                       .places = &(struct place){"a", "h"},
                       .n_places = 1,
                       .silent = true};
    assert_int_equal(job_digest(&job), digest);
    job.retries = 1;
    assert_int_not_equal(job_digest(&job), digest);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_openapi_file_has_every_field_and_no_other),
        cmocka_unit_test(implementations_inherit_alike_from_flags_a_file_and_a_body),
        cmocka_unit_test(an_implementation_overrides_the_top_of_a_file_and_of_a_body),
        cmocka_unit_test(the_top_of_an_answer_is_not_inherited_when_it_is_sent_back),
        cmocka_unit_test(a_copy_of_a_job_outlives_the_original_and_has_its_digest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
