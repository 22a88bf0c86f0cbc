/* A stand-in for libnvidia-ml.so.1, which test_gpus.py builds. Each GPU is a file in the folder $MOCK_NVML,
 * named by its PCI address, with: an error code, percent busy, MiB used, display, MIG mode, and a pid or 0.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, INVALID_ARGUMENT = 2, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, HANGS = 1000 };
enum { ERROR, BUSY, USED_MIB, DISPLAY, MIG, PID, FIGURES };
enum { TOTAL_MIB = 81920, RESERVED_MIB = 1100 };

struct device {
    char address[32];
    unsigned figures[FIGURES];
};

struct memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct process {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
};

int nvmlInit_v2(void)
{
    return SUCCESS;
}

int nvmlShutdown(void)
{
    return SUCCESS;
}

const char *nvmlErrorString(int result)
{
    return result == NOT_FOUND ? "Not Found" : "GPU is lost";
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, struct device **out)
{
    static _Thread_local struct device d;
    char path[PATH_MAX], line[200] = "", *at = line;
    snprintf(path, sizeof path, "%s/%s", getenv("MOCK_NVML"), address);
    FILE *file = fopen(path, "r");
    if (!file)
        return NOT_FOUND;
    if (fgets(line, sizeof line, file))
        for (int i = 0; i < FIGURES; i++)
            d.figures[i] = (unsigned)strtoul(at, &at, 10);
    fclose(file);
    snprintf(d.address, sizeof d.address, "%s", address);
    *out = &d;
    return SUCCESS;
}

int nvmlDeviceGetUUID(const struct device *d, char *out, unsigned size)
{
    snprintf(out, size, "GPU-5eed-%.2s", d->address + strlen("0000:"));
    return SUCCESS;
}

int nvmlDeviceGetUtilizationRates(const struct device *d, unsigned rates[2])
{
    while (d->figures[ERROR] == HANGS)
        pause();
    rates[0] = d->figures[BUSY];
    rates[1] = 0;
    return (int)d->figures[ERROR];
}

/* As with a real driver, the older call counts reserved memory as used. */
int nvmlDeviceGetMemoryInfo(const struct device *d, unsigned long long total_free_used[3])
{
    total_free_used[0] = (unsigned long long)TOTAL_MIB << 20;
    total_free_used[2] = (unsigned long long)(d->figures[USED_MIB] + RESERVED_MIB) << 20;
    total_free_used[1] = total_free_used[0] - total_free_used[2];
    return SUCCESS;
}

int nvmlDeviceGetMemoryInfo_v2(const struct device *d, struct memory_v2 *m)
{
    if (m->version != 0x02000028)
        return INVALID_ARGUMENT;
    m->total = (unsigned long long)TOTAL_MIB << 20;
    m->reserved = (unsigned long long)RESERVED_MIB << 20;
    m->used = (unsigned long long)d->figures[USED_MIB] << 20;
    m->free = m->total - m->reserved - m->used;
    return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v2(const struct device *d, unsigned *count, struct process *out)
{
    unsigned room = *count;
    *count = d->figures[PID] != 0;
    if (*count > room)
        return INSUFFICIENT_SIZE;
    if (*count)
        out[0] = (struct process){d->figures[PID], 0, UINT_MAX, UINT_MAX};
    return SUCCESS;
}

int nvmlDeviceGetDisplayActive(const struct device *d, unsigned *active)
{
    *active = d->figures[DISPLAY];
    return SUCCESS;
}

int nvmlDeviceGetMigMode(const struct device *d, unsigned *current, unsigned *pending)
{
    *current = *pending = d->figures[MIG];
    return SUCCESS;
}
