#include "http/common/json.h"

#include <stdbool.h>
#include <string.h>

struct scan {
    const char *at;
    const char *cause;
    GPtrArray *numbers; /* where each starts, in document order */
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
    size_t values = 0;
    for (char c; (c = *scan->at);) {
        if (c == '"' || c == '-' || g_ascii_isdigit(c)) {
            if (!(c == '"' ? scan_string(scan) : scan_number(scan)))
                return false;
            continue;
        }
        if ((unsigned char)c < ' ' && c != '\t' && c != '\r' && c != '\n')
            return fail(scan, "a control character");
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        values += c == ',' || c == '[' || c == '{';
        if (depth > JSON_MOST_DEPTH)
            return fail(scan, "nesting more than 16 deep");
        if (values > JSON_MOST_VALUES)
            return fail(scan, "more than 100,000 values");
        scan->at++;
    }
    return true;
}

static void attach_numbers(cJSON *value, const GPtrArray *numbers, unsigned *next) {
    for (; value && *next < numbers->len; value = value->next) {
        if (cJSON_IsNumber(value)) {
            const char *text = numbers->pdata[(*next)++];
            value->valuestring = strndup(text, strspn(text, "0123456789+-.eE"));
        }
        attach_numbers(value->child, numbers, next);
    }
}

cJSON *json_parse(const char *text, size_t length, struct json_error *error) {
    g_autoptr(GPtrArray) numbers = g_ptr_array_new();
    struct scan scan = {.numbers = numbers, .cause = "bytes that are not UTF-8 text"};
    cJSON *root = NULL;
    if (g_utf8_validate_len(text, length, &scan.at)) {
        scan.at = text;
        scan.cause = "a syntax error";
        if (scan_tokens(&scan))
            root = cJSON_ParseWithLengthOpts(text, length + 1, &scan.at, true);
    }
    attach_numbers(root, numbers, &(unsigned){0});
    *error = (struct json_error){scan.cause, (size_t)(scan.at - text)};
    return root;
}
