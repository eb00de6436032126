/* What the listing, the history and the feed share: their parameters, cursors and answers. */
#pragma once

#include "http/server/request.h"
#include "mysql/client/pool.h"
#include "mysql/pages.h"

/* False, and the request is answered, unless the parameter is absent or a number in the range. */
bool paging_number(struct request *request, enum param param, unsigned least, unsigned most,
                   unsigned *number);
bool paging_limit(struct request *request, unsigned *limit);

/* Reads a cursor and the `separator` after it, as text_take_number() does. */
G_GNUC_WARN_UNUSED_RESULT bool paging_take_cursor(const char **text, char separator, struct cursor *cursor);
void paging_append_cursor(GString *out, struct cursor cursor);
void paging_refuse_after(struct request *request);

/* A page of changes is the opening, then paging_add_change() for each, then the ending. */
#define CHANGES_OPENING "{\"changes\":["
void paging_add_change(void *body, const struct price_change *change);

/* `next` may be NULL. */
void paging_end_changes(GString *body, const struct cursor *next, bool has_more);

/* Answers and returns true if the query failed or found its cursor gone. */
bool paging_reply_failure(struct request *request, enum db_call_result result, const struct page *page);
