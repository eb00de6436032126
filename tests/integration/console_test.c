// How the console's files are served. What they do in a browser is tested in tests/console/.
#include "support/stack.h"

#include <string.h>

TEST(every_file_has_its_type_and_the_policy_and_needs_no_token) {
    static const char *const files[][2] = {{"/console/", "text/html; charset=utf-8"},
                                           {"/console/app.js", "text/javascript; charset=utf-8"},
                                           {"/console/preact.mjs", "text/javascript; charset=utf-8"},
                                           {"/console/base.css", "text/css; charset=utf-8"},
                                           {"/console/icon.svg", "image/svg+xml"}};
    struct stack s = stack_any();
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        struct reply *reply = expect_status(api(s.a, "GET", files[i][0], .token = NO_TOKEN), 200);
        expect_text(reply_header(reply, "Content-Type"), files[i][1]);
        expect_text(reply_header(reply, "X-Content-Type-Options"), "nosniff");
        const char *policy = reply_header(reply, "Content-Security-Policy");
        assert_true(policy && g_str_has_prefix(policy, "default-src 'none';"));
        assert_non_null(strstr(policy, "frame-ancestors 'none'"));
        assert_null(strstr(policy, "unsafe"));
    }
}

TEST(a_file_is_revalidated_by_its_own_etag) {
    struct stack s = stack_any();
    struct reply *first = api(s.a, "GET", "/console/app.js");
    expect_text(reply_header(first, "Cache-Control"), "no-cache");
    const char *held = fmt("If-None-Match: %s", reply_header(first, "ETag"));
    expect_status(api(s.b, "GET", "/console/app.js", .headers = {held}), 304);
    expect_status(api(s.b, "GET", "/console/api.js", .headers = {held}), 200);
}

TEST(nothing_but_the_consoles_files_is_served) {
    static const char *const names[] = {"tsconfig.json", "common%2Fapi.js", "..%2Fmain.c", "app"};
    struct stack s = stack_any();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        expect_problem(api(s.a, "GET", fmt("/console/%s", names[i])), 404, "route_not_found");
}

TEST(the_console_can_be_turned_off) {
    struct stack s = stack_start(1, (const char *const[]){"PRICED_CONSOLE=false", NULL});
    expect_problem(api(s.a, "GET", "/"), 404, "route_not_found");
    expect_problem(api(s.a, "GET", "/console/"), 404, "route_not_found");
    expect_problem(api(s.a, "GET", "/console/app.js"), 404, "route_not_found");
}
