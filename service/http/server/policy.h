/* The lists and the tokens that a request is decided with. Each worker keeps its own references to them, so a
 * request takes no lock, and writes nothing that threads share. */
#pragma once

#include "http/server/request.h"

struct policy {
    const struct price_lists *lists;
    const struct tokens *tokens;
    unsigned users;
};

/* Gives the request the current policy. False if it had that already. Otherwise its `caller` and `list` are
 * NULL afterwards, since they pointed into the old one. */
bool policy_update(struct request *request);

/* Takes NULL too. */
void policy_release(struct policy *policy);
