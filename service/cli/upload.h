/* The importer's transport over HTTP. It keeps several requests under way, and shows the progress. */
#pragma once

#include "cli/remote.h"
#include "import/importer.h"

/* import_check() and import_write() over `remote`. The write gives EXIT_CODE_UNFINISHED if it stopped and
 * some of it may stand. */
enum exit_code upload_check(struct remote *remote, struct import *import);
enum exit_code upload_write(struct remote *remote, struct import *import, const char *batch);
