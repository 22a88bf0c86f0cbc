/* What the HTTP API is sent. The input is a route's path, a form feed, and JSON: the body, or a GET's
 * parameters. */
#include "common/api/lease/request_json.h"
#include "snschedd/http/routes.h"
#include "tests/fuzz/target.h"

static struct api_call *read_call(const struct api_route *route, json_t *input, struct error *err)
{
    struct api_call *c = api_call_create(route);
    c->input = input;
    if (input && api_call_read(c, err) == 0)
        return c;
    json_t *failure = json_failure(err->text);
    promise(failure && err->text[0], "the error cannot be shown");
    json_decref(failure);
    api_call_destroy(c);
    return NULL;
}

static void check_query(const struct query *q)
{
    struct buf bytes = {0};
    struct error err;
    wire_encode(&(struct message){.query = q}, &bytes);
    struct packet *packet = wire_decode(bytes_of(&bytes), &err);
    promise(packet, "%s", err.text);
    packet_drop(packet);
    buf_free(&bytes);
}

static void check_echo(const struct api_call *c)
{
    struct error err = {0};
    json_t *shown = json_request_in_full(&c->query);
    struct api_call *again = read_call(c->route, json_deep_copy(shown), &err);
    promise(again, "%s", err.text);
    json_t *shown_again = json_request_in_full(&again->query);
    promise(json_equal(shown, shown_again), "%s came back as %s", json_dumps(shown, 0),
            json_dumps(shown_again, 0));
    json_decref(shown);
    json_decref(shown_again);
    api_call_destroy(again);
}

static bool run(struct bytes input)
{
    char *path = input_text(input_file(&input));
    const struct api_route *route;
    for (size_t i = 0; (route = api_route_at(i)) && !text_equal(route->path, path);)
        i++;
    free(path);
    struct error err;
    struct api_call *c = route ? read_call(route, api_parse_body(input, &err), &err) : NULL;
    if (!c)
        return false;
    check_query(&c->query);
    if (route->op == OP_MATCH)
        check_echo(c);
    api_call_destroy(c);
    return true;
}

static void seed(seed_list *seeds)
{
    static const char *const texts[] = {
        "/v1/match\f{\"cpu\":0.5,\"memory\":\"16Gi@100%\",\"for\":\"4h\",\"tolerance\":0.05,\"all\":true}",
        "/v1/"
        "match\f{\"request\":{\"disk\":1e9,\"network\":1000,\"seconds\":90.5},\"labels\":{\"a\":\"b\"},"
        "\"count\":3}",
        "/v1/"
        "match\f{\"implementations\":[{\"name\":\"a\",\"gpus\":1,\"rho\":0.5},{\"name\":\"b\",\"cpu\":8,"
        "\"label\":\"x=y\"}]}",
        "/v1/"
        "match\f{\"deadline\":\"15m\",\"work\":600,\"input_size\":\"40GB\",\"input_from\":\"a\",\"policy\":"
        "\"greedy\"}",
        "/v1/lease\f{\"id\":\"x\",\"cpu\":\"500m\",\"cpu_availability\":1,\"cgroup\":\"/"
        "a.scope\",\"site\":null}",
        "/v1/catalog/add\f{\"name\":\"t\",\"text\":\"cpu: 1\\nlabels: {a: b}\",\"description\":\"d\"}",
        "/v1/activity\f{\"last\":\"5\",\"before\":\"9\",\"user\":\"ann\"}",
        "/v1/renew\f{\"id\":\"x\",\"cpu\":12,\"timeout\":5}",
        "/v1/release\f{\"id\":\"x\",\"owner\":\"ann@a\"}",
        "/v1/explain\f{\"host\":\"a/n1\",\"gpu\":2,\"proven\":true}",
        "/v1/drain\f{\"host\":\"n1\",\"reason\":\"fan \\u00e9\"}",
        "/v1/"
        "submit\f{\"command\":[\"sh\",\"-c\",\"\"],\"env\":{\"A\":\"1\"},\"array\":\"5-9\",\"retries\":2,"
        "\"wait\":0,\"workdir\":\"/\"}",
        "/v1/"
        "run\f{\"stdin\":\"hi\",\"implementations\":[{\"name\":\"a\",\"command\":[\"cat\"]}],\"format\":"
        "\"text\"}",
        "/v1/"
        "batch\f{\"tasks\":[{\"work\":1.5,\"argument\":\"a\"},{\"work\":\"5m\"}],\"command\":[\"x\"],"
        "\"policy\":\"morc\"}",
        "/v1/service/"
        "apply\f{\"spec\":{\"name\":\"w\",\"command\":[\"x\"],\"cpu\":0.5,\"health\":{\"every\":2}},\"wait\":"
        "9}",
        "/v1/service/scale\f{\"name\":\"w\",\"min\":1,\"max\":9,\"cpu\":2}",
        "/v1/service/report\f{\"name\":\"w\",\"rate\":12.5,\"latency\":\"80ms\"}",
        "/v1/forecast\f{\"host\":\"n1\",\"horizon\":\"4h\",\"method\":\"arima\",\"level\":\"90%\"}",
        "/v1/hosts\f{\"search\":\"n\",\"state\":\"up\",\"limit\":\"10\",\"after\":\"a/n1\"}",
        "/v1/history\f{\"host\":\"n1\",\"for\":\"1d\",\"step\":\"1h\"}",
        "/v1/logs\f{\"id\":\"x\",\"follow\":\"\",\"task\":\"3\",\"stream\":\"stderr\"}",
    };
    seeds_add_texts(seeds, texts, LENGTH(texts));
}

const struct target target_api = {"api", run, seed, 20000};
