/* A node with as many calls outstanding as a large site has running jobs. */
#include "common/daemon/node/node.h"
#include "tests/support/test.h"

enum { CALLS = 100000, LINKS = 4, LONGEST_MS = 1000 };

struct call_end {
    int64_t deadline_ms, at_ms;
    unsigned times;
    bool answered;
};

struct caller {
    struct node *node;
    struct call_end endings[CALLS];
};

static void start(void *core, const struct boot *boot)
{
    (void)core, (void)boot;
}

static int admit(void *core, const struct link *link, struct error *err)
{
    (void)core, (void)link, (void)err;
    return 0;
}

static void link_up(void *core, struct link *link)
{
    (void)core, (void)link;
}

static void link_down(void *core, struct link *link, const char *why)
{
    (void)core, (void)link, (void)why;
}

static int64_t tick(void *core)
{
    (void)core;
    return NEVER;
}

static void done(void *context, size_t index, struct packet *packet)
{
    struct caller *c = context;
    c->endings[index].at_ms = c->node->now_ms;
    c->endings[index].times++;
    c->endings[index].answered = packet;
}

static void hear(struct node *n, link_id link, struct message m)
{
    struct buf frame = {0};
    wire_encode(&m, &frame);
    node_step(n, &(struct event){EVENT_FRAME, n->now_ms, link, .frame = bytes_of(&frame)});
    buf_free(&frame);
}

static struct caller *caller_create(void)
{
    static const struct core_ops ops = {.start = start,
                                        .admit = admit,
                                        .link_up = link_up,
                                        .link_down = link_down,
                                        .tick = tick,
                                        .destroy = free};
    struct caller *c = alloc_array(1, sizeof *c);
    struct node_settings settings = {identity_of(ROLE_GATEWAY, "a", "gw"), .heartbeat_ms = HOUR_MS};
    c->node = node_create(&settings, &ops, c);
    node_step(c->node, &(struct event){.kind = EVENT_START, .boot = &(struct boot){0}});
    for (link_id link = 1; link <= LINKS; link++) {
        struct hello hello = {.version = PROTOCOL_VERSION,
                              .self = identity_of(ROLE_HOST, "a", phrase_of("n%d", (int)link).text)};
        node_step(c->node, &(struct event){.kind = EVENT_OPENED, .link = link});
        hear(c->node, link, (struct message){.hello = &hello});
    }
    return c;
}

/* Link 1 answers, link 2 answers for link 3, link 3 stays silent, and link 4 closes. */
TEST(each_call_ends_once_by_its_answer_its_deadline_or_its_link)
{
    struct caller *c = caller_create();
    struct node *n = c->node;
    uint64_t *ids = alloc_array(CALLS, sizeof *ids);
    struct rng rng = {1};
    for (size_t i = 0; i < CALLS; i++) {
        c->endings[i].deadline_ms = rng_between(&rng, 2, LONGEST_MS);
        ids[i] = node_expect(n, 1 + i % LINKS, c->endings[i].deadline_ms, done, c, i);
    }
    for (size_t turn = 0; turn < CALLS; turn++) {
        size_t i = turn * 7919 % CALLS;
        if (i % LINKS == 0 || i % 100 == 2)
            hear(n, i % LINKS ? 2 : 1, (struct message){.answer = &(struct answer){.call = ids[i]}});
    }
    hear(n, 1, (struct message){.answer = &(struct answer){.call = ids[0]}});
    int64_t wake_ms = node_step(n, &(struct event){EVENT_CLOSED, 1, 4, .why = "gone"})->wake_at_ms;
    while (wake_ms <= LONGEST_MS)
        wake_ms = node_step(n, &(struct event){.kind = EVENT_TIMER, .now_ms = wake_ms})->wake_at_ms;

    for (size_t i = 0; i < CALLS; i++) {
        const struct call_end *e = &c->endings[i];
        int64_t expected_ms = i % LINKS == 0 ? 0 : i % LINKS == 3 ? 1 : e->deadline_ms;
        require(e->times == 1 && e->answered == (i % LINKS == 0) && e->at_ms == expected_ms, "call %zu", i);
    }
    assert_int_equal(n->calls.n, 0);
    node_expect(n, 1, 1, done, c, 0); /* One that is still open is freed with the node. */
    free(ids);
    node_destroy(n);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_call_ends_once_by_its_answer_its_deadline_or_its_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
