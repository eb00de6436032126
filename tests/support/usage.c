#include "support/usage.h"

#include <string.h>

static int64_t status_kb(const struct process *process, const char *name) {
    const char *line = strstr(file_text(fmt("/proc/%d/status", process->pid)), name);
    expect(line != NULL);
    return g_ascii_strtoll(line + strlen(name), NULL, 10);
}

int64_t usage_resident_kb(const struct process *process) {
    return status_kb(process, "VmRSS:");
}

int64_t usage_peak_kb(const struct process *process) {
    return status_kb(process, "VmHWM:");
}

int usage_descriptors(const struct process *process) {
    g_autoptr(GDir) folder = g_dir_open(fmt("/proc/%d/fd", process->pid), 0, NULL);
    int count = 0;
    while (folder && g_dir_read_name(folder))
        count++;
    return count;
}
