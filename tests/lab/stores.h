// The lab server's blocking connections to MySQL and Redis. One thread uses a pair at a time.
// After any failure `failed` stays set and the pair must be closed.
#pragma once

#include <glib.h>
#include <hiredis.h>
#include <mysql.h>
#include <stdbool.h>

struct store_addresses {
    GUri *mysql, *redis;
};

struct stores {
    MYSQL *mysql;
    redisContext *redis;
    bool failed;
};

// Never NULL: a pair that could not connect is marked as failed.
struct stores *stores_open(const struct store_addresses *addresses);
void stores_close(struct stores *stores);
void stores_create_table(struct stores *stores);

// The product's answer as JSON, or "" for an unknown product. NULL on failure.
char *stores_load(struct stores *stores, const char *id);
// One durable upsert. Returns the answer as JSON, or NULL on failure.
char *stores_commit(struct stores *stores, const char *id, const char *price);

// NULL on a miss.
char *stores_get(struct stores *stores, const char *id);
void stores_fill(struct stores *stores, const char *id, const char *answer);
void stores_delete(struct stores *stores, const char *id);
// Runs a script on the product's lock, with the token and the lease as arguments. True if it returned 1.
bool stores_lock_script(struct stores *stores, const char *script, const char *id, const char *token);
