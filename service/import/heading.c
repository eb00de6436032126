#include "import/heading.h"

/* The words, in their own case. */
static GStrv split_words(const char *heading) {
    g_autofree char *valid = g_utf8_make_valid(heading, -1);
    g_autofree char *text = g_utf8_normalize(valid, -1, G_NORMALIZE_ALL_COMPOSE);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GString) word = g_string_new(NULL);
    gunichar previous = 0;
    for (const char *at = text;; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        bool in_word = g_unichar_isalnum(letter) || g_unichar_type(letter) == G_UNICODE_CURRENCY_SYMBOL;
        if (word->len > 0 && (!in_word || (g_unichar_islower(previous) && g_unichar_isupper(letter)))) {
            g_strv_builder_add(words, word->str);
            g_string_truncate(word, 0);
        }
        if (in_word)
            g_string_append_unichar(word, letter);
        if (!letter)
            return g_strv_builder_end(words);
        previous = letter;
    }
}

static char *join_words(GStrv words, const char *separator, const char *except) {
    g_autoptr(GString) joined = g_string_new(" ");
    for (; *words; words++) {
        if (*words != except)
            g_string_append(joined, *words);
        g_string_append(joined, words[1] ? separator : "");
    }
    g_string_append_c(joined, ' ');
    return g_utf8_strdown(joined->str, -1);
}

void heading_init(struct heading *heading, struct cell cell) {
    /* This stops at a NUL, so that UTF-16 does not pass for UTF-8. */
    *heading = (struct heading){.text = g_strndup(cell.text, MIN(cell.length, LONGEST_HEADING))};
    g_auto(GStrv) words = split_words(heading->text);
    const char *currency = NULL;
    for (char **word = words; *word && !currency; word++) {
        bool lower_case = strpbrk(*word, G_CSET_a_2_z) != NULL;
        struct currency_hint named;
        if ((!lower_case || !word[1]) && cell_parse_currency(cell_of(*word), &named)) {
            currency = *word;
            heading->currency_hint = named;
            heading->currency_is_sure = !lower_case;
        }
    }
    heading->key = join_words(words, "", NULL);
    heading->words = join_words(words, " ", NULL);
    heading->key_without_currency = join_words(words, "", currency);
}

void heading_clear(struct heading *heading) {
    g_free(heading->text);
    g_free(heading->key);
    g_free(heading->words);
    g_free(heading->key_without_currency);
}

bool heading_mentions(const struct heading *heading, const char *words) {
    for (const char *space = words, *next; space && (next = strchr(space + 1, ' ')); space = next) {
        size_t length = (size_t)(next - space);
        bool whole = space[1] == '=' && strncmp(heading->key + 1, space + 2, length - 1) == 0;
        if (whole || (space[1] == '*' ? memmem(heading->key, strlen(heading->key), space + 2, length - 2)
                                      : memmem(heading->words, strlen(heading->words), space, length + 1)))
            return true;
    }
    return false;
}

bool heading_is(const struct heading *heading, const struct heading *name) {
    return strcmp(heading->text, name->text) == 0 ||
           (heading->key[1] != ' ' && strcmp(heading->key, name->key) == 0);
}
