#include "base/notice.h"

#include <string.h>

bool notice_set(struct notice *notice, const char *text) {
    text = text ? text : "";
    pthread_mutex_lock(&notice->mutex);
    bool is_new = strncmp(notice->text, text, sizeof notice->text - 1) != 0;
    g_strlcpy(notice->text, text, sizeof notice->text);
    pthread_mutex_unlock(&notice->mutex);
    return is_new;
}

char *notice_get(struct notice *notice) {
    pthread_mutex_lock(&notice->mutex);
    char *text = *notice->text ? g_utf8_make_valid(notice->text, -1) : NULL;
    pthread_mutex_unlock(&notice->mutex);
    return text;
}
