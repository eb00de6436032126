/* Takes a request from the server to its handler. */
#pragma once

#include "http/common/api.h"

/* The server's `admit`. */
void admit(struct request *request);
