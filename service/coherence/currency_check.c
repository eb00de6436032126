#include "coherence/currency_check.h"

#include "base/clock.h"

static void compare_currencies(void *context, const struct db_row *row) {
    struct currency_check *check = context;
    g_autofree char *difference = check->conflict ? NULL : price_lists_differ(check->lists, row->cells[1]);
    if (difference)
        check->conflict =
            g_strdup_printf("%s at the instance %s. PRICED_CURRENCY and PRICED_LISTS must give a "
                            "list the same currency everywhere; to change one, stop every instance",
                            difference, row->cells[0]);
}

bool currency_check_passes(struct currency_check *check, struct membership *membership) {
    enum db_result result = instances_read_currencies(membership->db, compare_currencies, check);
    g_autofree char *conflict = g_steal_pointer(&check->conflict);
    if (!conflict) {
        check->conflict_since = 0;
        return result == DB_OK;
    }
    if (!check->conflict_since)
        check->conflict_since = clock_ms();
    membership_mark_lapsed(membership); /* The other row may be that of a predecessor that crashed. */
    if (instances_remove(membership->db, &membership->self) == DB_OK &&
        clock_ms() - check->conflict_since > CONFLICT_GRACE_MS)
        coherence_refuse_settings(membership->coherence, "%s", conflict);
    return false;
}
