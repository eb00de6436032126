#include "base/cpus.h"

#include <glib.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

static char *read_text(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* "quota period", in microseconds. No limit reads as "max" or -1. */
static unsigned within_quota(unsigned cpus, const char *text) {
    char *rest;
    long quota = strtol(text, &rest, 10);
    long period = strtol(rest, NULL, 10);
    return quota > 0 && period > 0 ? (unsigned)MIN(cpus, (quota + period - 1) / period) : cpus;
}

unsigned cpus_available(void) {
    cpu_set_t allowed;
    unsigned cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (unsigned)CPU_COUNT(&allowed) : 1;

    g_autofree char *v1_quota = read_text("/sys/fs/cgroup/cpu", "cpu.cfs_quota_us");
    g_autofree char *v1_period = read_text("/sys/fs/cgroup/cpu", "cpu.cfs_period_us");
    g_autofree char *v1_limit = g_strconcat(v1_quota, v1_period, NULL);
    cpus = within_quota(cpus, v1_limit);

    g_autofree char *groups = read_text("/proc/self", "cgroup");
    char *group = strstr(groups, "0::/");
    for (char *end = group ? strchr(group, '\n') : NULL; end; end = strrchr(group, '/')) {
        *end = '\0';
        g_autofree char *folder = g_strconcat("/sys/fs/cgroup", group + strlen("0::"), NULL);
        g_autofree char *limit = read_text(folder, "cpu.max");
        cpus = within_quota(cpus, limit);
    }
    return cpus;
}
