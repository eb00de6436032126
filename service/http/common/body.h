/* From a JSON body to checked values. Each call adds what is wrong to `faults`; `where` is a JSON pointer. */
#pragma once

#include "http/common/json.h"
#include "http/server/problem.h"
#include "price/edit.h"

#define TIME_ADVICE "a time with an offset, such as \"2027-11-26T00:00:00+08:00\", from 1970 on"

/* NULL, and the request is answered, if the body is not JSON. Free it with g_free(). */
cJSON *body_parse(struct request *request);

/* Sorts an object's members into `values`, by `names`, which ends with NULL. A member that is null counts as
 * left out. False if `object` is not an object. */
bool body_members(const cJSON *object, const char *const *names, const cJSON **values, struct faults *faults,
                  const char *where);

/* The size of a required array of at most `most` items; 0 after a fault. */
size_t body_array_size(const cJSON *array, const char *field, size_t most, struct faults *faults);

/* What is wrong with a product id given as a string or a whole number, or NULL, with `key` set. */
const char *body_key(struct request *request, const cJSON *id, struct key *key);

/* The body of a PUT or, with `is_item`, an item of a PATCH, which also names the product. */
void body_edit(struct request *request, const cJSON *object, bool is_item, struct edit *edit,
               struct faults *faults, const char *where);

void body_amount(const cJSON *value, money *amount, struct faults *faults, const char *where);
