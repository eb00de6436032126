#include "lab/stores.h"

#include <cJSON.h>
#include <stdarg.h>
#include <stdlib.h>

// The same as priced's.
enum { TTL_S = 3600, TTL_JITTER_S = 600, ABSENT_TTL_S = 60, LOCK_LEASE_MS = 3000 };

struct stores *stores_open(const struct store_addresses *addresses) {
    struct stores *stores = g_new0(struct stores, 1);
    stores->mysql = mysql_init(NULL);
    stores->redis = redisConnect(g_uri_get_host(addresses->redis), g_uri_get_port(addresses->redis));
    GUri *url = addresses->mysql;
    stores->failed =
        stores->redis->err ||
        !mysql_real_connect(stores->mysql, g_uri_get_host(url), g_uri_get_user(url), g_uri_get_password(url),
                            g_uri_get_path(url) + 1, (unsigned)g_uri_get_port(url), NULL, 0);
    return stores;
}

void stores_close(struct stores *stores) {
    mysql_close(stores->mysql);
    redisFree(stores->redis);
    g_free(stores);
}

static bool query(struct stores *stores, const char *sql) {
    stores->failed = stores->failed || mysql_query(stores->mysql, sql) != 0;
    return !stores->failed;
}

void stores_create_table(struct stores *stores) {
    query(stores, "CREATE TABLE IF NOT EXISTS prices (product_id VARBINARY(128) PRIMARY KEY,"
                  " price DECIMAL(17,2) NOT NULL, version BIGINT NOT NULL DEFAULT 1,"
                  " updated_at DATETIME(3) NOT NULL DEFAULT NOW(3) ON UPDATE NOW(3))");
}

static char *escape(struct stores *stores, const char *text) {
    char *escaped = g_strnfill(2 * strlen(text), 0);
    mysql_real_escape_string(stores->mysql, escaped, text, strlen(text));
    return escaped;
}

// The same fields as priced's answer, so that both send as many bytes.
static char *render(const char *id, const char *price, double version, const char *updated_at) {
    cJSON *answer = cJSON_CreateObject();
    cJSON_AddStringToObject(answer, "product_id", id);
    cJSON_AddStringToObject(answer, "list", "default");
    cJSON_AddStringToObject(answer, "price", price);
    cJSON_AddStringToObject(answer, "regular_price", price);
    cJSON_AddStringToObject(answer, "currency", "CNY");
    cJSON_AddNullToObject(answer, "sale_ends_at");
    cJSON_AddNumberToObject(answer, "version", version);
    cJSON_AddStringToObject(answer, "updated_at", updated_at);
    char *text = cJSON_PrintUnformatted(answer);
    cJSON_Delete(answer);
    return text;
}

char *stores_load(struct stores *stores, const char *id) {
    g_autofree char *key = escape(stores, id);
    g_autofree char *sql = g_strdup_printf("/* load */ SELECT price, version,"
                                           " CONCAT(REPLACE(updated_at, ' ', 'T'), 'Z')"
                                           " FROM prices WHERE product_id = '%s'",
                                           key);
    MYSQL_RES *result = query(stores, sql) ? mysql_store_result(stores->mysql) : NULL;
    if (!result) {
        stores->failed = true;
        return NULL;
    }
    MYSQL_ROW row = mysql_fetch_row(result);
    char *answer = row ? render(id, row[0], strtod(row[1], NULL), row[2]) : g_strdup("");
    mysql_free_result(result);
    return answer;
}

char *stores_commit(struct stores *stores, const char *id, const char *price) {
    g_autofree char *key = escape(stores, id);
    g_autofree char *amount = escape(stores, price);
    // LAST_INSERT_ID() brings the new version back without a second round trip.
    g_autofree char *sql = g_strdup_printf("/* commit */ INSERT INTO prices (product_id, price)"
                                           " VALUES ('%s', '%s') ON DUPLICATE KEY UPDATE"
                                           " price = VALUES(price), version = LAST_INSERT_ID(version + 1)",
                                           key, amount);
    if (!query(stores, sql))
        return NULL;
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *seconds = g_date_time_format(now, "%FT%T");
    g_autofree char *at = g_strdup_printf("%s.%03dZ", seconds, g_date_time_get_microsecond(now) / 1000);
    return render(id, price, MAX(1, (double)mysql_insert_id(stores->mysql)), at);
}

// The reply as text; NULL for nil, and on failure.
static char *command(struct stores *stores, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = stores->failed ? NULL : redisvCommand(stores->redis, format, arguments);
    va_end(arguments);
    stores->failed = !reply || reply->type == REDIS_REPLY_ERROR;
    char *text = NULL;
    if (!stores->failed)
        text = reply->type == REDIS_REPLY_INTEGER ? g_strdup_printf("%lld", reply->integer)
                                                  : g_strdup(reply->str);
    freeReplyObject(reply);
    return text;
}

char *stores_get(struct stores *stores, const char *id) {
    return command(stores, "GET lab:%s", id);
}

void stores_fill(struct stores *stores, const char *id, const char *answer) {
    int ttl = *answer ? TTL_S + g_random_int_range(0, TTL_JITTER_S) : ABSENT_TTL_S;
    g_free(command(stores, "SET lab:%s %s EX %d", id, answer, ttl));
}

void stores_delete(struct stores *stores, const char *id) {
    g_free(command(stores, "DEL lab:%s", id));
}

bool stores_lock_script(struct stores *stores, const char *script, const char *id, const char *token) {
    g_autofree char *reply = command(stores, "EVAL %s 1 lab-lock:%s %s %d", script, id, token, LOCK_LEASE_MS);
    return g_strcmp0(reply, "1") == 0;
}
