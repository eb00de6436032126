// Starts what is measured, on the servers' core and without the harness's proxies in the way.
#pragma once

#include "bench/bench.h"

enum id_style { NUMERIC_IDS, LONG_SKUS, SHORT_SKUS };
enum { SMALL_CATALOGUE = 1000 };

// A MySQL and a Redis of its own, with products numbered from 1. Whatever is written, the whole part of
// product n's price ends in the same three digits as n, so that any answer can be checked.
struct catalogue {
    struct db *db;
    struct cache *cache;
    const char *recipe; // the lab server's; NULL for priced
    enum id_style style;
    int products;
};

// Moves this thread, and so whatever it starts from now on.
void pin_to(int core);

struct catalogue *catalogue_new(const struct bench *bench, int products, enum id_style style);
struct catalogue *catalogue_large(struct bench *bench, enum id_style style);
// For the lab server with its read-write lock, and for bare SQL.
struct catalogue *catalogue_for_lab(const struct bench *bench, int products);

const char *catalogue_id_prefix(const struct catalogue *catalogue); // an id is this and the product's number
const char *catalogue_id(const struct catalogue *catalogue, int product);
// JSON bodies: {"ids":[...]} and {"prices":[...]}. Each `generation` from 1 up gives other prices.
const char *catalogue_ids(const struct catalogue *catalogue, int first, int count);
const char *catalogue_prices(const struct catalogue *catalogue, int first, int count, int generation);
int catalogue_price(int product, int generation);
// Reads the products through lookups, or one by one from the lab server. Past the last, ids are unknown.
void catalogue_read(const struct catalogue *catalogue, const struct instance *server, int first, int count);

// priced, or the lab server if the catalogue is for it.
struct instance *serve(const struct bench *bench, const struct catalogue *catalogue,
                       const char *const *options);
// The same, having read every product once.
struct instance *serve_warm(const struct bench *bench, const struct catalogue *catalogue,
                            const char *const *options);
// Like instance_wait_metric(), but with time for ten million products.
void await_metric(const struct instance *server, const char *series, double at_least);
double resident_mb(const struct instance *server);

// Copies priced's answers to the Redis keys "answer:<id>", for Webdis and nginx to serve.
void copy_answers(const struct catalogue *catalogue, const struct instance *priced, int count);
struct instance *serve_webdis(const struct bench *bench, const struct cache *cache);
// "/constant/<anything>" answers `constant`; "/redis/<id>" reads Redis from Lua.
struct instance *serve_nginx(const struct bench *bench, const struct cache *cache, const char *constant);
