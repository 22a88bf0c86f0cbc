/* Replicas' checks and the files of endpoints, in the simulator. */
#include <math.h>

#include "sim/world/internal.h"

static void check(struct machine *m, void *data)
{
    struct process *p = data;
    int64_t now_ms = m->world->now_ms;
    if (process_end_ms(p) <= now_ms)
        return;
    bool well = now_ms >= p->warm_ms && !p->sick;
    struct check_result c = {.port = p->port, .fitness = well ? FITNESS_PASSING : FITNESS_FAILING};
    TEXT_COPY(c.note, well ? "" : "HTTP status 503");
    double more = p->rate * (double)(now_ms - p->counted_ms) / SECOND_MS;
    p->counted_ms = now_ms;
    p->requests += more;
    if (p->has_metrics && p->mute) {
        TEXT_COPY(c.scrape_note, "HTTP status 404");
    } else if (p->has_metrics) {
        c.scraped_ms = now_ms - m->booted_ms;
        c.scrape =
            (struct scrape){p->requests, NAN, 2, {{p->latency_s, p->requests}, {INFINITY, p->requests}}};
    }
    world_after(m->world, p->check_every_ms, check, m, p);
    struct run_news news = {.kind = NEWS_CHECKED, .check_result = &c};
    TEXT_COPY(news.name, p->name);
    machine_step(m, (struct event){.kind = EVENT_NEWS, .input = &news});
}

void process_start_checks(struct machine *m, struct process *p)
{
    if (p->port)
        world_after(m->world, 2, check, m, p);
}

void machine_publish(struct machine *m, const struct publication *order)
{
    free(map_get(&m->endpoints, order->service));
    map_remove(&m->endpoints, order->service);
    SCOPED(buf_free) struct buf text = {0};
    replicas_list_endpoints(order->replicas, order->n_replicas, &text);
    if (!order->gone)
        map_put(&m->endpoints, order->service, alloc_string(buf_text(&text)));
    if (m->world->published)
        m->world->published(m->world->context, m, order);
}
