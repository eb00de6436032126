/* The sales and scheduled prices in the body of a write. */
#pragma once

#include "http/common/body.h"

/* Each is NULL if it was left out. */
struct plan_members {
    const cJSON *sales, *sale, *scheduled, *keep;
};

/* Sets the edit's part of the plan. `where` points at the object that has the members. */
void body_plan(const struct plan_members *members, struct edit *edit, GStringChunk *texts,
               struct faults *faults, const char *where);
