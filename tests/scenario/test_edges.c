/* The links between sites that a STATUS tells of. */
#include "tests/support/federation.h"

static int by_names(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct site_edge));
}

static struct phrase edges_via(struct site site)
{
    const struct answer *a = ask(site, (struct query){.op = OP_STATUS});
    struct phrase text = {""};
    sort((void *)a->status.edges, a->status.n_edges, sizeof *a->status.edges, by_names);
    for (size_t i = 0; i < a->status.n_edges; i++)
        text = phrase_of("%s %s-%s", text.text, a->status.edges[i].a, a->status.edges[i].b);
    return text;
}

SCENARIO(a_ring_has_each_link_once_and_loses_those_of_a_dead_site)
{
    struct site ring[4];
    for (size_t i = 0; i < LENGTH(ring); i++)
        ring[i] = add_site(*state, phrase_of("%c", (int)('a' + i)).text);
    for (size_t i = 0; i < LENGTH(ring); i++)
        world_connect(ring[i].scheduler, ring[(i + 1) % LENGTH(ring)].scheduler);
    settle_world(*state);
    assert_string_equal(edges_via(ring[0]).text, " a-b a-d b-c c-d");
    machine_kill(ring[3].scheduler);
    world_run(*state, SECOND_MS);
    assert_string_equal(edges_via(ring[0]).text, " a-b b-c");
}

SCENARIO(a_leaf_sees_the_tree_beyond_its_table)
{
    struct site a = add_site(*state, "a"), b = add_site(*state, "b"), c = add_site(*state, "c"),
                d = add_site(*state, "d");
    world_adopt(a.scheduler, b.scheduler);
    world_adopt(a.scheduler, c.scheduler);
    world_adopt(c.scheduler, d.scheduler);
    settle_world(*state);
    assert_string_equal(edges_via(b).text, " a-b a-c c-d");
    assert_string_equal(edges_via(a).text, " a-b a-c c-d");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scenario(a_ring_has_each_link_once_and_loses_those_of_a_dead_site),
        scenario(a_leaf_sees_the_tree_beyond_its_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
