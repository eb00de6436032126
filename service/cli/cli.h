/* The client subcommands. They reach the service over HTTP only. */
#pragma once

struct cli_command {
    const char *name, *summary;
    int (*run)(int argc, char **argv); /* `argv[0]` is the subcommand; returns the exit code */
};

/* Ends with a row that has no name. */
extern const struct cli_command cli_commands[];
