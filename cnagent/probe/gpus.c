#include "cnagent/probe/gpus.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cnagent/probe/procfs.h"
#include "common/base/quantity.h"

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

static struct phrase gpu_folder(const char *address)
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
    SCOPED(tree_matches_free)
    struct tree_matches outputs = tree_match(t, phrase_of("%s/drm/card*/card*-*", folder.text).text);
    VEC_EACH (output, &outputs)
        connected |= !strstr(*output, "-Virtual-") && !strstr(*output, "-Writeback-") &&
                     text_equal(tree_text(t, *output, "status"), "connected\n");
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
    SCOPED(tree_free) struct tree t = {0};
    tree_set_root(&t, root);
    for (size_t i = 0; i < l->n; i++) {
        read_uuid(&t, l->addresses[i].text, &l->devices[i]);
        l->devices[i].has_monitor = gpu_has_monitor(&t, l->addresses[i].text);
    }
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

#define KFD "/sys/class/kfd/kfd"

static void add_process(struct gpu_reading *out, uint32_t pid)
{
    for (size_t i = 0; i < LESSER(out->processes, GPU_PIDS_MAX); i++)
        if (out->pids[i] == pid)
            return;
    if (out->processes < GPU_PIDS_MAX)
        out->pids[out->processes++] = pid;
}

/* Whether the node of the compute driver is this GPU, or one of its partitions. */
static bool node_is_at(struct tree *t, const char *node, const char *address)
{
    const char *properties = tree_text(t, node, "properties");
    uint64_t location = 0, domain = 0;
    procfs_keyed(properties, "location_id", &location);
    procfs_keyed(properties, "domain", &domain);
    struct phrase slot =
        phrase_of("%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64 ".", domain, location >> 8, location >> 3 & 31);
    return strncmp(address, slot.text, strlen(slot.text)) == 0;
}

/* A ROCm program opens every GPU that it can see, but has queues only on those that it uses. */
static void read_processes(struct tree *t, const char *address, struct gpu_reading *out)
{
    struct error ignored;
    SCOPED(tree_matches_free) struct tree_matches queues = tree_match(t, KFD "/proc/*/queues/*");
    SCOPED(tree_matches_free)
    struct tree_matches nodes = queues.n ? tree_match(t, KFD "/topology/nodes/*") : (struct tree_matches){0};
    VEC_EACH (node, &nodes) {
        uint64_t id, queued_on;
        if (!node_is_at(t, *node, address) || tree_number(t, *node, "gpu_id", &id, &ignored) <= 0)
            continue;
        VEC_EACH (queue, &queues)
            if (tree_number(t, *queue, "gpuid", &queued_on, &ignored) > 0 && queued_on == id)
                add_process(out, (uint32_t)strtoul(*queue + strlen(KFD "/proc/"), NULL, 10));
    }
}

int amdgpu_read(struct tree *t, const char *address, struct gpu_reading *out, struct error *err)
{
    struct phrase folder = gpu_folder(address);
    uint64_t total, used, percent;
    int found = tree_number(t, folder.text, "mem_info_vram_total", &total, err);
    if (found == 0)
        return error_set(err, "the amdgpu driver does not run it");
    if (found < 0 || tree_number(t, folder.text, "mem_info_vram_used", &used, err) <= 0)
        return -1;
    out->memory_total = LESSER(total, QUANTITY_MAX);
    out->memory_used = LESSER(used, QUANTITY_MAX);
    /* Asking a sleeping GPU for its load fails or wakes it, and some models cannot tell it at all. */
    if (text_equal(tree_text(t, folder.text, "power/runtime_status"), "suspended\n"))
        out->busy = 0;
    else if (tree_number(t, folder.text, "gpu_busy_percent", &percent, err) > 0)
        out->busy = (double)LESSER(percent, 100) / 100;
    read_processes(t, address, out);
    return 0;
}
