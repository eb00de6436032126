/* Brings the lists in MySQL into line with PRICED_CURRENCY and PRICED_LISTS, when an instance starts. */
#pragma once

#include "mysql/client/db.h"
#include "price/lists.h"

/* Returns the lists as they are afterwards. NULL if MySQL failed, or if a list cannot have the currency that
 * the settings give it. */
const struct price_lists *list_settings_apply(struct db_server *server, const struct price_lists *settings,
                                              GError **error);
