/* sinfo tells which nodes are up and have room. `srun --test-only` judges the rest as it would for the job:
 * partitions, reservations, accounts and the user's own options. */
#include "client/slurm/choice.h"

#include <string.h>

#include "client/commands/shared/nodelist.h"
#include "client/slurm/nodes.h"
#include "common/os/clock.h"

/* Slurm's commands try for longer than its MessageTimeout of ten seconds before they say what is wrong. */
#define ANSWER_MS MINUTE_MS
enum { SAME_START_S = 60 };

typedef VEC(const char *) name_list;

struct asking {
    struct slurm_choice *choice;
    struct slurm_job job;
    struct slurm_nodes nodes;
    struct map places;       /* The first matched place of each name. */
    name_list matched, free; /* Both are in Ogive's order. The second has those with no obstacle. */
};

static void asking_free(struct asking *a)
{
    slurm_nodes_free(&a->nodes);
    map_free(&a->places);
    VEC_FREE(&a->matched);
    VEC_FREE(&a->free);
}

/* Returns the command's status, or -1 if it gave none. */
static int ask(struct asking *a, argument_list words, struct buf *answer, struct error *err)
{
    SCOPED(child_stop) struct child child = {0};
    int64_t until_ms = clock_boot_ms() + ANSWER_MS;
    int status = -1;
    if (child_start(&child, &words, NULL, err) == 0) {
        error_format(err, "%s does not answer", words.items[0]);
        while (!a->choice->signal && clock_boot_ms() < until_ms && !child_ended(&child, &status, answer))
            a->choice->signal = child_await(a->choice->signals, until_ms, &(siginfo_t){0});
    }
    arguments_free(&words);
    return status;
}

static int read_nodes(struct asking *a, struct error *err)
{
    SCOPED(buf_free) struct buf answer = {0};
    int status = ask(a, slurm_nodes_words(), &answer, err);
    slurm_nodes_read(buf_text(&answer), &a->nodes);
    return status > 0 ? slurm_complaint("sinfo", buf_text(&answer), err) : status;
}

static const char *obstacle_of(const struct asking *a, const char *name)
{
    return slurm_obstacle(map_get(&a->nodes.by_name, name), &a->job.demand);
}

static bool all_declare_memory(const struct asking *a, const char *const *names, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (!slurm_declares_memory(map_get(&a->nodes.by_name, names[i])))
            return false;
    return true;
}

static bool is_free(const struct asking *a, const char *name)
{
    return map_get(&a->places, name) && !obstacle_of(a, name);
}

/* Lets Slurm choose among the free hosts, or with `named` asks for just those. Returns a status. */
static int try_job(struct asking *a, const name_list *named, struct slurm_trial *out, struct error *err)
{
    SCOPED(vec_free) name_list others = {0};
    const struct slurm_node *node;
    for (size_t cursor = 0; !named && (node = map_next(&a->nodes.by_name, &cursor));)
        if (!is_free(a, node->name))
            VEC_PUSH(&others, node->name);
    const name_list *offered = named ? named : &a->free, *listed = named ? named : &others;
    SCOPED(buf_free) struct buf list = {0}, answer = {0};
    nodelist_write(listed->items, listed->n, &list);
    struct slurm_job job = a->job;
    job.nodes = named ? buf_text(&list) : NULL;
    job.declares_memory = all_declare_memory(a, offered->items, offered->n);
    if (ask(a, slurm_trial_words(&job, named ? "" : buf_text(&list)), &answer, err) < 0)
        return STATUS_FAILED;
    if (slurm_trial_read(buf_text(&answer), out, err) < 0)
        return strstr(buf_text(&answer), "not available") || strstr(buf_text(&answer), "busy")
                   ? STATUS_REFUSED
                   : STATUS_FAILED;
    bool as_asked = out->nodes.n == job.n_nodes;
    VEC_EACH (name, &out->nodes)
        as_asked &= is_free(a, *name);
    if (as_asked)
        return STATUS_DONE;
    error_format(err,
                 "Slurm would use other nodes than Ogive can lease; choose them with --count and --label, "
                 "and not with --srun");
    return STATUS_FAILED;
}

/* Ogive's own order wins within the partition that Slurm chose, unless the job would then start later. */
static void prefer_best_hosts(struct asking *a, const struct slurm_partition *in, struct slurm_trial *trial)
{
    SCOPED(vec_free) name_list best = {0};
    VEC_EACH (name, &a->free)
        if (best.n < a->job.n_nodes && map_get(&in->members, *name))
            VEC_PUSH(&best, *name);
    struct slurm_trial other = {0};
    if (try_job(a, &best, &other, &(struct error){""}) == STATUS_DONE &&
        other.start_s <= trial->start_s + SAME_START_S) {
        slurm_trial_free(trial);
        *trial = other;
    } else {
        slurm_trial_free(&other);
    }
}

static int choose(struct asking *a, struct error *err)
{
    if (a->free.n < a->job.n_nodes) {
        error_format(err, "the job needs %zu node%s", a->job.n_nodes, plural(a->job.n_nodes));
        return STATUS_REFUSED;
    }
    SCOPED(slurm_trial_free) struct slurm_trial trial = {0};
    int status = try_job(a, NULL, &trial, err);
    if (status != STATUS_DONE)
        return status;
    const struct slurm_partition *in = slurm_partition_named(&a->nodes, trial.partition);
    if (!in || !in->is_up) {
        error_format(err, "partition %s is not up", trial.partition);
        return STATUS_REFUSED;
    }
    if (a->free.n > a->job.n_nodes)
        prefer_best_hosts(a, in, &trial);
    VEC_EACH (name, &trial.nodes)
        map_put(&a->choice->hosts, *name, map_get(&a->places, *name));
    a->choice->declares_memory = all_declare_memory(a, (const char *const *)trial.nodes.items, trial.nodes.n);
    return STATUS_DONE;
}

static void add_line(struct buf *text, const name_list *names, const char *what)
{
    SCOPED(buf_free) struct buf list = {0};
    if (nodelist_write(names->items, names->n, &list))
        buf_printf(text, "  %.200s%s: %s\n", list.data, list.size > 200 ? "..." : "", what);
}

/* A line for each obstacle, and one for the free hosts of each partition. */
static void describe_hosts(const struct asking *a, struct buf *text)
{
    SCOPED(map_free) struct map told = {0};
    VEC_EACH (first, &a->matched) {
        const char *obstacle = obstacle_of(a, *first);
        if (!obstacle || map_get(&told, obstacle))
            continue;
        map_put(&told, obstacle, first);
        SCOPED(vec_free) name_list alike = {0};
        VEC_EACH (name, &a->matched)
            if (obstacle_of(a, *name) && text_equal(obstacle_of(a, *name), obstacle))
                VEC_PUSH(&alike, *name);
        add_line(text, &alike, obstacle);
    }
    VEC_EACH (p, &a->nodes.partitions) {
        SCOPED(vec_free) name_list members = {0};
        VEC_EACH (name, &a->free)
            if (map_get(&p->members, *name))
                VEC_PUSH(&members, *name);
        add_line(
            text, &members,
            phrase_of("with room, in partition %s%s", p->name, p->is_up ? "" : ", which is not up").text);
    }
    if (a->free.n >= a->job.n_nodes)
        buf_printf(
            text,
            "A job takes its nodes from one partition: the default, or that of "
            "--srun=--partition=NAME. It must also keep clear of reservations, which 'sinfo -T' lists.\n");
}

int slurm_choose(struct slurm_choice *choice, struct slurm_job job, const struct reply *matched)
{
    SCOPED(asking_free) struct asking a = {choice, job, .nodes = {{0}, {0}}};
    struct error err = {""};
    int status = read_nodes(&a, &err) < 0 ? STATUS_FAILED : STATUS_DONE;
    VEC_EACH (place, &matched->places) {
        if (map_get(&a.places, place->host))
            continue;
        map_put(&a.places, place->host, place);
        VEC_PUSH(&a.matched, place->host);
        if (!obstacle_of(&a, place->host))
            VEC_PUSH(&a.free, place->host);
    }
    if (status == STATUS_DONE)
        status = choose(&a, &err);
    if (status == STATUS_REFUSED) {
        error_prepend(&err, "Slurm cannot start the job now on the hosts that Ogive would lease");
        describe_hosts(&a, &choice->details);
    }
    choice->refusal = err;
    return status;
}

bool slurm_choice_has(const struct slurm_choice *choice, const struct place *place)
{
    const struct place *chosen = map_get(&choice->hosts, place->host);
    return chosen && place_equal(chosen, place);
}

void slurm_choice_free(struct slurm_choice *choice)
{
    map_free(&choice->hosts);
    buf_free(&choice->details);
}
