/* Carries an import's parts to the service over HTTP, several at a time, and shows the progress. */
#pragma once

#include "cli/remote.h"
#include "import/importer.h"

/* import_check() and import_write() over `remote`. */
enum exit_code upload_check(struct remote *remote, struct import *import);
enum exit_code upload_write(struct remote *remote, struct import *import, const char *batch);
