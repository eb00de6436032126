// Times `priced import` into an empty database, against the very statements that it causes, sent bare. Then
// times an import that changes nothing, against a bare scan of the table.
#include <mysql.h>

#include "bench/command.h"
#include "bench/load.h"

#define SEPARATOR "\x1e"

// Returns an instance that has already waited out the first lease of its epoch.
static struct instance *serve_settled(const struct bench *bench, const struct catalogue *catalogue) {
    struct instance *priced = serve(bench, catalogue, NULL);
    price_set(priced, "first", "1");
    return priced;
}

static void expect_imported(const struct catalogue *catalogue, int rows) {
    for (const char *const *table = LIST("prices", "price_states", "price_changes"); *table; table++)
        expect(db_number(catalogue->db, "SELECT COUNT(*) FROM %s WHERE product_id NOT IN ('', 'first')",
                         *table) == rows);
}

// The median seconds that MySQL takes to stream the table to a client.
static double scan_bare(const struct bench *bench, const struct catalogue *catalogue, int rows) {
    MYSQL *mysql = load_connect(catalogue);
    double *seconds = scope_alloc((size_t)bench->rounds * sizeof *seconds);
    for (int round = 0; round < bench->rounds; round++) {
        double began = seconds_now();
        expect(mysql_query(mysql, "SELECT * FROM price_states") == 0);
        MYSQL_RES *result = mysql_use_result(mysql);
        int count = 0;
        while (mysql_fetch_row(result))
            count++;
        mysql_free_result(result);
        seconds[round] = seconds_now() - began;
        expect(count >= rows);
    }
    return median(seconds, (size_t)bench->rounds);
}

// Imports a file that the list has already, and returns the time as a number of bare scans.
static double import_unchanged(const struct bench *bench, const char *file, int rows) {
    size_t mark = scope_mark();
    struct catalogue *catalogue = catalogue_new(bench, 0, NUMERIC_IDS);
    struct instance *priced = serve_settled(bench, catalogue);
    command_run(priced, LIST("import", file));
    double *times = scope_alloc((size_t)bench->rounds * sizeof *times);
    double peak_mb = 0;
    for (int round = 0; round < bench->rounds; round++) {
        struct timed again = command_run(priced, LIST("import", file));
        expect_contains(again.out, fmt("0 created, 0 updated, %d unchanged", rows));
        times[round] = again.seconds;
        peak_mb = MAX(peak_mb, again.peak_mb);
    }
    double seconds = median(times, (size_t)bench->rounds);
    double scan = scan_bare(bench, catalogue, rows);
    scope_release(mark);
    report_line(bench->report, fmt("| import of %s unchanged rows (median) | %.1f | %s | %.0f |",
                                   thousands(rows), seconds, thousands(rows / seconds), peak_mb));
    report_line(bench->report,
                fmt("| a bare scan of the table (median) | %.2f | %s | |", scan, thousands(rows / scan)));
    return seconds / scan;
}

static struct timed import_into_new_database(const struct bench *bench, const char *file, int rows) {
    size_t mark = scope_mark();
    struct catalogue *empty = catalogue_new(bench, 0, NUMERIC_IDS);
    struct timed import = command_run(serve_settled(bench, empty), LIST("import", file));
    expect_imported(empty, rows);
    scope_release(mark);
    report_line(bench->report, fmt("| import of %s rows | %.1f | %s | %.0f |", thousands(rows),
                                   import.seconds, thousands(rows / import.seconds), import.peak_mb));
    return import;
}

// Returns the seconds that POST /imports takes over new rows.
static double upload_into_new_database(const struct bench *bench, const char *file, int rows) {
    size_t mark = scope_mark();
    struct catalogue *empty = catalogue_new(bench, 0, NUMERIC_IDS);
    struct instance *priced = serve_settled(bench, empty);
    const char *body = file_text(file);
    double began = seconds_now();
    expect_status(api(priced, "POST", "/imports", .body = body, .timeout_ms = 600000), 200);
    double seconds = seconds_now() - began;
    expect_imported(empty, rows);
    scope_release(mark);
    report_line(bench->report, fmt("| `POST /imports` of %s rows | %.1f | %s | |", thousands(rows), seconds,
                                   thousands(rows / seconds)));
    return seconds;
}

// Imports the file with MySQL's general log on, and puts the tables back as they were. Returns every
// statement of the connections that committed, but for the check of whether the server is a replica.
static char **record_import(const struct bench *bench, const struct catalogue *empty, const char *file) {
    struct instance *priced = serve_settled(bench, empty);
    int64_t head = db_number(empty->db, "SELECT head FROM prices_revision");
    db_query(empty->db, "SET GLOBAL log_output = 'TABLE', general_log = 1");
    command_run(priced, LIST("import", file));
    db_query(empty->db, "SET GLOBAL general_log = 0");
    instance_stop(priced);
    db_query(empty->db,
             "TRUNCATE prices; TRUNCATE price_states; TRUNCATE price_changes; TRUNCATE price_idempotency; "
             "UPDATE prices_revision SET head = %" G_GINT64_FORMAT,
             head);
    const char *threads =
        db_query(empty->db, "SELECT GROUP_CONCAT(DISTINCT thread_id) FROM mysql.general_log "
                            "WHERE argument LIKE '/* commit */%%'");
    const char *log = db_query(empty->db,
                               "SELECT CONCAT(argument, '" SEPARATOR "') FROM mysql.general_log "
                               "WHERE command_type = 'Query' AND thread_id IN (%s) "
                               "AND argument NOT LIKE 'SHOW %%'",
                               threads);
    return scope_own(g_strsplit(log, SEPARATOR, -1), (GDestroyNotify)g_strfreev);
}

// Returns the seconds that MySQL takes over an import's statements, with no priced running.
static double send_bare(const struct bench *bench, const char *file, int rows) {
    struct catalogue *empty = catalogue_new(bench, 0, NUMERIC_IDS);
    char **statements = record_import(bench, empty, file);
    MYSQL *mysql = load_connect(empty);
    expect(mysql_query(mysql, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED") == 0);
    double began = seconds_now();
    for (char **sql = statements; sql[1]; sql++) {
        int state = mysql_query(mysql, *sql);
        for (; state == 0; state = mysql_next_result(mysql))
            mysql_free_result(mysql_store_result(mysql));
        if (state != -1)
            test_fail("%s, in: %.300s", mysql_error(mysql), *sql);
    }
    double seconds = seconds_now() - began;
    expect_imported(empty, rows);
    return seconds;
}

void bench_import(struct bench *bench) {
    int rows = bench->products;
    const char *file = command_price_file(1, rows, 1);
    report_line(bench->report, "| One run each | Seconds | Rows a second | Client's peak MB |");
    report_line(bench->report, "|---|--:|--:|--:|");
    const char *short_file = command_price_file(1, rows / 10, 1);
    struct timed tenth = import_into_new_database(bench, short_file, rows / 10);
    double uploaded = upload_into_new_database(bench, short_file, rows / 10);
    struct timed whole = import_into_new_database(bench, file, rows);
    double bare = send_bare(bench, file, rows);
    report_line(bench->report,
                fmt("| the same SQL, sent bare | %.1f | %s | |", bare, thousands(rows / bare)));
    double scans = import_unchanged(bench, file, rows);

    report_ratio(bench->report, "time of an unchanged import ÷ a bare scan", scans);
    report_ratio(bench->report, "`POST /imports` ÷ import", tenth.seconds / uploaded);
    report_ratio(bench->report, "import ÷ the same SQL sent bare", bare / whole.seconds);
    report_ratio(bench->report,
                 fmt("import, time a row: %s rows ÷ %s", thousands(rows), thousands(rows / 10.0)),
                 whole.seconds / (10 * tenth.seconds));
}
