#include "client/commands/commands.h"
#include "client/commands/shared/nodelist.h"
#include "client/commands/shared/show.h"
#include "common/os/clock.h"
#include "common/os/times.h"

static void add_free(struct table *t, const struct host_row *h, enum resource r)
{
    if (h->inventory.total.of[r])
        table_add(t, "%s / %s", resources[r].format(h->headroom.free.of[r]).text,
                  resources[r].format(h->inventory.total.of[r]).text);
    else
        table_add(t, "-");
}

static void add_time(struct buf *notes, const char *what, int64_t wall_ms)
{
    if (wall_ms) {
        buf_separate(notes, " ");
        buf_printf(notes, "(%s %s)", what, format_time(wall_ms, clock_wall_ms()).text);
    }
}

static void add_notes(struct table *t, const struct host_row *h)
{
    SCOPED(buf_free) struct buf notes = {0};
    for (size_t i = 0; i < h->inventory.n_labels; i++) {
        buf_separate(&notes, ",");
        buf_printf(&notes, "%s", h->inventory.labels[i].text);
    }
    if (h->state != HOST_UP || h->headroom.note[0]) {
        buf_separate(&notes, " ");
        buf_printf(&notes, "(%s)",
                   h->state == HOST_UP ? h->headroom.note
                                       : phrase_of("not heard for %s", format_duration(h->age_ms).text).text);
    }
    if (h->state == HOST_UP) {
        add_time(&notes, "closes", h->headroom.closes_wall_ms);
        add_time(&notes, "opens", h->headroom.opens_wall_ms);
        add_time(&notes, "empty by", h->headroom.empty_wall_ms);
    }
    table_add(t, "%s", buf_text(&notes));
}

static void add_gpus(struct table *t, const struct host_row *h)
{
    const struct headroom *now = &h->headroom;
    if (h->inventory.gpus)
        table_add(t, "%u / %u%s%s", now->gpus_free, h->inventory.gpus,
                  now->gpus_used ? phrase_of(", %u in use", now->gpus_used).text : "",
                  now->gpus_unmeasured ? phrase_of(", %u unmeasured", now->gpus_unmeasured).text : "");
    else
        table_add(t, "-");
}

static void print_hosts(const struct reply *r)
{
    struct amounts any = {0};
    bool gpus = false, runtimes = false;
    VEC_EACH (h, &r->hosts) {
        any = amounts_max(any, h->inventory.total);
        gpus |= h->inventory.gpus > 0;
        runtimes |= h->inventory.runtime != RUNTIME_NONE;
    }
    struct table t = table_start(phrase_of("SITE HOST STATE >FREE-CPU >FREE-MEMORY%s%s%s%s >HISTORY LABELS",
                                           any.of[RESOURCE_DISK] ? " >FREE-DISK" : "",
                                           any.of[RESOURCE_NETWORK] ? " >FREE-NETWORK" : "",
                                           gpus ? " >FREE-GPUS" : "", runtimes ? " RUNTIME" : "")
                                     .text);
    VEC_EACH (h, &r->hosts) {
        bool closed = h->state == HOST_UP && h->headroom.closed[0];
        TABLE_ADD_TEXTS(&t, h->site, h->name, closed ? h->headroom.closed : host_state_name(h->state));
        table_colour(&t, h->state == HOST_LOST           ? COLOUR_BAD
                         : h->state != HOST_UP || closed ? COLOUR_WARN
                                                         : COLOUR_GOOD);
        EACH_RESOURCE (each)
            if (each <= RESOURCE_MEMORY || any.of[each])
                add_free(&t, h, each);
        if (gpus)
            add_gpus(&t, h);
        if (runtimes)
            table_add(&t, "%s", h->inventory.runtime ? runtime_name(h->inventory.runtime) : "-");
        table_add(&t, "%s", format_duration(h->headroom.observed_ms).text);
        add_notes(&t, h);
    }
    table_print(&t);
}

static void show(const struct client *c, const struct query *q, const struct reply *r)
{
    (void)q;
    if (c->json) {
        json_print(json_listing("hosts", json_hosts(r), r));
        return;
    }
    if (c->hostlist)
        nodelist_print(r);
    else if (r->hosts.n)
        print_hosts(r);
    else
        puts("No hosts have reported.");
    warn_unreachable(r);
}

int command_hosts(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive hosts",
        "Lists hosts, with what each has free at present, net of leases, and what it has in all.", NULL};
    SCOPED(client_close) struct client c = {0};
    struct query q = {.op = OP_HOSTS};
    const struct option options[] = {
        {"--site", "SITE", parse_name, q.site, .help = "Only this site"},
        client_format_option(&c),
        {0},
    };
    client_take(&c, &usage, options, argc, argv);
    return client_run(&c, q, show);
}
