#include "common/daemon/node/trust.h"

void envelope_seal(struct envelope *e, const struct message *m, const struct signer *signer)
{
    buf_truncate(&e->payload, 0);
    buf_truncate(&e->signature, 0);
    wire_encode(m, &e->payload);
    e->sealed = (struct sealed){.payload = bytes_of(&e->payload)};
    if (!signer)
        return;
    /* An envelope may outlive its signer, which a reload replaces. */
    struct bytes certificates = signer->sign(signer->context, e->sealed.payload, &e->signature);
    buf_truncate(&e->certificates, 0);
    buf_append(&e->certificates, certificates.data, certificates.size);
    e->sealed.certificates = bytes_of(&e->certificates);
    e->sealed.signature = bytes_of(&e->signature);
}

void envelope_free(struct envelope *e)
{
    buf_free(&e->payload);
    buf_free(&e->signature);
    buf_free(&e->certificates);
}

bool access_at_home(const struct access *a, const struct identity *user, const char *site)
{
    return text_equal(user->site, site) || names_have(a->shared, a->n_shared, user->site);
}

bool access_is_outsider(const struct access *a, const struct identity *user, const char *site)
{
    return names_have(a->foreign, a->n_foreign, user->site) && !access_at_home(a, user, site);
}

static int deny_to_others(const struct query *q, const char *site, struct error *err)
{
    const char *id = q->ticket->id, *owner = q->ticket->owner;
    if (q->op == OP_CANCEL_ALL)
        return error_set(err, "only %s and the admins of site %s may cancel that owner's jobs", owner, site);
    switch (op_row(q->op)->subject) {
    case SUBJECT_SERVICE:
        return error_set(err,
                         "service %s belongs to %s; only they may apply it, though an admin of site %s "
                         "may scale or delete it",
                         id, owner, site);
    case SUBJECT_JOB:
        return error_set(err,
                         "job %s belongs to %s; only they and the admins of site %s may read or cancel it",
                         id, owner, site);
    default:
        return error_set(
            err, "lease %s belongs to %s; only they may change it, though an admin of site %s may release it",
            id, owner, site);
    }
}

static int deny_to_users(const struct op_row *row, const char *site, struct error *err)
{
    if (row->subject == SUBJECT_CATALOG)
        return error_set(err, "only an admin of site %s may change its catalog", site);
    return error_set(err, "only an admin of site %s may %s its hosts", site, row->name);
}

int access_check(const struct access *a, const struct identity *user, const char *site, const struct query *q,
                 struct error *err)
{
    const struct op_row *row = op_row(q->op);
    struct phrase owner = identity_owner(user);
    if (row->access == ACCESS_ANYONE)
        return 0;
    if (row->access == ACCESS_NOBODY)
        return error_set(err, "nobody may ask that");
    if (user->role != ROLE_USER && user->role != ROLE_ADMIN)
        return error_set(err, "%s is a %s, and may only look", owner.text, role_name(user->role));
    if (row->access != ACCESS_OWNER && user->role == ROLE_ADMIN && access_at_home(a, user, site))
        return 0;
    if (row->access == ACCESS_ADMIN)
        return deny_to_users(row, site, err);
    return text_equal(q->ticket->owner, owner.text) ? 0 : deny_to_others(q, site, err);
}

int sealed_verify(const struct sealed *sealed, const struct signer *signer, const struct identity *who,
                  struct error *err)
{
    struct identity signed_by;
    if (signer->verify(signer->context, sealed, &signed_by, err) < 0)
        return error_wrap(err, "in the name of %s", identity_describe(who).text);
    if (!identity_equal(&signed_by, who))
        return error_set(err, "it is in the name of %s, but signed by %s", identity_describe(who).text,
                         identity_describe(&signed_by).text);
    return 0;
}

struct packet *sealed_notice(const struct sealed *sealed, struct error *err)
{
    struct packet *packet = wire_decode(sealed->payload, err);
    if (!packet || packet->m.notice)
        return packet;
    packet_drop(packet);
    error_format(err, "it holds no notice");
    return NULL;
}

bool order_outrank(struct order *o, const struct notice *seen)
{
    if (notice_compare(seen, &(struct notice){.incarnation = o->incarnation, .sequence = o->sequence}) <= 0)
        return false;
    o->incarnation = seen->incarnation + 1;
    return true;
}
