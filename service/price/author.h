/* The rules for what a writer says about its changes: the name of their batch, and its reason. */
#pragma once

#include <stdbool.h>

enum { BATCH_NAME_MAX = 64, REASON_MAX = 200 };

/* The history takes longer names, since each revert adds its prefix. */
enum { LOGGED_BATCH_MAX = 96 };

/* The batch of a revert has this before the name of the batch that it undoes. */
#define REVERT_PREFIX "undo-"

/* Whether a writer may choose this name. */
bool batch_name_is_valid(const char *name);

bool reason_is_valid(const char *reason);
