#include "cnagent/core/forecasting.h"

static void look(struct work *work)
{
    struct forecasting *f = (struct forecasting *)work;
    f->result = foresight_look(&f->foresight);
}

static void take_result(struct work *work)
{
    struct forecasting *f = (struct forecasting *)work;
    if (f->method != f->foresight.method)
        node_log(f->host->node, LOG_LEVEL_INFO, "forecasting its load with %s",
                 forecaster_name(f->foresight.method));
    f->method = f->foresight.method;
    f->latest = f->result;
    f->working = false;
}

void forecasting_run(struct forecasting *f)
{
    const struct local_host *host = f->host;
    /* Until its first slot closes, a host has nothing to say that its headroom does not. */
    if (f->working || host->sampled_at < 0 || !host->timeline.observed_ms ||
        (f->method == host->settings.forecaster && host_now(host) < f->due_at))
        return;
    foresight_observe(&f->foresight, host->settings.forecaster, capacity_quote_host(f->capacity).past,
                      host->total, host->background);
    f->due_at = host_now(host) + FORESIGHT_EVERY_MS;
    f->working = true;
    f->work = (struct work){look, take_result};
    node_work(host->node, &f->work);
}
