/* The table price_lists. It has a row for each change of a list, and a list's last row is its state. Every
 * change also gives the counter a new `lists_nonce`, so whoever reads the counter knows if lists are current.
 */
#pragma once

#include "mysql/write_txn.h"
#include "price/list_edit.h"

/* `*lists` becomes a reference for the caller, or NULL. It is never repeated on a new connection, so it may
 * be called within a transaction. */
G_GNUC_WARN_UNUSED_RESULT enum db_result lists_load(struct db *db, const struct price_lists **lists);

G_GNUC_WARN_UNUSED_RESULT enum db_result lists_are_current(struct db *db, const struct price_lists *lists,
                                                           bool *current);

/* One row. Its texts last only for the callback. */
struct list_change {
    struct price_list list;
    bool deleted;
    int64_t changed_at;
    struct change_author author;
};

typedef void list_change_fn(void *context, const struct list_change *change);

/* Up to `limit` of a list's rows from before revision `below`, newest first. */
G_GNUC_WARN_UNUSED_RESULT enum db_result lists_read_history(struct db *db, const char *name, uint64_t below,
                                                            unsigned limit, list_change_fn *on_change,
                                                            void *context);

/* Gives each of `lists` (`struct price_list *`) a first row, unless it has had one from the settings. That
 * row has revision 0, so any change through the API stands above it. */
G_GNUC_WARN_UNUSED_RESULT enum db_result lists_add_from_settings(struct db *db, const GPtrArray *lists);

G_GNUC_WARN_UNUSED_RESULT enum db_result lists_has_prices(struct db *db, const char *name, bool *has_prices);

/* The counterpart of write_txn_commit() for a decided edit that changes a list. `txn` was opened without
 * locks, and before any call of lists_has_prices(). DB_CONFLICT if the lists have changed since, or the
 * prices of one that must be empty. */
G_GNUC_WARN_UNUSED_RESULT enum db_result
lists_commit(struct db *db, struct write_txn *txn, const struct list_edit *edit, struct change_author author);
