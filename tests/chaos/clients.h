// Readers and writers that use every route which reads or changes a price, and record what they see.
#pragma once

#include "chaos/checker.h"
#include "support/stack.h"

enum { INSTANCES = 3, PRODUCTS = 1000 };

// A write is named by a number, which is also the price that it sets. A bulk write's batch is
// "<number>.<round>.<size>", and its revert is named UNDO + the number.
enum { UNDO = 1 << 30 };

struct tally {
    size_t gets, lookups, lookup_items, failed_reads;
    size_t puts, deletes, patches, reverts, refused_writes, unknown_writes;
};

struct clients;

// The products are "<round>-0" and so on, so each round has a history of its own.
struct clients *clients_start(struct instance *const *instances, unsigned round, GRand *random);
void clients_stop(struct clients *clients);

// Has every instance answer for every product once more. Nothing may be under way.
void clients_read_last(struct clients *clients);

// Appends each product's events to `histories[product]`, and adds to `tally`.
void clients_collect(struct clients *clients, GArray **histories, struct tally *tally);
