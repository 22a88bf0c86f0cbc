#include "common/method/deadline/learned.h"

#include <assert.h>
#include <string.h>

enum { VERSION = 1, HIDDEN = 16 };

extern const char learned_shipped[];
__asm__(".pushsection .rodata\n"
        "learned_shipped:\n"
        ".incbin \"common/method/deadline/learned.weights\"\n"
        ".byte 0\n"
        ".popsection\n");

struct learned *learned_create(void)
{
    static const size_t widths[] = {LEARNED_FEATURES, HIDDEN, HIDDEN, 1};
    struct learned *l = alloc_array(1, sizeof *l);
    l->model = (struct model){.name = "deadline", .version = VERSION};
    for (enum echelon echelon = 0; echelon < ECHELON_COUNT; echelon++) {
        const char *name = echelon == ECHELON_SITE ? "site" : "origin";
        l->actors[echelon] = mlp_add(&l->model, phrase_of("%s.actor", name).text, widths, LENGTH(widths));
        l->critics[echelon] = mlp_add(&l->model, phrase_of("%s.critic", name).text, widths, LENGTH(widths));
    }
    return l;
}

struct learned *learned_load(const char *text, struct error *err)
{
    struct learned *l = learned_create();
    if (model_read(&l->model, text ? text : learned_shipped, err) == 0)
        return l;
    learned_destroy(l);
    return NULL;
}

const struct learned *learned_once(struct learned **kept, const char *text)
{
    struct error err;
    if (!*kept)
        *kept = learned_load(text, &err);
    assert(*kept);
    return *kept;
}

void learned_destroy(struct learned *l)
{
    if (l)
        model_free(&l->model);
    free(l);
}

/* All are shares, so that weights carry over to hosts and tasks of any size. */
size_t learned_features(const struct contest *c, const struct host_sum *all, double *rows)
{
    double window_ms = (double)GREATER(c->deadline_ms, 1);
    struct load_sum mean = {all->ahead.cpu / all->hosts, all->ahead.memory / all->hosts};
    size_t n = 0;
    for (const struct candidate_bid *each = c->candidate_bids; each != c->candidate_bids + c->n; each++) {
        const struct bid *b = &each->bid;
        double hosts = GREATER(each->host_sum.hosts, 1);
        const double row[LEARNED_FEATURES] = {
            b->ahead.cpu,
            b->ahead.memory,
            b->ahead.cpu - mean.cpu,
            b->ahead.memory - mean.memory,
            each->host_sum.ahead.cpu / hosts - mean.cpu,
            each->host_sum.ahead.memory / hosts - mean.memory,
            b->added.cpu * 1000 / window_ms,
            b->added.memory * 1000 / window_ms,
            (double)b->transfer_ms / window_ms,
            (double)b->finish_ms / window_ms,
        };
        if (b->fits)
            memcpy(rows + LEARNED_FEATURES * n++, row, sizeof row);
    }
    return n;
}

static void score(const struct contest *c, const struct host_sum *all, double *scores)
{
    struct tape t = {.model = &c->learned->model};
    double *rows = arena_array(&t.arena, c->n * LEARNED_FEATURES, sizeof *rows);
    size_t n = learned_features(c, all, rows);
    tensor_ref logits =
        mlp_apply(&t, c->learned->actors[c->echelon], tape_input(&t, n, LEARNED_FEATURES, rows));
    const double *next = tape_log_softmax(&t, logits)->values;
    for (size_t i = 0; i < c->n; i++)
        scores[i] = c->candidate_bids[i].bid.fits ? *next++ : 0;
    tape_clear(&t);
}

const struct chooser chooser_learned = {"learned", "the logarithm of its chance in the draw", score, true};
