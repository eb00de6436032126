#include "http/common/direct_transport.h"

#include "base/util.h"
#include "mysql/pages.h"
#include "write/writer.h"

/* Every call to a pool and every write ends by itself. */
static void await_result(struct direct_transport *direct) {
    while (!wakeup_wait(&direct->wakeup, INT64_MAX)) {
    }
}

static bool is_stopping(const struct direct_transport *direct) {
    return direct->request->worker->server->draining;
}

/* The importer's callback runs on the pool's thread, which is safe because the importer's own is waiting. */
static enum db_result read_page(struct db_call *call, struct db *db) {
    const struct import_page *wanted = CONTAINER_OF(call, struct direct_transport, call)->page;
    struct page page = {
        .list = wanted->list, .limit = wanted->limit, .on_row = wanted->take, .context = wanted->context};
    return pages_read_table(db, &page, wanted->after);
}

static void on_page(struct db_call *call) {
    wakeup_send(&CONTAINER_OF(call, struct direct_transport, call)->wakeup, 1);
}

static bool read_pages(void *context, const struct import_page *pages, size_t count) {
    struct direct_transport *direct = context;
    for (direct->page = pages; direct->page < pages + count; direct->page++) {
        if (is_stopping(direct))
            return false;
        direct->call = (struct db_call){.pool = api_of(direct->request)->queries,
                                        .origin = direct->request->worker->loop,
                                        .run = read_page,
                                        .done = on_page};
        db_call_send(&direct->call);
        await_result(direct);
        if (direct->call.result != DB_CALL_OK) {
            direct->failure = direct->call.result == DB_CALL_OVERLOADED ? WRITE_OVERLOADED : WRITE_NO_MYSQL;
            return false;
        }
    }
    return true;
}

static void on_written(struct write *write) {
    wakeup_send(&CONTAINER_OF(write, struct direct_transport, write)->wakeup, 1);
}

bool direct_takes_new_format(struct direct_transport *direct) {
    direct->met_older = api_of(direct->request)->coherence->older_instance;
    if (direct->met_older)
        direct->failure = WRITE_OVERLOADED;
    return !direct->met_older;
}

static bool write_part(struct direct_transport *direct, struct import_part *part) {
    for (size_t i = 0; i < part->count; i++)
        if (edit_needs_new_format(&part->edits[i]) && !direct_takes_new_format(direct))
            return false;
    const struct request *request = direct->request;
    direct->write = (struct write){.edits = part->edits,
                                   .count = part->count,
                                   .author = {.source = "api",
                                              .actor = request->caller->name,
                                              .batch = part->batch,
                                              .reason = part->reason && *part->reason ? part->reason : NULL,
                                              .forced = part->force},
                                   .max_move = part->max_move,
                                   .texts = part->texts,
                                   .origin = request->worker->loop,
                                   .done = on_written};
    writer_submit(api_of(request)->writer, &direct->write);
    await_result(direct);
    enum write_result result = direct->write.result;
    for (const struct edit *edit = part->edits; result == WRITE_OK && edit < part->edits + part->count;
         edit++) {
        part->tally.created += edit->outcome == EDIT_CREATED;
        part->tally.updated += edit->outcome == EDIT_UPDATED;
        part->tally.unchanged += edit->outcome == EDIT_UNCHANGED;
        part->tally.deleted += edit->outcome == EDIT_DELETED;
    }
    if (result != WRITE_OK && result != WRITE_REJECTED)
        direct->failure = result;
    return result == WRITE_OK || result == WRITE_REJECTED;
}

/* One part at a time, which leaves the other commit thread to other writers. */
static bool write_parts(void *context, struct import_parts *parts) {
    for (struct import_part *part; (part = import_parts_next(parts));) {
        if (is_stopping(context) || !write_part(context, part))
            return false;
        import_parts_end(parts, part);
    }
    return true;
}

struct import_transport direct_transport(struct direct_transport *direct) {
    return (struct import_transport){read_pages, write_parts, direct};
}
