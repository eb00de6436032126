/* The session variables that priced sets for itself, so that no global value changes what its SQL does. */
#pragma once

#include "mysql/client/db.h"

/* Sets the variables that every server has. Its rows are for session_add_optional(). */
char *session_pin_sql(unsigned idle_timeout_seconds);

/* Appends to the GString `sql` a statement for a variable that only some servers have, if it needs one. */
void session_add_optional(void *sql, const struct db_row *row);
