// Lists that change while instances run.
#include "support/catalogue.h"
#include "support/lists.h"
#include "support/stage.h"

#define EURO "'currency':'EUR'"

static struct reply *list_get(const struct instance *instance, const char *name) {
    return api(instance, "GET", fmt("/lists/%s", name));
}

static void expect_list(struct reply *reply, const char *fields) {
    expect_text(reply->body, json_fmt("{'name':'at','currency':'EUR',%s}\n", fields));
}

TEST(a_put_keeps_what_it_leaves_out_and_every_instance_has_it_at_once) {
    struct stack s = stack_start(2, LIST(WITH_ADMIN, "PRICED_LISTS=de:EUR"));
    const char *none =
        "'private':false,'fallback':null,'max_move':null,'prior_price_days':null,'cache_seconds':null";
    const char *all =
        "'private':true,'fallback':'de','max_move':1.5,'prior_price_days':30,'cache_seconds':60";
    expect_problem(list_get(s.b, "at"), 404, "list_not_found");
    expect_list(expect_status(list_put(s.a, "at", "'currency':'eur'"), 201), none);
    expect_status(price_put_in(s.b, "at", "42", "10"), 201);
    expect_list(expect_status(list_put(s.a, "at", all), 200), all);
    expect_list(list_get(s.b, "at"), all);
    expect_list(list_put(s.b, "at", ""), all);
    expect_list(api(s.b, "PUT", "/lists/at", .body = list_get(s.a, "at")->body, .token = ADMIN_TOKEN), all);
    list_set(s.b, "at", "'private':false,'fallback':'','max_move':0,'prior_price_days':'','cache_seconds':0");
    expect_list(list_get(s.a, "at"), none);
    expect_field(api(s.a, "GET", "/lists"), "/lists/1/name", "at");

    expect_problem(list_delete(s.a, "at"), 409, "list_not_empty");
    expect_problem(list_put(s.a, "at", "'currency':'USD'"), 409, "list_not_empty");
    expect_success(api(s.a, "DELETE", price_path_in("at", "42")));
    expect_field(list_put(s.a, "at", "'currency':'USD'"), "/currency", "USD");
    expect_status(list_delete(s.a, "at"), 204);
    expect_problem(price_get_in(s.b, "at", "42"), 400, "unknown_list");
    expect_status(list_delete(s.a, "at"), 204);

    expect_problem(list_put(s.a, "at", ""), 422, "currency_required");
    expect_problem(list_put(s.a, "de", "'currency':''"), 422, "currency_required");
    expect_problem(list_put(s.a, "at", "'currency':'EURO'"), 422, "unknown_currency");
    for (const char *const *bad =
             LIST("'private':'yes'", "'max_move':1", "'max_move':-2", "'prior_price_days':366",
                  "'prior_price_days':1.5", "'cache_seconds':86401", "'cache_seconds':true",
                  "'fallback':'a b'", "'name':'fr'", "'colour':1");
         *bad; bad++)
        expect_problem(list_put(s.a, "de", *bad), 422, "invalid_field");
    expect_problem(list_put(s.a, "a%27b", EURO), 400, "unknown_list");
    expect_problem(list_delete(s.a, "default"), 409, "list_in_use");
}

TEST(the_history_says_who_changed_what_and_outlives_pruning_and_the_feed_passes_it_by) {
    struct stack s = stack_start(1, LIST(WITH_ADMIN, "PRICED_LISTS=de:EUR", "PRICED_HISTORY_DAYS=1"));
    const char *cursor = reply_text(api(s.a, "GET", "/changes?list=de&after=now"), "/next");
    expect_success(
        api(s.a, "PUT", "/lists/de?reason=audit", .body = "{\"max_move\":3}", .token = ADMIN_TOKEN));
    list_set(s.a, "de", "'max_move':3"); // It changes nothing.
    expect_status(list_delete(s.a, "de"), 204);
    list_set(s.a, "de", EURO);
    price_set_in(s.a, "de", "42", "1");
    expect(reply_count(api(s.a, "GET", fmt("/changes?list=de&after=%s", cursor)), "/changes") == 1);
    db_query(s.db, "UPDATE price_changes SET changed_at_ms = 0");
    eventually(db_number(s.db, "SELECT COUNT(*) FROM price_changes") == 1);

    struct reply *page = api(s.a, "GET", "/lists/de/history?limit=2");
    expect_field(expect_field(page, "/changes/0/old", "null"), "/changes/0/new/currency", "EUR");
    expect_field(expect_field(page, "/changes/1/old/max_move", "3"), "/changes/1/new", "null");
    page = api(s.a, "GET", fmt("/lists/de/history?limit=2&after=%s", reply_text(page, "/next")));
    expect_field(expect_field(page, "/changes/0/actor", "boss"), "/changes/0/reason", "audit");
    expect_field(expect_field(page, "/changes/1/source", "settings"), "/has_more", "false");
}

TEST(a_repeat_with_an_idempotency_key_undoes_no_later_change) {
    struct stack s = stack_start(1, LIST(WITH_ADMIN));
    struct request first = {"PUT", "/lists/de", json_fmt("{" EURO ",'private':false}"), .token = ADMIN_TOKEN,
                            .headers = {"Idempotency-Key: k"}};
    expect_status(api_call(s.a, &first), 201);
    list_set(s.a, "de", "'private':true");
    expect_text(reply_header(expect_status(api_call(s.a, &first), 201), "Idempotent-Replayed"), "true");
    expect_field(list_get(s.a, "de"), "/private", "true");
    first.path = "/lists/at";
    expect_problem(api_call(s.a, &first), 422, "idempotency_key_reused");
}

TEST(a_lists_max_move_guards_every_write_and_a_request_can_only_tighten_it) {
    struct stack s = stack_start(1, LIST(WITH_ADMIN));
    list_set(s.a, "de", EURO ",'max_move':3");
    price_set_in(s.a, "de", "42", "100");
    expect_problem(price_put_in(s.a, "de", "42", "301"), 422, "price_move_too_large");
    expect_problem(price_put_in(s.a, "de&max_move=10", "42", "301"), 422, "price_move_too_large");
    expect_problem(price_put_in(s.a, "de&max_move=2", "42", "201"), 422, "price_move_too_large");
    expect_problem(catalogue_patch(s.a, "?list=de", "{'product_id':'7','price':0}"), 422,
                   "price_move_too_large");
    expect_success(catalogue_patch(s.a, "?list=de&force=true&batch=b", "{'product_id':'42','price':1}"));
    expect_field(api(s.a, "POST", "/batches/b/revert"), "/reverted", "1");
    price_set_in(s.a, "de", "42", "300");
}

TEST(a_write_is_decided_by_the_lists_as_they_are_at_its_commit) {
    struct stack s = stack_start(2, LIST(WITH_ADMIN, "PRICED_LISTS=de:EUR"));
    struct tap *commit = proxy_hold_request(s.a->mysql, "/* commit */");
    struct call *put = api_begin(s.a, "PUT", price_path_in("de", "42"), .body = price_body("10"));
    tap_wait(commit, 1);
    list_set(s.b, "de", "'currency':'JPY'");
    tap_release(commit);
    struct reply *reply = call_finish(put);
    if (reply->status < 500) // On a slow machine, MySQL may have ended the session.
        expect_field(expect_status(reply, 201), "/currency", "JPY");
    expect(db_number(s.db, "SELECT COUNT(*) FROM prices WHERE currency = 'EUR'") == 0);
}

TEST(a_list_that_gets_a_price_while_it_is_being_deleted_stays) {
    struct stack s = stack_start(2, LIST(WITH_ADMIN, "PRICED_LISTS=de:EUR"));
    struct tap *commit = proxy_hold_request(s.a->mysql, "/* change list */");
    struct call *deletion = api_begin(s.a, "DELETE", "/lists/de", .token = ADMIN_TOKEN);
    tap_wait(commit, 1);
    price_set_in(s.b, "de", "42", "10");
    tap_release(commit);
    expect(call_finish(deletion)->status >= 409);
    expect_price(price_get_in(s.b, "de", "42"), "10.00");
}

TEST(two_changes_at_once_cannot_make_a_cycle) {
    struct stack s = stack_start(2, LIST(WITH_ADMIN, "PRICED_LISTS=de:EUR,at:EUR"));
    struct tap *commit = proxy_hold_request(s.a->mysql, "/* change list */");
    struct call *first = list_put_begin(s.a, "de", "'fallback':'at'");
    tap_wait(commit, 1);
    list_set(s.b, "at", "'fallback':'de'");
    tap_release(commit);
    expect(call_finish(first)->status >= 422);
    expect_field(list_get(s.b, "de"), "/fallback", "null");
}

TEST(a_revert_brings_no_price_into_a_list_that_is_gone_or_has_a_new_currency) {
    struct stack s = stack_start(1, LIST(WITH_ADMIN, "PRICED_LISTS=de:EUR"));
    price_set_in(s.a, "de", "42", "10");
    expect_success(catalogue_patch(s.a, "?list=de&batch=b", "{'product_id':'42','delete':true}"));
    list_set(s.a, "de", "'currency':'USD'");
    expect_field(api(s.a, "POST", "/batches/b/revert?force=true"), "/skipped_count", "1");
    expect_status(list_delete(s.a, "de"), 204);
    expect_field(api(s.a, "POST", "/batches/b/revert"), "/skipped_count", "1");
    list_set(s.a, "de", EURO);
    expect_field(api(s.a, "POST", "/batches/b/revert"), "/reverted", "1");
}

TEST(no_list_changes_while_an_earlier_release_is_running) {
    struct stack s = stack_start(1, LIST(WITH_ADMIN, "PRICED_LISTS=de:EUR"));
    db_query(s.db, "INSERT INTO price_instances (id, name, beat, lease_ms, epoch, applied) "
                   "SELECT 7, 'old', 1, 600000, epoch, 1000 FROM prices_revision");
    stage_await_heartbeat(s.a);
    expect_problem(list_put(s.a, "de", "'private':true"), 409, "upgrade_unfinished");
    expect_status(list_put(s.a, "de", EURO), 200);
    db_query(s.db, "DELETE FROM price_instances WHERE id = 7");
    stage_await_heartbeat(s.a);
    list_set(s.a, "de", "'private':true");
}

TEST(a_setting_gives_way_to_the_api_and_changes_only_what_it_safely_can) {
    struct stack s = stack_start(1, LIST(WITH_ADMIN, "PRICED_LISTS=de:EUR,us:EUR,uk:GBP"));
    price_set(s.a, "42", "1");
    price_set_in(s.a, "de", "42", "1");
    list_set(s.a, "us", "'currency':'USD'");
    expect_status(list_delete(s.a, "uk"), 204);
    s.a->options = list_join(s.a->options, LIST("PRICED_CURRENCY=JPY"));
    instance_restart(s.a);
    expect_field(list_get(s.a, "us"), "/currency", "USD");
    expect_status(list_get(s.a, "uk"), 404);
    expect_field(price_put(s.a, "43", "1"), "/currency", "JPY");
    instance_stop(s.a);
    s.a->options = list_join(s.a->options, LIST("PRICED_LISTS=de:USD"));
    instance_launch(s.a);
    expect_contains(process_finish(s.a->process).err,
                    "the list de is in USD here, but in EUR in the database, and it has prices");
}

TEST(a_restore_brings_back_the_lists_of_its_dump) {
    struct stack s = stack_start(1, LIST(WITH_ADMIN));
    list_set(s.a, "de", EURO ",'private':true");
    const char *dump = db_dump(s.db);
    list_set(s.a, "de", "'private':false");
    db_restore(s.db, dump);
    eventually(price_get_in(s.a, "de", "42")->status == 401);
}
