/* relay.h: answers that travel back through other schedulers, which must not be able to make them up. */
#pragma once

#include "common/daemon/node/node.h"
#include "common/daemon/node/trust.h"

/* How far the answer to one relayed query has come. Both ends keep one. Zero is for an unsigned answer. */
struct answer_context {
    bool is_signed;
    uint8_t query_digest[32];
    uint32_t parts;
};

/* For a relay on its way out, whose query is `q`. That may be NULL if it cannot be read. */
struct answer_context answer_context_of(const struct relay *relay, const struct query *q);

/* The next part of an answer, as a relay carries it. The caller frees it. */
struct buf relay_encode_answer(struct answer_context *context, const struct signer *signer, uint64_t call,
                               struct answer answer);
/* Sends one part of an answer back along the route that `relay` has come. */
void relay_answer(struct node *n, link_id link, const struct relay *relay, struct answer_context *context,
                  const struct signer *signer, struct answer answer);

/* The next part of the answer in a relay that has come back. One that lacks the signature it should have
 * becomes a failure, as a relay could have caused that anyway. NULL if there is no answer in it. */
struct packet *relay_open_answer(struct node *n, const struct relay *back, struct answer_context *context,
                                 const struct signer *signer);

/* In calls.c. Once, right after node_expect(): the answer may be relayed, but only back along this route. */
void node_expect_along(struct node *n, const struct relay *sent, struct answer_context context);
void node_deliver_relayed(struct node *n, const struct link *from, const struct relay *back,
                          const struct signer *signer);
