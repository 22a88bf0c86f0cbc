/* A service's spec, and a replica's metrics. */
#include <math.h>
#include <string.h>

#include "common/api/service/spec.h"
#include "common/model/exposition.h"
#include "common/wire/wire.h"
#include "tests/fuzz/target.h"

static void send_spec(const struct service_spec *spec)
{
    struct buf bytes = {0};
    struct error err;
    wire_encode(&(struct message){.query = &(struct query){.op = OP_APPLY, .apply.spec = spec}}, &bytes);
    struct packet *p = wire_decode(bytes_of(&bytes), &err);
    promise(p && service_spec_vet(p->m.query->apply.spec, &err) == 0, "%s", err.text);
    promise(service_spec_digest(p->m.query->apply.spec) == service_spec_digest(spec), "%s", spec->name);
    packet_drop(p);
    buf_free(&bytes);
}

static bool run_spec(struct bytes input)
{
    char *text = input_text(input);
    struct config file;
    struct service_spec spec;
    struct error err;
    bool accepted = service_spec_parse("web.yaml", text, &file, &spec, &err) == 0;
    if (accepted)
        send_spec(&spec);
    else
        promise(strncmp(err.text, "web.yaml", 8) == 0, "%s", err.text);
    config_free(&file);
    free(text);
    return accepted;
}

static void seed_spec(seed_list *seeds)
{
    static const char *const texts[] = {
        "name: web\ncommand: [./serve, $(PORT)]\ncpu: 1\nreplicas: 3\n",
        "name: api\ncommand: [a]\nenv: {A: b}\nworkdir: /srv\ncpu: 500m\nmemory: 1Gi@100%\ngpu: 1\nlabels: "
        "{zone: a}\n"
        "replicas: {min: 2, max: 9}\nmin_cpu: 100m\nmax_cpu: 2\nlatency: 200ms\nscaler: hpa\nperiod: 30s\n"
        "settle: 5m\ntarget_use: 60%\nviolations: 1%\nhealth: {path: /ok, every: 1s, timeout: 1s, failures: "
        "2}\n"
        "metrics: {path: /metrics, requests: hits_total}\nrollout: {surge: 2, steady: 9s}\nstop_delay: 1s\n",
    };
    seeds_add_texts(seeds, texts, LENGTH(texts));
}

const struct target target_services = {"services", run_spec, seed_spec, 3000};

static bool run_metrics(struct bytes input)
{
    char *text = input_text(input);
    struct scrape s;
    struct error err;
    bool accepted = exposition_read(text, "hits_total", "wait", &s, &err) == 0;
    promise(!accepted || (isfinite(s.requests) && s.requests >= 0), "%s", text);
    for (size_t i = 1; accepted && i < s.n_bins; i++)
        promise(s.bins[i - 1].up_to_s < s.bins[i].up_to_s && s.bins[i].count >= 0, "%s", text);
    if (accepted)
        latency_quantile(s.bins, s.n_bins, LATENCY_QUANTILE);
    free(text);
    return accepted;
}

static void seed_metrics(seed_list *seeds)
{
    static const char *const texts[] = {
        "# TYPE hits_total counter\nhits_total{code=\"200\",path=\"a\\\"b\"} 1.5e2 1700000000000\n",
        "wait_bucket{le=\"0.1\"} 4\nwait_bucket{le=\"0.5\"} 9\nwait_bucket{le=\"+Inf\"} 10\nwait_count 10\n",
        "wait{quantile=\"0.95\"} 0.25\nwait{quantile=\"0.99\"} NaN\nwait_count 7\n",
    };
    seeds_add_texts(seeds, texts, LENGTH(texts));
}

const struct target target_exposition = {"exposition", run_metrics, seed_metrics, 10000};
