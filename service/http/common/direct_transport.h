/* The importer's way to the stores from inside the service. Its calls block, so they run on the import's own
 * thread, while the request is parked. */
#pragma once

#include "base/wakeup.h"
#include "http/common/api.h"
#include "import/transport.h"

/* Start from all zeros but for `request`. */
struct direct_transport {
    struct request *request;
    enum write_result failure; /* why a call returned false; WRITE_PENDING if the instance is stopping */
    bool met_older;            /* or rather, because an instance runs an earlier release */

    struct wakeup wakeup;
    struct db_call call;
    const struct import_page *page;
    struct write write;
};

struct import_transport direct_transport(struct direct_transport *direct);

/* False, as a failed call, while named sales and scheduled prices cannot be stored. */
bool direct_takes_new_format(struct direct_transport *direct);
