#include "support/usage.h"

#include <string.h>

int64_t usage_resident_kb(const struct process *process) {
    const char *line = strstr(file_text(fmt("/proc/%d/status", process->pid)), "VmRSS:");
    expect(line != NULL);
    return g_ascii_strtoll(line + strlen("VmRSS:"), NULL, 10);
}

int usage_descriptors(const struct process *process) {
    g_autoptr(GDir) folder = g_dir_open(fmt("/proc/%d/fd", process->pid), 0, NULL);
    int count = 0;
    while (folder && g_dir_read_name(folder))
        count++;
    return count;
}
