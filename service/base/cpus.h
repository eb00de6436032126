#pragma once

/* How many CPUs the process may keep busy: its affinity, cut down by any cgroup quota. */
unsigned cpus_available(void);
