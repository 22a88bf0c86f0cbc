/* GnuTLS has seen that the caller holds the key. The chain is judged as on Ogive's own links. */
#include "client/kube/caller.h"

#include <gnutls/gnutls.h>

#include "common/os/tls.h"

int caller_identify(const struct http_request *r, const struct authorities *trusted, struct identity *who,
                    struct error *err)
{
    unsigned n = 0;
    gnutls_session_t session = http_tls_session(r);
    const gnutls_datum_t *shown = session ? gnutls_certificate_get_peers(session, &n) : NULL;
    if (!shown || !n)
        return error_set(err, "it showed no certificate");
    certificate_list *chain = sk_X509_new_null();
    for (unsigned i = 0; chain && i < LESSER(n, CHAIN_MAX); i++) {
        const unsigned char *bytes = shown[i].data;
        X509 *certificate = d2i_X509(NULL, &bytes, shown[i].size);
        if (!certificate || !sk_X509_push(chain, certificate)) {
            X509_free(certificate);
            break;
        }
    }
    struct credential proved = {0};
    int result = sk_X509_num(chain) > 0
                     ? authorities_verify(trusted, sk_X509_value(chain, 0), chain, &proved, err)
                     : error_set(err, "its certificate cannot be read");
    certificates_free(chain);
    openssl_forget();
    *who = proved.who;
    return result;
}
