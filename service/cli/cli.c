#include "cli/cli.h"

#include <stddef.h>

const struct cli_command cli_commands[] = {
    {NULL, NULL, NULL},
};
