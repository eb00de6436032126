#include "coherence/coherence.h"

#include <signal.h>
#include <unistd.h>

void coherence_refuse_settings(struct coherence *coherence, const char *format, ...) {
    g_autofree char *earlier = notice_get(&coherence->settings_conflict);
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    if (!earlier && notice_set(&coherence->settings_conflict, text))
        kill(getpid(), SIGTERM);
}
