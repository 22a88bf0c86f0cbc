/* Issuing and renewing. */
#include "common/os/pki/internal.h"

static EVP_PKEY *new_key(const struct certificate_order *order, struct error *err)
{
    const char *taken = file_exists(order->key) ? order->key : order->certificate;
    if (!file_exists(taken))
        return key_generate(err);
    error_format(err, "%s exists; --renew keeps the key and replaces the certificate", taken);
    return NULL;
}

int issued_read(const char *path, struct issued *out, struct error *err)
{
    certificate_list *chain = certificates_read(path, err);
    if (!chain)
        return -1;
    int result = certificate_describe(sk_X509_value(chain, 0), out, err);
    certificates_free(chain);
    return result < 0 ? error_wrap(err, "%s", path) : 0;
}

/* A typing error must not give one daemon's key the rights of another. */
static int check_same_identity(const struct certificate_order *order, struct error *err)
{
    if (!file_exists(order->certificate))
        return 0;
    struct issued old;
    if (issued_read(order->certificate, &old, err) < 0)
        return -1;
    if (!identity_equal(&old.who, &order->who))
        return error_set(err, "%s is for %s, not %s", order->certificate, identity_describe(&old.who).text,
                         identity_describe(&order->who).text);
    return 0;
}

static EVP_PKEY *old_key(const struct certificate_order *order, struct error *err)
{
    return check_same_identity(order, err) < 0 ? NULL : pem_read_key(order->key, err);
}

int authority_issue(struct issuer *ca, const struct certificate_order *order, struct issued *out,
                    struct error *err)
{
    EVP_PKEY *key = order->renew ? old_key(order, err) : new_key(order, err);
    X509 *certificate =
        key ? certificate_for(&order->who, order->addresses, key, order->lifetime_ms, ca, err) : NULL;
    /* It is on record before it is handed out, so that whatever is handed out can be revoked. */
    bool failed = !certificate || certificate_describe(certificate, out, err) < 0 ||
                  (!order->renew && pem_write_key(order->key, key, order->sync, err) < 0) ||
                  registry_add(ca, certificate, out->serial, order->sync, err) < 0 ||
                  (role_is_person(order->who.role) && registry_readmit(ca, &order->who, err) < 0) ||
                  pem_write_chain(order->certificate, certificate, ca->chain, order->sync, err) < 0;
    X509_free(certificate);
    EVP_PKEY_free(key);
    return failed ? -1 : 0;
}
