#pragma once

/* Whether a stored price is known to be what every reader gets. GET /prices/table gives these numbers. */
enum row_status {
    ROW_SETTLED,
    ROW_EDITED, /* plain SQL has changed or removed it, and that is not logged yet */
    ROW_RECENT, /* an instance has yet to show that it has applied this version */
};
