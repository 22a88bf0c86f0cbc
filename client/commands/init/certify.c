/* Keys and certificates: new, renewed, replaced, and those of holders that have left the inventory. */
#include <dirent.h>
#include <errno.h>
#include <openssl/x509v3.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "client/commands/init/output.h"
#include "common/os/pki/site_issuer.h"

struct certifier {
    struct output *out;
    struct holder_table *holder_table;
    struct issuer *ca;
    issued_list record;
    struct map by_serial;
};

static int ensure_authority(const char *folder, struct error *err)
{
    struct path ca = path_of("%s/ca", folder);
    if (file_exists(ca.text))
        return 0;
    if (file_exists(path_of("%s/machines", folder).text))
        return error_set(err, "%s is gone, and a new authority would lock every machine out; restore it",
                         ca.text);
    return folder_make(folder, 0700, err) < 0 ? -1 : authority_create_whole(ca.text, "ogive-ca", err);
}

static int revoke_all_but(struct certifier *d, const struct identity *who, const char *spared_serial,
                          struct error *err)
{
    SCOPED(vec_free) issued_list to_revoke = {0};
    VEC_EACH (c, &d->record) {
        if (identity_equal(&c->who, who) && !c->revoked && !text_equal(c->serial, spared_serial)) {
            c->revoked = true;
            VEC_PUSH(&to_revoke, *c);
        }
    }
    d->out->revoked += to_revoke.n;
    return to_revoke.n ? authority_revoke(d->ca, &to_revoke, err) : 0;
}

/* The key goes first, so that a run that is cut short cannot have it certified again. */
static int remove_files(const char *stem, struct error *err)
{
    static const char *const extensions[] = {"key", "issuer.key", "issuer.crt", "yaml", "crt"};
    for (size_t i = 0; i < LENGTH(extensions); i++)
        if (unlink(path_of("%s.%s", stem, extensions[i]).text) < 0 && errno != ENOENT)
            return error_set(err, "cannot remove %s.%s: %s", stem, extensions[i], strerror(errno));
    return 0;
}

static int review_file(struct certifier *d, const char *place, const char *stem, struct error *err)
{
    struct path path = path_of("%s/%s/%s", d->out->folder, place, stem),
                certificate = path_of("%s.crt", path.text);
    const struct holder *wanted = holder_table_at(d->holder_table, place, stem);
    struct issued found, moved = {0};
    /* A fault in a current holder's file is reported later, when that holder is certified. */
    if (!file_exists(certificate.text) || issued_read(certificate.text, &found, err) < 0 ||
        (wanted && identity_equal(&wanted->who, &found.who)))
        return 0;
    struct phrase who = identity_describe(&found.who);
    if (!d->out->prune && wanted)
        return error_set(err, "%s is for %s, but the inventory now has %s there; --prune revokes the old one",
                         certificate.text, who.text, identity_describe(&wanted->who).text);
    if (!d->out->prune) {
        VEC_PUSH(&d->out->warnings,
                 alloc_printf("%s (%s) is no longer in the inventory; --prune revokes it", who.text, place));
        return 0;
    }
    const struct holder *elsewhere = holder_table_find(d->holder_table, &found.who);
    if (elsewhere)
        issued_read(holder_file(d->out->folder, elsewhere, "crt").text, &moved, err);
    return revoke_all_but(d, &found.who, moved.serial, err) < 0 ? -1 : remove_files(path.text, err);
}

/* Removes a folder that holds nothing but copies of authorities and revocation lists. */
static void remove_if_vacant(const char *folder)
{
    for (enum role role = ROLE_HOST; role <= ROLE_VIEWER; role++)
        if (file_exists(path_of("%s/%s.crt", folder, holder_stem(role)).text))
            return;
    DIR *dir = opendir(folder);
    if (!dir)
        return;
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (text_equal(entry->d_name, "ca.crt") || text_equal(entry->d_name, "ca.crl") ||
            strncmp(entry->d_name, "peer-", 5) == 0)
            unlinkat(dirfd(dir), entry->d_name, 0);
    closedir(dir);
    rmdir(folder);
}

static int review_removed(struct certifier *d, const char *kind, struct error *err)
{
    struct dirent **names = NULL;
    int n = scandir(path_of("%s/%s", d->out->folder, kind).text, &names, NULL, versionsort), result = 0;
    for (int i = 0; i < n; i++) {
        struct path place = path_of("%s/%s", kind, names[i]->d_name);
        bool counts = names[i]->d_name[0] != '.';
        for (enum role role = ROLE_HOST; role <= ROLE_VIEWER && counts && result == 0; role++)
            result = review_file(d, place.text, holder_stem(role), err);
        if (counts && d->out->prune)
            remove_if_vacant(path_of("%s/%s", d->out->folder, place.text).text);
        free(names[i]);
    }
    free(names);
    return result;
}

static int rekey(struct certifier *d, const struct identity *who, struct error *err)
{
    const struct holder *h = holder_table_find(d->holder_table, who);
    if (h->issues)
        VEC_PUSH(&d->out->warnings, alloc_printf("%s also holds the issuer of site %s; if that key may be "
                                                 "stolen too, revoke it with 'ogive pki revoke'",
                                                 identity_describe(who).text, who->site));
    if (revoke_all_but(d, who, "", err) < 0)
        return -1;
    return remove_files(path_of("%s/%s/%s", d->out->folder, h->place, h->stem).text, err);
}

static struct phrase as_typed(const struct identity *who)
{
    return phrase_of("%s/%s/%s", who->site, role_name(who->role), who->name);
}

static const char *machine_of(const struct holder *h)
{
    return strchr(h->place, '/') + 1;
}

static bool names_machine(const char *certificate, const char *machine)
{
    struct error ignored;
    certificate_list *chain = certificates_read(certificate, &ignored);
    X509 *own = chain ? sk_X509_value(chain, 0) : NULL;
    bool named = own && (X509_check_host(own, machine, 0, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, NULL) == 1 ||
                         X509_check_ip_asc(own, machine, 0) == 1);
    certificates_free(chain);
    return named;
}

/* Returns 1 if it must be renewed. */
static int judge(struct certifier *d, struct holder *h, const struct certificate_order *order,
                 struct error *err)
{
    struct issued found;
    if (issued_read(order->certificate, &found, err) < 0)
        return -1;
    const struct issued *recorded = map_get(&d->by_serial, found.serial);
    if (!recorded)
        return error_set(err, "%s is not from the authority in %s/ca", order->certificate, d->out->folder);
    if (!file_exists(order->key))
        return error_set(err, "%s is gone", order->key);
    h->revoked = recorded->revoked;
    if (h->revoked)
        VEC_PUSH(&d->out->warnings, alloc_printf("%s is revoked, and left out; take it out of the inventory, "
                                                 "or give it a new key with --rekey %s",
                                                 identity_describe(&h->who).text, as_typed(&h->who).text));
    return !h->revoked && ((found.expires_s - time(NULL)) * SECOND_MS < d->out->renew_within_ms ||
                           (h->https && !names_machine(order->certificate, machine_of(h))));
}

/* Without its certificate, nothing says whether a key is one that was revoked. */
static int check_bare_key(const struct certifier *d, const struct certificate_order *order, struct error *err)
{
    VEC_EACH (c, &d->record)
        if (c->revoked && identity_equal(&c->who, &order->who))
            return error_set(err, "%s is gone, and its key may be a revoked one", order->certificate);
    return 1;
}

static int certify(struct certifier *d, struct holder *h, struct error *err)
{
    struct path certificate = holder_file(d->out->folder, h, "crt"),
                key = holder_file(d->out->folder, h, "key");
    struct certificate_order order = {
        h->who, certificate.text, key.text, d->out->lifetime_ms, file_exists(key.text), FILE_SYNCED, NULL};
    bool had = file_exists(certificate.text);
    int due = had ? judge(d, h, &order, err) : order.renew ? check_bare_key(d, &order, err) : 1;
    if (due < 0)
        return error_set(err, "%s; restore it, or make a new one with --rekey %s", err->text,
                         as_typed(&h->who).text);
    if (!due)
        return 0;
    ++*(had ? &d->out->renewed : &d->out->issued);
    if (folder_make(path_of("%s/%s", d->out->folder, h->place).text, 0700, err) < 0)
        return -1;
    SCOPED(buf_free) struct buf addresses = {0};
    int result = h->https ? add_server_address(machine_of(h), &addresses, err) : 0;
    order.addresses = addresses.data;
    return result < 0 ? -1 : authority_issue(d->ca, &order, &(struct issued){0}, err);
}

static int copy_file(const char *from, const char *to, mode_t mode, struct error *err)
{
    SCOPED(buf_free) struct buf text = {0}, old = {0};
    if (file_read(from, MIB, &text, err) < 0)
        return -1;
    bool same = file_read(to, MIB, &old, err) == 0 && text_equal(buf_text(&old), buf_text(&text));
    return same ? 0 : file_write(to, text.data, text.size, mode, FILE_SYNCED, err);
}

/* It is the site's and not a machine's, so that those who have joined outlast a change of schedulers. */
static int provide_issuer(struct certifier *d, const struct holder *h, struct error *err)
{
    struct path folder = path_of("%s/issuers", d->out->folder),
                certificate = path_of("%s/%s.crt", folder.text, h->who.site),
                key = path_of("%s/%s.key", folder.text, h->who.site);
    struct issued found = {0};
    bool had = file_exists(certificate.text);
    if (had && issued_read(certificate.text, &found, err) < 0)
        return -1;
    const struct issued *recorded = had ? map_get(&d->by_serial, found.serial) : NULL;
    bool revoked = recorded && recorded->revoked;
    if (revoked && (unlink(key.text) < 0 || unlink(certificate.text) < 0))
        return error_set(err, "cannot remove the revoked %s: %s", certificate.text, strerror(errno));
    /* What it signs can last no longer than it does, so it is renewed a year ahead. */
    bool due = !had || revoked || (found.expires_s - time(NULL)) * SECOND_MS < 365 * DAY_MS;
    struct certificate_order order = {h->who,          certificate.text, key.text, 3650 * DAY_MS,
                                      had && !revoked, FILE_SYNCED,      NULL};
    if (due && (folder_make(folder.text, 0700, err) < 0 || site_issuer_make(d->ca, &order, &found, err) < 0))
        return -1;
    if (copy_file(key.text, holder_file(d->out->folder, h, "issuer.key").text, 0600, err) < 0)
        return -1;
    return copy_file(certificate.text, holder_file(d->out->folder, h, "issuer.crt").text, 0644, err);
}

static int certify_all(struct certifier *d, struct error *err)
{
    if (authority_list(d->ca, &d->record, err) < 0)
        return -1;
    VEC_EACH (c, &d->record)
        map_put(&d->by_serial, c->serial, c);
    if (review_removed(d, "machines", err) < 0 || review_removed(d, "people", err) < 0)
        return -1;
    VEC_EACH (who, &d->out->rekey)
        if (rekey(d, who, err) < 0)
            return -1;
    VEC_EACH (h, &d->holder_table->holders) {
        if (certify(d, *h, err) < 0 || ((*h)->issues && provide_issuer(d, *h, err) < 0))
            return -1;
        if (!(*h)->issues && (*h)->who.role == ROLE_SCHEDULER &&
            file_exists(path_of("%s/issuers/%s.key", d->out->folder, (*h)->who.site).text)) {
            unlink(holder_file(d->out->folder, *h, "issuer.key").text);
            unlink(holder_file(d->out->folder, *h, "issuer.crt").text);
        }
    }
    return 0;
}

int output_certify(struct output *o, struct holder_table *r, struct error *err)
{
    VEC_EACH (who, &o->rekey)
        if (!holder_table_find(r, who))
            return error_set(err, "--rekey: the inventory has no %s", identity_describe(who).text);
    if (ensure_authority(o->folder, err) < 0)
        return -1;
    struct certifier d = {o, r, .ca = authority_open(path_of("%s/ca", o->folder).text, true, err)};
    int result = d.ca ? certify_all(&d, err) : -1;
    authority_close(d.ca);
    VEC_FREE(&d.record);
    map_free(&d.by_serial);
    return result;
}
