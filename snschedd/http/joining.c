/* The routes of invitations and revocations. They go to the scheduler's issuer, and not to its core. */
#include "common/os/join/invitation.h"
#include "common/os/join/message.h"
#include "snschedd/http/keys.h"
#include "snschedd/http/routes.h"

struct issuer_call {
    const char *kind;
    char name[NAME_SIZE];
    enum role role;
    uint32_t uses;
    int64_t for_ms;
    bool again, force;
};

/* It releases the request. */
static void ask_issuer(struct api_call *c, json_t *request)
{
    static const unsigned codes[] = {[STATUS_FAILED] = 503, [STATUS_USAGE] = 400, [STATUS_REFUSED] = 409};
    const struct trust_handler *trust = &c->api->shell->trust;
    json_auto_t *held = request;
    json_auto_t *answer = trust->ask(trust->context, &c->user, held);
    struct error err;
    int status = trust_answer_status(answer, &err);
    if (status != STATUS_DONE) {
        api_fail(c, json_object_get(answer, "denied") ? 403 : codes[status], "%s", err.text);
        return;
    }
    json_object_del(answer, "op");
    api_answer(c, 200, json_incref(answer));
}

static int read_invite(struct api_call *c, struct error *err)
{
    struct issuer_call *own = c->own;
    enum role person = ROLE_UNKNOWN;
    *own = (struct issuer_call){.kind = "", .uses = 1, .for_ms = HOUR_MS};
    const struct api_key keys[] = {
        {"kind", parse_text, &own->kind, .required = true},
        {"name", parse_name, .out = own->name},
        {"role", parse_role, .out = &person},
        {"uses", parse_count, .out = &own->uses},
        {"for", parse_period, &own->for_ms, .unit = "s"},
        {"again", parse_bool, .out = &own->again},
        {0},
    };
    return api_read(c, keys, err) < 0 ? -1 : invitation_choose_role(own->kind, person, &own->role, err);
}

static void start_invite(struct api_call *c)
{
    const struct issuer_call *own = c->own;
    ask_issuer(c, json_pack("{ss ss ss sI sI sb}", "op", "invite", "role", invited_role_name(own->role),
                            "name", own->name, "uses", (json_int_t)own->uses, "for_ms",
                            (json_int_t)own->for_ms, "again", own->again));
}

static void start_invitations(struct api_call *c)
{
    ask_issuer(c, json_pack("{ss}", "op", "invitations"));
}

static int read_revoke(struct api_call *c, struct error *err)
{
    struct issuer_call *own = c->own;
    const struct api_key keys[] = {
        {"kind", parse_text, &own->kind, .required = true},
        {"name", parse_name, own->name, .required = true},
        {"force", parse_bool, .out = &own->force},
        {0},
    };
    return api_read(c, keys, err);
}

static void start_revoke(struct api_call *c)
{
    const struct issuer_call *own = c->own;
    ask_issuer(c,
               json_pack("{ss ss ss sb}", "op", text_equal(own->kind, "invitation") ? "withdraw" : "revoke",
                         "role", own->kind, "name", own->name, "force", own->force));
}

const struct api_route joining_routes[] = {
    {"POST", "/v1/invite", .read = read_invite, .start = start_invite, .size = sizeof(struct issuer_call)},
    {"GET", "/v1/invitations", .start = start_invitations},
    {"POST", "/v1/revoke", .read = read_revoke, .start = start_revoke, .size = sizeof(struct issuer_call)},
    {0},
};
