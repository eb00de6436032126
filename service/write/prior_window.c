#include "write/prior_window.h"

#include "base/util.h"
#include "mysql/replay.h"

static enum db_result read_products(struct series *series, struct db *db) {
    struct prior_window *window = CONTAINER_OF(series, struct prior_window, series);
    g_strlcpy(window->last_id, window->after_id, sizeof window->last_id);
    return replay_list(db, window->list, window->days, window->last_id, &series->chunk);
}

static void on_written(struct series *series) {
    struct prior_window *window = CONTAINER_OF(series, struct prior_window, series);
    if (!series_has_skipped(series))
        g_strlcpy(window->after_id, window->last_id, sizeof window->after_id);
    series_repeat_or_go_on(series, series_succeed);
}

void prior_window_start(struct prior_window *window) {
    window->series.write.author.source = SOURCE_PRIOR;
    series_start(&window->series, read_products, on_written);
}
