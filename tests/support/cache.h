// Throwaway Redis servers: Debian's, or the Redis or Valkey in the bin folder PRICED_TEST_REDIS_BIN names.
#pragma once

#include "support/process.h"

struct cache {
    int port;
    const char *folder; // holds redis.conf and dump.rdb
    struct process *process;
    const char *const *argv;
    const char *password; // set it to have cache_command() log in
};

// Each of `options` is a line of redis.conf ("maxmemory 2mb") or, with dashes, an argument ("--sentinel").
// The server saves only when sent SAVE.
struct cache *cache_start(const char *const *options);
void cache_kill(struct cache *cache);
// Kills it if it runs, and starts it on the same port with what it last saved.
void cache_restart(struct cache *cache);

// Runs a command in hiredis's format, where each %s is one argument. Returns the reply as text: NULL for
// nil, and an array as one element a line. An error reply fails the test.
const char *cache_command(const struct cache *cache, const char *format, ...);
#define cache_number(...) g_ascii_strtoll(cache_command(__VA_ARGS__), NULL, 10)

// The keys of a product in the default list, under the default prefix.
const char *cache_entry_key(const char *id);
const char *cache_lock_key(const char *id);
// The product's entry, "<epoch> <stamp> <soft expiry> <record>", or NULL.
const char *cache_entry(const struct cache *cache, const char *id);
