// Readers and writers that use every route which reads or changes a price, and record what they see.
#pragma once

#include "chaos/checker.h"
#include "support/stack.h"

enum { INSTANCES = 3, PRODUCTS = 1000 };

// A write is named by a number, which is also the whole part of its amounts. The numbers count down, so that
// the prior price keeps moving. A bulk write's batch is "<number>.<round>.<size>", and a sale is "s<number>".
// A revert is named UNDO + the number, and the cancelling of a sale CANCEL + the number.
enum { FIRST_WRITE = 9000000, UNDO = 1 << 30, CANCEL = 1 << 29 };

// A list without prices, which falls back to the default one.
#define FALLING_BACK "shop"

struct tally {
    size_t gets, lookups, lookup_items, failed_reads;
    size_t puts, deletes, patches, reverts, cancels, refused_writes, unknown_writes;
    int64_t slowest_us;
};

// Of an amount such as "12.50" or "12.5000".
uint32_t cents_of(const char *amount);

struct clients;

// The products are "<round>-0" and so on, so each round has a history of its own.
struct clients *clients_start(struct instance *const *instances, unsigned round, GRand *random);
void clients_stop(struct clients *clients);

// The clock of the events: microseconds of Unix time that never step.
int64_t clients_time(const struct clients *clients);

// Has every instance answer for every product once more. Nothing may be under way.
void clients_read_last(struct clients *clients);

// Appends each product's events to `histories[product]`, and adds to `tally`.
void clients_collect(struct clients *clients, GArray **histories, struct tally *tally);
