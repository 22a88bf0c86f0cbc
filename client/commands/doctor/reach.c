/* Checks the addresses that a config dials. The doctor reads each peer's hello and sends none, so a running
 * daemon keeps its link. */
#include <stdlib.h>

#include "client/commands/doctor/checks.h"
#include "client/commands/shared/ask.h"
#include "common/api/host/alerts_json.h"
#include "common/os/clock.h"
#include "common/os/connection.h"

#define CHECK "reach"

enum { PATIENCE_MS = 10000, SKEW_MOST_MS = 2000 };

struct peer_probe {
    struct phrase address;
    struct identity peer;
    struct phrase software;
    bool has_clock, revoked;
    int64_t ahead_ms;   /* A lower bound, which is 0 if the clocks may agree. */
    const char *advice; /* NULL if it went well. */
    struct error why;
};

static int take_hello(struct peer_probe *v, const struct packet *packet, int64_t from_ms)
{
    const struct hello *hello = packet->m.hello;
    if (packet->m.bye)
        return error_set(&v->why, "it says: %s", packet->m.bye->reason);
    if (!hello)
        return error_set(&v->why, "it did not start with a hello");
    int64_t theirs_ms = (int64_t)LESSER(hello->wall_ms, INT64_MAX / 2), to_ms = clock_wall_ms();
    v->peer = hello->self;
    v->software = phrase_of("%s", hello->software);
    v->has_clock = theirs_ms;
    v->ahead_ms = theirs_ms > to_ms ? theirs_ms - to_ms : LESSER(theirs_ms - from_ms, 0);
    return 0;
}

static int check_peer(struct peer_probe *v, const struct checked_config *p)
{
    enum role wanted = p->role == ROLE_HOST ? ROLE_GATEWAY : ROLE_SCHEDULER;
    bool of_own_site = p->role == ROLE_HOST || p->role == ROLE_GATEWAY;
    if (v->peer.role == wanted && (!of_own_site || text_equal(v->peer.site, p->site)))
        return 0;
    return error_set(&v->why, "it is the %s, not a %s%s%s", identity_describe(&v->peer).text,
                     role_name(wanted), of_own_site ? " of site " : "", of_own_site ? p->site : "");
}

static bool takes_connections(const struct address *to, int64_t deadline_ms)
{
    struct connection *c = connection_open(to, NULL, deadline_ms, &(struct error){0});
    bool taken = c;
    connection_close(c);
    return taken;
}

static struct peer_probe peer_probe(const struct checked_config *p, const struct address *to)
{
    struct peer_probe v = {.address = address_format(to)};
    int64_t from_ms = clock_wall_ms(), deadline_ms = clock_boot_ms() + PATIENCE_MS;
    struct connection *c = connection_open(to, p->tls, deadline_ms, &v.why);
    SCOPED_PACKET struct packet *packet = c ? connection_receive(c, deadline_ms, &v.why) : NULL;
    if (!c && !takes_connections(to, deadline_ms))
        v.advice = "check the address, that the daemon runs there, and that no firewall blocks its port";
    else if (!packet && text_equal(v.why.text, TLS_SAYS_REVOKED))
        v.revoked = true;
    else if (!packet)
        v.advice = "run 'ogive doctor' there too: both ends must trust each other's CA, with the same ca.crl";
    else if (take_hello(&v, packet, from_ms) < 0 || check_peer(&v, p) < 0)
        v.advice = "correct the address, the port or the site in the config";
    if (v.revoked)
        v.advice =
            "ask an admin of the site for a new invitation, or for 'ogive init --rekey' if it takes none";
    connection_close(c);
    return v;
}

static void check_clocks(struct findings *f, const struct peer_probe *peer_probes, size_t n)
{
    size_t agreeing = 0;
    for (const struct peer_probe *v = peer_probes; v < peer_probes + n; v++) {
        if (v->advice || !v->has_clock)
            continue;
        if (llabs(v->ahead_ms) <= SKEW_MOST_MS)
            agreeing++;
        else
            found_trouble(
                f, "clock", GRADE_WARNING,
                "run NTP on both; a wrong clock skews logs, certificates' dates, and history across a reboot",
                "that of %s is %s %s this machine's", v->address.text,
                format_duration(llabs(v->ahead_ms)).text, v->ahead_ms > 0 ? "ahead of" : "behind");
    }
    if (agreeing)
        found_well(f, "clock", "within %s of %zu daemon%s", format_duration(SKEW_MOST_MS).text, agreeing,
                   plural(agreeing));
}

bool check_reach(struct findings *f, const struct checked_config *p)
{
    size_t n = p->dial.n + p->parents.n;
    SCOPED_FREE struct peer_probe *peer_probes = alloc_array(n, sizeof *peer_probes);
    bool any = false;
    for (size_t i = 0; i < n; i++) {
        peer_probes[i] = peer_probe(p, i < p->dial.n ? &p->dial.items[i] : &p->parents.items[i - p->dial.n]);
        any |= !peer_probes[i].advice;
    }
    /* One address is enough to work, and a scheduler serves its own site with none. */
    enum grade grade = any || p->role == ROLE_SCHEDULER ? GRADE_WARNING : GRADE_FAILED;
    for (const struct peer_probe *v = peer_probes; v < peer_probes + n; v++) {
        if (v->revoked)
            found_trouble(f, CHECK, GRADE_FAILED, v->advice, "%s has been revoked, says %s",
                          identity_describe(&p->tls->self).text, v->address.text);
        else if (v->advice)
            found_trouble(f, CHECK, grade, v->advice, "%s: %s", v->address.text, v->why.text);
        else
            found_well(f, CHECK, "%s is the %s, version %s", v->address.text,
                       identity_describe(&v->peer).text, v->software.text);
    }
    check_clocks(f, peer_probes, n);
    return any;
}

static void check_hosts(struct findings *f, const struct reply *r)
{
    size_t up = 0;
    VEC_EACH (h, &r->hosts)
        up += h->state == HOST_UP;
    if (!r->hosts.n)
        found_trouble(f, "hosts", GRADE_WARNING, "run 'ogive doctor' on a gateway and on a host",
                      "none has joined");
    else if (up < r->hosts.n)
        found_trouble(
            f, "hosts", GRADE_WARNING,
            "'ogive hosts' names them; run 'ogive doctor' there, or 'ogive forget' those that are gone",
            "%zu of %zu cannot be heard", r->hosts.n - up, r->hosts.n);
    else
        found_well(f, "hosts", "%zu up", up);
    for (size_t i = 0; i < r->last.n_unreachable; i++)
        found_trouble(f, "sites", GRADE_WARNING, "run 'ogive doctor' on its scheduler and its gateway",
                      "site %s cannot be reached", r->last.unreachable[i].text);
}

/* Hosts and sites that are silent have checks of their own. */
static void check_alerts(struct findings *f, struct client *c)
{
    SCOPED(reply_free) struct reply r = {0};
    if (client_ask(c, (struct query){.op = OP_STATUS}, &r) != STATUS_DONE)
        return;
    SCOPED(vec_free) alert_list alerts = alerts_of(&r);
    VEC_EACH (a, &alerts)
        if (!text_equal(a->name, "site_silent") && !text_equal(a->name, "hosts_lost"))
            found_trouble(
                f, "alerts", GRADE_WARNING,
                phrase_of("look up %s under Alerts in the manual's page on monitoring", a->name).text, "%s",
                a->text);
}

void check_sites(struct findings *f, const struct checked_config *client)
{
    SCOPED(client_close) struct client c = {.config = client->file.path, .timeout_ms = PATIENCE_MS};
    SCOPED(reply_free) struct reply r = {0};
    if (client_ask(&c, (struct query){.op = OP_HOSTS}, &r) != STATUS_DONE) {
        found_trouble(f, "hosts", GRADE_FAILED, "'ogive hosts' says why", "no scheduler lists them");
        return;
    }
    check_hosts(f, &r);
    check_alerts(f, &c);
}
