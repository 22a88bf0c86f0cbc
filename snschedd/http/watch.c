/* The announcement log, as server-sent events. */
#include "common/api/host/event_json.h"
#include "common/os/clock.h"
#include "snschedd/http/routes.h"

struct watching {
    uint32_t left; /* Lines; 0 for no end. */
};

static int read_watch(struct api_call *c, struct error *err)
{
    struct watching *w = c->own;
    const struct api_key keys[] = {{"lines", parse_count, .out = &w->left}, {0}};
    return api_keys_read(keys, c->input, err);
}

static void pass_on(struct api_call *c)
{
    struct watching *w = c->own;
    const struct answer *a = &c->reply.last;
    if (!a->more) {
        api_fail_as_replied(c);
        return;
    }
    api_stream(c, true, NULL);
    for (size_t i = 0; i < a->watch.n_events && !api_is_over(c); i++) {
        api_event(c, NULL, json_event(a->watch.events[i], clock_stamp().text));
        if (w->left && --w->left == 0)
            api_end(c);
    }
}

static void begin(struct api_call *c)
{
    api_stream(c, true, NULL);
}

/* The core is silent when it knows of no site, and a refusal comes at once. */
static void start_watch(struct api_call *c)
{
    api_follow(c, c->query, pass_on);
    api_pause(c, 50, begin, NULL);
}

const struct api_route watch_routes[] = {
    {"GET", "/v1/watch", OP_WATCH, read_watch, .start = start_watch, .size = sizeof(struct watching)},
    {0},
};
