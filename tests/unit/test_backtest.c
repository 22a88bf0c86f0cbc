#include "sim/backtest/backtest.h"

#include "common/base/rng.h"
#include "sim/backtest/plot.h"
#include "sim/backtest/stretch.h"
#include "tests/support/loads.h"
#include "tests/support/test.h"

enum { SLOT_S = 900, DAY = 96 };

static struct plan usual_plan(void)
{
    return (struct plan){.from_ms = PLAN_UNSET,
                         .duration_ms = PLAN_UNSET,
                         .every_ms = DAY_MS,
                         .availability = 0.95,
                         .confidence = 0.95,
                         .requests = 50,
                         .max_groups = 24,
                         .max_bytes = 1400,
                         .seed = 1};
}

static struct plan settled(const struct trace *t, struct plan p)
{
    struct error err;
    assert_works(plan_check(&p, &err));
    assert_works(plan_settle(&p, t, &err));
    return p;
}

static void fill(struct trace *t, size_t node, enum resource r, size_t from, size_t to, double free)
{
    for (size_t i = from; i < to; i++)
        t->nodes[node].free[r][i] = (float)free;
}

static struct trace idle_hosts(size_t n, int64_t days)
{
    struct trace t = load_trace(SLOT_S, days * DAY_MS);
    load_add(&t, (struct load){0}, n, 1);
    return t;
}

static struct trial trial_of(const struct plan *p, struct amounts need, size_t availability)
{
    return (struct trial){{need, p->availabilities[availability], .duration_ms = p->duration_ms},
                          .availability = availability};
}

/* A bit for each host that the method matches on day 7, when all are in one site. */
static unsigned matches(const struct matcher *m, const struct trace *t, uint64_t millicores, uint64_t bytes,
                        double availability)
{
    struct plan p = usual_plan();
    p.sites = 1;
    p.availability = availability;
    p = settled(t, p);
    struct scene *s = scene_create(t, &p);
    scene_seek(s, 0);
    void *state = m->create(s);
    assert_true(m->announce(state, s, 0) > 0);
    bool matched[32] = {0};
    struct trial trial = trial_of(&p, (struct amounts){{millicores, bytes}}, p.asked);
    m->match(state, s, 0, &trial, matched);
    unsigned bits = 0;
    for (size_t i = 0; i < t->n_nodes; i++)
        bits |= (unsigned)matched[i] << i;
    m->destroy(state);
    scene_destroy(s);
    return bits;
}

TEST(counts_covered_slots_as_a_plain_loop_does)
{
    struct trace t = load_trace(SLOT_S, DAY_MS);
    load_add(&t, (struct load){.base = 0.4, .noise = 0.1}, 1, 3);
    fill(&t, 0, RESOURCE_DISK, 20, 25, NAN);
    struct stretch s = stretch_of(&t, 0, 10, 90);
    assert_int_equal(s.present, 75);
    struct rng rng = {1};
    size_t partly = 0;
    for (int i = 0; i < 500; i++) {
        struct amounts need = {{rng_below(&rng, 16000), rng_below(&rng, 64 * GIB)}};
        size_t covered = 0;
        for (size_t slot = 10; slot < 90; slot++)
            covered += (slot < 20 || slot >= 25) && t.nodes[0].free[0][slot] >= (double)need.of[0] &&
                       t.nodes[0].free[1][slot] >= (double)need.of[1];
        assert_int_equal(stretch_covered(&s, need), covered);
        partly += covered > 0 && covered < 75;
    }
    assert_true(partly > 100);
    trace_free(&t);
}

TEST(a_promise_is_kept_down_to_its_last_allowed_slot)
{
    struct stretch s = {.n = 110, .present = 100};
    assert_true(stretch_keeps(&s, 95, 0.95));
    assert_false(stretch_keeps(&s, 94, 0.95));
    assert_true(stretch_keeps(&s, 100, 1));
    assert_false(stretch_keeps(&s, 99, 1));
    assert_false(stretch_keeps(&(struct stretch){.n = 5}, 0, 0.5));
}

TEST(each_baseline_sees_its_own_part_of_the_past)
{
    struct trace t = idle_hosts(4, 8);
    const size_t now = (size_t)7 * DAY;
    fill(&t, 1, RESOURCE_CPU, now - 1, now, 1000);       /* Busy just now, */
    fill(&t, 2, RESOURCE_CPU, now - 20, now - 10, 1000); /* for a tenth of the last day, */
    fill(&t, 3, RESOURCE_CPU, 0, DAY, 1000);             /* and on the first day. */
    assert_int_equal(matches(&sirm_matcher, &t, 8000, GIB, 0.95), 1 + 4 + 8);
    assert_int_equal(matches(&ahdm_matcher, &t, 8000, GIB, 0.95), 1 + 2 + 8);
    assert_int_equal(matches(&rcdm_matcher, &t, 8000, GIB, 0.95), 1 + 2 + 4);
    assert_int_equal(matches(&ahdm_matcher, &t, 8000, GIB, 1), 1 + 8);
    assert_int_equal(matches(&rcdm_matcher, &t, 8000, GIB, 1), 1);
    trace_free(&t);
}

TEST(only_a_history_shows_that_shortfalls_add_up)
{
    struct trace t = idle_hosts(1, 8);
    for (size_t start = 0; start < t.n_slots; start += DAY) {
        fill(&t, 0, RESOURCE_CPU, start, start + 4, 0);
        fill(&t, 0, RESOURCE_MEMORY, start + 4, start + 8, 0);
    }
    assert_int_equal(matches(&rcdm_matcher, &t, 8000, GIB, 0.95), 1);
    assert_int_equal(matches(&ahdm_matcher, &t, 8000, GIB, 0.95), 0);
    assert_int_equal(matches(&ahdm_matcher, &t, 8000, 0, 0.95), 1);
    trace_free(&t);
}

TEST(a_groups_mean_hides_its_weak_member)
{
    struct trace t = idle_hosts(4, 8);
    for (size_t node = 0; node < t.n_nodes; node++)
        fill(&t, node, RESOURCE_CPU, 0, node ? 24 : 40, 14000); /* 3.6% of the week, and 6%. */
    assert_int_equal(matches(&rcdm_matcher, &t, 16000, 0, 0.95), 2 + 4 + 8);
    assert_int_equal(matches(&rrcdm_matcher, &t, 16000, 0, 0.95), 15);
    assert_int_equal(matches(&rrcdm_matcher, &t, 16000, 0, 1), 0);
    trace_free(&t);
}

TEST(karmada_counts_a_host_at_the_corner_of_its_lowest_grade)
{
    struct trace t = idle_hosts(2, 8); /* 16 cores are grade 5, but 64 GiB only grade 4. */
    fill(&t, 1, RESOURCE_CPU, 0, t.n_slots, 3999);
    assert_int_equal(matches(&karmada_matcher, &t, 2000, 16 * GIB, 0.95), 3);
    assert_int_equal(matches(&karmada_matcher, &t, 2000, 16 * GIB + 1, 0.95), 1);
    assert_int_equal(matches(&karmada_matcher, &t, 8000, 64 * GIB, 0.95), 1);
    assert_int_equal(matches(&karmada_matcher, &t, 8001, GIB, 0.95), 0);
    trace_free(&t);
}

TEST(ogive_skips_sites_but_finds_every_host_whose_quote_fits)
{
    struct trace t = load_trace(SLOT_S, 8 * DAY_MS);
    load_add(&t, (struct load){.base = 0.2, .noise = 0.03, .wander = 0.05}, 3, 1);
    load_add(&t, (struct load){.base = 0.7, .noise = 0.03}, 3, 2);
    for (size_t node = 0; node < t.n_nodes; node++)
        TEXT_COPY(t.nodes[node].site, node < 3 ? "calm" : "busy");
    struct plan p = settled(&t, usual_plan());
    struct scene *s = scene_create(&t, &p);
    assert_int_equal(s->n_sites, 2);
    scene_seek(s, 0);
    void *broker = ogive_matcher.create(s);
    for (size_t site = 0; site < 2; site++)
        assert_in_range(ogive_matcher.announce(broker, s, site), 100, p.max_bytes + 100);

    struct quote_terms terms = {{0.95, 0.95}, .duration_ms = DAY_MS, .confidence = 0.95};
    size_t found = 0;
    for (uint64_t millicores = 500; millicores <= 16000; millicores += 500) {
        struct query_traffic traffic = {0};
        struct trial trial = trial_of(&p, (struct amounts){{millicores, GIB}}, p.asked);
        ogive_matcher.search(broker, s, &trial, SEARCH_ALL, &traffic);
        bool matched[6];
        for (size_t site = 0; site < 2; site++)
            ogive_matcher.match(broker, s, site, &trial, matched);
        for (size_t node = 0; node < t.n_nodes; node++) {
            struct quote quote = replay_quote(s->replay, node, &terms);
            assert_int_equal(matched[node], millicores <= quote.stretched.of[RESOURCE_CPU]);
            found += matched[node];
        }
        if (millicores == 500 || millicores == 8000) {
            assert_int_equal(traffic.sites, millicores == 500 ? 2 : 1);
            assert_int_equal(traffic.hosts, 3 * traffic.sites);
            assert_int_equal(traffic.signature_bytes, (traffic.sites - 1) * 2 * traffic_signature());
        }
    }
    assert_in_range(found, 40, 120);
    ogive_matcher.destroy(broker);
    scene_destroy(s);
    trace_free(&t);
}

TEST(announcements_lead_a_request_for_one_host_past_the_full_sites)
{
    enum { SITES = 5, HOSTS = 3, REQUESTS = 200 };
    struct trace t = idle_hosts((size_t)SITES * HOSTS, 8);
    for (size_t node = 0; node < t.n_nodes; node++) {
        TEXT_COPY(t.nodes[node].site, phrase_of("s%zu", node / HOSTS).text);
        if (node / HOSTS != 2)
            fill(&t, node, RESOURCE_CPU, 0, t.n_slots, 1000);
    }
    struct plan p = settled(&t, usual_plan());
    struct scene *s = scene_create(&t, &p);
    scene_seek(s, 0);
    void *broker = ogive_matcher.create(s);
    for (size_t site = 0; site < SITES; site++)
        ogive_matcher.announce(broker, s, site);

    struct query_traffic fits[SEARCH_KINDS] = {0}, too_large[SEARCH_KINDS] = {0};
    for (enum search_kind kind = 0; kind < SEARCH_KINDS; kind++) {
        struct trial trial = trial_of(&p, (struct amounts){{8000, GIB}}, p.asked);
        for (trial.number = 1; trial.number <= REQUESTS; trial.number++)
            ogive_matcher.search(broker, s, &trial, kind, &fits[kind]);
        trial.demand.amounts.of[RESOURCE_CPU] = 64000;
        ogive_matcher.search(broker, s, &trial, kind, &too_large[kind]);
    }
    assert_int_equal(fits[SEARCH_ALL].hosts, HOSTS * REQUESTS);
    assert_int_equal(fits[SEARCH_ONE].hosts, REQUESTS);
    assert_int_equal(fits[SEARCH_ONE_BLIND].hosts, REQUESTS);
    assert_int_equal(fits[SEARCH_ONE].sites, 2 * REQUESTS);
    /* The own site, and then on average two and a half of the other four. */
    assert_near((double)fits[SEARCH_ONE_BLIND].sites / REQUESTS, 3.5, 0.25);
    assert_int_equal(too_large[SEARCH_ONE].sites, 1);
    assert_int_equal(too_large[SEARCH_ONE_BLIND].sites, SITES);
    ogive_matcher.destroy(broker);
    scene_destroy(s);
    trace_free(&t);
}

TEST(judges_by_later_slots_and_leaves_out_hosts_with_gaps)
{
    struct trace t = idle_hosts(5, 8);
    const size_t now = (size_t)7 * DAY;
    fill(&t, 1, RESOURCE_CPU, now, now + 4, 0);    /* Keeps 95%, but not 100%. */
    fill(&t, 2, RESOURCE_CPU, now, now + 48, 0);   /* Keeps nothing. */
    fill(&t, 3, RESOURCE_CPU, now, now + 10, NAN); /* Lacks over a tenth. */
    fill(&t, 4, RESOURCE_CPU, now - 1, now, NAN);  /* Is down when it is asked. */
    struct plan p = settled(&t, usual_plan());
    struct backtest b;
    struct error err;
    assert_works(backtest_run(&t, &p, NULL, NULL, &b, &err));
    assert_int_equal(b.requests, 50);
    assert_int_equal(b.judged, 150);
    assert_int_equal(b.eligible[p.asked], 100);
    for (size_t method = 0; method < METHOD_COUNT; method++) {
        struct method_figures asked = backtest_figures(&b, method, p.asked);
        if (method == METHOD_KARMADA) { /* Its grades promise no disk or network. */
            assert_true(isnan(asked.accuracy));
            continue;
        }
        assert_near(asked.accuracy, 2.0 / 3, 1e-9);
        assert_near(asked.delivered, (96 + 92 + 48) / (3.0 * 96), 1e-9);
        assert_near(backtest_figures(&b, method, p.n_availabilities - 1).accuracy, 1.0 / 3, 1e-9);
        assert_near(asked.coverage, 1, method == METHOD_SIRM || method == METHOD_AHDM ? 0 : 0.3);
    }
    /* Four hosts send a day of four resources, in floats. */
    assert_in_range(b.methods[METHOD_AHDM].announced_bytes, 4 * 4 * DAY * 4, 4 * 4 * DAY * 4 + 600);
    trace_free(&t);
}

TEST(a_short_trace_shortens_only_what_was_not_given)
{
    struct trace t = load_trace(SLOT_S, 10 * DAY_MS);
    struct plan p = settled(&t, usual_plan());
    assert_true(p.from_ms == 7 * DAY_MS && p.duration_ms == DAY_MS && p.rounds == 3 && p.sites == 10);
    t = load_trace(SLOT_S, 5 * DAY_MS);
    p = settled(&t, usual_plan());
    assert_true(p.from_ms == 60 * HOUR_MS && p.duration_ms == DAY_MS && p.rounds == 2);
    t = load_trace(SLOT_S, 6 * HOUR_MS);
    p = settled(&t, usual_plan());
    assert_true(p.from_ms == 3 * HOUR_MS && p.duration_ms == 3 * HOUR_MS && p.rounds == 1);
    p = usual_plan();
    p.from_ms = 7 * DAY_MS;
    struct error err;
    assert_fails(plan_settle(&p, &t, &err), "the trace ends after 6h");
}

TEST(em_loses_nothing_once_each_kind_has_a_group)
{
    struct grouping_host *hosts = alloc_array(40, sizeof *hosts);
    for (size_t i = 0; i < 40; i++)
        hosts[i].hists[RESOURCE_CPU].slots[i < 20 ? 50 : 150] = 100;
    struct loss_point points[LOSS_GROUPS_MAX];
    assert_int_equal(quality_losses(hosts, 40, 1, points), 2);
    assert_near(points[0].em, 0.5, 1e-9);
    assert_near(points[0].random, 0.5, 1e-9);
    assert_near(points[1].em, 0, 1e-9);
    assert_near(points[1].random, 0.47, 0.03);
    free(hosts);
}

TEST(purity_counts_each_groups_commonest_label)
{
    const size_t labels[] = {0, 0, 1, 2, 2, 2, 1, 0};
    struct grouping_host *hosts = alloc_array(LENGTH(labels), sizeof *hosts);
    for (size_t i = 0; i < LENGTH(labels); i++)
        hosts[i].group = i < 3 ? 1 : 4;
    assert_near(quality_purity(hosts, labels, LENGTH(labels), 3), 5.0 / 8, 1e-9);
    free(hosts);
}

TEST(plots_escape_text_and_survive_missing_figures)
{
    struct buf out = {0};
    struct plot_line line = {"<a>", .n = 2, .x = {1, 1}, .y = {NAN, NAN}};
    plot_lines(&out, "'b' & c", (struct plot_axis){.name = "x"}, (struct plot_axis){.name = "y"}, &line, 1);
    plot_bars(&out, "bars", (struct plot_bar[]){{"none", 0, NAN, {"-"}}, {"half", 1, 0.5, {"0.5"}}}, 2);
    assert_contains(out.data, "&#60;a&#62;");
    assert_contains(out.data, "aria-label='&#39;b&#39; &#38; c'");
    assert_contains(out.data, "width='150.0'");
    assert_null(strstr(out.data, "nan"));
    buf_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_covered_slots_as_a_plain_loop_does),
        cmocka_unit_test(a_promise_is_kept_down_to_its_last_allowed_slot),
        cmocka_unit_test(each_baseline_sees_its_own_part_of_the_past),
        cmocka_unit_test(only_a_history_shows_that_shortfalls_add_up),
        cmocka_unit_test(a_groups_mean_hides_its_weak_member),
        cmocka_unit_test(karmada_counts_a_host_at_the_corner_of_its_lowest_grade),
        cmocka_unit_test(ogive_skips_sites_but_finds_every_host_whose_quote_fits),
        cmocka_unit_test(announcements_lead_a_request_for_one_host_past_the_full_sites),
        cmocka_unit_test(judges_by_later_slots_and_leaves_out_hosts_with_gaps),
        cmocka_unit_test(a_short_trace_shortens_only_what_was_not_given),
        cmocka_unit_test(em_loses_nothing_once_each_kind_has_a_group),
        cmocka_unit_test(purity_counts_each_groups_commonest_label),
        cmocka_unit_test(plots_escape_text_and_survive_missing_figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
