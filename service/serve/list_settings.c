#include "serve/list_settings.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/settings.h"
#include "coherence/coherence.h"
#include "mysql/lists.h"

enum { TIMEOUT_S = 30, POLL_US = 100000 };

/* What a list's history, newest first, says about the currency that the settings give it. */
struct search {
    const struct currency *currency;
    size_t rows;
    bool outdated;      /* the API has deleted the list, or has replaced that currency */
    bool newer_differs; /* the row after this one came from the API, and does not have it */
};

static void search_row(void *context, const struct list_change *change) {
    struct search *search = context;
    bool has_it = !change->deleted && change->list.currency == search->currency;
    search->outdated |= (search->rows++ == 0 && change->deleted) || (has_it && search->newer_differs);
    search->newer_differs = !has_it && strcmp(change->author.source, "api") == 0;
}

static bool refuse_mysql(struct db *db, GError **error) {
    return settings_refuse(error, "MySQL: %s", *db_error(db) ? db_error(db) : "cannot read price_lists");
}

/* A row may be that of a predecessor that has crashed, so this waits for its lease to run out. */
static enum db_result find_running_instance(struct db *db, uint64_t *running) {
    int64_t deadline = clock_ms() + CONFLICT_GRACE_MS;
    enum db_result result;
    while ((result = instances_count_beating(db, LEASE_MS, running)) == DB_OK && *running &&
           clock_ms() < deadline)
        g_usleep(POLL_US);
    return result;
}

/* `default` may keep its prices, since its currency is only that of a new price which names none. */
static bool change_currency(struct db *db, const struct price_list *wanted, GError **error) {
    uint64_t running = 0;
    bool has_prices = false;
    g_autoptr(price_lists_ref) lists = NULL;
    if (find_running_instance(db, &running) != DB_OK || lists_load(db, &lists) != DB_OK)
        return refuse_mysql(db, error);
    struct list_edit edit = {.wanted = *wanted, .given = {[LIST_CURRENCY] = true}};
    list_edit_decide(&edit, lists);
    if (edit.outcome == LIST_UNCHANGED) /* Another instance has started with the same settings. */
        return true;
    bool is_default = price_list_is_default(wanted);
    edit.must_be_empty = !is_default;
    if (edit.must_be_empty && lists_has_prices(db, wanted->name, &has_prices) != DB_OK)
        return refuse_mysql(db, error);
    const struct price_list *stored = price_lists_find(lists, wanted->name);
    if (running || has_prices || list_edit_rejects(&edit))
        return settings_refuse(error, "%s: the list %s is in %s here, but in %s in the database, and %s",
                               is_default ? "PRICED_CURRENCY" : "PRICED_LISTS", wanted->name,
                               wanted->currency->code,
                               stored && stored->currency ? stored->currency->code : "no currency",
                               has_prices                 ? "it has prices"
                               : list_edit_rejects(&edit) ? "it is part of a fallback"
                                                          : "other instances are running; stop them first");
    struct write_txn txn;
    write_txn_init(&txn, 0);
    txn.head = (struct position){lists->epoch, lists->head, 0};
    txn.lists_nonce = lists->nonce;
    txn.now = clock_wall_ms();
    enum db_result result =
        lists_commit(db, &txn, &edit, (struct change_author){.source = "settings", .actor = ""});
    write_txn_clear(&txn);
    return result == DB_OK || refuse_mysql(db, error);
}

static bool apply(struct db *db, const struct price_lists *settings, GError **error) {
    g_autoptr(price_lists_ref) lists = NULL;
    g_autoptr(GPtrArray) new_lists = g_ptr_array_new();
    if (lists_load(db, &lists) != DB_OK)
        return refuse_mysql(db, error);
    for (const struct price_list *list = settings->items; list < settings->items + settings->count; list++) {
        const struct price_list *stored = price_lists_find(lists, list->name);
        if (!list->currency || (stored && stored->currency == list->currency))
            continue;
        struct search search = {.currency = list->currency};
        if (lists_read_history(db, list->name, REVISION_LIMIT, G_MAXINT, search_row, &search) != DB_OK)
            return refuse_mysql(db, error);
        if (search.rows == 0)
            g_ptr_array_add(new_lists, (void *)list);
        else if (search.outdated)
            LOG(LOG_WARN, "ignoring a list's setting, since the API has deleted it or changed its currency",
                "list", list->name);
        else if (!change_currency(db, list, error))
            return false;
    }
    return new_lists->len == 0 || lists_add_from_settings(db, new_lists) == DB_OK || refuse_mysql(db, error);
}

const struct price_lists *list_settings_apply(struct db_server *server, const struct price_lists *settings,
                                              GError **error) {
    struct db *db = db_new(server, TIMEOUT_S, 0);
    const struct price_lists *lists = NULL;
    if (apply(db, settings, error) && lists_load(db, &lists) != DB_OK)
        refuse_mysql(db, error);
    db_free(db);
    return lists;
}
