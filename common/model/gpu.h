/* gpu.h: how one of a host's GPUs stands. proto/ogive.proto explains each field. */
#pragma once

#include "common/base/text.h"

enum { PCI_ADDRESS_SIZE = 20, GPU_PROBLEM_SIZE = 120 };

/* Such as 0000:3b:00.0. */
struct pci_address {
    char text[PCI_ADDRESS_SIZE];
};

enum gpu_state {
    GPU_FREE,
    GPU_LEASED,
    GPU_USED,
    GPU_DISPLAY,
    GPU_UNMEASURED,
    GPU_USE_EXPECTED,
    GPU_STATE_COUNT,
};

/* Each figure is NAN or 0 where it is unknown. */
struct gpu_status {
    uint32_t number;
    char address[PCI_ADDRESS_SIZE], uuid[NAME_SIZE];
    enum gpu_state state;
    double busy;
    uint64_t memory_used, memory_total;
    double free_share;
    char problem[GPU_PROBLEM_SIZE];
};

const char *gpu_state_name(enum gpu_state state);
/* What the state means, for people. */
const char *gpu_state_meaning(enum gpu_state state);
