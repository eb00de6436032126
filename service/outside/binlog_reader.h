/* The thread that follows the binlog while this instance is elected, and that decides the mode. */
#pragma once

/* Takes a `struct watch *`, and returns once that is stopping. */
void *binlog_reader_run(void *context);
