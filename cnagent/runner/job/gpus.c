#include "cnagent/runner/job/gpus.h"

#include <glob.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cnagent/runner/proc.h"

struct search {
    struct gpu_choice *choice;
    const char *root;
    const word_list *addresses;
    uint64_t mask, found;
};

/* The paths under `root` that match, in order. Free them with globfree(). */
static glob_t paths_like(const char *root, const char *pattern)
{
    glob_t paths = {0};
    SCOPED_FREE char *whole = alloc_printf("%s%s", root, pattern);
    glob(whole, GLOB_BRACE, NULL, &paths);
    return paths;
}

/* The bit of the first GPU whose address starts so, or 0. */
static uint64_t bit_at(const struct search *s, const char *address)
{
    for (size_t i = 0; i < s->addresses->n; i++)
        if (strncmp(s->addresses->items[i], address, strlen(address)) == 0)
            return gpu_bit(i);
    return 0;
}

/* Counts the driver's next GPU, and returns whether it is the job's. */
static bool add(struct search *s, struct gpu_share *share, uint64_t bit, const char *uuid)
{
    size_t index = share->listed++;
    if (!(s->mask & bit))
        return false;
    s->found |= bit;
    share->own++;
    share->lacks_uuid |= !uuid[0];
    buf_separate(&share->uuids, ",");
    buf_printf(&share->uuids, "%s", uuid);
    buf_separate(&share->indexes, ",");
    buf_printf(&share->indexes, "%zu", index);
    return true;
}

static void list_nvidia(struct search *s)
{
    SCOPED(globfree) glob_t folders = paths_like(s->root, "/proc/driver/nvidia/gpus/*");
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        char text[2048], uuid[NAME_SIZE] = "";
        kernel_text(text, sizeof text, folders.gl_pathv[i], "information");
        /* The driver writes question marks until it has started the GPU. */
        const char *line = strstr(text, "GPU UUID:");
        if (line && (sscanf(line, "GPU UUID: %63s", uuid) != 1 || strchr(uuid, '?')))
            uuid[0] = '\0';
        uint64_t bit = s->addresses->n ? bit_at(s, basename(folders.gl_pathv[i])) : gpu_bit(i);
        if (!add(s, &s->choice->nvidia, bit, uuid) && strstr(text, "\nDevice Minor:"))
            VEC_PUSH(&s->choice->others, phrase_of("nvidia%" PRIu64, kernel_number(text, "Device Minor:")));
    }
}

/* ROCm takes its GPUs from the nodes of the compute driver, in their order. */
static void list_amd(struct search *s)
{
    SCOPED(globfree) glob_t nodes = paths_like(s->root, "/sys/class/kfd/kfd/topology/nodes/{?,??,???}");
    for (size_t i = 0; i < nodes.gl_pathc; i++) {
        char text[4096];
        kernel_text(text, sizeof text, nodes.gl_pathv[i], "properties");
        if (!kernel_number(text, "simd_count "))
            continue;
        /* The partitions of one GPU are nodes that differ in the last three bits of their location. */
        uint64_t location = kernel_number(text, "location_id "), id = kernel_number(text, "unique_id ");
        struct phrase slot = phrase_of("%04" PRIx64 ":%02" PRIx64 ":%02" PRIx64 ".",
                                       kernel_number(text, "domain "), location >> 8, location >> 3 & 31);
        if (!add(s, &s->choice->amd, bit_at(s, slot.text), id ? phrase_of("GPU-%016" PRIx64, id).text : ""))
            VEC_PUSH(&s->choice->others,
                     phrase_of("dri/renderD%" PRIu64, kernel_number(text, "drm_render_minor ")));
    }
}

/* Vulkan, OpenGL and Intel's runtime reach a GPU through these. */
static void list_drm_files(struct search *s)
{
    for (size_t gpu = 0; gpu < s->addresses->n; gpu++) {
        SCOPED(globfree)
        glob_t files = paths_like(
            s->root, phrase_of("/sys/bus/pci/devices/%s/drm/{card,renderD}*", s->addresses->items[gpu]).text);
        for (size_t i = 0; i < files.gl_pathc; i++) {
            if (s->mask & gpu_bit(gpu))
                s->found |= gpu_bit(gpu);
            else
                VEC_PUSH(&s->choice->others, phrase_of("dri/%s", basename(files.gl_pathv[i])));
        }
    }
}

void gpu_choice_make(struct gpu_choice *c, const char *root, const word_list *addresses, uint64_t mask)
{
    *c = (struct gpu_choice){0};
    struct search s = {c, root ? root : "", addresses, mask, 0};
    list_nvidia(&s);
    list_amd(&s);
    list_drm_files(&s);
    /* Hiding some GPUs would change the indexes of the rest. */
    bool by_index = c->nvidia.lacks_uuid || c->amd.lacks_uuid;
    c->incomplete = s.found != mask || (by_index && c->others.n);
    if (by_index)
        VEC_FREE(&c->others);
}

static const char *names_of(const struct gpu_share *share)
{
    return buf_text(share->lacks_uuid ? &share->indexes : &share->uuids);
}

void gpu_choice_export(const struct gpu_choice *c)
{
    if (c->amd.listed) {
        /* HIP counts within what ROCr leaves visible, and reads CUDA's variable if its own is empty. */
        SCOPED(buf_free) struct buf all = {0};
        for (size_t i = 0; i < c->amd.own; i++)
            buf_printf(&all, "%s%zu", i ? "," : "", i);
        setenv("ROCR_VISIBLE_DEVICES", names_of(&c->amd), 1);
        if (c->amd.own) {
            setenv("HIP_VISIBLE_DEVICES", buf_text(&all), 1);
            setenv("CUDA_VISIBLE_DEVICES", buf_text(&all), 1);
        }
    }
    if (c->nvidia.listed)
        setenv("CUDA_VISIBLE_DEVICES", names_of(&c->nvidia), 1);
    if (c->nvidia.lacks_uuid)
        setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
}

static bool is_others(const struct gpu_choice *c, const char *file)
{
    VEC_EACH (other, &c->others)
        if (text_equal(other->text, file))
            return true;
    return false;
}

static int cover_nvidia_files(const struct gpu_choice *c, const char *dev)
{
    SCOPED(globfree) glob_t files = paths_like(dev, "/nvidia[0-9]*");
    int result = mknod("no-gpu", S_IFREG, 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        if (is_others(c, basename(files.gl_pathv[i])))
            result |= mount("no-gpu", files.gl_pathv[i], NULL, MS_BIND, NULL);
    return result;
}

/* ROCm passes over a GPU whose file is missing, but fails to start if one is only unreadable. So the job gets
 * a folder without them. */
static int leave_out_drm_files(const struct gpu_choice *c, const char *dev)
{
    SCOPED(globfree) glob_t files = paths_like(dev, "/dri/{card,renderD}*");
    int result = mkdir("dri", 0) < 0 ? -1 : chmod("dri", 0755);
    bool hides = false;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct phrase file = phrase_of("dri/%s", basename(files.gl_pathv[i]));
        if (is_others(c, file.text))
            hides = true;
        else if (mknod(file.text, S_IFREG, 0) < 0 ||
                 mount(files.gl_pathv[i], file.text, NULL, MS_BIND, NULL) < 0)
            result = -1;
    }
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/dri", dev);
    return result < 0 || !hides ? result : mount("dri", folder, NULL, MS_BIND | MS_REC, NULL);
}

int gpu_choice_hide(const struct gpu_choice *c, const char *dev)
{
    if (!c->others.n)
        return 0;
    int covered = cover_nvidia_files(c, dev);
    return leave_out_drm_files(c, dev) < 0 ? -1 : covered;
}

static void make_if_missing(const char *root, const char *device, const char *option, uint64_t minor)
{
    SCOPED_FREE char *path = alloc_printf("%s/dev/%s", root, device);
    SCOPED_FREE char *program = alloc_printf("%s/usr/bin/nvidia-modprobe", root);
    struct phrase number = phrase_of("%" PRIu64, minor);
    char *arguments[] = {program, "-c", number.text, (char *)option, NULL};
    pid_t pid;
    if (access(path, F_OK) < 0 && posix_spawn(&pid, program, NULL, NULL, arguments, (char *[]){NULL}) == 0)
        waitpid(pid, NULL, 0);
}

void nvidia_devices_make(const char *root)
{
    enum { CONTROL_MINOR = 255 };
    SCOPED(globfree) glob_t gpus = paths_like(root, "/proc/driver/nvidia/gpus/*");
    for (size_t i = 0; i < gpus.gl_pathc; i++) {
        char text[2048];
        if (!strstr(kernel_text(text, sizeof text, gpus.gl_pathv[i], "information"), "\nDevice Minor:"))
            continue;
        uint64_t minor = kernel_number(text, "Device Minor:");
        make_if_missing(root, phrase_of("nvidia%" PRIu64, minor).text, NULL, minor);
    }
    if (gpus.gl_pathc) {
        make_if_missing(root, "nvidiactl", NULL, CONTROL_MINOR);
        make_if_missing(root, "nvidia-uvm", "-u", 0);
    }
}
