#include "cli/unfinished.h"

#include "base/text.h"
#include "cli/terminal.h"
#include "price/author.h"

#include <unistd.h>

/* With NULL, the folder. */
static char *marker_path(const char *batch) {
    return g_build_filename(g_get_user_state_dir(), "priced", "unfinished", batch, NULL);
}

char *unfinished_find(const char *prefix) {
    g_autofree char *path = marker_path(NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_str_has_prefix(name, prefix) && text_is_name(name, LOGGED_BATCH_MAX))
            return g_strdup(name);
    return NULL;
}

void unfinished_add(const char *batch) {
    g_autofree char *folder = marker_path(NULL);
    g_autofree char *path = marker_path(batch);
    if (g_mkdir_with_parents(folder, 0700) != 0 || !g_file_set_contents(path, "", 0, NULL))
        terminal_note("Cannot write in %s. If this import is interrupted, run it again with --batch %s",
                      folder, batch);
}

void unfinished_remove(const char *batch) {
    g_autofree char *path = marker_path(batch);
    unlink(path);
}
