/* Names for the batches of imports. An import that has begun to write leaves an empty file, named after its
 * batch, in the user's state folder until it ends. The same prices imported meanwhile join that batch, so one
 * revert undoes both runs. Imported later, they get a batch of their own. */
#pragma once

#include <stdbool.h>

/* The unfinished batch for this digest of the prices, or NULL. Free with g_free(). */
char *batch_find_unfinished(const char *digest);

/* Free with g_free(). */
char *batch_new_name(const char *digest);

void batch_begin(const char *batch);
void batch_forget(const char *batch);
