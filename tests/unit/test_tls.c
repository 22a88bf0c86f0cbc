/* Who is believed: on a link, and in a signed message. Every case is put to both. */
#include <openssl/err.h>
#include <sys/stat.h>
#include <time.h>

#include "common/daemon/shell/signer.h"
#include "tests/support/papers.h"

#define GATEWAY "URI:ogive://a/gateway/g"

static int load(const char *stem, const char *trust, struct tls **out, struct error *err)
{
    struct config file;
    struct tls_settings settings = {0};
    char *text = alloc_printf("tls: {certificate: %s.crt, key: %s.key, %s}", stem, stem, trust);
    assert_int_equal(config_parse(&file, "x.yaml", text, tls_keys, &settings, err), 0);
    int result = tls_load(&settings, &file, out, err);
    config_free(&file);
    free(text);
    return result;
}

static struct tls *loaded(const char *stem, const char *trust)
{
    struct tls *t;
    struct error err;
    assert_works(load(stem, trust, &t, &err));
    return t;
}

/* A root called "ca", and the scheduler "judge" under it. */
static int enter(void **state)
{
    int result = scratch_enter(state);
    papers_make((struct papers){"ca", .issuer = NULL});
    papers_make((struct papers){"judge", "ca", .names = "URI:ogive://a/scheduler/s"});
    return result;
}

/* Returns whether the server took the client. */
static int shake(struct tls_session *client, struct tls_session *server, struct error *err)
{
    BIO *ends[2];
    assert_true(BIO_new_bio_pair(&ends[0], 0, &ends[1], 0));
    SSL_set_bio(client->ssl, ends[0], ends[0]);
    SSL_set_bio(server->ssl, ends[1], ends[1]);
    int result = 0;
    for (int flight = 0; flight < 2; flight++) {
        SSL_do_handshake(client->ssl);
        ERR_clear_error();
        result = SSL_do_handshake(server->ssl);
        if (result <= 0 && SSL_get_error(server->ssl, result) != SSL_ERROR_WANT_READ)
            break;
    }
    return result == 1 ? 0 : tls_session_explain(server, result, err);
}

static struct envelope sealed_by(const struct tls *t, const struct identity *who)
{
    struct envelope e = {0};
    struct signer *signer = signer_create(t, who);
    envelope_seal(&e, &(struct message){.bye = &(struct bye){"words"}}, signer);
    signer_destroy(signer);
    return e;
}

/* `verdict` is the identity that a judge with this trust takes the holder for, or a part of its refusal. */
static void assert_judged(const char *stem, const char *trust, const char *verdict)
{
    struct tls *holder = loaded(stem, "ca: ca.crt"), *judge = loaded("judge", trust);
    struct tls_session *client = tls_session_create(holder, true), *server = tls_session_create(judge, false);
    struct signer *signer = signer_create(judge, &judge->self);
    struct envelope e = sealed_by(holder, &holder->self);
    struct error err;
    struct identity who;
    bool believed = strstr(verdict, "ogive://") == verdict;
    assert_int_equal(shake(client, server, &err), believed ? 0 : -1);
    assert_contains(believed ? identity_uri(&server->peer).text : err.text, verdict);
    for (int again = 0; again < 2; again++) {
        assert_int_equal(signer->verify(signer->context, &e.sealed, &who, &err), believed ? 0 : -1);
        assert_contains(believed ? identity_uri(&who).text : err.text, verdict);
    }
    if (believed)
        assert_true(identity_equal(&client->peer, &judge->self));
    envelope_free(&e);
    signer_destroy(signer);
    tls_session_destroy(client);
    tls_session_destroy(server);
    tls_destroy(holder);
    tls_destroy(judge);
}

TEST(takes_every_kind_of_key)
{
    static const char *const kinds[] = {NULL, "RSA", "ED25519"};
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        papers_make((struct papers){"g", "ca", "DNS:g.example,URI:spiffe://x/y," GATEWAY, .key = kinds[i]});
        assert_judged("g", "ca: ca.crt", "ogive://a/gateway/g");
    }
}

TEST(trusts_another_ca_only_for_its_sites)
{
    papers_make((struct papers){"other", .issuer = NULL});
    papers_make((struct papers){"theirs", "other", .names = "URI:ogive://b/scheduler/s"});
    papers_make((struct papers){"ours", "other", .names = GATEWAY});
    const char *trust = "ca: ca.crt, peers: [{ca: other.crt, sites: [b, c]}]";
    assert_judged("theirs", "ca: ca.crt", "not from a CA that is trusted for site b");
    assert_judged("theirs", trust, "ogive://b/scheduler/s");
    assert_judged("ours", trust, "not from a CA that is trusted for site a");
    papers_revoke("other", "theirs");
    assert_judged("theirs", "ca: ca.crt, peers: {ca: other.crt, sites: b, crl: other.crl}", "it is revoked");
}

TEST(follows_intermediates_and_their_revocation)
{
    papers_make((struct papers){"middle", .issuer = "ca"});
    papers_make((struct papers){"g", "middle", .names = GATEWAY});
    assert_judged("g", "ca: ca.crt", "ogive://a/gateway/g");
    assert_judged("g", "ca: middle.crt", "ogive://a/gateway/g");
    papers_revoke("middle", "g");
    assert_judged("g", "ca: ca.crt, crl: middle.crl", "gateway a/g: it is revoked");
    papers_revoke("ca", "middle");
    assert_judged("g", "ca: ca.crt, crl: ca.crl", "its CA: it is revoked");
    assert_judged("judge", "ca: ca.crt, crl: ca.crl", "ogive://a/scheduler/s");
}

TEST(refuses_what_a_certificate_was_not_issued_for)
{
    papers_make((struct papers){"g", "judge", .names = GATEWAY});
    assert_judged("g", "ca: ca.crt", "the certificate of gateway a/g: ");
    papers_make((struct papers){"g", "ca", GATEWAY, .usage = "clientAuth"});
    assert_judged("g", "ca: ca.crt", "lacks the serverAuth usage");
    papers_make((struct papers){"g", "ca", GATEWAY, .usage = "serverAuth"});
    assert_judged("g", "ca: ca.crt", "lacks the clientAuth usage");
    papers_make((struct papers){"old", "ca", .seconds = -60});
    papers_make((struct papers){"g", "old", .names = GATEWAY});
    assert_judged("g", "ca: ca.crt", "its CA: it expired on");
}

TEST(says_which_file_is_wrong_and_how)
{
    static const char *const names[][2] = {
        {"DNS:g.example", "alternative names, not 0"},
        {GATEWAY ",URI:ogive://a/admin/root", "alternative names, not 2"},
        {"URI:ogive://a/king/g", "'king' is not a role"},
    };
    struct tls *t;
    struct error err;
    for (size_t i = 0; i < LENGTH(names); i++) {
        papers_make((struct papers){"g", "ca", .names = names[i][0]});
        assert_fails(load("g", "ca: ca.crt", &t, &err), names[i][1]);
    }
    papers_make((struct papers){"g", "ca", GATEWAY, .seconds = -60});
    assert_fails(load("g", "ca: ca.crt", &t, &err), "x.yaml:1: tls.certificate: g.crt: it expired on");
    assert_fails(load("judge", "ca: ca.key", &t, &err), "tls.ca: ca.key holds no certificate");
    assert_fails(load("judge", "ca: judge.crt", &t, &err), "not that of a CA");
    assert_fails(load("judge", "crl: ca.crl", &t, &err), "tls.ca: it is missing");
    papers_revoke("ca", "g");
    papers_make((struct papers){"ca", .issuer = NULL});
    assert_fails(load("judge", "ca: ca.crt, crl: ca.crl", &t, &err), "tls.crl: ca.crl is not signed by");
    assert_int_equal(rename("g.key", "judge.key"), 0);
    assert_fails(load("judge", "ca: ca.crt", &t, &err), "judge.key is not the key of judge.crt");
    assert_int_equal(chmod("judge.key", 0640), 0);
    assert_fails(load("judge", "ca: ca.crt", &t, &err), "chmod 600 judge.key");
}

TEST(judges_an_open_link_again_by_new_lists)
{
    papers_make((struct papers){"g", "ca", .names = GATEWAY});
    papers_revoke("ca", "g");
    struct tls *g = loaded("g", "ca: ca.crt"), *before = loaded("judge", "ca: ca.crt"),
               *after = loaded("judge", "ca: ca.crt, crl: ca.crl");
    struct tls_session *client = tls_session_create(g, true), *server = tls_session_create(before, false);
    struct error err;
    assert_works(shake(client, server, &err));
    tls_destroy(before);
    assert_works(tls_session_recheck(client, after, &err));
    assert_fails(tls_session_recheck(server, after, &err), "it is revoked");
    tls_session_destroy(client);
    tls_session_destroy(server);
    tls_destroy(g);
    tls_destroy(after);
}

TEST(a_signature_binds_its_payload_and_its_signer)
{
    papers_make((struct papers){"g", "ca", .names = GATEWAY});
    struct tls *g = loaded("g", "ca: ca.crt"), *judge = loaded("judge", "ca: ca.crt");
    struct signer *signer = signer_create(judge, &judge->self);
    struct envelope e = sealed_by(g, &g->self), own = sealed_by(judge, &judge->self),
                    plain = sealed_by(NULL, &g->self);
    struct sealed forms[] = {e.sealed, e.sealed, e.sealed, e.sealed, e.sealed, plain.sealed};
    forms[0].payload.size--;
    forms[1].signature = own.sealed.signature;
    forms[2].certificates = own.sealed.certificates;
    forms[3].certificates.size--;
    forms[4].certificates = (struct bytes){0};
    struct identity who;
    struct error err;
    assert_works(signer->verify(signer->context, &e.sealed, &who, &err));
    for (size_t i = 0; i < LENGTH(forms); i++)
        assert_fails(signer->verify(signer->context, &forms[i], &who, &err), "sign");
    signer_destroy(signer);

    signer = signer_create(NULL, &judge->self);
    assert_works(signer->verify(signer->context, &plain.sealed, &who, &err));
    assert_true(identity_equal(&who, &g->self));
    signer_destroy(signer);
    envelope_free(&e);
    envelope_free(&own);
    envelope_free(&plain);
    tls_destroy(g);
    tls_destroy(judge);
}

TEST(a_cached_certificate_still_expires)
{
    papers_make((struct papers){"g", "ca", GATEWAY, .seconds = 3});
    struct tls *g = loaded("g", "ca: ca.crt");
    struct signer *signer = signer_create(g, &g->self);
    struct envelope e = sealed_by(g, &g->self);
    struct identity who;
    struct error err;
    assert_works(signer->verify(signer->context, &e.sealed, &who, &err));
    while (certificate_seconds_to(X509_get0_notAfter(sk_X509_value(g->chain, 0))) >= 0)
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    assert_fails(signer->verify(signer->context, &e.sealed, &who, &err), "it expired on");
    envelope_free(&e);
    signer_destroy(signer);
    tls_destroy(g);
}

#define tls_test(name) cmocka_unit_test_setup_teardown(name, enter, scratch_leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        tls_test(takes_every_kind_of_key),
        tls_test(trusts_another_ca_only_for_its_sites),
        tls_test(follows_intermediates_and_their_revocation),
        tls_test(refuses_what_a_certificate_was_not_issued_for),
        tls_test(says_which_file_is_wrong_and_how),
        tls_test(judges_an_open_link_again_by_new_lists),
        tls_test(a_signature_binds_its_payload_and_its_signer),
        tls_test(a_cached_certificate_still_expires),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
