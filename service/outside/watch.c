#include "outside/watch.h"

#include "base/clock.h"
#include "base/log.h"

void watch_ring(struct watch *watch) {
    pthread_mutex_lock(&watch->mutex);
    watch->rings++;
    pthread_cond_broadcast(&watch->bell);
    pthread_mutex_unlock(&watch->mutex);
}

void watch_sleep(struct watch *watch, uint64_t *heard, int64_t until) {
    int64_t delay_ms = until - clock_ms();
    pthread_mutex_lock(&watch->mutex);
    if (*heard == watch->rings && delay_ms > 0)
        condition_wait(&watch->bell, &watch->mutex, delay_ms);
    *heard = watch->rings;
    pthread_mutex_unlock(&watch->mutex);
}

void watch_doubt(struct watch *watch, const char *cause) {
    int64_t none = 0;
    if (!atomic_compare_exchange_strong(&watch->doubted_at, &none, clock_ms()))
        return;
    LOG(LOG_INFO, "sweeping at once", "because", cause);
    watch_ring(watch);
}

void watch_suspect(struct watch *watch, enum lane lane, struct key key, int64_t since) {
    if (!backlog_add(watch->backlog, lane, key, since))
        watch_doubt(watch, "too many edits are waiting");
}

int64_t watch_lag_ms(struct watch *watch) {
    enum outside_mode mode = watch->mode;
    if (mode == MODE_STANDBY)
        return 0;
    int64_t oldest =
        backlog_oldest(watch->backlog, mode == MODE_BINLOG ? watch->heard_at : watch->swept_from);
    const int64_t doubts[] = {watch->doubted_at, watch->clearing_for};
    for (size_t i = 0; i < G_N_ELEMENTS(doubts); i++)
        oldest = doubts[i] ? MIN(oldest, doubts[i]) : oldest;
    return clock_ms() - oldest;
}
