#include "common/api/job/batch_hosts.h"

#include <math.h>

static int by_place(const void *place, const void *row)
{
    const struct place *p = place;
    const struct host_row *h = row;
    return compare_names(p->site, p->host, h->site, h->name);
}

static int fastest_first(const void *left, const void *right)
{
    const struct batch_host *a = left, *b = right;
    return a->speed != b->speed ? COMPARE(b->speed, a->speed)
                                : compare_names(a->place.site, a->place.host, b->place.site, b->place.host);
}

void batch_hosts_begin(struct batch_hosts *f, const struct reply *fitting, const struct reply *all)
{
    VEC_EACH (place, &fitting->places) {
        const struct host_row *row = VEC_FIND(&all->hosts, place, by_place);
        if (row)
            VEC_PUSH(&f->hosts,
                     (struct batch_host){.place = *place,
                                         .speed = inventory_speed(&row->inventory),
                                         .bits_per_s = (double)row->headroom.free.of[RESOURCE_NETWORK],
                                         .gpus_free = row->headroom.gpus_free});
    }
    VEC_SORT(&f->hosts, fastest_first);
}

bool batch_hosts_next(const struct batch_hosts *f, const struct request *task, size_t n_tasks,
                      struct query *q)
{
    if (f->asked == f->hosts.n || f->lanes.n >= n_tasks)
        return false;
    *q = (struct query){.op = OP_EXPLAIN, .request = task};
    TEXT_COPY(q->site, f->hosts.items[f->asked].place.site);
    TEXT_COPY(q->host, f->hosts.items[f->asked].place.host);
    return true;
}

/* By the host's own quote. One that has filled up since the match has none. */
static uint64_t lanes_on(const struct batch_host *host, const struct demand *d, const struct explanation *e)
{
    if (!e || e->refusal[0])
        return 0;
    uint64_t lanes = d->gpus ? host->gpus_free / d->gpus : UINT64_MAX;
    EACH_RESOURCE (each)
        if (d->amounts.of[each])
            lanes = LESSER(lanes, e->room.of[each] / d->amounts.of[each]);
    return lanes;
}

void batch_hosts_hear(struct batch_hosts *f, const struct request *task, size_t n_tasks,
                      uint64_t bytes_per_work, const struct explanation *e)
{
    double cores = (double)task->demand.amounts.of[RESOURCE_CPU] / 1000;
    struct batch_host host = f->hosts.items[f->asked++];
    uint64_t lanes = lanes_on(&host, &task->demand, e);
    host.first_lane = (uint32_t)f->lanes.n;
    host.n_lanes = (uint32_t)LESSER(lanes, n_tasks - f->lanes.n);
    /* The lanes share the link. Where its speed is not known, no transfer is counted. */
    double bandwidth = bytes_per_work && host.bits_per_s > 0 && lanes
                           ? host.bits_per_s / 8 / host.n_lanes / (double)bytes_per_work
                           : INFINITY;
    for (uint32_t lane = 0; lane < host.n_lanes; lane++) {
        VEC_PUSH(&f->lanes, (struct lane){host.speed * cores, bandwidth});
        VEC_PUSH(&f->host_of_lane, (uint32_t)f->kept);
    }
    if (lanes)
        f->hosts.items[f->kept++] = host;
}

int batch_hosts_end(struct batch_hosts *f, struct error *err)
{
    f->hosts.n = f->kept;
    return f->kept ? 0 : error_set(err, "the hosts that fitted a moment ago no longer do; try again");
}

void batch_hosts_free(struct batch_hosts *f)
{
    VEC_FREE(&f->hosts);
    VEC_FREE(&f->lanes);
    VEC_FREE(&f->host_of_lane);
}
