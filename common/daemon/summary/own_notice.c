#include "common/daemon/summary/own_notice.h"

#include "common/daemon/summary/delta.h"

void own_notice_seal(struct own_notice *b, const struct notice *notice, const struct signer *signer)
{
    struct envelope before = b->envelope;
    b->envelope = (struct envelope){0};
    envelope_seal(&b->envelope, &(struct message){.notice = notice}, signer);
    bool patched = !b->whole && b->delta.incarnation == notice->incarnation &&
                   delta_make(&before.sealed, &b->envelope.sealed, &b->patch);
    b->delta = (struct delta){.origin = notice->origin,
                              .incarnation = notice->incarnation,
                              .sequence = notice->sequence,
                              .earlier = b->delta.sequence,
                              .patch = patched ? bytes_of(&b->patch) : (struct bytes){0},
                              .signature = b->envelope.sealed.signature};
    b->whole = false;
    envelope_free(&before);
}

struct message own_notice_message(const struct own_notice *b)
{
    return b->delta.patch.size ? (struct message){.delta = &b->delta}
                               : (struct message){.flood = &b->envelope.sealed};
}

void own_notice_free(struct own_notice *b)
{
    envelope_free(&b->envelope);
    buf_free(&b->patch);
}
