#include "common/daemon/node/relay.h"

#include <endian.h>
#include <openssl/sha.h>
#include <string.h>

static void append_number(struct buf *out, size_t number)
{
    uint32_t big_endian = htobe32((uint32_t)number);
    buf_append(out, &big_endian, sizeof big_endian);
}

struct answer_context answer_context_of(const struct relay *relay, const struct query *q)
{
    struct answer_context context = {.is_signed = q && q->wants_signature};
    if (!context.is_signed)
        return context;
    struct phrase origin = identity_uri(&relay->route[0]);
    const struct bytes pieces[] = {{(const uint8_t *)origin.text, strlen(origin.text)},
                                   relay->query->payload,
                                   relay->query->signature,
                                   relay->query->certificates};
    SCOPED(buf_free) struct buf text = {0};
    for (size_t i = 0; i < LENGTH(pieces); i++) {
        append_number(&text, pieces[i].size);
        buf_append(&text, pieces[i].data, pieces[i].size);
    }
    SHA256(bytes_of(&text).data, text.size, context.query_digest);
    return context;
}

/* No frame starts with a zero byte, so this cannot pass for a notice or a query. */
static struct buf text_to_sign(const struct answer_context *context, struct bytes answer)
{
    struct buf text = {0};
    buf_append(&text, "", 1);
    buf_append(&text, context->query_digest, sizeof context->query_digest);
    append_number(&text, context->parts);
    buf_append(&text, answer.data, answer.size);
    return text;
}

static struct buf sign(struct answer_context *context, const struct signer *signer, struct bytes answer)
{
    struct buf text = text_to_sign(context, answer), signature = {0}, frame = {0};
    struct bytes certificates = signer->sign(signer->context, bytes_of(&text), &signature);
    struct signed_answer wrapped = {answer, bytes_of(&signature), certificates};
    wire_encode(&(struct message){.signed_answer = &wrapped}, &frame);
    context->parts++;
    buf_free(&text);
    buf_free(&signature);
    return frame;
}

struct buf relay_encode_answer(struct answer_context *context, const struct signer *signer, uint64_t call,
                               struct answer answer)
{
    struct buf plain = {0};
    answer.call = call;
    wire_encode(&(struct message){.answer = &answer}, &plain);
    if (!context->is_signed)
        return plain;
    struct buf wrapped = sign(context, signer, bytes_of(&plain));
    buf_free(&plain);
    return wrapped;
}

void relay_answer(struct node *n, link_id link, const struct relay *relay, struct answer_context *context,
                  const struct signer *signer, struct answer answer)
{
    SCOPED(buf_free) struct buf encoded = relay_encode_answer(context, signer, relay->call, answer);
    struct relay back = *relay;
    back.at--;
    back.query = NULL;
    back.answer = bytes_of(&encoded);
    node_send(n, link, &(struct message){.relay = &back});
}

static struct packet *verify(const struct signed_answer *wrapped, const struct identity *author,
                             struct answer_context *context, const struct signer *signer, struct error *err)
{
    SCOPED(buf_free) struct buf text = text_to_sign(context, wrapped->answer);
    struct sealed sealed = {bytes_of(&text), wrapped->signature, wrapped->certificates, 0};
    int result = sealed_verify(&sealed, signer, author, err);
    context->parts++;
    return result < 0 ? NULL : wire_decode(wrapped->answer, err);
}

static struct packet *failure(const char *why)
{
    struct packet *packet = alloc_array(1, sizeof *packet);
    struct answer answer = answer_of(OUTCOME_FAILED, "%s", why);
    packet->holders = 1;
    packet->m.answer = arena_copy(&packet->arena, &answer, sizeof answer);
    return packet;
}

/* A relay that has no way onward says so itself, and cannot sign that. */
static bool is_plain_failure(const struct answer *a)
{
    return a && !a->more && a->outcome == OUTCOME_FAILED;
}

static struct packet *authenticate(struct node *n, const struct packet *outer, const struct identity *author,
                                   struct answer_context *context, const struct signer *signer)
{
    struct error err = {"it is not signed; if that daemon is of an older version, upgrade it"};
    if (is_plain_failure(outer->m.answer))
        return failure(outer->m.answer->text);
    struct packet *inner =
        outer->m.signed_answer ? verify(outer->m.signed_answer, author, context, signer, &err) : NULL;
    if (inner)
        return inner;
    error_prepend(&err, "cannot trust the answer of %s", identity_describe(author).text);
    if (bucket_take(&n->complaints, n->now_ms, 10 * SECOND_MS, 10))
        node_log(n, LOG_LEVEL_WARNING, "%s", err.text);
    return failure(err.text);
}

struct packet *relay_open_answer(struct node *n, const struct relay *back, struct answer_context *context,
                                 const struct signer *signer)
{
    struct error ignored;
    struct packet *packet = wire_decode(back->answer, &ignored);
    if (packet && context->is_signed) {
        SCOPED_PACKET struct packet *outer = packet;
        packet = authenticate(n, outer, &back->route[back->n_route - 1], context, signer);
    }
    if (packet && packet->m.answer)
        return packet;
    packet_drop(packet);
    return NULL;
}
