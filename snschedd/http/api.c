/* The start of a request: who is calling, which route, and what they sent. */
#include "snschedd/http/api.h"
#include "snschedd/core/scheduler.h"

#include <string.h>
#include <strings.h>

#include "common/daemon/node/trust.h"
#include "common/os/clock.h"
#include "snschedd/http/routes.h"

/* One that was issued since is an admin's new word. */
static bool user_is_revoked(const struct api *api, const struct token *t)
{
    const struct node *node = api->shell->node;
    struct identity who =
        identity_of(t->who.role, t->who.site[0] ? t->who.site : node->settings.self.site, t->who.name);
    uint64_t revoked_s = scheduler_revoked_s(node, &who);
    return revoked_s && t->issued_s <= revoked_s;
}

void api_configure(struct api *api, struct shell *sh, const struct tokens *tokens, const char *state_dir)
{
    if (!api->shell)
        api->strangers = (struct log_limit){.burst = 10, .gap_ms = MINUTE_MS};
    api->shell = sh;
    api->tokens = tokens;
    api->state_dir = state_dir;
    for (struct api_call *c = LIST_FIRST(&api->calls), *next; c; c = next) {
        next = LIST_NEXT(c, among_all);
        const struct token *t = tokens_find(tokens, &c->token.hash);
        if (t && identity_equal(&t->who, &c->token.who) && !user_is_revoked(api, t))
            c->token = *t;
        else
            api_fail(c, 401, "the token has been revoked");
    }
}

static const char *bearer_of(const struct http_request *r)
{
    static const char scheme[] = "Bearer ";
    const char *header = http_header(r, "Authorization");
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return NULL;
    return header + strlen(scheme) + strspn(header + strlen(scheme), " ");
}

/* NULL after it has answered. */
static const struct token *authenticate(struct api *api, struct http_request *r, const char *secret)
{
    struct token_hash hash = token_hash_of(secret ? secret : "");
    const struct token *t = secret && secret[0] ? tokens_find(api->tokens, &hash) : NULL;
    if (t && user_is_revoked(api, t))
        t = NULL;
    if (t && !token_has_expired(t, clock_wall_ms()))
        return t;
    if (secret)
        log_limited(&api->strangers, LOG_LEVEL_WARNING, "turned away an HTTP request from %s: its token %s",
                    r->peer, t ? phrase_of("%s has expired", token_id(t).text).text : "is not known");
    api_refuse(r, 401,
               t        ? "the token has expired"
               : secret ? "the token is not known, or has been revoked; ask an admin for a new one"
                        : "send the header 'Authorization: Bearer TOKEN'; 'ogive token issue' makes one");
    return NULL;
}

static int read_parameters(const struct http_request *r, json_t *input, struct error *err)
{
    const char *name, *value;
    for (size_t i = 0; http_query_at(r, i, &name, &value); i++) {
        if (json_object_get(input, name))
            return error_set(err, "%s is given twice", name);
        if (json_object_set_new(input, name, json_string(value)) < 0)
            return error_set(err, "the parameter '%s' is not UTF-8", name);
    }
    return 0;
}

static int read_input(struct api_call *c, struct error *err)
{
    const char *name, *value;
    if (!text_equal(c->route->method, "POST"))
        return read_parameters(c->http, c->input = json_object(), err);
    if (http_query_at(c->http, 0, &name, &value))
        return error_set(err, "a POST takes '%s' in its body, a JSON object", name);
    return (c->input = api_parse_body(c->http->body, err)) ? 0 : -1;
}

/* The core would say the same, but only after the input and the names in it had been checked. */
static bool is_barred(const struct api_call *c, struct error *why)
{
    struct query bare = {.op = c->route->op, .ticket = &c->ticket};
    return c->route->op && c->user.role == ROLE_VIEWER &&
           access_check(&(struct access){0}, &c->user, c->user.site, &bare, why) < 0;
}

static void reject(struct api_call *c, struct error *err)
{
    unsigned status = is_barred(c, err) ? 403 : 400;
    api_fail(c, status, "%s%s", err->text, status == 400 ? buf_text(&c->advice) : "");
}

static void deny(struct api_call *c)
{
    reject(c, &(struct error){""});
}

static void proceed(struct api_call *c)
{
    struct error err;
    if (api_call_read(c, &err) < 0)
        reject(c, &err);
    else if (c->only_looks || !is_barred(c, &err))
        (c->route->start ? c->route->start : api_ask_and_show)(c);
    else if (text_equal(c->route->method, "POST"))
        api_try(c, c->query, deny, NULL); /* The core denies it too, and notes who tried. */
    else
        deny(c);
}

static void take_template(struct api_call *c)
{
    c->template = api_keep(c)->templates.items;
    proceed(c);
}

/* What is wrong with the key is for the route to say. */
static void fetch_template(struct api_call *c)
{
    enum op op = c->route->op;
    const char *name = json_string_value(json_object_get(c->input, "template"));
    struct template_row wanted = {0};
    struct error ignored;
    struct query q = {.op = OP_CATALOG, .catalog.template = &wanted};
    bool takes_one =
        op == OP_MATCH || op == OP_EXPLAIN || op == OP_LEASE || op == OP_SUBMIT || op == OP_APPLY;
    if (!takes_one || !name || parse_name(name, wanted.name, &ignored) < 0)
        proceed(c);
    else if (is_barred(c, &ignored))
        api_try(c, q, take_template, NULL); /* A 403, whether or not there is one. */
    else
        api_ask(c, q, take_template);
}

static void start(struct api *api, struct http_request *r, const struct api_route *route,
                  const struct token *t)
{
    struct api_call *c = api_call_open(api, r, route, t);
    struct error err;
    if (read_input(c, &err) < 0)
        reject(c, &err);
    else
        fetch_template(c);
}

void api_handle(struct api *api, struct http_request *r)
{
    const struct token *t = authenticate(api, r, bearer_of(r));
    if (!t)
        return;
    struct suggestion near = {.typed = r->path};
    struct phrase allowed = {""};
    const struct api_route *route;
    for (size_t i = 0; (route = api_route_at(i)); i++) {
        suggestion_offer(&near, route->path);
        if (!text_equal(route->path, r->path))
            continue;
        if (text_equal(route->method, r->method)) {
            start(api, r, route, t);
            return;
        }
        allowed = phrase_of("%s%s%s", allowed.text, allowed.text[0] ? ", " : "", route->method);
    }
    if (allowed.text[0]) {
        http_add_header(r, "Allow", allowed.text);
        api_refuse(r, 405, phrase_of("%s takes %s", r->path, allowed.text).text);
    } else {
        struct phrase hint = suggestion_hint(&near);
        api_refuse(
            r, 404,
            phrase_of("there is no such route%s", hint.text[0] ? hint.text : "; /v1/openapi.yaml lists them")
                .text);
    }
}
