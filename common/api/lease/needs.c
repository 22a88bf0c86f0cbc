#include "common/api/lease/needs.h"

#include <string.h>

int parse_availability(const char *text, void *out, struct error *err)
{
    if (parse_share(text, out, err) < 0)
        return -1;
    return *(double *)out > 0 ? 0 : error_set(err, "an availability of 0%% promises nothing");
}

int parse_need(const char *text, enum resource r, struct demand *d, struct error *err)
{
    const char *at = strchr(text, '@');
    struct phrase amount = phrase_of("%.*s", (int)strcspn(text, "@"), text);
    if (resources[r].parse(amount.text, &d->amounts.of[r], err) < 0)
        return -1;
    return at ? parse_availability(at + 1, &d->own_availability[r], err) : 0;
}

#define NEED_PARSER(name, r)                                                                               \
    int name(const char *text, void *out, struct error *err)                                               \
    {                                                                                                      \
        if (parse_need(text, r, out, err) < 0)                                                             \
            return -1;                                                                                     \
        return ((struct demand *)out)->amounts.of[r] ? 0 : error_set(err, "leave out what is not needed"); \
    }
NEED_PARSER(need_cpu, RESOURCE_CPU)
NEED_PARSER(need_memory, RESOURCE_MEMORY)
NEED_PARSER(need_disk, RESOURCE_DISK)
NEED_PARSER(need_network, RESOURCE_NETWORK)

int parse_gpus(const char *text, void *out, struct error *err)
{
    if (parse_whole(text, out, err) < 0)
        return -1;
    return *(uint32_t *)out <= GPUS_MAX ? 0 : error_set(err, "no host can have more than %d GPUs", GPUS_MAX);
}

int command_from_item(const struct item *list, struct arena *arena, struct command_line *out,
                      struct error *err)
{
    struct bytes *words = arena_array(arena, list->n_children, sizeof *words);
    *out = (struct command_line){words, 0};
    for (const struct item *word = list->first; word && word->kind == ITEM_TEXT; word = word->next)
        words[out->n_arguments++] = (struct bytes){(const uint8_t *)word->text, strlen(word->text)};
    if (list->kind == ITEM_LIST && out->n_arguments && out->n_arguments == list->n_children)
        return 0;
    return error_set(err, "write a list of words, such as [./train, --fast]; no shell reads it");
}
