/* Takes a request from the server to its handler, once the lists that it depends on are known to be current.
 */
#pragma once

#include "http/common/api.h"

/* The server's `admit`. */
void admit(struct request *request);
