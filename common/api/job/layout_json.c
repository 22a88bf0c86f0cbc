#include "common/api/job/layout_json.h"

json_t *json_layout(const struct layout *l)
{
    SCOPED_FREE struct host_share *shares = layout_shares(l);
    SCOPED_FREE double *ends = layout_ends(l);
    json_t *hosts = json_array(), *plan = json_array();
    for (size_t i = 0; i < l->batch_hosts->hosts.n; i++) {
        const struct batch_host *h = &l->batch_hosts->hosts.items[i];
        json_array_append_new(hosts,
                              json_pack("{s:s, s:s, s:o, s:I, s:I, s:o, s:o}", "site", h->place.site, "host",
                                        h->place.host, "speed", json_figure(h->speed), "lanes",
                                        (json_int_t)h->n_lanes, "tasks", (json_int_t)shares[i].tasks, "work",
                                        json_figure(shares[i].work), "end", json_figure(shares[i].end)));
    }
    for (size_t i = 0; i < l->bag.n_tasks; i++) {
        const struct batch_host *h = layout_host(l, l->plan[i]);
        json_array_append_new(
            plan, json_pack("{s:I, s:s, s:s, s:I, s:o}", "task", (json_int_t)l->plan[i].task, "site",
                            h->place.site, "host", h->place.host, "lane",
                            (json_int_t)(l->plan[i].lane - h->first_lane), "end", json_figure(ends[i])));
    }
    return json_pack("{s:b, s:s, s:o, s:o, s:o, s:o}", "ok", true, "policy", l->planner->name, "makespan",
                     json_figure(l->figures.makespan), "lower_bound", json_figure(bag_lower_bound(&l->bag)),
                     "hosts", hosts, "plan", plan);
}
