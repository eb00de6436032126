// What fallbacks, tokens and the number of lists cost.
#include "support/lists.h"
#include "bench/load.h"

#define PLAIN "hit in a named list"
#define FALLBACK "hit through two fallbacks"
#define TOKEN "hit in a private list, with a token"
#define PUT "PUT to a named list"
#define MANY ", among 1,000 lists and tokens"
#define IN(list) "/products/{id}/price?list=" list

enum { MANY_LISTS = 1000 };

// The catalogue's prices are in `de` and in the private `vip` too. `acme` falls back to `b2b`, and that to
// `de`.
static struct load serve_lists(const struct bench *bench, int others) {
    g_autoptr(GString) lists = g_string_new("PRICED_LISTS=de:CNY,vip:CNY,b2b:CNY,acme:CNY");
    g_autoptr(GString) tokens = g_string_new(WITH_ADMIN);
    for (int i = 0; i < others; i++) {
        g_string_append_printf(lists, ",customer-%d:CNY", i);
        g_string_append_printf(tokens, ",customer-%d:read@customer-%d:secret-%d", i, i, i);
    }
    struct catalogue *catalogue = catalogue_new(bench, SMALL_CATALOGUE, NUMERIC_IDS);
    struct instance *priced = serve(bench, catalogue, LIST(lists->str, tokens->str));
    list_set(priced, "vip", "'private':true");
    list_set(priced, "b2b", "'fallback':'de'");
    list_set(priced, "acme", "'fallback':'b2b'");
    for (const char *const *list = LIST("de", "vip"); *list; list++)
        expect_success(api(priced, "PATCH", fmt("/prices?list=%s", *list),
                           .body = catalogue_prices(catalogue, 1, SMALL_CATALOGUE, 1)));
    for (const char *const *list = LIST("acme", "vip"); *list; list++)
        for (int first = 1; first <= SMALL_CATALOGUE; first += 250)
            expect_success(api(priced, "POST", fmt("/prices/lookup?list=%s", *list),
                               .body = catalogue_ids(catalogue, first, 250)));
    return (struct load){priced, catalogue, .source = "detail=memory"};
}

static void run(const struct bench *bench, const char *side, struct load load, const char *path) {
    load.path = path;
    load_run(bench, side, load);
}

void bench_lists(struct bench *bench) {
    struct load few = serve_lists(bench, 0);
    struct load many = serve_lists(bench, MANY_LISTS);
    for (int round = 0; round < bench->rounds; round++) {
        run(bench, PLAIN, few, IN("de"));
        run(bench, FALLBACK, few, IN("acme"));
        run(bench, PLAIN MANY, many, IN("de"));
        few.reads_with_token = many.reads_with_token = true;
        run(bench, TOKEN, few, IN("vip"));
        run(bench, TOKEN MANY, many, IN("vip"));
        few.reads_with_token = many.reads_with_token = false;
    }
    few.source = many.source = NULL;
    few.write_share = many.write_share = 1;
    for (int round = 0; round < bench->rounds; round++) {
        run(bench, PUT, few, IN("de"));
        run(bench, PUT MANY, many, IN("de"));
    }
    report_faster(bench->report, FALLBACK, PLAIN);
    report_faster(bench->report, TOKEN, PLAIN);
    report_faster(bench->report, PLAIN MANY, PLAIN);
    report_faster(bench->report, TOKEN MANY, TOKEN);
    report_faster(bench->report, PUT MANY, PUT);
}
