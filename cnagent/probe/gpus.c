#include "cnagent/probe/gpus.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cnagent/probe/tree.h"

static const char *const maker_names[MAKER_COUNT] = {"nvidia", "amd", "intel"};

void gpu_list_add(struct gpu_list *l, struct pci_address address, enum gpu_maker maker, uint16_t device_id)
{
    if (l->n == GPUS_MAX)
        return;
    size_t i = l->n++;
    for (; i > 0; i--) {
        enum gpu_maker before = l->devices[i - 1].maker;
        if (before < maker || (before == maker && strcmp(l->addresses[i - 1].text, address.text) < 0))
            break;
        l->addresses[i] = l->addresses[i - 1];
        l->devices[i] = l->devices[i - 1];
    }
    l->addresses[i] = address;
    l->devices[i] = (struct gpu_device){.maker = maker, .device_id = device_id};
}

struct phrase gpu_folder(const char *address)
{
    return phrase_of("/sys/bus/pci/devices/%s", address);
}

/* Cards without outputs are not of the VGA class, but their drivers may make up a connected one. */
bool gpu_has_monitor(struct tree *t, const char *address)
{
    struct phrase folder = gpu_folder(address);
    if (strncmp(tree_text(t, folder.text, "class"), "0x0300", 6) != 0)
        return false;
    bool connected = false;
    struct tree_matches outputs = tree_match(t, phrase_of("%s/drm/card*/card*-*", folder.text).text);
    VEC_EACH (output, &outputs)
        connected |= !strstr(*output, "-Virtual-") && !strstr(*output, "-Writeback-") &&
                     text_equal(tree_text(t, *output, "status"), "connected\n");
    tree_matches_free(&outputs);
    return connected;
}

/* NVIDIA's driver writes question marks until it has started the GPU. */
static void read_uuid(struct tree *t, const char *address, struct gpu_device *gpu)
{
    char digits[40];
    const char *line = strstr(
        tree_text(t, phrase_of("/proc/driver/nvidia/gpus/%s", address).text, "information"), "GPU UUID:");
    if (line ? sscanf(line, "GPU UUID: GPU-%39[-0-9a-f]", digits) == 1
             : sscanf(tree_text(t, gpu_folder(address).text, "unique_id"), "%39[0-9a-f]", digits) == 1)
        TEXT_COPY(gpu->uuid, phrase_of("GPU-%s", digits).text);
}

void gpu_list_describe(struct gpu_list *l, const char *root)
{
    struct tree t = {.root = root ? root : ""};
    for (size_t i = 0; i < l->n; i++) {
        read_uuid(&t, l->addresses[i].text, &l->devices[i]);
        l->devices[i].has_monitor = gpu_has_monitor(&t, l->addresses[i].text);
    }
    tree_free(&t);
}

/* A program is built for one maker's GPUs, and a card with a monitor is most likely there for the monitor. */
uint64_t gpu_list_default(const struct gpu_list *l, uint32_t most)
{
    uint64_t headless[MAKER_COUNT] = {0}, all[MAKER_COUNT] = {0}, best = 0;
    for (size_t i = 0; i < l->n; i++) {
        all[l->devices[i].maker] |= gpu_bit(i);
        headless[l->devices[i].maker] |= l->devices[i].has_monitor ? 0 : gpu_bit(i);
    }
    for (enum gpu_maker maker = 0; maker < MAKER_COUNT; maker++)
        best = gpu_count(headless[maker]) > gpu_count(best) ? headless[maker] : best;
    for (enum gpu_maker maker = 0; maker < MAKER_COUNT && !best; maker++)
        best = all[maker];
    for (size_t i = l->n; i-- > 0 && gpu_count(best) > most;)
        best &= ~gpu_bit(i);
    return best;
}

/* lspci leaves out a domain of 0, and nvidia-smi writes it with eight digits. */
static struct phrase usual_spelling(const char *name)
{
    const char *colon = strchr(name, ':');
    if (colon && !strchr(colon + 1, ':'))
        return phrase_of("0000:%s", name);
    while (colon && colon - name > 4 && name[0] == '0')
        name++;
    return phrase_of("%s", name);
}

int gpu_list_find(const struct gpu_list *l, const char *name, struct error *err)
{
    struct phrase wanted = usual_spelling(name);
    for (size_t i = 0; i < l->n; i++)
        if (text_equal(name, phrase_of("%zu", i).text) ||
            strcasecmp(wanted.text, l->addresses[i].text) == 0 ||
            (name[0] && strcasecmp(name, l->devices[i].uuid) == 0))
            return (int)i;
    if (!l->n)
        return error_set(err, "this host has no GPU '%s', nor any other on PCI", name);
    return error_set(err,
                     "this host has no GPU '%s'; name each by its number (0 to %zu), UUID or PCI address, as "
                     "'cnagent probe' shows them",
                     name, l->n - 1);
}

/* It is made of PCI ids, because a model's name depends on which driver and plugins a host has. */
struct phrase gpu_list_type(const struct gpu_list *l, uint64_t mask)
{
    struct phrase type = {""};
    for (size_t i = 0; i < l->n; i++) {
        struct phrase own =
            phrase_of("%s-%04" PRIx16, maker_names[l->devices[i].maker], l->devices[i].device_id);
        if (mask & gpu_bit(i))
            type = !type.text[0] || text_equal(type.text, own.text) ? own : phrase_of("mixed");
    }
    return type;
}
