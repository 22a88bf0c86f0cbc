#include "cnagent/runner/job/nvidia_devices.h"

#include <glob.h>
#include <inttypes.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cnagent/runner/proc.h"

static void make_if_missing(const char *root, const char *device, const char *option, uint64_t minor)
{
    char *path = alloc_printf("%s/dev/%s", root, device);
    char *program = alloc_printf("%s/usr/bin/nvidia-modprobe", root);
    struct phrase number = phrase_of("%" PRIu64, minor);
    char *arguments[] = {program, "-c", number.text, (char *)option, NULL};
    pid_t pid;
    if (access(path, F_OK) < 0 && posix_spawn(&pid, program, NULL, NULL, arguments, (char *[]){NULL}) == 0)
        waitpid(pid, NULL, 0);
    free(program);
    free(path);
}

void nvidia_devices_make(const char *root)
{
    enum { CONTROL_MINOR = 255 };
    char *pattern = alloc_printf("%s/proc/driver/nvidia/gpus/*", root);
    glob_t gpus = {0};
    glob(pattern, 0, NULL, &gpus);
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
    globfree(&gpus);
    free(pattern);
}
