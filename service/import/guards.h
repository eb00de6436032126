/* What stops the import of a file that is well formed but probably wrong. --force passes them all. */
#pragma once

#include "import/options.h"
#include "import/preview.h"
#include "price/edit.h"

struct guards {
    money max_move;
    bool by_list; /* that is the list's own, which no flag raises */
    bool force;

    uint64_t zeros, moves, currencies; /* products, by their guard_fault */
    struct preview *worst;
    uint64_t deletes, listed; /* set if --delete-missing would remove too much of the list */
    const char *likely_list;  /* set if the file looks meant for this other list */
};

void guards_init(struct guards *guards, const struct import_options *options);
void guards_clear(struct guards *guards);

/* Counts an edit whose outcome is EDIT_MOVE_TOO_LARGE. */
void guards_add_edit(struct guards *guards, const struct edit *edit, const char *id, unsigned line);

void guards_judge_deletes(struct guards *guards, uint64_t deletes, uint64_t listed);

bool guards_stop(const struct guards *guards);

/* If they stop the import: reports why, the worst rows and how to go on, and returns true. */
bool guards_report(const struct guards *guards, struct import_report *report);

cJSON *guards_to_json(const struct guards *guards, const char *list);
