#include "common/api/lease/request_json.h"
#include "common/daemon/node/trust.h"
#include "common/os/config/document.h"
#include "snschedd/http/routes.h"
#include "tests/support/test.h"

#include <strings.h>

extern const char api_description[];

static const struct item *member(const struct item *map, const char *key)
{
    const struct item *found = map ? map->first : NULL;
    while (found && strcasecmp(found->key, key) != 0)
        found = found->next;
    return found;
}

static bool is_open_to_viewers(const struct api_route *route)
{
    struct identity viewer = identity_of(ROLE_VIEWER, "a", "ann");
    struct query q = {.op = route->op, .ticket = &(struct ticket){.id = "x"}};
    struct error ignored;
    for (const struct api_route *each = joining_routes; each->path; each++)
        if (each == route)
            return false;
    return !route->op || access_check(&(struct access){0}, &viewer, "a", &q, &ignored) == 0;
}

TEST(the_description_has_every_route_and_no_other)
{
    struct arena arena = {0};
    struct error err;
    size_t line = 0, routes = 0, described = 0;
    const struct item *top = document_parse(api_description, &arena, &line, &err);
    require(top, "line %zu: %s", line, err.text);
    const struct item *paths = member(top, "paths");
    require(paths, "it has no paths");
    for (const struct api_route *route; (route = api_route_at(routes)); routes++) {
        const struct item *operation = member(member(paths, route->path), route->method);
        require(operation, "%s %s is not described", route->method, route->path);
        require(!member(operation, "security") == is_open_to_viewers(route), "%s has the wrong role",
                route->path);
        for (size_t earlier = 0; earlier < routes; earlier++)
            assert_false(text_equal(api_route_at(earlier)->path, route->path) &&
                         text_equal(api_route_at(earlier)->method, route->method));
    }
    for (const struct item *path = paths->first; path; path = path->next)
        described += path->n_children;
    assert_int_equal(described, routes);
    arena_free(&arena);
}

/* Bodies are written with ' for ". Gives the request as JSON, or the error. */
static struct error outcome_of(const char *path, const char *body)
{
    struct error outcome;
    char *text = alloc_string(body);
    for (char *c = text; (c = strchr(c, '\''));)
        *c = '"';
    size_t i = 0;
    while (!text_equal(api_route_at(i)->path, path))
        i++;
    struct api_call *c = api_call_create(api_route_at(i));
    c->input = api_parse_body((struct bytes){(const uint8_t *)text, strlen(text)}, &outcome);
    if (c->input && api_call_read(c, &outcome) == 0) {
        json_t *shown = json_request_in_full(
            c->query.op == OP_SUBMIT ? &(struct query){.request = &c->query.submit.job->request} : &c->query);
        char *dumped = json_dumps(shown, JSON_STYLE | JSON_COMPACT);
        error_format(&outcome, "%s", dumped);
        free(dumped);
        json_decref(shown);
    }
    for (char *at = outcome.text; (at = strchr(at, '"'));)
        *at = '\'';
    api_call_destroy(c);
    free(text);
    return outcome;
}

TEST(a_body_takes_quantities_and_plain_units_alike)
{
    static const char *const bodies[] = {
        "{'cpu':'500m','memory':'16Gi@100%','network':'1Gbit','for':'4h','availability':'99%','gpu':1}",
        "{'cpu':0.5,'memory':17179869184,'memory_availability':1,'network':1e9,'seconds':14400,'availability'"
        ":0.99,'gpus':1}",
        "{'request':{'cpu':0.4999,'memory':1.7179869184e10,'memory_availability':'100%'},'network':"
        "1000000000,'for':14400.0,'tolerance':0.01,'gpus':'1','site':null,'full_amounts':{}}",
    };
    for (size_t i = 0; i < LENGTH(bodies); i++)
        assert_string_equal(outcome_of("/v1/match", bodies[i]).text,
                            "{'cpu':0.5,'memory':17179869184,'memory_availability':1,'network':1000000000,'"
                            "gpus':1,'availability':0.99,'seconds':14400}");
    assert_string_equal(outcome_of("/v1/match", "{'cpu':1e-30}").text,
                        "{'cpu':0.001,'availability':0.95,'seconds':3600}");
    assert_string_equal(outcome_of("/v1/submit", "{'command':['true']}").text,
                        "{'memory':268435456,'memory_availability':1,'availability':0.95,'seconds':3600}");
}

TEST(an_implementation_has_its_own_amounts_and_the_terms_of_the_top)
{
    assert_contains(outcome_of("/v1/match", "{'gpus':1,'tolerance':0.1,'implementations':[{'name':'a','gpu':"
                                            "1},{'name':'b','cpu':2,'for':'2h'}]}")
                        .text,
                    "'policy':'energy','implementations':[{'name':'a','labels':{},'gpus':1,'availability':0."
                    "9,'seconds':3600},"
                    "{'name':'b','labels':{},'cpu':2,'availability':0.9,'seconds':7200}]");
}

TEST(a_bad_body_is_told_why)
{
    static const char *const cases[][3] = {
        {"/v1/match", "[1]", "must be a JSON object"},
        {"/v1/match", "{'cpu':1,'cpu':2}", "duplicate object key"},
        {"/v1/match", "{'cpu':-1}", "cpu: '-1' is negative"},
        {"/v1/match", "{'cpu':1e300}", "cpu: '1e+300' is not an amount"},
        {"/v1/match", "{'cpu':true}", "cpu: write a string or a number"},
        {"/v1/match", "{'cpu':1,'availability':95}", "did you mean 95%?"},
        {"/v1/match", "{'cpu':1,'for':'1h','seconds':60}", "give for or seconds, not both"},
        {"/v1/match", "{'cpu':1,'availability':1,'tolerance':0}", "give availability or tolerance, not both"},
        {"/v1/match", "{'cpu':1,'input_size':5}", "work, input_size and input_from need a deadline"},
        {"/v1/match", "{'cpu':1,'request':{'cpu':2}}", "cpu is given twice"},
        {"/v1/match", "{'cpu':1,'memory_availability':1}", "memory_availability needs memory"},
        {"/v1/match", "{'cpu':1,'labels':{'a':1}}", "labels: 'a' needs a string"},
        {"/v1/match", "{'cpu':1,'proven':1}", "proven: write true or false"},
        {"/v1/match", "{'cpu':1,'count':1.5}", "count: '1.5' is not a whole number"},
        {"/v1/match", "{'cpu':2,'implementations':[{'name':'a','cpu':1}]}", "leave those out at the top"},
        {"/v1/match", "{'implementations':[{'name':'a','cpu':1},{'name':'a','cpu':1}]}",
         "two are called 'a'"},
        {"/v1/renew", "{'cpu':1}", "id is missing"},
        {"/v1/renew", "{'id':'x','count':2}", "unknown key 'count'"},
        {"/v1/submit", "{}", "command is missing"},
        {"/v1/submit", "{'command':'ls -l'}", "command: write a list of strings"},
        {"/v1/submit", "{'command':['ls'],'env':['HOME']}", "env: 'HOME' is not like KEY=VALUE"},
        {"/v1/submit", "{'command':['ls'],'workdir':'here'}", "starts with /"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_contains(outcome_of(cases[i][0], cases[i][1]).text, cases[i][2]);
}

static struct cursor name_cursor(const void *row)
{
    return cursor_of("%s", *(const char *const *)row);
}

TEST(a_page_goes_on_after_a_row_that_has_gone)
{
    static const char *const rows[] = {"a/n1", "a/n2", "a/n10", "a-b/n1", "b/n1"};
    struct span s =
        page_span(&(struct page){.limit = 2, .after = "a/n3"}, rows, LENGTH(rows), sizeof *rows, name_cursor);
    assert_int_equal(s.from, 2);
    assert_int_equal(s.n, 2);
    assert_string_equal(s.next.text, "a-b/n1");
    s = page_span(&(struct page){.limit = 2, .after = "a-b/n1"}, rows, LENGTH(rows), sizeof *rows,
                  name_cursor);
    assert_int_equal(s.from, 4);
    assert_int_equal(s.n, 1);
    assert_string_equal(s.next.text, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_description_has_every_route_and_no_other),
        cmocka_unit_test(a_body_takes_quantities_and_plain_units_alike),
        cmocka_unit_test(an_implementation_has_its_own_amounts_and_the_terms_of_the_top),
        cmocka_unit_test(a_bad_body_is_told_why),
        cmocka_unit_test(a_page_goes_on_after_a_row_that_has_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
