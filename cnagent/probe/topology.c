/* The machine's shape and GPUs, from hwloc. */
#include <errno.h>
#include <hwloc.h>
#include <stdlib.h>
#include <string.h>

#include "cnagent/probe/probe.h"

enum { VENDOR_AMD_GRAPHICS = 0x1002, VENDOR_AMD = 0x1022, VENDOR_NVIDIA = 0x10de, VENDOR_INTEL = 0x8086 };
enum { CLASS_DISPLAY = 0x03, CLASS_ACCELERATOR = 0x12 };
enum { ATI_RAGE_XL = 0x4752, ATI_ES1000 = 0x515e }; /* The console chips of older servers. */

static bool sits_at(const struct hwloc_pcidev_attr_s *pci, unsigned device)
{
    return pci->domain == 0 && pci->bus == 0 && pci->dev == device;
}

/* The graphics of an AMD processor is at 00:01, or on newer ones behind the internal bridge at 00:08. */
static bool is_in_amd_processor(hwloc_obj_t device)
{
    hwloc_obj_t parent = device->parent;
    if (parent->type != HWLOC_OBJ_BRIDGE || parent->attr->bridge.upstream_type != HWLOC_OBJ_BRIDGE_PCI)
        return sits_at(&device->attr->pcidev, 1);
    const struct hwloc_pcidev_attr_s *bridge = &parent->attr->bridge.upstream.pci;
    return bridge->vendor_id == VENDOR_AMD && sits_at(bridge, 8);
}

/* MAKER_COUNT for what is no GPU to compute on. Naming the makers leaves out every BMC and emulated display.
 */
static enum gpu_maker maker_of(hwloc_obj_t device)
{
    const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
    bool display = pci->class_id >> 8 == CLASS_DISPLAY, accelerator = pci->class_id >> 8 == CLASS_ACCELERATOR;
    bool console = pci->device_id == ATI_RAGE_XL || pci->device_id == ATI_ES1000;
    switch (pci->vendor_id) {
    case VENDOR_NVIDIA:
        return display || accelerator ? MAKER_NVIDIA : MAKER_COUNT;
    case VENDOR_AMD_GRAPHICS:
        return accelerator || (display && !console && !is_in_amd_processor(device)) ? MAKER_AMD : MAKER_COUNT;
    case VENDOR_INTEL:
        return display && !sits_at(pci, 2) ? MAKER_INTEL : MAKER_COUNT;
    default:
        return MAKER_COUNT;
    }
}

/* By PCI device, since one GPU can be several OS devices. */
static void list_gpus(hwloc_topology_t machine, struct gpu_list *out)
{
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(machine, device));) {
        const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
        struct pci_address address;
        TEXT_COPY(address.text,
                  phrase_of("%04x:%02x:%02x.%x", pci->domain, pci->bus, pci->dev, pci->func).text);
        if (maker_of(device) != MAKER_COUNT)
            gpu_list_add(out, address, maker_of(device), pci->device_id);
    }
}

static uint32_t count(hwloc_topology_t machine, hwloc_obj_type_t type)
{
    int n = hwloc_get_nbobjs_by_type(machine, type);
    return (uint32_t)GREATER(n, 0);
}

int topology_read(struct topology *out, struct error *err)
{
    *out = (struct topology){0};
    /* A plugin can hang on an X display. */
    setenv("HWLOC_PLUGINS_PATH", "", 0);
    hwloc_topology_t machine;
    if (hwloc_topology_init(&machine) < 0)
        return error_set(err, "cannot start hwloc: %s", strerror(errno));
    /* This backend binds to each CPU in turn, and can hang behind a real-time task. Other CPUs lack it. */
    hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    int result = 0;
    if (hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) < 0 ||
        hwloc_topology_set_io_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_IMPORTANT) < 0 ||
        hwloc_topology_load(machine) < 0) {
        result = error_set(err, "hwloc cannot read the topology: %s", strerror(errno));
    } else {
        out->packages = count(machine, HWLOC_OBJ_PACKAGE);
        out->cores = count(machine, HWLOC_OBJ_CORE);
        out->threads = count(machine, HWLOC_OBJ_PU);
        out->numa_nodes = count(machine, HWLOC_OBJ_NUMANODE);
        list_gpus(machine, &out->gpus);
    }
    hwloc_topology_destroy(machine);
    return result;
}
