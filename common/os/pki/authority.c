/* Making, adopting and opening an authority's folder. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/os/pki/internal.h"

static struct issuer *lock_folder(const char *folder, struct error *err)
{
    struct issuer *ca = alloc_array(1, sizeof *ca);
    ca->folder = alloc_string(folder);
    ca->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (ca->lock >= 0 && flock(ca->lock, LOCK_EX) == 0)
        return ca;
    error_format(err, "cannot open the authority %s: %s%s", folder, strerror(errno),
                 errno == ENOENT ? "; 'ogive pki init' makes one" : "");
    authority_close(ca);
    return NULL;
}

void authority_close(struct issuer *ca)
{
    if (!ca)
        return;
    if (ca->lock >= 0)
        close(ca->lock);
    certificates_free(ca->chain);
    EVP_PKEY_free(ca->key);
    free(ca->folder);
    free(ca);
}

/* With `key` NULL, only the certificate. */
static int load(struct issuer *ca, const char *certificate, const char *key, struct error *err)
{
    ca->chain = certificates_read(certificate, err);
    if (!ca->chain)
        return -1;
    ca->certificate = sk_X509_value(ca->chain, 0);
    if (!X509_check_ca(ca->certificate))
        return error_set(err, "%s is not the certificate of an authority", certificate);
    if (!key)
        return 0;
    if (X509_cmp_current_time(X509_get0_notAfter(ca->certificate)) <= 0)
        return error_set(err, "%s has expired", certificate);
    ca->key = pem_read_key(key, err);
    if (!ca->key)
        return -1;
    if (!X509_check_private_key(ca->certificate, ca->key))
        return error_set(err, "%s is not the key of the first certificate in %s", key, certificate);
    return 0;
}

static int load_own(struct issuer *ca, bool to_sign, struct error *err)
{
    SCOPED_FREE char *certificate = alloc_printf("%s/ca.crt", ca->folder),
                     *key = alloc_printf("%s/ca.key", ca->folder);
    return load(ca, certificate, to_sign ? key : NULL, err);
}

struct issuer *authority_open(const char *folder, bool to_sign, struct error *err)
{
    struct issuer *ca = lock_folder(folder, err);
    if (ca && load_own(ca, to_sign, err) == 0)
        return ca;
    authority_close(ca);
    return NULL;
}

static struct issuer *claim_folder(const char *folder, struct error *err)
{
    struct issuer *ca = folder_make(folder, 0700, err) < 0 ? NULL : lock_folder(folder, err);
    static const char *const files[] = {"ca.key", "ca.crt", "ca.crl"};
    for (size_t i = 0; ca && i < LENGTH(files); i++) {
        if (fstatat(ca->lock, files[i], &(struct stat){0}, AT_SYMLINK_NOFOLLOW) == 0) {
            error_format(err, "%s/%s exists, and an authority is never replaced", folder, files[i]);
            authority_close(ca);
            return NULL;
        }
    }
    return ca;
}

static int write_root(struct issuer *ca, const char *name, int64_t lifetime_ms, struct error *err)
{
    ca->key = key_generate(err);
    ca->certificate = ca->key ? certificate_for_root(name, ca->key, lifetime_ms, err) : NULL;
    if (!ca->certificate)
        return -1;
    ca->chain = sk_X509_new_null();
    sk_X509_push(ca->chain, ca->certificate);
    SCOPED_FREE char *certificate = alloc_printf("%s/ca.crt", ca->folder),
                     *key = alloc_printf("%s/ca.key", ca->folder);
    bool failed = pem_write_key(key, ca->key, FILE_SYNCED, err) < 0 ||
                  pem_write_chain(certificate, ca->certificate, NULL, FILE_SYNCED, err) < 0;
    return failed ? -1 : 0;
}

int authority_create(const char *folder, const char *name, int64_t lifetime_ms, struct error *err)
{
    struct issuer *ca = claim_folder(folder, err);
    bool failed = !ca || write_root(ca, name, lifetime_ms, err) < 0 || registry_start(ca, err) < 0;
    authority_close(ca);
    return failed ? -1 : 0;
}

static int link_to(const struct issuer *ca, const char *name, const char *path, struct error *err)
{
    SCOPED_FREE char *target = realpath(path, NULL);
    int result = 0;
    if (!target || symlinkat(target, ca->lock, name) < 0)
        result = error_set(err, "cannot link %s/%s to %s: %s", ca->folder, name, path, strerror(errno));
    return result;
}

int authority_adopt(const char *folder, const char *certificate, const char *key, struct error *err)
{
    /* Checked before the folder is made. */
    struct issuer given = {0};
    struct issuer *ca = load(&given, certificate, key, err) < 0 ? NULL : claim_folder(folder, err);
    given.folder = ca ? ca->folder : NULL;
    bool failed = !ca || link_to(ca, "ca.key", key, err) < 0 || link_to(ca, "ca.crt", certificate, err) < 0 ||
                  registry_start(&given, err) < 0;
    certificates_free(given.chain);
    EVP_PKEY_free(given.key);
    authority_close(ca);
    return failed ? -1 : 0;
}

int authority_create_whole(const char *folder, const char *name, struct error *err)
{
    SCOPED_FREE char *draft = alloc_printf("%s.XXXXXX", folder);
    if (mkdtemp(draft) && authority_create(draft, name, 3650 * DAY_MS, err) < 0)
        return -1;
    return rename(draft, folder) < 0 ? error_set(err, "cannot make %s: %s", folder, strerror(errno)) : 0;
}
