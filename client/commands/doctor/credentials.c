/* A certificate, its key, and the authority and revocation list that judge it. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/commands/doctor/checks.h"

#define CHECK "certificate"
#define NOTICE_S (30 * DAY_MS / SECOND_MS)
#define RENEW "run 'ogive init' again or 'ogive pki issue --renew', and install the new certificate"

static bool has_expired(const char *path)
{
    struct error ignored;
    certificate_list *chain = path ? certificates_read(path, &ignored) : NULL;
    bool expired = chain && certificate_seconds_to(X509_get0_notAfter(sk_X509_value(chain, 0))) <= 0;
    certificates_free(chain);
    return expired;
}

static const char *advice_on_files(const struct tls_settings *s)
{
    struct stat key;
    if (has_expired(s->certificate))
        return "check this machine's date; if it is right, " RENEW ", or ask for a new invitation";
    if (s->key && stat(s->key, &key) == 0 && (key.st_mode & 077))
        return "give the key mode 0600; if others may have read it, replace it with 'ogive init --rekey'";
    return "install the certificate, key and ca.crt that were made for it, and check this machine's date";
}

static const char *advice_on_fault(int fault)
{
    if (fault == X509_V_ERR_CERT_REVOKED)
        return "an admin can give it a new key with 'ogive init --rekey SITE/ROLE/NAME'";
    if (fault == X509_V_ERR_CERT_HAS_EXPIRED)
        return "check this machine's date; if it is right, the authority must be replaced";
    return "set tls.ca and tls.crl to those of the authority that issued the certificate";
}

static void check_standing(struct findings *f, const struct checked_config *p, const struct credential *own)
{
    struct phrase who = identity_describe(&own->who), left = format_duration(own->seconds_left * SECOND_MS);
    bool renews = certificate_renewable_life_s(p->tls->chain);
    if (renews && !certificate_is_late(p->tls->chain))
        found_well(f, CHECK, "%s, valid for %s, and renews itself", who.text, left.text);
    else if (renews)
        found_trouble(f, CHECK, GRADE_WARNING,
                      "check that the site's issuer can be reached, and is not about to expire itself",
                      "that of %s expires in %s, and has not been renewed", who.text, left.text);
    else if (own->seconds_left <= NOTICE_S)
        found_trouble(f, CHECK, GRADE_WARNING, RENEW, "that of %s, or its CA, expires in %s", who.text,
                      left.text);
    else
        found_well(f, CHECK, "%s, valid for %s", who.text, left.text);
    if (!p->tls_settings.crl)
        found_trouble(f, "revocation", GRADE_WARNING, "set tls.crl to a copy of the authority's ca.crl",
                      "it has no revocation list, so it accepts revoked certificates");
}

bool check_credentials(struct findings *f, struct checked_config *p)
{
    const struct tls_settings *s = &p->tls_settings;
    struct credential own = {0};
    struct error err;
    if (p->role != ROLE_USER && s->key && access(s->key, R_OK) < 0 && errno == EACCES) {
        found_trouble(f, CHECK, GRADE_SKIPPED, "run 'sudo ogive doctor'", "you may not read %s", s->key);
    } else if (tls_load(s, &p->file, &p->tls, &err) < 0) {
        found_trouble(f, CHECK, GRADE_FAILED, advice_on_files(s), "%s", err.text);
    } else if (!p->tls) {
        found_trouble(f, CHECK, GRADE_WARNING, "make certificates with 'ogive init', and remove plain_tcp",
                      "plain_tcp is set: nothing is encrypted, and anyone can pose as anyone");
        return true;
    } else if (tls_check_self(p->tls, &own, &err) < 0) {
        found_trouble(f, CHECK, GRADE_FAILED, advice_on_fault(own.fault), "%s", err.text);
    } else if (p->role == ROLE_USER && !role_is_person(own.who.role)) {
        found_trouble(f, CHECK, GRADE_FAILED, "use the certificate of a viewer, a user or an admin",
                      "%s is for the %s, not for a person", s->certificate, identity_describe(&own.who).text);
    } else {
        check_standing(f, p, &own);
        return true;
    }
    return false;
}
