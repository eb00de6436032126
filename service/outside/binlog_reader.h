/* The thread that reads the binlog while this instance is elected, and that decides the mode. */
#pragma once

/* Takes a `struct outside_state *`, and returns once that is stopping. */
void *binlog_reader_run(void *context);
