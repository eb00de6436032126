/* Remembers the batches of unfinished imports. An import that has begun to write leaves an empty file, named
 * after its batch, in the user's state folder until it ends. The same prices imported meanwhile join that
 * batch, so one revert undoes both runs. Imported later, they get a batch of their own. */
#pragma once

/* An unfinished batch whose name starts with `prefix`, or NULL. Free with g_free(). */
char *unfinished_find(const char *prefix);

void unfinished_add(const char *batch);
void unfinished_remove(const char *batch);
