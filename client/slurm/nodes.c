#include "client/slurm/nodes.h"

#include <string.h>

#include "common/api/host/hostlist.h"

enum column { NODE, PARTITION, AVAILABLE, STATE, CPUS, MEMORY, ALLOCATED, GRES, GRES_USED, COLUMNS };

argument_list slurm_nodes_words(void)
{
    return arguments_of("sinfo --noheader --all --Node --Format=NodeList:|,PartitionName:|,Available:|,"
                        "StateLong:|,CPUsState:|,Memory:|,AllocMem:|,Gres:|,GresUsed:|");
}

/* Of a list such as "gpu:a100:3(IDX:0,2-3),gpu:(null):1,mps:100". Cuts the list. */
static uint32_t count_gpus(char *list)
{
    uint32_t sum = 0;
    for (char *each; (each = strsep(&list, ","));) {
        if (strncmp(each, "gpu:", strlen("gpu:")) != 0)
            continue;
        for (const char *part; (part = strsep(&each, ":"));) {
            char *end;
            unsigned long count = strtoul(part, &end, 10);
            if (end != part && (*end == '(' || (!*end && !each))) {
                sum = sum_or_most(sum, (uint32_t)count);
                break;
            }
        }
    }
    return sum;
}

const struct slurm_partition *slurm_partition_named(const struct slurm_nodes *nodes, const char *name)
{
    VEC_EACH (p, &nodes->partitions)
        if (text_equal(p->name, name))
            return p;
    return NULL;
}

/* A node has a line for each of its partitions. */
static void read_line(char *line, struct slurm_nodes *out)
{
    char *cells[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        if (!(cells[i] = strsep(&line, "|")))
            return;
    const char *idle = strchr(cells[CPUS], '/');
    if (!idle)
        return;
    struct slurm_node *node = map_get(&out->by_name, cells[NODE]);
    if (!node) {
        node = alloc_array(1, sizeof *node);
        TEXT_COPY(node->name, cells[NODE]);
        TEXT_COPY(node->state, cells[STATE]);
        node->idle_cpus = (uint32_t)strtoul(idle + 1, NULL, 10);
        node->memory_mib = strtoull(cells[MEMORY], NULL, 10);
        node->allocated_mib = strtoull(cells[ALLOCATED], NULL, 10);
        node->free_gpus = (uint32_t)less_or_zero(count_gpus(cells[GRES]), count_gpus(cells[GRES_USED]));
        map_put(&out->by_name, cells[NODE], node);
    }
    struct slurm_partition added = {.is_up = text_equal(cells[AVAILABLE], "up")};
    TEXT_COPY(added.name, cells[PARTITION]);
    if (!slurm_partition_named(out, added.name))
        VEC_PUSH(&out->partitions, added);
    VEC_EACH (p, &out->partitions)
        if (text_equal(p->name, added.name))
            map_put(&p->members, node->name, node);
}

void slurm_nodes_read(const char *answer, struct slurm_nodes *out)
{
    SCOPED_FREE char *lines = alloc_string(answer);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
        read_line(line, out);
}

void slurm_nodes_free(struct slurm_nodes *nodes)
{
    VEC_EACH (p, &nodes->partitions)
        map_free(&p->members);
    VEC_FREE(&nodes->partitions);
    map_free_all(&nodes->by_name);
}

bool slurm_declares_memory(const struct slurm_node *node)
{
    return node->memory_mib > 1;
}

/* Reservations are not judged here, since the job may be one that a reservation is for. */
const char *slurm_obstacle(const struct slurm_node *node, const struct demand *d)
{
    static const char *const states[][2] = {
        {"drain", "drained"},         {"down", "down"},     {"fail", "failing"},  {"reboot", "rebooting"},
        {"future", "not in use yet"}, {"inval", "invalid"}, {"unknown", "silent"}};
    if (!node)
        return "not known to Slurm by name";
    for (size_t i = 0; i < LENGTH(states); i++)
        if (strncmp(node->state, states[i][0], strlen(states[i][0])) == 0)
            return states[i][1];
    if (strchr(node->state, '*'))
        return "silent";
    if (node->idle_cpus < slurm_cpus(d))
        return node->idle_cpus ? "with too few CPUs left" : "allocated";
    if (slurm_declares_memory(node) && less_or_zero(node->memory_mib, node->allocated_mib) < slurm_mib(d))
        return "with too little memory left";
    return node->free_gpus < d->gpus ? "with too few GPUs left" : NULL;
}

/* The word after `before`, for the caller to free; or NULL. */
static char *word_after(const char *text, const char *before)
{
    const char *at = strstr(text, before);
    if (!at)
        return NULL;
    at += strlen(before);
    return alloc_printf("%.*s", (int)strcspn(at, " \n"), at);
}

static int add_node(void *nodes, const char *name, struct error *err)
{
    if (((argument_list *)nodes)->n == HOSTLIST_MAX)
        return error_set(err, "srun names too many nodes");
    arguments_add(nodes, "%s", name);
    return 0;
}

int slurm_trial_read(const char *answer, struct slurm_trial *out, struct error *err)
{
    const char *line = strstr(answer, " to start at ");
    SCOPED_FREE char *start = line ? word_after(line, " to start at ") : NULL;
    SCOPED_FREE char *nodes = line ? word_after(line, " on nodes ") : NULL;
    SCOPED_FREE char *partition = line ? word_after(line, " in partition ") : NULL;
    if (!start || !nodes || !partition)
        return slurm_complaint("srun", answer, err);
    out->start_s = strtoull(start, NULL, 10);
    TEXT_COPY(out->partition, partition);
    return hostlist_visit(nodes, add_node, &out->nodes, err);
}

void slurm_trial_free(struct slurm_trial *t)
{
    arguments_free(&t->nodes);
}
