#include "client/commands/batch/layout.h"

#include <math.h>

enum { HOSTS_SHOWN = 40 };

static struct phrase time_of(double seconds)
{
    return format_duration((int64_t)ceil(fmin(seconds * SECOND_MS, 1e15)));
}

static void print_hosts(const struct layout *l, size_t most)
{
    SCOPED_FREE struct host_share *shares = layout_shares(l);
    struct table t = table_start("SITE HOST >SPEED >LANES >TASKS >WORK >ENDS-AFTER");
    for (size_t i = 0; i < LESSER(l->batch_hosts->hosts.n, most); i++) {
        const struct batch_host *h = &l->batch_hosts->hosts.items[i];
        TABLE_ADD_TEXTS(&t, h->place.site, h->place.host);
        table_add(&t, "%g", h->speed);
        table_add(&t, "%u", h->n_lanes);
        table_add(&t, "%u", shares[i].tasks);
        TABLE_ADD_TEXTS(&t, time_of(shares[i].work).text,
                        shares[i].tasks ? time_of(shares[i].end).text : "-");
    }
    table_print(&t);
    if (l->batch_hosts->hosts.n > most)
        printf("... and %zu more; --all lists them, and each task.\n", l->batch_hosts->hosts.n - most);
}

static void print_tasks(const struct layout *l)
{
    SCOPED_FREE double *ends = layout_ends(l);
    struct table t = table_start(">TASK >WORK SITE HOST >LANE >ENDS-AFTER");
    for (size_t i = 0; i < l->bag.n_tasks; i++) {
        const struct batch_host *h = layout_host(l, l->plan[i]);
        table_add(&t, "%u", l->plan[i].task);
        TABLE_ADD_TEXTS(&t, time_of(l->bag.work[l->plan[i].task]).text, h->place.site, h->place.host);
        table_add(&t, "%u", l->plan[i].lane - h->first_lane);
        table_add(&t, "%s", time_of(ends[i]).text);
    }
    putchar('\n');
    table_print(&t);
}

void print_layout(const struct layout *l, bool each_task)
{
    size_t hosts = l->batch_hosts->hosts.n;
    print_hosts(l, each_task ? hosts : HOSTS_SHOWN);
    if (each_task)
        print_tasks(l);
    printf("\n%zu task%s on %zu lane%s of %zu host%s should end after %s, as planned by %s. No plan for them "
           "ends before %s.\n",
           l->bag.n_tasks, plural(l->bag.n_tasks), l->bag.n_lanes, plural(l->bag.n_lanes), hosts,
           plural(hosts), time_of(l->figures.makespan).text, l->planner->name,
           time_of(bag_lower_bound(&l->bag)).text);
}
