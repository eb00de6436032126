// What ships beside the program agrees with it: the manual, the manifests, the alerts and the dashboard.
#include "base/settings.h"
#include "support/stack.h"

#include <string.h>

static const char *source_text(const char *relative) {
    return file_text(source_path(relative));
}

static void free_list(void *list) {
    g_strfreev(list);
}

// The first group of every match.
static const char *const *matches(const char *pattern, const char *text) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL))
        g_strv_builder_add(found, scope_own(g_match_info_fetch(match, 1), g_free));
    return scope_own(g_strv_builder_end(found), free_list);
}

static const char *const *some_matches(const char *pattern, const char *text) {
    const char *const *found = matches(pattern, text);
    if (!*found)
        test_fail("nothing matches %s in: %.200s", pattern, text);
    return found;
}

static const char *scrape(void) {
    return expect_status(api(stack_any().a, "GET", "/metrics"), 200)->body;
}

// Each selector, with each of its fixed labels, must pick a series that the service really exports.
static void expect_real_metrics(const char *query, const char *exported) {
    for (const char *const *selector = some_matches("\\b(priced_\\w+({[^}]*})?)", query); *selector;
         selector++) {
        const char *name = *matches("(\\w+)", *selector);
        const char *const *series = matches(fmt("^(%s[{ ].*)", name), exported);
        if (!*series)
            test_fail("%s is not a metric", name);
        const char *all = scope_own(g_strjoinv("\n", (char **)series), g_free);
        for (const char *const *label = matches("(\\w+=\"[^\"]*\")", *selector); *label; label++)
            expect_contains(all, *label);
    }
}

TEST(the_tables_of_the_manual_are_current) {
    const char *page = source_path("docs/configuration.md");
    if (strcmp(process_output(LIST(TEST_BUILD_FOLDER "/deploy/manual/manual", page)), file_text(page)) != 0)
        test_fail("docs/configuration.md is out of date; run `make docs`");
}

TEST(the_manual_has_every_flag_command_and_metric) {
    const char *page = source_text("docs/configuration.md");
    const char *man = file_text(TEST_BUILD_FOLDER "/priced.1");
    const char *flags = priced_run(LIST("serve", "--help"), NULL, NULL).out;
    for (const char *const *name = some_matches("\\[(PRICED_\\w+)(?<!_FILE)[]=]", flags); *name; name++) {
        expect_contains(page, fmt("| `%s` |", *name));
        expect_contains(man, *name);
    }
    const char *usage = priced_run(LIST("--help"), NULL, NULL).out;
    for (const char *const *command = some_matches("^  (\\w+)", usage); *command; command++)
        expect_contains(man, fmt("\n.B %s\n", *command));
    for (const char *const *metric = some_matches("^# TYPE (.*)", scrape()); *metric; metric++)
        expect_contains(page, fmt("| `%s` | %s |", *matches("(\\w+)", *metric), strchr(*metric, ' ') + 1));
}

static bool is_read_by_priced(const char *name) {
    for (const struct setting *setting = settings_table; setting->name; setting++) {
        const char *variable = scope_own(settings_variable(setting->name), g_free);
        if (strcmp(name, variable) == 0 ||
            (setting->type == SETTING_SECRET && strcmp(name, fmt("%s_FILE", variable)) == 0))
            return true;
    }
    return strcmp(name, "PRICED_TOKEN_FILE") == 0;
}

// priced ignores a variable that it does not know, so a misspelt one would go unnoticed.
TEST(deployments_set_only_real_settings) {
    for (const char *const *file =
             LIST("Dockerfile", "docker-compose.yml", "deploy/install/priced.env",
                  "deploy/kubernetes/deployment.yaml", "deploy/kubernetes/kustomization.yaml");
         *file; file++)
        for (const char *const *name = some_matches("(?<!{)\\b(PRICED_\\w+)", source_text(*file)); *name;
             name++)
            if (!is_read_by_priced(*name))
                test_fail("%s sets %s, which is not a setting", *file, *name);
}

static int64_t number_after(const char *pattern, const char *file) {
    return g_ascii_strtoll(*some_matches(fmt("%s(\\d+)", pattern), source_text(file)), NULL, 10);
}

// By the rule for memory in docs/operations.md.
TEST(a_pod_stays_within_its_memory_limit_on_any_node) {
    const char *settings = "deploy/kubernetes/kustomization.yaml";
    int64_t workers = number_after("PRICED_THREADS=", settings);
    int64_t mb = number_after("PRICED_MEMORY_CACHE_MB=", settings) * 3 / 2 + workers * 32 +
                 number_after("PRICED_MAX_CONNECTIONS=", settings) * 20 / 1024;
    expect(workers > 0 && mb <= number_after("limits:\\s+memory: ", "deploy/kubernetes/deployment.yaml"));
}

TEST(every_dashboard_query_names_a_real_metric) {
    const char *exported = scrape();
    struct reply dashboard = {.body = source_text("deploy/grafana/priced.json")};
    dashboard.json = scope_own(cJSON_Parse(dashboard.body), (void (*)(void *))cJSON_Delete);
    expect(reply_count(&dashboard, "/panels") > 0);
    for (int panel = 0; panel < reply_count(&dashboard, "/panels"); panel++) {
        for (int i = 0; i < reply_count(&dashboard, fmt("/panels/%d/targets", panel)); i++)
            expect_real_metrics(reply_text(&dashboard, fmt("/panels/%d/targets/%d/expr", panel, i)),
                                exported);
    }
    expect_real_metrics(reply_text(&dashboard, "/templating/list/1/query"), exported);
}

TEST(every_alert_names_a_real_metric_and_has_a_test_and_a_remedy) {
    const char *exported = scrape();
    const char *rules = source_text("deploy/prometheus/alerts.yml");
    const char *operations = source_text("docs/operations.md");
    for (const char *const *query = some_matches("(?s)expr:(.*?)labels:", rules); *query; query++)
        if (!strstr(*query, "up{job=\"priced\"}")) // Prometheus's own
            expect_real_metrics(*query, exported);
    for (const char *const *alert = some_matches("- alert: (\\w+)", rules); *alert; alert++) {
        expect_contains(operations, fmt("| `%s` |", *alert));
        expect_contains(source_text("deploy/prometheus/alerts_test.yml"), fmt("- alertname: %s\n", *alert));
    }
    for (const char *const *alert = some_matches("`(Priced\\w+)`", operations); *alert; alert++)
        expect_contains(rules, fmt("- alert: %s\n", *alert));
    for (const char *const *metric = some_matches("`(priced_\\w+)`", operations); *metric; metric++)
        expect_contains(exported, fmt("# TYPE %s ", *metric));
}

// Nothing is rebuilt, since other tests are running the same files.
static void make_in(const char *destination, const char *target) {
    process_output(LIST("env", "-u", "MAKEFLAGS", "make", "-C", source_path("."), target,
                        "PREFIX=/opt/priced", fmt("DESTDIR=%s", destination),
                        fmt("BUILD=%s", TEST_BUILD_FOLDER), "-o", fmt("%s/priced", TEST_BUILD_FOLDER), "-o",
                        fmt("%s/priced.1", TEST_BUILD_FOLDER)));
}

TEST(an_installation_runs_outside_the_checkout_and_uninstalls) {
    stack_must_be_own();
    const char *root = temp_folder();
    make_in(root, "install");
    expect_contains(file_text(fmt("%s/opt/priced/lib/systemd/system/priced.service", root)),
                    "\nExecStart=/opt/priced/bin/priced serve\n");

    const char *home = temp_folder();
    int port = port_reserve();
    struct instance local = {.url = fmt("http://127.0.0.1:%d", port), .token = NO_TOKEN};
    struct process *process = process_start(
        LIST("env", "-C", home, "priced-local"),
        LIST(fmt("PATH=%s/opt/priced/bin:/usr/bin:/bin", root), fmt("HOME=%s", home), "XDG_DATA_HOME",
             fmt("PRICED_LISTEN=127.0.0.1:%d", port), fmt("PRICED_LOCAL_MYSQL_PORT=%d", port_reserve()),
             fmt("PRICED_LOCAL_REDIS_PORT=%d", port_reserve())),
        NULL);
    eventually_within(4L * PATIENCE_MS,
                      strstr(file_text(process->out_path), "is serving") || !process_running(process));
    price_set(&local, "42", "99");
    expect_price(price_get(&local, "42"), "99.00");
    process_signal(process, SIGTERM);
    expect(process_finish(process).status == 0);

    make_in(root, "uninstall");
    expect_text(process_output(LIST("find", root, "!", "-type", "d")), "");
}
