/* ogive pki: a certificate authority for daemons and people. */
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "client/commands/commands.h"
#include "common/api/json.h"
#include "common/os/args.h"
#include "common/os/pki/site_issuer.h"
#include "common/os/table.h"

static struct option folder_option(const char **folder)
{
    return (struct option){
        "--dir", "DIR", parse_text, folder, .help = "The authority's folder", .fallback = "ogive-ca"};
}

int parse_identity(const char *text, void *out, struct error *err)
{
    static const char scheme[] = "ogive://";
    const char *path = strncmp(text, scheme, strlen(scheme)) == 0 ? text + strlen(scheme) : text;
    if (strchr(path, '/') == strrchr(path, '/'))
        return error_set(err, "'%s' is not like a/host/n1 or a/user/ada", text);
    SCOPED_FREE char *uri = alloc_printf("%s%s", scheme, path);
    return identity_from_uri(uri, out, err);
}

static int64_t seconds_left(const struct issued *c)
{
    return GREATER(c->expires_s - time(NULL), 0);
}

static const char *state_of(const struct issued *c)
{
    return c->revoked ? "revoked" : seconds_left(c) ? "valid" : "expired";
}

static struct phrase expiry_of(const struct issued *c)
{
    return format_stamp(c->expires_s * SECOND_MS);
}

static const char *role_of(const struct issued *c)
{
    return c->who.role == ROLE_ISSUER ? "issuer" : role_name(c->who.role);
}

static json_t *json_of(const struct issued *c)
{
    return json_pack("{ss ss ss ss ss ss sI}", "site", c->who.site, "role", role_of(c), "name", c->who.name,
                     "serial", c->serial, "state", state_of(c), "expires", expiry_of(c).text, "seconds_left",
                     (json_int_t)seconds_left(c));
}

static void print_certificates(const issued_list *list, bool json)
{
    if (json) {
        json_t *rows = JSON_OF_VEC(list, json_of);
        json_print(json_pack("{so}", "certificates", rows));
        return;
    }
    struct table t = table_start("SITE ROLE NAME STATE EXPIRES SERIAL");
    VEC_EACH (c, list) {
        TABLE_ADD_TEXTS(&t, c->who.site, role_of(c), c->who.name, state_of(c));
        table_colour(&t, c->revoked || !seconds_left(c) ? COLOUR_BAD : COLOUR_GOOD);
        TABLE_ADD_TEXTS(&t, expiry_of(c).text, c->serial);
    }
    table_print(&t);
}

/* Adds the path as `key`, and frees it. */
static void add_path(json_t *object, const char *key, char *path)
{
    text_make_plain(path);
    json_object_set_new(object, key, json_string(path));
    free(path);
}

static int pki_init(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive pki init",
        .summary = "Makes a certificate authority, or sets up a folder to sign with one that you have.",
        .examples = "  ogive pki init --dir ogive-ca\n"
                    "  ogive pki init --dir ogive-ca --certificate intermediate.pem --key intermediate.key\n",
    };
    const char *folder = NULL, *certificate = NULL, *key = NULL;
    char name[NAME_SIZE] = "";
    int64_t lifetime_ms = 0;
    bool json = false;
    const struct option options[] = {
        folder_option(&folder),
        {"--name", "NAME", parse_name, name, .help = "The name of a new authority", .fallback = "ogive-ca"},
        {"--for", "DURATION", parse_period, &lifetime_ms, .help = "Its lifetime", .fallback = "3650d"},
        {"--certificate", "FILE", parse_text, &certificate,
         .help = "Use this existing root or intermediate, which any above it may follow"},
        {"--key", "FILE", parse_text, &key, .help = "Its private key, which is linked to and not copied"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    if (!certificate != !key)
        return complain(STATUS_USAGE, "--certificate and --key go together");
    struct error err;
    if ((key ? authority_adopt(folder, certificate, key, &err)
             : authority_create(folder, name, lifetime_ms, &err)) < 0)
        return complain(STATUS_USAGE, "%s", err.text);
    if (json) {
        json_t *result = json_object();
        add_path(result, "certificate", alloc_printf("%s/ca.crt", folder));
        add_path(result, "crl", alloc_printf("%s/ca.crl", folder));
        json_print(result);
    } else {
        printf("The authority in %s is ready. Every daemon and client needs %s as tls.ca, and ca.crl as "
               "tls.crl.\n"
               "Next: ogive pki issue --dir %s SITE/ROLE/NAME\n",
               folder, key ? "its root certificate" : "ca.crt", folder);
    }
    return STATUS_DONE;
}

static int issue(const char *folder, const struct certificate_order *order, bool json)
{
    struct error err;
    struct issued made;
    struct issuer *ca = authority_open(folder, true, &err);
    bool failed = !ca || (order->who.role == ROLE_ISSUER ? site_issuer_make
                                                         : authority_issue)(ca, order, &made, &err) < 0;
    authority_close(ca);
    if (failed)
        return complain(STATUS_USAGE, "%s", err.text);
    if (json) {
        json_t *result = json_of(&made);
        add_path(result, "certificate", alloc_string(order->certificate));
        add_path(result, "key", alloc_string(order->key));
        json_print(result);
    } else {
        printf("%s %s until %s: %s, with the key %s\n", order->renew ? "Renewed" : "Issued",
               (made.who.role == ROLE_ISSUER ? phrase_of("the issuer of site %s", made.who.site)
                                             : identity_uri(&made.who))
                   .text,
               expiry_of(&made).text, order->certificate, order->key);
    }
    return STATUS_DONE;
}

static int pki_issue(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive pki issue",
        .summary = "Makes a key and a certificate for a daemon or a person. It never replaces a key.",
        .examples = "  ogive pki issue a/host/n1 --out n1\n"
                    "  ogive pki issue a/user/ada --out ada --for 90d --renew\n",
    };
    const char *folder = NULL, *stem = NULL;
    struct certificate_order order = {.sync = FILE_SYNCED};
    SCOPED(buf_free) struct buf addresses = {0};
    bool json = false;
    const struct option options[] = {
        {"SITE/ROLE/NAME", .parse = parse_identity, .out = &order.who, .required = true,
         .help = "ROLE is host, gateway, scheduler, viewer, user or admin"},
        folder_option(&folder),
        {"--out", "STEM", parse_text, &stem, .help = "Write STEM.crt and STEM.key (default SITE-ROLE-NAME)"},
        {"--for", "DURATION", parse_period, &order.lifetime_ms, .help = "Its lifetime", .fallback = "365d"},
        {"--address", "HOST", add_server_address, &addresses,
         "A name or IP address at which it will serve HTTPS. May be repeated", .repeats = true},
        {"--renew", .out = &order.renew, .help = "Keep STEM.key, and replace STEM.crt"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    order.addresses = addresses.data;
    struct phrase usual = phrase_of("%s-%s-%s", order.who.site, role_name(order.who.role), order.who.name);
    SCOPED_FREE char *certificate = alloc_printf("%s.crt", stem ? stem : usual.text);
    SCOPED_FREE char *key = alloc_printf("%s.key", stem ? stem : usual.text);
    order.certificate = certificate;
    order.key = key;
    return issue(folder, &order, json);
}

static int pki_issuer(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive pki issuer",
        .summary =
            "Makes an intermediate that can vouch for one site only. With it as issuer.certificate and\n"
            "issuer.key, a scheduler takes invitations, renews and revokes, and the root can stay offline.",
        .examples = "  ogive pki issuer a --out snschedd.issuer\n",
    };
    const char *folder = NULL, *stem = NULL;
    struct certificate_order order = {.who.role = ROLE_ISSUER, .sync = FILE_SYNCED};
    bool json = false;
    const struct option options[] = {
        {"SITE", .parse = parse_name, .out = order.who.site, .required = true, .help = "The site"},
        folder_option(&folder),
        {"--out", "STEM", parse_text, &stem, "Write STEM.crt and STEM.key", .fallback = "snschedd.issuer"},
        {"--for", "DURATION", parse_period, &order.lifetime_ms, .help = "Its lifetime", .fallback = "3650d"},
        {"--renew", .out = &order.renew, .help = "Keep STEM.key, and replace STEM.crt"},
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    args_take(&usage, options, argc, argv);
    SCOPED_FREE char *certificate = alloc_printf("%s.crt", stem), *key = alloc_printf("%s.key", stem);
    order.certificate = certificate;
    order.key = key;
    return issue(folder, &order, json);
}

/* Leaves in `list` the certificates that `which` names, as an identity or a serial number. */
static int choose(issued_list *list, const char *which, struct error *err)
{
    struct identity who = {0};
    if (strchr(which, '/') && parse_identity(which, &who, err) < 0)
        return -1;
    size_t kept = 0;
    VEC_EACH (c, list)
        if (identity_equal(&c->who, &who) || strcasecmp(c->serial, which) == 0)
            list->items[kept++] = *c;
    list->n = kept;
    return kept ? 0 : error_set(err, "no certificate was issued as '%s'; see 'ogive pki list'", which);
}

static int pki_revoke(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive pki revoke",
        .summary =
            "Adds certificates to the authority's ca.crl. A daemon heeds it as tls.crl, after a SIGHUP.",
        .examples = "  ogive pki revoke a/host/n1\n",
    };
    const char *folder = NULL, *which = "";
    bool json = false;
    const struct option options[] = {
        {"WHICH", .parse = parse_text, .out = &which, .required = true,
         .help = "SITE/ROLE/NAME for all of its certificates, or the serial number of one"},
        folder_option(&folder),
        {"--json", .out = &json, .help = "Print JSON"},
        {0},
    };
    int status = STATUS_DONE;
    args_take(&usage, options, argc, argv);
    struct error err;
    SCOPED(vec_free) issued_list list = {0};
    struct issuer *ca = authority_open(folder, true, &err);
    if (!ca || authority_list(ca, &list, &err) < 0 || choose(&list, which, &err) < 0) {
        status = complain(STATUS_USAGE, "%s", err.text);
    } else if (authority_revoke(ca, &list, &err) < 0) {
        status = complain(STATUS_FAILED, "%s", err.text);
    } else {
        VEC_EACH (c, &list)
            c->revoked = true;
        print_certificates(&list, json);
        if (!json)
            printf("\nCopy %s/ca.crl to each daemon's tls.crl, and send the daemon SIGHUP.\n", folder);
    }
    authority_close(ca);
    return status;
}

static int pki_list(int argc, char **argv)
{
    static const struct usage usage = {.command = "ogive pki list",
                                       .summary = "Shows every certificate that the authority has issued."};
    const char *folder = NULL;
    bool json = false;
    const struct option options[] = {
        folder_option(&folder), {"--json", .out = &json, .help = "Print JSON"}, {0}};
    int status = STATUS_DONE;
    args_take(&usage, options, argc, argv);
    struct error err;
    SCOPED(vec_free) issued_list list = {0};
    struct issuer *ca = authority_open(folder, false, &err);
    if (!ca || authority_list(ca, &list, &err) < 0)
        status = complain(STATUS_USAGE, "%s", err.text);
    else
        print_certificates(&list, json);
    authority_close(ca);
    return status;
}

int command_pki(int argc, char **argv)
{
    static const struct usage usage = {
        .command = "ogive pki",
        .summary = "Issues the certificates by which daemons and people know each other.",
        .examples = "  ogive pki init\n  ogive pki issue a/gateway/gw1\n",
    };
    static const struct command commands[] = {
        {"init", pki_init, "Make an authority, or use an existing one"},
        {"issue", pki_issue, "Issue or renew a certificate"},
        {"issuer", pki_issuer, "Let a site's scheduler sign for that site"},
        {"revoke", pki_revoke, "Revoke certificates"},
        {"list", pki_list, "Show what has been issued"},
        {0},
    };
    return args_dispatch(&usage, commands, argc, argv);
}
