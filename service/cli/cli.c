#include "cli/cli.h"

#include "cli/command.h"
#include "cli/lists.h"

const struct cli_command cli_commands[] = {
    {"get", "Show current prices", get_main},
    {"set", "Set a product's price or its sales", set_main},
    {"delete", "Remove a product's price", delete_main},
    {"history", "Show a product's changes, newest first", history_main},
    {"import", "Check a CSV file and write its prices as one batch", import_main},
    {"export", "Write a price list as CSV", export_main},
    {"sales", "Show the named sales, or cancel one", sales_main},
    {"batches", "Show the latest batches, or the changes of one", batches_main},
    {"revert", "Undo an import or a bulk write", revert_main},
    {"lists", "Show, add, change or delete price lists", lists_main},
    {"warm", "Load prices into the caches ahead of time", warm_main},
    {"status", "Show the instances and both stores", status_main},
    {NULL, NULL, NULL},
};
