// Private lists, tokens for some lists, and reloading.
#include "support/catalogue.h"
#include "support/certs.h"
#include "support/lists.h"

#include <string.h>

#define ITEM "{'product_id':'42','price':1}"
#define IDS "{'ids':['42']}"

// What each route needs, stated apart from the table of routes. A route that is not here fails the walk.
enum access { ACCESS_ANYONE, ACCESS_PRICES, ACCESS_READ, ACCESS_WRITE, ACCESS_ADMIN };

enum reach {
    ONE,   // it is about the list of ?list=, or else `default`
    NAMED, // about the list in its path
    OWN,   // without ?list=, about all of the token's lists
    NONE,  // it takes no list
};

static const struct sample {
    const char *method, *route, *path, *body;
    enum access access;
    enum reach reach;
} samples[] = {
    {"GET", "/products/{id}/price", "/products/42/price?", NULL, ACCESS_PRICES, ONE},
    {"GET", "/products/{id}/price", "/products/42/price?sales=true&", NULL, ACCESS_READ, ONE},
    {"GET", "/products/{id}/price", "/products/42/price?at=2999-01-01T00:00:00Z&", NULL, ACCESS_READ, ONE},
    {"POST", "/prices/lookup", "/prices/lookup?", IDS, ACCESS_PRICES, ONE},
    {"GET", "/prices/lookup", "/prices/lookup?ids=42&partial=true&", NULL, ACCESS_PRICES, ONE},
    {"GET", "/prices", "/prices?", NULL, ACCESS_READ, ONE},
    {"GET", "/prices/table", "/prices/table?", NULL, ACCESS_READ, ONE},
    {"GET", "/products/{id}/price/history", "/products/42/price/history?", NULL, ACCESS_READ, ONE},
    {"GET", "/changes", "/changes?", NULL, ACCESS_READ, ONE},
    {"GET", "/sales", "/sales?", NULL, ACCESS_READ, ONE},
    {"GET", "/batches", "/batches?", NULL, ACCESS_READ, OWN},
    {"GET", "/batches/{batch}/changes", "/batches/all/changes?", NULL, ACCESS_READ, OWN},
    {"GET", "/lists", "/lists", NULL, ACCESS_READ, NONE},
    {"GET", "/lists/{name}", "", NULL, ACCESS_READ, NAMED},
    {"GET", "/lists/{name}/history", "/history", NULL, ACCESS_READ, NAMED},
    {"GET", "/status", "/status", NULL, ACCESS_READ, NONE},
    {"GET", "/metrics", "/metrics", NULL, ACCESS_ANYONE, NONE},
    {"GET", "/healthz", "/healthz", NULL, ACCESS_ANYONE, NONE},
    {"GET", "/readyz", "/readyz", NULL, ACCESS_ANYONE, NONE},
    {"GET", "/", "/", NULL, ACCESS_ANYONE, NONE},
    {"GET", "/console", "/console", NULL, ACCESS_ANYONE, NONE},
    {"GET", "/console/{file}", "/console/none.js", NULL, ACCESS_ANYONE, NONE},
    {"GET", "/openapi.json", "/openapi.json", NULL, ACCESS_ANYONE, NONE},
    {"POST", "/batches/{batch}/revert", "/batches/all/revert?force=true&mistake=true&", NULL, ACCESS_WRITE,
     OWN},
    {"DELETE", "/sales/{name}", "/sales/later?", NULL, ACCESS_WRITE, ONE},
    {"PUT", "/products/{id}/price", "/products/42/price?", "{'regular_price':1}", ACCESS_WRITE, ONE},
    {"DELETE", "/products/{id}/price", "/products/42/price?", NULL, ACCESS_WRITE, ONE},
    {"PATCH", "/prices", "/prices?", "{'prices':[" ITEM "]}", ACCESS_WRITE, ONE},
    {"PATCH", "/prices", "/prices?dry_run=true&", "{'prices':[" ITEM "]}", ACCESS_WRITE, ONE},
    {"POST", "/imports", "/imports?", "sku,price\n42,2\n", ACCESS_WRITE, ONE},
    {"POST", "/prices/warm", "/prices/warm?", "{'ids':['42'],'pin':true}", ACCESS_WRITE, ONE},
    {"PUT", "/lists/{name}", "", "{'cache_seconds':5}", ACCESS_ADMIN, NAMED},
    {"DELETE", "/lists/{name}", "", NULL, ACCESS_ADMIN, NAMED},
};

// openapi_tables_test.c holds the file's operations to the table of routes.
TEST(every_route_has_a_rule_here) {
    struct reply document = {.json = cJSON_Parse(file_text(source_path("service/http/routes/openapi.json")))};
    scope_own(document.json, (void (*)(void *))cJSON_Delete);
    for (const cJSON *route = reply_at(&document, "/paths")->child; route; route = route->next) {
        for (const cJSON *method = route->child; method; method = method->next) {
            bool found = false;
            for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
                found |= g_ascii_strcasecmp(samples[i].method, method->string) == 0 &&
                         g_str_equal(samples[i].route, route->string);
            if (!found)
                test_fail("%s %s has no sample in rights_test.c", method->string, route->string);
        }
    }
}

// The team has `de`, which is public, and `vip`. The others have `default`, `us` and `zulu`.
#define TEAM_TOKENS ",r:read@de+vip:team-read,w:write@de+vip:team-write,a:admin@de+vip:team-admin"
#define SECRET_PRICE "31337."
#define OTHERS_PLAN "27182."

static const struct target {
    const char *list; // NULL: the request names none
    bool is_teams, is_private;
} targets[] = {{NULL, false, false},
               {"us", false, false},
               {"zulu", false, true},
               {"de", true, false},
               {"vip", true, true}};

struct bearer {
    const char *token;
    enum access access;
    bool is_team;
};

// 0 if it is allowed.
static int refusal_for(const struct sample *sample, const struct target *target, struct bearer bearer) {
    bool is_open =
        sample->access == ACCESS_ANYONE || (sample->access == ACCESS_PRICES && !target->is_private);
    if (is_open)
        return 0;
    if (bearer.access == ACCESS_ANYONE)
        return 401;
    bool names_list = sample->reach == ONE || target->list;
    return bearer.access < sample->access || (bearer.is_team && names_list && !target->is_teams) ? 403 : 0;
}

static void visit(const struct instance *instance, const struct sample *sample, const struct target *target,
                  struct bearer bearer) {
    const char *path = sample->reach == NAMED ? fmt("/lists/%s%s", target->list, sample->path)
                       : target->list         ? fmt("%slist=%s", sample->path, target->list)
                                              : sample->path;
    struct reply *reply = api(instance, sample->method, path, .token = bearer.token,
                              .body = sample->body ? json_fmt("%s", sample->body) : NULL);
    int refusal = refusal_for(sample, target, bearer);
    bool is_right = refusal ? reply->status == refusal
                            : reply->status < 400 || reply->status == 404 || reply->status == 409;
    bool may_see_all = bearer.access > ACCESS_ANYONE && !bearer.is_team;
    bool shows_name = strstr(reply->body, "zulu") && g_strcmp0(target->list, "zulu") != 0;
    if (!is_right || reply->status == 0 ||
        (!may_see_all &&
         (shows_name || strstr(reply->body, SECRET_PRICE) || strstr(reply->body, OTHERS_PLAN))))
        test_fail("%s %s with \"%s\": %d %s", sample->method, path, bearer.token, reply->status, reply->body);
}

static void walk(const struct instance *instance, struct bearer bearer) {
    for (const struct sample *sample = samples; sample < samples + G_N_ELEMENTS(samples); sample++)
        for (const struct target *target = targets; target < targets + G_N_ELEMENTS(targets); target++)
            if (target->list ? sample->reach != NONE : sample->reach != NAMED)
                visit(instance, sample, target, bearer);
}

static const char *others_rows(struct db *db) {
    const char *others = "NOT IN ('de', 'vip')";
    return db_query(
        db,
        "SELECT * FROM price_states WHERE price_list %s; SELECT * FROM price_pins WHERE price_list %s;"
        "SELECT * FROM price_mistakes WHERE price_list %s; SELECT * FROM price_lists WHERE name %s",
        others, others, others, others);
}

TEST(no_route_shows_or_changes_a_list_that_the_token_is_not_for) {
    struct stack s = stack_start(
        1, LIST(fmt("%s%s", WITH_ADMIN, TEAM_TOKENS), "PRICED_LISTS=de:EUR,vip:EUR,us:USD,zulu:EUR"));
    for (const struct target *target = targets; target < targets + G_N_ELEMENTS(targets); target++) {
        const char *list = target->list ? target->list : "default";
        if (target->is_private)
            list_set(s.a, list, "'private':true");
        expect_success(
            catalogue_patch(s.a, fmt("?list=%s&batch=all&reason=for-%s", list, list),
                            fmt("{'product_id':'42','regular_price':'%s00',"
                                "'sale':{'name':'later','price':'%s00','starts_at':'2998-01-01T00:00:00Z'}}",
                                target->is_private && !target->is_teams ? SECRET_PRICE : "50000.",
                                target->is_teams ? "5." : OTHERS_PLAN)));
    }
    expect_success(catalogue_patch(s.a, "?list=zulu&batch=only-zulu", "{'product_id':'7','price':1}"));
    const char *before = others_rows(s.db);
    walk(s.a, (struct bearer){NO_TOKEN, ACCESS_ANYONE, false});
    walk(s.a, (struct bearer){"wrong", ACCESS_ANYONE, false});
    walk(s.a, (struct bearer){READ_TOKEN, ACCESS_READ, false});
    walk(s.a, (struct bearer){"team-read", ACCESS_READ, true});
    walk(s.a, (struct bearer){"team-write", ACCESS_WRITE, true});
    walk(s.a, (struct bearer){"team-admin", ACCESS_ADMIN, true});
    expect_problem(api(s.a, "POST", "/batches/only-zulu/revert", .token = "team-write"), 404,
                   "batch_not_found");
    expect_status(api(s.a, "GET", "/prices?list=nowhere", .token = "team-read"), 403);
    expect_status(
        api(s.a, "PUT", "/lists/vip", .body = json_fmt("{'fallback':'zulu'}"), .token = "team-admin"), 403);
    expect_text(others_rows(s.db), before);
    expect_contains(api(s.a, "GET", "/batches")->body, json_fmt("'lists':['de','vip']")); // the revert
    walk(s.a, (struct bearer){WRITE_TOKEN, ACCESS_WRITE, false});
    walk(s.a, (struct bearer){ADMIN_TOKEN, ACCESS_ADMIN, false});
}

TEST(without_tokens_a_local_request_is_an_admins_and_a_private_list_is_closed_to_the_rest) {
    struct stack s = stack_start(1, LIST("PRICED_TOKENS"));
    list_set(s.a, "b2b", "'currency':'EUR','private':true");
    price_set_in(s.a, "b2b", "42", "10");
    expect_price(price_get_in(s.a, "b2b", "42"), "10.00");
    expect_status(api(s.a, "GET", price_path_in("b2b", "42"), .headers = {"Via: 1.1 cdn"}), 403);
}

// Returns the line that the instance logged about it.
static const char *reload(struct instance *instance, const char *what) {
    size_t before = strlen(instance_log(instance));
    process_signal(instance->process, SIGHUP);
    eventually(strstr(instance_log(instance) + before, json_fmt("'what':'%s'", what)));
    return instance_log(instance) + before;
}

static void replace_file(const char *path, const char *text) {
    expect(g_file_set_contents(path, text, -1, NULL));
}

TEST(sighup_replaces_the_tokens_also_for_a_waiting_poll_and_a_bad_file_keeps_the_old_ones) {
    const char *file = temp_file("tokens", "old:write:" WRITE_TOKEN);
    struct stack s = stack_start(1, LIST("PRICED_TOKENS", fmt("PRICED_TOKENS_FILE=%s", file)));
    for (const char *const *bad = LIST("", "a:write:new,b:wirte:other", "a:read@:new", "a:read@de+:new");
         *bad; bad++) {
        replace_file(file, *bad);
        expect_contains(reload(s.a, "tokens"), "cannot reload");
        expect_status(api(s.a, "GET", "/status"), 200);
        expect_status(api(s.a, "GET", "/status", .token = "new"), 401);
    }

    struct tap *query = proxy_count(s.a->mysql, "/* feed */");
    struct call *poll = api_begin(s.a, "GET", "/changes?wait=25");
    tap_wait(query, 1);
    replace_file(file, "a:write@default:new\n");
    expect_contains(reload(s.a, "tokens"), "reloaded");
    expect_status(api(s.a, "GET", "/status"), 401);
    expect_status(api(s.a, "PUT", price_path("42"), .body = price_body("10"), .token = "new"), 201);
    expect_status(call_finish(poll), 401);
}

TEST(sighup_replaces_the_certificate_and_a_key_that_does_not_fit_keeps_the_old_one) {
    struct certificate old_authority = authority_new();
    struct certificate new_authority = authority_new();
    struct certificate used = certificate_new(old_authority, "IP:127.0.0.1");
    struct certificate renewed = certificate_new(new_authority, "IP:127.0.0.1");
    struct instance *a =
        instance_new(db_shared(), cache_start(NULL),
                     LIST(fmt("PRICED_TLS_CERT=%s", used.file), fmt("PRICED_TLS_KEY=%s", used.key)));
    a->url = fmt("https://127.0.0.1:%d", a->port);
    a->ca_file = old_authority.file;
    instance_restart(a);
    struct instance trusting_old = *a;
    struct client *open = client_new();
    expect_status(client_call(open, &trusting_old, REQUEST("GET", "/healthz")), 200);

    replace_file(used.file, file_text(renewed.file));
    expect_contains(reload(a, "certificate"), "cannot reload");
    expect_status(api(a, "GET", "/healthz"), 200);
    replace_file(used.key, file_text(renewed.key));
    expect_contains(reload(a, "certificate"), "reloaded");
    expect_status(api(a, "GET", "/healthz"), 0);
    expect_status(client_call(open, &trusting_old, REQUEST("GET", "/healthz")), 200);
    a->ca_file = new_authority.file;
    expect_status(api(a, "GET", "/healthz"), 200);
}
