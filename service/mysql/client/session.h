#pragma once

#include "mysql/client/db.h"

/* Readies a new connection: resets it, sets its variables, refuses a replica, and identifies the server. */
bool session_prepare(struct db *db);
