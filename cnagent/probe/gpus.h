/* gpus.h: the GPUs that a host has, their numbers, and which of them to offer. */
#pragma once

#include "cnagent/probe/tree.h"
#include "common/model/gpu.h"

enum gpu_maker { MAKER_NVIDIA, MAKER_AMD, MAKER_INTEL, MAKER_COUNT };

/* A GPU's place here is its number: by maker, and then by address, so NVIDIA's are numbered as by nvidia-smi.
 */
struct gpu_list {
    size_t n;
    struct pci_address addresses[GPUS_MAX];
    struct gpu_device {
        enum gpu_maker maker;
        uint16_t device_id;
        char uuid[NAME_SIZE]; /* "" while it is unknown. */
        bool has_monitor;
    } devices[GPUS_MAX];
};

/* Keeps the order, and ignores any past GPUS_MAX. */
void gpu_list_add(struct gpu_list *l, struct pci_address address, enum gpu_maker maker, uint16_t device_id);
/* Adds what the kernel's files say of each. `root` holds proc/ and sys/, and is NULL for this machine. */
void gpu_list_describe(struct gpu_list *l, const char *root);

/* At most `most` of those that the host offers unless it is told otherwise, as a mask. */
uint64_t gpu_list_default(const struct gpu_list *l, uint32_t most);
/* The number of the GPU that has this number, UUID or PCI address; or -1. */
int gpu_list_find(const struct gpu_list *l, const char *name, struct error *err);
/* The type of those in the mask, which passes name_check(): "nvidia-20b0", "mixed", or "" without any. */
struct phrase gpu_list_type(const struct gpu_list *l, uint64_t mask);

bool gpu_has_monitor(struct tree *t, const char *address);
/* Measures one of AMD's GPUs through its driver's files in sysfs. That may block. */
int amdgpu_read(struct tree *t, const char *address, struct gpu_reading *out, struct error *err);
