/* What the listing, the history and the feed share: their parameters, cursors and answers. */
#pragma once

#include "http/common/api.h"
#include "mysql/pages.h"

struct paged_query {
    struct request *request;
    struct db_call call;
    struct page page;
    GString *body;
    int64_t now; /* this and `last_id` are for the listing */
    char last_id[PRODUCT_ID_MAX + 1];
};

/* Answers with one page from the primary. `run` gets a paged_query's call, and writes its body. */
void paging_start(struct request *request, bool (*parse_after)(const char *text, struct paged_query *query),
                  enum db_result (*run)(struct db_call *call, struct db *db));

/* A `parse_after` for routes whose "after" is a cursor and no more. */
bool paging_parse_cursor(const char *text, struct paged_query *query);

/* False, and the request is answered, if "limit" is not valid. */
bool paging_limit(struct request *request, unsigned *limit);

/* Reads a cursor and the `separator` after it, as text_take_number() does. */
G_GNUC_WARN_UNUSED_RESULT bool paging_take_cursor(const char **text, char separator, struct cursor *cursor);
void paging_append_cursor(GString *out, struct cursor cursor);

/* Answers that "after" is not valid, and returns false. */
bool paging_refuse_after(struct request *request);

/* A page of changes is the opening, then paging_add_change() for each, then the ending. */
#define CHANGES_OPENING "{\"changes\":["
void paging_add_change(void *body, const struct price_change *change);

/* `next` may be NULL. */
void paging_end_changes(GString *body, const struct cursor *next, bool has_more);

/* Answers and returns true if the query has no page to give. */
bool paging_reply_failure(struct request *request, enum db_call_result result, const struct page *page);
