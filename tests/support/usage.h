// What a running process is using.
#pragma once

#include "support/process.h"

int64_t usage_resident_kb(const struct process *process);
int64_t usage_peak_kb(const struct process *process);
int usage_descriptors(const struct process *process);
