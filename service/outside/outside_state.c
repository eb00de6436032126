#include "outside/outside_state.h"

#include "base/clock.h"
#include "base/log.h"

void outside_wake(struct outside_state *state) {
    for (size_t i = 0; i < OUTSIDE_THREADS; i++)
        wakeup_send(&state->wakeups[i], 1);
}

void outside_request_sweep(struct outside_state *state, const char *cause) {
    int64_t none = 0;
    if (!atomic_compare_exchange_strong(&state->sweep_requested_at, &none, clock_ms()))
        return;
    LOG(LOG_INFO, "sweeping at once", "because", cause);
    outside_wake(state);
}

void outside_enqueue(struct outside_state *state, enum backlog_queue queue, struct key key, int64_t since) {
    if (!backlog_add(state->backlog, queue, key, since))
        outside_request_sweep(state, "too many edits are waiting");
}

int64_t outside_lag_ms(struct outside_state *state) {
    enum outside_mode mode = state->mode;
    if (mode == MODE_STANDBY)
        return 0;
    int64_t oldest =
        backlog_oldest(state->backlog, mode == MODE_BINLOG ? state->last_event_at : state->swept_from);
    const int64_t requests[] = {state->sweep_requested_at, state->sweeping_for};
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++)
        oldest = requests[i] ? MIN(oldest, requests[i]) : oldest;
    return clock_ms() - oldest;
}
