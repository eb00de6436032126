#include "base/wakeup.h"

#include "base/clock.h"
#include "base/loop.h"

void wakeup_send(struct wakeup *wakeup, unsigned reasons) {
    pthread_mutex_lock(&wakeup->mutex);
    wakeup->reasons |= reasons;
    pthread_mutex_unlock(&wakeup->mutex);
    pthread_cond_signal(&wakeup->changed);
}

unsigned wakeup_wait(struct wakeup *wakeup, int64_t until) {
    int64_t delay_ms = until - clock_ms();
    pthread_mutex_lock(&wakeup->mutex);
    if (!wakeup->reasons && delay_ms > 0)
        condition_wait(&wakeup->changed, &wakeup->mutex, delay_ms);
    unsigned reasons = wakeup->reasons;
    wakeup->reasons = 0;
    pthread_mutex_unlock(&wakeup->mutex);
    return reasons;
}
