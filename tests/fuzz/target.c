#include "tests/fuzz/target.h"

#include <string.h>

const struct target *const targets[] = {
    &target_frames,   &target_records,  &target_config,     &target_quantities, &target_procfs,
    &target_cgroups,  &target_traces,   &target_prometheus, &target_api,        &target_cores,
    &target_pods,     &target_series,   &target_services,   &target_exposition, &target_scalers,
    &target_manifest, &target_unpacker, &target_archives,   &target_joining,    NULL,
};

struct buf *seeds_add(seed_list *seeds)
{
    VEC_PUSH(seeds, (struct buf){0});
    return &seeds->items[seeds->n - 1];
}

void seeds_add_texts(seed_list *seeds, const char *const *texts, size_t n)
{
    for (size_t i = 0; i < n; i++)
        buf_printf(seeds_add(seeds), "%s", texts[i]);
}

void seeds_free(seed_list *seeds)
{
    VEC_EACH (seed, seeds)
        buf_free(seed);
    VEC_FREE(seeds);
}

static struct bytes take(struct bytes *input, size_t size)
{
    struct bytes taken = {input->data, LESSER(size, input->size)};
    if (taken.size)
        *input = (struct bytes){input->data + taken.size, input->size - taken.size};
    return taken;
}

unsigned input_number(struct bytes *input, size_t bytes)
{
    struct bytes taken = take(input, bytes);
    unsigned number = 0;
    while (taken.size)
        number = number << 8 | taken.data[--taken.size];
    return number;
}

struct bytes input_file(struct bytes *input)
{
    const uint8_t *end = input->size ? memchr(input->data, '\f', input->size) : NULL;
    struct bytes file = take(input, end ? (size_t)(end - input->data) : input->size);
    take(input, 1);
    return file;
}

char *input_text(struct bytes input)
{
    return alloc_printf("%.*s", (int)input.size, input.size ? (const char *)input.data : "");
}
