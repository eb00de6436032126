#include "mysql/batch_summary.h"

#include "mysql/client/sql.h"

#define CHUNK "20000"

static const char is_behind[] =
    "/* summary */ SELECT NOT EXISTS (SELECT 1 FROM price_batches JOIN price_changes USING (revision, nonce) "
    "WHERE price_batches.batch = '' AND revision = (SELECT MAX(revision) FROM price_changes))";

/* One packet, so that the lock is never held while the server waits for this process. While a restore has
 * emptied the table, @from stays NULL and nothing is written. */
static const char count_chunk[] =
    "/* summary */ SET @from = NULL; START TRANSACTION;"
    "SELECT revision, nonce INTO @from, @nonce FROM price_batches WHERE batch = '' AND price_list = '' FOR "
    "UPDATE;"
    "SELECT MIN(revision), MAX(revision) INTO @oldest, @newest FROM price_changes;"

    /* If the last counted row is gone but not pruned, a restore has replaced the log: start again. */
    "SELECT @from >= @oldest AND NOT EXISTS (SELECT 1 FROM price_changes WHERE revision = @from AND nonce = "
    "@nonce) "
    "INTO @replaced;"
    "DELETE FROM price_batches WHERE @replaced AND batch <> '';"
    "SET @from = IF(@replaced, -1, @from);"

    /* Forget the batches whose counted rows are all pruned, before their names are counted again. */
    "DELETE price_batches FROM price_batches FORCE INDEX (by_revision) WHERE revision < @oldest AND batch <> "
    "'' "
    "AND COALESCE((SELECT c.revision FROM price_changes c FORCE INDEX (by_batch) WHERE c.batch = "
    "price_batches.batch "
    "ORDER BY c.batch, c.revision LIMIT 1) > @from, TRUE);"

    /* Revisions jump at an epoch, so the chunk is measured from the next row. */
    "SELECT MIN(revision) + " CHUNK " INTO @reach FROM price_changes WHERE revision > @from;"
    "SELECT MAX(revision) INTO @to FROM price_changes WHERE revision <= @reach;"
    "INSERT INTO price_batches (batch, price_list, revision, changes) SELECT * FROM "
    "(SELECT batch, price_list, MIN(revision) AS first_revision, COUNT(*) AS added FROM price_changes "
    "FORCE INDEX (PRIMARY) WHERE revision > @from AND revision <= @to AND batch IS NOT NULL "
    "GROUP BY batch, price_list) chunk ON DUPLICATE KEY UPDATE changes = changes + VALUES(changes);"
    "SELECT MAX(nonce) INTO @nonce FROM price_changes WHERE revision = @to;"
    "UPDATE price_batches SET revision = @to, nonce = @nonce WHERE batch = '' AND price_list = '' AND @to IS "
    "NOT NULL;"
    "COMMIT;"
    "SELECT @from IS NULL OR @to < @newest";

enum db_result batch_summary_advance(struct db *db, bool *more) {
    uint64_t behind = 0;
    enum db_result result = db_query_number(db, is_behind, &behind);
    if (result == DB_OK && behind) {
        behind = 0;
        result = db_query_number(db, count_chunk, &behind);
    }
    *more = behind || result != DB_OK;
    return result == DB_CONFLICT ? DB_OK : result;
}
