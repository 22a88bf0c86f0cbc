#include "common/model/answer.h"

const char *host_state_name(enum host_state state)
{
    return (const char *[]){"unknown", "up", "suspect", "lost"}[state];
}

struct answer answer_of(enum outcome outcome, const char *format, ...)
{
    struct answer a = {.outcome = outcome};
    FORMAT_ARGUMENTS(a.text, format);
    return a;
}

struct answer answer_blocked(enum obstacle obstacle, const char *format, ...)
{
    bool may_pass = obstacle == OBSTACLE_LIMIT || obstacle == OBSTACLE_STORAGE;
    struct answer a = {.outcome = may_pass ? OUTCOME_FAILED : OUTCOME_INVALID, .obstacle = obstacle};
    FORMAT_ARGUMENTS(a.text, format);
    return a;
}

void reasons_add(struct reasons *sum, const char *name, uint32_t hosts)
{
    if (!hosts)
        return;
    size_t i = 0;
    while (i < sum->n && i + 1 < LENGTH(sum->items) && !text_equal(sum->items[i].name, name))
        i++;
    if (i == sum->n) {
        sum->items[sum->n++] = (struct reason){0};
        TEXT_COPY(sum->items[i].name, i + 1 < LENGTH(sum->items) ? name : "other");
    }
    sum->items[i].hosts = sum_or_most(sum->items[i].hosts, hosts);
}

void reasons_add_from(struct reasons *sum, const struct answer *a)
{
    for (size_t i = 0; i < a->placement.n_reasons; i++)
        reasons_add(sum, a->placement.reasons[i].name, a->placement.reasons[i].hosts);
}

void calendar_hour_add(struct calendar_hour *sum, const struct calendar_hour *more)
{
    sum->hosts = LESSER(sum_or_most(sum->hosts, more->hosts), ANNOUNCED_HOSTS_MAX);
    sum->cpu = LESSER(sum->cpu + more->cpu, QUANTITY_MAX);
    sum->booked_cpu = LESSER(sum->booked_cpu + more->booked_cpu, QUANTITY_MAX);
}
