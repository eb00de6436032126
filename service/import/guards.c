#include "import/guards.h"

#include <inttypes.h>

enum { WORST_SHOWN = 10, FEW_DELETES = 10 };

void guards_init(struct guards *guards, const struct import_options *options) {
    bool by_list = options->list.max_move && options->list.max_move <= options->max_move;
    *guards = (struct guards){.max_move = by_list ? options->list.max_move : options->max_move,
                              .by_list = by_list,
                              .force = options->force,
                              .worst = preview_new(WORST_SHOWN)};
}

void guards_clear(struct guards *guards) {
    g_clear_pointer(&guards->worst, preview_free);
}

void guards_add_edit(struct guards *guards, const struct edit *edit, const char *id, unsigned line) {
    struct guard_result judged = guard_judge(&edit->before, &edit->after, guards->max_move);
    guards->zeros += judged.fault == GUARD_ZERO;
    guards->moves += judged.fault == GUARD_TOO_FAR;
    guards->currencies += judged.fault == GUARD_OTHER_CURRENCY;
    preview_add(guards->worst, (struct move){id, line, edit->before, edit->after, .judged = judged});
}

/* A tenth of a short list is too few to go by. */
void guards_judge_deletes(struct guards *guards, uint64_t deletes, uint64_t listed) {
    if (!guards->force && (deletes * 2 > listed || (deletes * 10 > listed && deletes > FEW_DELETES))) {
        guards->deletes = deletes;
        guards->listed = listed;
    }
}

bool guards_stop(const struct guards *guards) {
    return guards->zeros || guards->moves || guards->currencies || guards->deletes || guards->likely_list;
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
    if (guards->zeros)
        report_error(report, "%" PRIu64 " of the prices would be zero. If that is meant, give --force",
                     guards->zeros);
    if (guards->moves)
        report_error(report,
                     "%" PRIu64
                     " of the prices would move more than %s times%s. If that is meant, give --force%s",
                     guards->moves, factor, guards->by_list ? ", the list's max_move" : "",
                     guards->by_list ? "" : " or a higher --max-move");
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
    cJSON_AddNumberToObject(object, "zeros", (double)guards->zeros);
    cJSON_AddNumberToObject(object, "moves", (double)guards->moves);
    cJSON_AddNumberToObject(object, "currencies", (double)guards->currencies);
    cJSON_AddNumberToObject(object, "deletes", (double)guards->deletes);
    cJSON_AddItemToObject(object, "likely_list",
                          guards->likely_list ? cJSON_CreateString(guards->likely_list) : cJSON_CreateNull());
    cJSON_AddStringToObject(object, "flag", "--force");
    cJSON_AddItemToObject(object, "worst", preview_to_json(guards->worst, list));
    return object;
}
