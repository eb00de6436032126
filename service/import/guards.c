#include "import/guards.h"

#include <inttypes.h>
#include <string.h>

enum { WORST_SHOWN = 10, FEW_DELETES = 10, REASON_LONGEST = 200 };

bool guards_init(struct guards *guards, const struct import_options *options, struct import_report *report) {
    *guards = (struct guards){.force = options->force, .worst = preview_new(WORST_SHOWN)};
    const char *factor = options->max_move ? options->max_move : "5";
    if (money_parse(factor, strlen(factor), &guards->max_move) != MONEY_OK || guards->max_move <= 10000) {
        report_error(report, "--max-move takes a number above 1, such as 1.5 or 10");
        return false;
    }
    if (options->reason &&
        (strlen(options->reason) > REASON_LONGEST || !g_utf8_validate(options->reason, -1, NULL))) {
        report_error(report, "--reason takes up to %d bytes of UTF-8", REASON_LONGEST);
        return false;
    }
    return true;
}

void guards_clear(struct guards *guards) {
    g_clear_pointer(&guards->worst, preview_free);
}

void guards_judge_edit(struct guards *guards, const struct edit *edit, const char *id, unsigned line) {
    bool other_currency = edit->before.currency && edit->before.currency != edit->after.currency;
    if (guards->force || (!other_currency && edit->outcome != (enum edit_outcome)99))
        return;
    guards->currencies += other_currency;
    guards->moves += !other_currency;
    preview_add(guards->worst,
                (struct move){.id = id, .line = line, .before = edit->before, .after = edit->after});
}

/* A tenth of a short list is too few to go by. */
void guards_judge_deletes(struct guards *guards, uint64_t deletes, uint64_t listed) {
    if (!guards->force && (deletes * 2 > listed || (deletes * 10 > listed && deletes > FEW_DELETES))) {
        guards->deletes = deletes;
        guards->listed = listed;
    }
}

bool guards_stop(const struct guards *guards) {
    return guards->moves || guards->currencies || guards->deletes || guards->likely_list;
}

static void report_move(void *item, void *report) {
    const struct move *move = item;
    g_autofree char *before = preview_describe(&move->before);
    g_autofree char *after = preview_describe(&move->after);
    report_add(report, FINDING_NOTE, move->line, "\"%s\" would go from %s to %s", move->id,
               move->before.currency ? before : "no price", after);
}

/* Without the zeros that end it. */
static char *spell_factor(money factor) {
    GString *text = g_string_new(NULL);
    money_append(text, factor, MONEY_DECIMALS);
    while (text->str[text->len - 1] == '0')
        g_string_truncate(text, text->len - 1);
    return g_string_free(g_string_truncate(text, text->len - (text->str[text->len - 1] == '.')), FALSE);
}

bool guards_report(const struct guards *guards, struct import_report *report) {
    g_sequence_foreach(guards->worst->moves, report_move, report);
    g_autofree char *factor = spell_factor(guards->max_move);
    if (guards->moves)
        report_error(report,
                     "%" PRIu64 " of the prices would be zero, or move more than %s times. If that is meant, "
                     "give --force; --max-move N allows a larger move, but no zero",
                     guards->moves, factor);
    if (guards->currencies)
        report_error(report,
                     "%" PRIu64 " of the prices would change their currency. Is --list missing or wrong? If "
                     "the change is meant, give --force",
                     guards->currencies);
    if (guards->deletes)
        report_error(report,
                     "--delete-missing would remove %" PRIu64 " of the list's %" PRIu64
                     " prices. Is the file complete? If that is meant, give --force",
                     guards->deletes, guards->listed);
    if (guards->likely_list)
        report_error(
            report,
            "the file's prices are mostly those of the list %s, but no list is named. Give --list %s, "
            "or --list default if that is meant",
            guards->likely_list, guards->likely_list);
    return guards_stop(guards);
}

cJSON *guards_to_json(const struct guards *guards, const char *list) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "moves", (double)guards->moves);
    cJSON_AddNumberToObject(object, "currencies", (double)guards->currencies);
    cJSON_AddNumberToObject(object, "deletes", (double)guards->deletes);
    cJSON_AddItemToObject(object, "likely_list",
                          guards->likely_list ? cJSON_CreateString(guards->likely_list) : cJSON_CreateNull());
    cJSON_AddStringToObject(object, "flag", "--force");
    cJSON_AddItemToObject(object, "worst", preview_to_json(guards->worst, list));
    return object;
}
