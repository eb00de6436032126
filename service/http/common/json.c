#include "http/common/json.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct scan {
    const char *at;
    const char *cause;
    GPtrArray *numbers; /* where each starts, in document order */
    size_t values;      /* at most this many, beside the root */
};

static bool fail(struct scan *scan, const char *cause) {
    scan->cause = cause;
    return false;
}

static bool skip_digits(struct scan *scan) {
    const char *start = scan->at;
    while (g_ascii_isdigit(*scan->at))
        scan->at++;
    return scan->at > start;
}

static bool skip_one_of(struct scan *scan, char one, char other) {
    bool found = *scan->at == one || *scan->at == other;
    scan->at += found;
    return found;
}

static bool scan_number(struct scan *scan) {
    g_ptr_array_add(scan->numbers, (void *)scan->at);
    skip_one_of(scan, '-', '-');
    bool valid = skip_one_of(scan, '0', '0') || skip_digits(scan);
    if (valid && skip_one_of(scan, '.', '.'))
        valid = skip_digits(scan);
    if (valid && skip_one_of(scan, 'e', 'E')) {
        skip_one_of(scan, '+', '-');
        valid = skip_digits(scan);
    }
    return (valid && strchr(" \t\r\n,]}", *scan->at)) || fail(scan, "a malformed number");
}

static bool scan_string(struct scan *scan) {
    for (scan->at++; *scan->at != '"'; scan->at++) {
        if ((unsigned char)*scan->at < ' ')
            return fail(scan, *scan->at ? "a control character in a string" : "a string that does not end");
        if (*scan->at != '\\')
            continue;
        scan->at++;
        if (*scan->at == 'u' && strncmp(scan->at, "u0000", 5) == 0)
            return fail(scan, "a NUL character in a string");
        if (*scan->at == 'u' ? !g_ascii_isxdigit(scan->at[1]) || !g_ascii_isxdigit(scan->at[2]) ||
                                   !g_ascii_isxdigit(scan->at[3]) || !g_ascii_isxdigit(scan->at[4])
                             : !*scan->at || !strchr("\"\\/bfnrt", *scan->at))
            return fail(scan, "a bad escape");
    }
    scan->at++;
    return true;
}

/* Checks the limits, and the numbers and strings, where cJSON accepts too much. cJSON checks the grammar. */
static bool scan_tokens(struct scan *scan) {
    int depth = 0;
    for (char c; (c = *scan->at);) {
        if (c == '"' || c == '-' || g_ascii_isdigit(c)) {
            if (!(c == '"' ? scan_string(scan) : scan_number(scan)))
                return false;
            continue;
        }
        if ((unsigned char)c < ' ' && c != '\t' && c != '\r' && c != '\n')
            return fail(scan, "a control character");
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        scan->values += c == ',' || c == '[' || c == '{';
        if (depth > JSON_MOST_DEPTH)
            return fail(scan, "nesting more than 16 deep");
        if (scan->values > JSON_MOST_VALUES)
            return fail(scan, "more than 100,000 values");
        scan->at++;
    }
    return true;
}

/* An allocation for each value would take a fifth of a lookup's time. So during json_parse(), cJSON takes
 * values from the start of one block, and texts from its end. */
static _Thread_local struct { char *start, *end; } unused;

static void *allocate(size_t size) {
    if (!unused.start)
        return malloc(size);
    if (size > (size_t)(unused.end - unused.start))
        return NULL;
    return size == sizeof(cJSON) ? (unused.start += size) - size : (unused.end -= size);
}

static void release(void *pointer) {
    if (!unused.start)
        free(pointer);
}

__attribute__((constructor)) static void set_allocator(void) {
    cJSON_InitHooks(&(cJSON_Hooks){allocate, release});
}

/* Copies each number's text to `*room`, and moves past it. */
static void attach_numbers(cJSON *value, const GPtrArray *numbers, unsigned *next, char **room) {
    for (; value && *next < numbers->len; value = value->next) {
        if (cJSON_IsNumber(value)) {
            const char *text = numbers->pdata[(*next)++];
            value->valuestring = *room;
            *room = mempcpy(*room, text, strspn(text, "0123456789+-.eE"));
            *(*room)++ = '\0';
        }
        attach_numbers(value->child, numbers, next, room);
    }
}

/* The root is the first value, so it starts the block. The texts that cJSON copies need no more room than the
 * document does, and neither do the numbers' that follow them. */
static cJSON *build_tree(struct scan *scan, const char *text, size_t length) {
    size_t size = (scan->values + 1) * sizeof(cJSON) + length + 1;
    char *block = g_malloc(size + (scan->numbers->len ? length + 1 : 0));
    unused.start = block;
    unused.end = block + size;
    cJSON *root = cJSON_ParseWithLengthOpts(text, length + 1, &scan->at, true);
    unused.start = NULL;
    attach_numbers(root, scan->numbers, &(unsigned){0}, &(char *){block + size});
    if (!root)
        g_free(block);
    return root;
}

cJSON *json_parse(const char *text, size_t length, struct json_error *error) {
    g_autoptr(GPtrArray) numbers = g_ptr_array_new();
    struct scan scan = {.numbers = numbers, .cause = "bytes that are not UTF-8 text"};
    cJSON *root = NULL;
    if (g_utf8_validate_len(text, length, &scan.at)) {
        scan.at = text;
        scan.cause = "a syntax error";
        if (scan_tokens(&scan))
            root = build_tree(&scan, text, length);
    }
    *error = (struct json_error){scan.cause, (size_t)(scan.at - text)};
    return root;
}
