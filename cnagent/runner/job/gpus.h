/* gpus.h: shows a job the GPUs of its lease, and hides the host's others from it. */
#pragma once

#include "cnagent/runner/runfile.h"

/* A job's part of the GPUs that one driver has. */
struct gpu_share {
    size_t listed, own;
    struct buf uuids, indexes; /* Of its own, joined by commas. */
    bool lacks_uuid;
};

struct gpu_choice {
    struct gpu_share nvidia, amd;
    VEC(struct phrase) others; /* The device files of the rest, within /dev. */
    bool incomplete;           /* The job cannot be kept to its own. */
};

/* `addresses` are those of the host's GPUs on PCI, by number. Without any, the numbers in `mask` are those of
 * NVIDIA's driver. `root` holds proc/ and sys/, and is NULL for this machine. */
void gpu_choice_make(struct gpu_choice *c, const char *root, const word_list *addresses, uint64_t mask);

/* Sets the variables by which CUDA and ROCm choose GPUs. */
void gpu_choice_export(const struct gpu_choice *c);
/* For a process with its own mount namespace, in a private folder where it may make files. */
int gpu_choice_hide(const struct gpu_choice *c, const char *dev);

/* CUDA makes missing device files through the set-uid nvidia-modprobe, which a job cannot run. This makes
 * those of every GPU, since a file that came later could not be hidden from a running job. `root` is "" but
 * in tests. */
void nvidia_devices_make(const char *root);
