// The OpenAPI file, held to real requests and answers.
#include "support/lists.h"

#include <string.h>

struct tour {
    const struct instance *instance;
    const struct reply *document;
    GHashTable *seen; // the descriptions of the answers that came
};

static const cJSON *field(const cJSON *object, const char *name) {
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

static const cJSON *first_in(const cJSON *object, const char *name) {
    return field(object, name) ? field(object, name)->child : NULL;
}

static const cJSON *resolve(const struct tour *tour, const cJSON *node) {
    const cJSON *reference = field(node, "$ref");
    const cJSON *target = reference ? reply_at(tour->document, reference->valuestring + 1) : node;
    expect(target != NULL);
    return target;
}

static bool has_type(const cJSON *value, const char *type) {
    if (cJSON_IsNumber(value))
        return g_str_equal(type, "number") ||
               (g_str_equal(type, "integer") && value->valuedouble == (double)(int64_t)value->valuedouble);
    return g_str_equal(type, cJSON_IsString(value)  ? "string"
                             : cJSON_IsBool(value)  ? "boolean"
                             : cJSON_IsArray(value) ? "array"
                             : cJSON_IsNull(value)  ? "null"
                                                    : "object");
}

static bool scalar_fits(const cJSON *value, const cJSON *schema) {
    const cJSON *type = field(schema, "type");
    bool typed = cJSON_IsString(type) && has_type(value, type->valuestring);
    for (const cJSON *each = type->child; each; each = each->next)
        typed |= has_type(value, each->valuestring);
    bool listed = !field(schema, "enum");
    for (const cJSON *each = first_in(schema, "enum"); each; each = each->next)
        listed |= cJSON_Compare(each, value, true);
    const cJSON *pattern = field(schema, "pattern");
    return typed && listed &&
           (!pattern || g_regex_match_simple(pattern->valuestring, value->valuestring, 0, 0));
}

// Where the value departs from the schema, or NULL. Stricter than JSON Schema: every member must be
static const char *misfit(const struct tour *tour, const cJSON *value, const cJSON *schema,
                          const char *where) {
    schema = resolve(tour, schema);
    for (const cJSON *choice = first_in(schema, "oneOf"); choice; choice = choice->next)
        if (!misfit(tour, value, choice, where))
            return NULL;
    if (field(schema, "oneOf") || !scalar_fits(value, schema))
        return where;
    for (const cJSON *name = first_in(schema, "required"); name; name = name->next)
        if (!field(value, name->valuestring))
            return fmt("%s/%s", where, name->valuestring);
    const cJSON *items = field(schema, "items");
    const cJSON *properties = field(schema, "properties");
    for (const cJSON *part = value->child; part && (items || properties); part = part->next) {
        const char *inner = fmt("%s/%s", where, items ? "-" : part->string);
        const cJSON *described = items ? items : field(properties, part->string);
        const char *fault = described ? misfit(tour, part, described, inner) : inner;
        if (fault)
            return fault;
    }
    return NULL;
}

static void expect_content(const struct tour *tour, const cJSON *holder, const char *type, const char *text) {
    const cJSON *media = first_in(holder, "content");
    if (!media) {
        expect_text(text, "");
        return;
    }
    expect(g_str_has_prefix(type, media->string));
    cJSON *value = strstr(type, "json") ? cJSON_Parse(text) : cJSON_CreateString(text);
    const char *fault = value ? misfit(tour, value, field(media, "schema"), "") : "";
    cJSON_Delete(value);
    if (fault)
        test_fail("\"%s\" is not as described in %s", fault, text);
}

static const cJSON *operation_for(const struct tour *tour, const struct request *request) {
    for (const cJSON *path = first_in(tour->document->json, "paths"); path; path = path->next) {
        g_autoptr(GRegex) segment = g_regex_new("{\\w+}", 0, 0, NULL);
        g_autofree char *pattern = g_regex_replace_literal(segment, path->string, -1, 0, "[^/?]*", 0, NULL);
        if (g_regex_match_simple(fmt("^%s(\\?|$)", pattern), request->path, 0, 0))
            return cJSON_GetObjectItem(path, request->method);
    }
    return NULL;
}

#define visit(status, ...) visit_with(&tour, status, REQUEST(__VA_ARGS__))
static struct reply *visit_with(const struct tour *tour, int status, const struct request *request) {
    struct reply *reply = expect_status(api_call(tour->instance, request), status);
    const cJSON *operation = operation_for(tour, request);
    const cJSON *response = field(field(operation, "responses"), fmt("%d", status));
    if (!response)
        test_fail("%s %s has no %d in the OpenAPI file", request->method, request->path, status);
    g_hash_table_add(tour->seen, (void *)response);
    response = resolve(tour, response);
    expect_content(tour, response, reply_header(reply, "Content-Type"), reply->body);
    for (const cJSON *header = first_in(response, "headers"); header; header = header->next)
        expect(reply_header(reply, header->string) || g_str_equal(header->string, "Idempotent-Replayed"));
    if (status >= 400)
        expect_contains(field(response, "description")->valuestring, reply_text(reply, "/code"));
    else if (request->body)
        expect_content(tour, field(operation, "requestBody"),
                       g_str_has_prefix(request->path, "/imports") ? "text/csv" : "application/json",
                       request->body);
    return reply;
}

static void table_free(void *table) {
    g_hash_table_unref(table);
}

static struct tour tour_start(const struct instance *instance) {
    return (struct tour){instance,
                         expect_status(api(instance, "GET", "/openapi.json", .token = NO_TOKEN), 200),
                         scope_own(g_hash_table_new(NULL, NULL), table_free)};
}

TEST(every_successful_answer_is_as_described) {
    struct stack s = stack_start(1, LIST("PRICED_LISTS=de:EUR", WITH_ADMIN));
    struct tour tour = tour_start(s.a);
    expect_text(tour.document->body, file_text(source_path("service/http/routes/openapi.json")));
    const char *path = price_path("42");
    visit(201, "PUT", path, .body = json_fmt("{'price':500,'currency':'jpy'}"));
    struct reply *put = visit(
        200, "PUT", path,
        .body = json_fmt("{'regular_price':'600','sales':[{'price':1,'ends_at':'2999-01-01T00:00:00Z'}]}"));
    visit(200, "GET", path);
    visit(200, "GET", fmt("%s?sales=true", path), .headers = {"Cache-Control: no-cache"});
    visit(304, "GET", path, .headers = {fmt("If-None-Match: %s", reply_header(put, "ETag"))});
    const char *bulk =
        json_fmt("{'prices':[{'product_id':7,'price':'1','if_version':0},{'product_id':'42','sales':[]}]}");
    visit(200, "PATCH", "/prices?dry_run=true", .body = bulk, .headers = {"Prefer: return=minimal"});
    visit(200, "PATCH", "/prices?batch=b", .body = bulk);
    visit(200, "PUT", path,
          .body = json_fmt("{'sale':{'name':'x','price':900},'keep':['scheduled'],"
                           "'scheduled':[{'regular_price':700,'starts_at':'2999-01-01T00:00:00Z'}]}"));
    visit(200, "GET", "/sales");
    visit(200, "DELETE", "/sales/x");
    visit(200, "POST", "/prices/lookup", .body = json_fmt("{'ids':['42',8]}"));
    const char *etag = reply_header(visit(200, "GET", "/prices/lookup?ids=42,8&partial=true"), "ETag");
    visit(304, "GET", "/prices/lookup?ids=42,8&partial=true", .headers = {fmt("If-None-Match: %s", etag)});
    visit(200, "POST", "/prices/warm", .body = json_fmt("{'ids':['42',8],'pin':true}"));
    visit(200, "GET", "/prices?limit=1");
    visit(200, "GET", "/prices?csv=true");
    visit(302, "GET", "/");
    visit(302, "GET", "/console");
    visit(200, "GET", "/console/");
    visit(204, "DELETE", path);
    visit(200, "POST", "/batches/b/revert");
    visit(200, "POST", "/imports", .body = "sku,price\nnew,1\nunpriced,\n");
    visit(200, "POST", "/imports?dry_run=true", .body = "sku,price\nnew,2\n");
    visit(201, "PUT", "/lists/at", .body = json_fmt("{'currency':'EUR'}"), .token = ADMIN_TOKEN);
    visit(200, "PUT", "/lists/at", .body = json_fmt("{'fallback':'de','max_move':1.5}"),
          .token = ADMIN_TOKEN);
    visit(204, "DELETE", "/lists/at", .token = ADMIN_TOKEN);
    for (const char *const *each =
             LIST("/lists", "/lists/de", "/lists/at/history", "/prices", "/prices/table", "/batches",
                  "/batches/b/changes", "/changes", "/products/42/price/history", "/status", "/healthz",
                  "/readyz", "/metrics", "/openapi.json");
         *each; each++)
        visit(200, "GET", *each);

    for (const cJSON *item = first_in(tour.document->json, "paths"); item; item = item->next)
        for (const cJSON *operation = item->child; operation; operation = operation->next)
            for (const cJSON *answer = first_in(operation, "responses"); answer; answer = answer->next)
                if (answer->string[0] < '4' && !g_hash_table_contains(tour.seen, answer))
                    test_fail("no %s of %s %s was checked", answer->string, operation->string, item->string);
}

TEST(problems_are_as_described) {
    struct stack s = stack_start(1, NULL);
    struct tour tour = tour_start(s.a);
    const char *path = price_path("42");
    visit(201, "PUT", path, .body = json_fmt("{'regular_price':2,'sales':[{'price':1}]}"));
    visit(400, "GET", "/prices?list=nowhere");
    visit(401, "GET", "/changes", .token = NO_TOKEN);
    visit(403, "DELETE", path, .token = READ_TOKEN);
    visit(404, "GET", price_path("none"));
    visit(404, "POST", "/batches/none/revert");
    visit(409, "PUT", path, .body = price_body("1"));
    visit(410, "GET", "/changes?after=999-1");
    visit(412, "DELETE", path, .headers = {"If-None-Match: *"});
    visit(413, "PUT", path, .body = repeated(" ", 20000));
    visit(422, "PATCH", "/prices", .body = json_fmt("{'prices':[{'product_id':'a','price':'x'}]}"));
    proxy_set(s.a->mysql, PROXY_REFUSE);
    visit(503, "GET", "/prices");
}
