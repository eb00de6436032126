/* What the routes that write share: submitting, idempotency keys, and the responses to failures. */
#pragma once

#include "http/common/api.h"
#include "write/series.h"

typedef void write_reply(struct request *request, const struct write *write);

struct pending_write {
    struct request *request;
    write_reply *reply; /* called only if the write succeeds */
    bool is_bulk;
    struct write write;
    struct edit edits[];
};

/* The caller fills in the `count` edits and submits it. It is freed with the request. */
struct pending_write *pending_write_new(struct request *request, size_t count, write_reply *reply);
void pending_write_submit(struct pending_write *pending);

/* For a result other than WRITE_OK and WRITE_REJECTED. */
void reply_write_failure(struct request *request, enum write_result result);

/* Reads ?max_move=, ?force= and ?reason= into the write. False if it answered instead. */
bool take_write_params(struct request *request, struct write *write);

/* Sets the idempotency fields of a write to `list` (NULL for all lists). False if it answered instead. */
bool take_idempotency_key(struct request *request, const char *list, struct write *write);

/* For a write of many prices: answers and returns true if it came with If-Match or If-None-Match. */
bool refuse_conditions(struct request *request);

/* The JSON pointer to an item of a bulk write. */
enum { POINTER_SIZE = 32 };
const char *item_pointer(char pointer[static POINTER_SIZE], size_t index);

/* True, and the request is answered, while the roster has an instance that would get `feature` wrong. */
bool refuse_during_upgrade(struct request *request, const char *feature);

/* Sets what a series needs, with the caller as its author. */
void prepare_series(struct request *request, struct series *series, void (*done)(struct series *series));
