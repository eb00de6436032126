// Runs docs/guide.md as a user would paste it: every `sh` block in turn, in one shell. A `text` block is what
// the block before it prints. Any other `sh` block must print nothing.
#include "support/stack.h"

#include <string.h>
#include <unistd.h>

#define END_OF_BLOCK "\x1e"

struct block {
    const char *commands, *output;
};

static GArray *read_blocks(const char *page) {
    GArray *blocks =
        scope_own(g_array_new(false, false, sizeof(struct block)), (GDestroyNotify)g_array_unref);
    char **parts = scope_own(g_strsplit(page, "```", -1), (GDestroyNotify)g_strfreev);
    for (guint i = 1; i < g_strv_length(parts); i += 2) {
        if (g_str_has_prefix(parts[i], "sh\n")) {
            struct block block = {parts[i] + strlen("sh\n"), ""};
            g_array_append_val(blocks, block);
        } else {
            expect(g_str_has_prefix(parts[i], "text\n") && blocks->len > 0);
            g_array_index(blocks, struct block, blocks->len - 1).output = parts[i] + strlen("text\n");
        }
    }
    return blocks;
}

// A time on the page's own day stands for any time. Other times, such as the end of a sale, must match.
static bool is_as_shown(const char *printed, const char *shown) {
    g_autofree char *escaped = g_regex_escape_string(shown, -1);
    g_auto(GStrv) fixed = g_regex_split_simple("2027-01-02T[^Z]+Z", escaped, 0, 0);
    g_autofree char *pattern = g_strjoinv("[-0-9]{10}T[:.0-9]{12}Z", fixed);
    return g_regex_match_simple(fmt("\\A%s\\z", pattern), printed, 0, 0);
}

// A folder that has build/priced, as a checkout does.
static const char *checkout(void) {
    const char *folder = temp_folder();
    g_autofree char *binary = g_canonicalize_filename(priced_binary(), NULL);
    expect(g_mkdir_with_parents(fmt("%s/build", folder), 0700) == 0);
    expect(symlink(binary, fmt("%s/build/priced", folder)) == 0);
    return folder;
}

TEST(every_command_of_the_guide_runs_and_prints_what_it_shows) {
    GArray *blocks = read_blocks(file_text(source_path("docs/guide.md")));
    expect(blocks->len > 0);
    const char *folder = checkout();
    const char *script = fmt("exec 2>&1; cd '%s'\n", folder);
    for (guint i = 0; i < blocks->len; i++)
        script =
            fmt("%s%sprintf '" END_OF_BLOCK "'\n", script, g_array_index(blocks, struct block, i).commands);

    struct stack s = stack_start(1, LIST("PRICED_TOKENS", WITH_PRELOAD)); // as `make run` starts it
    struct outcome shell = process_run(
        LIST("bash", "-e", "-o", "pipefail", "-c", script),
        LIST(fmt("PRICED_URL=%s", s.a->url), fmt("TMPDIR=%s", folder), fmt("XDG_STATE_HOME=%s", folder)),
        NULL);
    if (shell.status != 0)
        test_fail("a command exited with %d, after:\n%s", shell.status, shell.out);

    char **printed = scope_own(g_strsplit(shell.out, END_OF_BLOCK, -1), (GDestroyNotify)g_strfreev);
    assert_int_equal(g_strv_length(printed), blocks->len + 1);
    for (guint i = 0; i < blocks->len; i++) {
        const struct block *block = &g_array_index(blocks, struct block, i);
        if (!is_as_shown(printed[i], block->output))
            test_fail("%sprinted:\n%sbut the guide shows:\n%s", block->commands, printed[i], block->output);
    }
}
