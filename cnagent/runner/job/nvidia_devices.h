/* nvidia_devices.h: CUDA makes missing device files through the set-uid nvidia-modprobe, which a job cannot.
 */
#pragma once

/* Makes those of every GPU, since a file that came later could not be hidden from a job that is running.
 * `root` goes before each path, and is "" but in tests. */
void nvidia_devices_make(const char *root);
