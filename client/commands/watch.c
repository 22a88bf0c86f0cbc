#include <string.h>

#include "client/commands/commands.h"
#include "client/commands/shared/ask.h"
#include "common/api/host/event_json.h"
#include "common/os/clock.h"

struct watching {
    const struct client *client;
    uint32_t left; /* Lines; 0 for no end. */
    int status;
};

static void print_event(const struct client *c, struct event_line line)
{
    struct phrase now = clock_stamp();
    if (c->json) {
        json_print(json_event(line, now.text));
        return;
    }
    char *rest = line.text;
    const char *event = strsep(&rest, " ");
    printf("%s ", now.text);
    print_coloured(text_equal(event, "withdrawn") ? COLOUR_BAD : COLOUR_GOOD, event);
    printf(" %s\n", rest ? rest : "");
}

static bool take(void *context, struct packet *part)
{
    struct watching *w = context;
    const struct answer *a = part ? part->m.answer : NULL;
    if (a && !a->more)
        w->status = client_fail(w->client, STATUS_FAILED, "%s", a->text);
    for (size_t i = 0; a && i < a->watch.n_events; i++) {
        print_event(w->client, a->watch.events[i]);
        if (fflush(stdout) != 0 || (w->left && --w->left == 0))
            return false;
    }
    return true;
}

int command_watch(int argc, char **argv)
{
    static const struct usage usage = {
        "ogive watch",
        "Follows the announcements that the scheduler receives, merges and withdraws, starting with those "
        "that it "
        "knows.\n"
        "With --json each is one object on a line.",
        NULL,
    };
    SCOPED(client_close) struct client c = {0};
    struct watching w = {.client = &c};
    const struct option options[] = {
        {"--lines", "N", parse_count, &w.left, .help = "Stop after this many"},
        {0},
    };
    if (!client_parse(&c, &usage, options, argc, argv, &w.status) || (w.status = client_open(&c)))
        return w.status;
    struct error err;
    if (session_ask(c.session, (struct query){.op = OP_WATCH, .budget_ms = c.timeout_ms}, take, &w, &err) < 0)
        w.status = client_fail(&c, STATUS_FAILED, "%s", err.text);
    return w.status;
}
