// The OpenAPI file and docs/api.md, held to the tables of routes and problems.
#include "support/test.h"

#include "http/routes/routes.h"
#include "http/server/problem.h"
#include "import/options.h"

#include <cJSON.h>

static const cJSON *child(const cJSON *object, const char *name) {
    const cJSON *found = cJSON_GetObjectItemCaseSensitive(object, name);
    if (!found)
        test_fail("the OpenAPI file lacks \"%s\"", name);
    return found;
}

static void json_free(void *json) {
    cJSON_Delete(json);
}

static const cJSON *document(void) {
    return scope_own(cJSON_Parse(file_text(source_path("service/http/routes/openapi.json"))), json_free);
}

static const char *text_of(const cJSON *value) {
    return scope_own(cJSON_PrintUnformatted(value), cJSON_free);
}

static const cJSON *operation_of(const cJSON *root, const struct route *route) {
    return child(child(child(root, "paths"), route->path),
                 scope_own(g_ascii_strdown(route->method, -1), g_free));
}

// A bit for each query parameter, as in the route table.
static unsigned query_parameters(const cJSON *root, const cJSON *operation) {
    const cJSON *references = cJSON_GetObjectItem(operation, "parameters");
    unsigned bits = 0;
    for (const cJSON *each = references ? references->child : NULL; each; each = each->next) {
        const char *name = strrchr(child(each, "$ref")->valuestring, '/') + 1;
        const cJSON *parameter = child(child(child(root, "components"), "parameters"), name);
        unsigned param = 0;
        while (param < PARAM_COUNT && !g_str_equal(param_names[param], child(parameter, "name")->valuestring))
            param++;
        if (g_str_equal(child(parameter, "in")->valuestring, "query"))
            bits |= 1U << param;
    }
    return bits;
}

TEST(the_operations_are_the_routes_with_their_parameters_bodies_and_access) {
    static const char *const security[] = {[ACCESS_ANYONE] = "[]",
                                           [ACCESS_PRICES] = "[{},{\"token\":[]}]",
                                           [ACCESS_READ] = "[{\"token\":[\"read\"]}]",
                                           [ACCESS_WRITE] = "[{\"token\":[\"write\"]}]",
                                           [ACCESS_ADMIN] = "[{\"token\":[\"admin\"]}]"};
    const cJSON *root = document();
    int unmatched = 0;
    for (const cJSON *path = child(root, "paths")->child; path; path = path->next)
        unmatched += cJSON_GetArraySize(path);
    for (const struct route *route = routes; route->method; route++, unmatched--) {
        const cJSON *operation = operation_of(root, route);
        expect_text(text_of(child(operation, "security")), security[route->access]);
        if (query_parameters(root, operation) != route->params ||
            cJSON_HasObjectItem(operation, "requestBody") != (route->most_body_bytes > 0))
            test_fail("%s %s has other query parameters, or another body", route->method, route->path);
    }
    expect(unmatched == 0);
}

TEST(the_flags_of_an_import_are_those_of_the_table) {
    const cJSON *flags = child(child(child(document(), "components"), "parameters"), "ImportFlags");
    const cJSON *described = child(child(flags, "schema"), "properties")->child;
    for (const struct import_option *option = import_option_table; option->name; option++) {
        expect(described != NULL);
        expect_text(described->string, g_strdelimit(scope_own(g_strdup(option->name), g_free), "-", '_'));
        described = described->next;
    }
    expect(described == NULL);
}

TEST(the_problem_codes_are_those_of_the_table) {
#define X(id, status, code, title) ",\"" code "\""
    const char *codes = PROBLEMS(X);
#undef X
    const cJSON *schema = child(child(child(document(), "components"), "schemas"), "ProblemCode");
    expect_text(text_of(child(schema, "enum")), fmt("[%s]", codes + 1));
}

TEST(the_manual_has_every_route_and_every_problem) {
    const char *manual = file_text(source_path("docs/api.md"));
    for (const struct route *route = routes; route->method; route++)
        expect_contains(manual, fmt("| `%s %s` |", route->method, route->path));
#define X(id, status, code, title) expect_contains(manual, "| " #status " | `" code "` |");
    PROBLEMS(X)
#undef X
}
