/* Tokens, and all that is parsed of what someone without a certificate sends. */
#include <string.h>
#include <unistd.h>

#include "common/os/join/invitation.h"
#include "common/os/join/statement.h"
#include "common/os/pki/site_issuer.h"
#include "common/wire/wire.h"
#include "tests/fuzz/target.h"

static bool try_token(const char *text)
{
    struct invitation in, again;
    struct error err;
    if (invitation_parse(text, &in, &err) < 0)
        return false;
    SCOPED_FREE char *shown = invitation_format(&in);
    promise(invitation_parse(shown, &again, &err) == 0, "%s", err.text);
    promise(name_check(in.site, &err) == 0 && in.n_schedulers, "%s", text);
    promise(!memcmp(in.secret, again.secret, sizeof in.secret) && in.role == again.role &&
                !memcmp(&in.authority, &again.authority, sizeof in.authority) &&
                in.n_schedulers == again.n_schedulers,
            "%s", text);
    return true;
}

/* The checksum would keep mutations from what lies behind it, so this gives them a good one. */
static bool try_token_around(struct bytes input)
{
    SCOPED(buf_free) struct buf raw = {0};
    buf_printf(&raw, "%048d", 0);
    buf_append(&raw, input.data, input.size);
    while ((raw.size + 4) % 3)
        buf_printf(&raw, " ");
    struct fingerprint checksum = fingerprint_of(raw.data, raw.size);
    buf_append(&raw, &checksum, 4);
    SCOPED_FREE char *encoded = alloc_array(raw.size / 3 * 4 + 1, 1);
    EVP_EncodeBlock((unsigned char *)encoded, bytes_of(&raw).data, (int)raw.size);
    for (char *at = encoded; (at = strpbrk(at, "+/"));)
        *at = *at == '+' ? '-' : '_';
    SCOPED_FREE char *token = alloc_printf("ogive1_%s", encoded);
    return try_token(token);
}

static bool try_message(const json_t *message)
{
    struct error err;
    SCOPED(authorities_free) struct authorities learned = {0};
    EVP_PKEY_free(certificate_request_key(trust_text(message, "request"), &err));
    certificates_free(certificates_from_pem(trust_text(message, "ca"), &err));
    promise(statement_verify(message, "a", &learned, &err) < 0, "it is trusted without an authority");
    json_auto_t *body = statement_body(message);
    statement_apply_revoked(body, &learned);
    statement_apply_peers(body, &learned);
    promise(trust_answer_status(message, &err) == STATUS_DONE || text_is_plain(err.text), "%s", err.text);
    return message;
}

static bool run(struct bytes input)
{
    SCOPED_FREE char *text = input_text(input);
    json_auto_t *framed = trust_message_decode(input);
    json_auto_t *bare = json_loads(text, 0, NULL);
    bool accepted = try_token(text);
    accepted |= try_token_around(input);
    accepted |= try_message(framed);
    accepted |= try_message(bare);
    return accepted;
}

static void seed(seed_list *seeds)
{
    static const char *const texts[] = {
        "host a 192.0.2.1:7420 [::1]:7420 head.example.org:1",
        "peer physics sn1:7420",
        "{\"error\": \"no\", \"status\": 3}",
        "{\"body\": \"{\\\"site\\\": \\\"a\\\", \\\"revoked\\\": [{\\\"role\\\": \\\"host\\\", \\\"name\\\": "
        "\\\"n1\\\", \\\"at\\\": 1}], \\\"peers\\\": [{\\\"site\\\": \\\"b\\\"}]}\"}",
    };
    seeds_add_texts(seeds, texts, LENGTH(texts));
    struct invitation in = {.role = ROLE_USER, .site = "a", .schedulers = {{"sn1", 7420}}, .n_schedulers = 1};
    struct error err;
    SCOPED_FREE char *token = invitation_format(&in),
                     *request = certificate_request_make("newcomer.key", &err);
    promise(request && unlink("newcomer.key") == 0, "%s", err.text);
    buf_printf(seeds_add(seeds), "%s", token);
    json_auto_t *message = json_pack("{ss ss ss}", "op", "join", "name", "n1", "request", request);
    struct buf *frame = seeds_add(seeds);
    trust_message_encode(message, frame);
    buf_drop_front(frame, FRAME_HEADER);
}

const struct target target_joining = {"joining", run, seed, 3000};
