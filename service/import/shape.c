#include "import/shape.h"

static const char too_many[] =
    "the row has more cells than the header; put a cell that holds the delimiter in quotes";

void shape_init(struct shape *shape, const struct columns *columns, const struct sheet_row *first,
                bool is_header) {
    *shape =
        (struct shape){.columns = columns,
                       .fewest = first->count,
                       .fillable = first->count,
                       .price = columns->of[columns_have(columns, ROLE_PRICE) ? ROLE_PRICE : ROLE_SALE_PRICE],
                       .least_padded = SIZE_MAX,
                       .shortest_end = SIZE_MAX};
    while (is_header && shape->fewest > 1 && first->cells[shape->fewest - 1].length == 0)
        shape->fewest--;
    /* A column with no heading counts, unless it comes right after the price and may be its cents. */
    if (shape->price + 1 == shape->fewest)
        shape->fillable = shape->fewest;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (columns->of[role] == first->count - 1) {
            shape->last_is_read = true;
            shape->last_is_amount = role_holds_amounts(role);
        }
    }
}

/* For an amount, the length from its decimal mark on. For other cells, the whole length. */
static size_t end_length(struct shape *shape, struct cell cell) {
    if (!shape->last_is_amount)
        return cell.length;
    for (size_t length = 1; length <= cell.length; length++) {
        char byte = cell.text[cell.length - length];
        if (!shape->mark && (byte == '.' || byte == ','))
            shape->mark = byte;
        if (byte == shape->mark)
            return length;
    }
    return 0;
}

/* A file that was cut off within its last cell still has all its cells. What shows is that the last line has
 * no end, and that its last cell stops short of all the others, which agree. */
static bool is_cut_off(struct shape *shape, const struct sheet_row *row) {
    struct cell cell = row->cells[row->count - 1];
    if (!shape->last_is_read || row->count != shape->columns->count || cell_is_blank(cell))
        return false;
    size_t length = end_length(shape, cell);
    if (row->unterminated && shape->shortest_end == shape->longest_end && length < shape->shortest_end)
        return true;
    shape->shortest_end = MIN(shape->shortest_end, length);
    shape->longest_end = MAX(shape->longest_end, length);
    return false;
}

/* In a file of commas, an unquoted 59,99 becomes two cells. */
static bool has_split_price(const struct shape *shape, const struct sheet_row *row) {
    const char *next = sheet_cell(row, shape->price + 1).text;
    return row->delimiter == ',' && !strpbrk(sheet_cell(row, shape->price).text, ".,") &&
           strspn(next, G_CSET_DIGITS) >= 2;
}

static bool has_filled_extra(const struct shape *shape, const struct sheet_row *row) {
    for (size_t i = shape->fillable; i < row->count; i++)
        if (cell_trim(row->cells[i]).length > 0)
            return true;
    return false;
}

const char *shape_add_row(struct shape *shape, const struct sheet_row *row) {
    if (row->count < shape->fewest)
        return "the row has fewer cells than the header, so it may have been cut off or shifted";
    if (has_filled_extra(shape, row))
        return too_many;
    if (row->count > shape->columns->count && shape->padded < shape->rows && shape_padding_fault(shape))
        return too_many;
    if (is_cut_off(shape, row))
        return "the file seems to be cut off in this row's last cell; if it is whole, end it with a line "
               "break";
    shape->rows++;
    if (row->count > shape->columns->count) {
        shape->padded++;
        shape->padded_like_cents += has_split_price(shape, row);
        shape->least_padded = MIN(shape->least_padded, row->count);
        shape->most_padded = MAX(shape->most_padded, row->count);
    }
    return NULL;
}

/* An unquoted delimiter pushes an empty last cell past the headings, which looks just like padding. */
const char *shape_padding_fault(const struct shape *shape) {
    bool nothing_to_shift = shape->fewest == 2;
    bool is_habit = shape->padded == shape->rows && shape->least_padded == shape->most_padded &&
                    shape->padded_like_cents < shape->padded;
    return nothing_to_shift || is_habit ? NULL : too_many;
}

static struct cell take_until(struct cell *text, char one, char other) {
    struct cell taken = {text->text, 0};
    while (taken.length < text->length && taken.text[taken.length] != one &&
           taken.text[taken.length] != other)
        taken.length++;
    size_t length = MIN(taken.length + 1, text->length);
    *text = (struct cell){text->text + length, text->length - length};
    return taken;
}

/* Whether the first `before` cells of the row, those in `line`, and the row's last `after` would make a row.
 */
static bool would_be_row(const struct shape *shape, const struct sheet_row *row, size_t before,
                         struct cell line, size_t after, bool needs_price) {
    size_t count = before + 1 + after;
    for (size_t i = 0; i < line.length; i++)
        count += line.text[i] == row->delimiter;
    if (count < shape->fewest || count > MAX(shape->columns->count, row->count) || shape->price >= count)
        return false;
    struct cell price =
        sheet_cell(row, shape->price < before ? shape->price : row->count - (count - shape->price));
    for (size_t i = before; i <= shape->price && shape->price < count - after; i++)
        price = take_until(&line, row->delimiter, row->delimiter);
    struct amount amount;
    return cell_is_blank(price) ? !needs_price : !cell_parse_amount(price, &amount);
}

/* A stray quote and a later one, as in 8" bowl, make a well-formed cell of the rows between them. The cell's
 * first or last line may complete a row by chance, so it takes both, or a line between that is a row. */
bool shape_hides_rows(const struct shape *shape, const struct sheet_row *row) {
    if (row->spans_lines && (row->count < shape->fewest || has_filled_extra(shape, row)))
        return true;
    for (size_t i = 0; i < row->count && row->spans_lines; i++) {
        struct cell rest = row->cells[i];
        struct cell first = take_until(&rest, '\r', '\n');
        if (first.length == row->cells[i].length)
            continue;
        struct cell line = take_until(&rest, '\r', '\n');
        for (; rest.length > 0; line = take_until(&rest, '\r', '\n'))
            if (would_be_row(shape, row, 0, line, 0, true))
                return true;
        if (would_be_row(shape, row, i, first, 0, false) &&
            would_be_row(shape, row, 0, line, row->count - i - 1, false))
            return true;
    }
    return false;
}
