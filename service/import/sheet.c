#include "import/sheet.h"

#include <errno.h>
#include <iconv.h>

enum { HEAD_SIZE = 256 * 1024, HEADER_WITHIN_ROWS = 100, BUFFER_SIZE = 2 * SHEET_LONGEST_ROW };

static const char open_quote[] =
    "a cell opens a quote and does not close it; a quote inside quotes is written twice";

/* Cuts text into rows. libcsv cannot do this: it either refuses a cell such as `"Classic" mug`, or takes what
 * follows as quoted. */
struct scan {
    const char *at, *end;
    char delimiter;
    unsigned line;
    const char *fault;
    bool closed_at_cell_start; /* the latest closing quote stood where an opening one could */
    struct sheet_row row;
    struct cell *cells;
    char *bytes, *bytes_end; /* of the cells, and of those so far */
};

struct cell sheet_cell(const struct sheet_row *row, size_t column) {
    return column < row->count ? row->cells[column] : cell_of("");
}

static bool is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

static bool ends_cell(const struct scan *scan, const char *at) {
    return at == scan->end || *at == scan->delimiter || is_line_end(*at);
}

static const char *skip_spaces(const struct scan *scan, const char *at) {
    while (!ends_cell(scan, at) && (*at == ' ' || *at == '\t'))
        at++;
    return at;
}

/* False, having taken nothing, if the quote is not closed at the end of a cell. Within one line such a quote
 * is only text. Past the line's end nobody can tell where the rows begin, which is a fault. */
static bool take_quoted(struct scan *scan) {
    char *out = scan->bytes_end;
    unsigned lines = 0;
    const char *at = scan->at + 1;
    for (; at < scan->end; *out++ = *at++) {
        if (*at == '"' && (at + 1 == scan->end || at[1] != '"'))
            break;
        lines += *at == '\r' || (*at == '\n' && at[-1] != '\r');
        at += *at == '"';
    }
    if (at == scan->end || !ends_cell(scan, skip_spaces(scan, at + 1))) {
        if (lines > 0 || at == scan->end)
            scan->fault = open_quote;
        scan->row.has_stray_quote = true;
        return false;
    }
    scan->at = skip_spaces(scan, at + 1);
    scan->bytes_end = out;
    scan->line += lines;
    scan->closed_at_cell_start = ends_cell(scan, at - 1);
    scan->row.spans_lines |= lines > 0;
    return true;
}

static bool has_odd_quotes(struct cell cell) {
    bool odd = false;
    for (size_t i = 0; i < cell.length; i++)
        odd ^= cell.text[i] == '"';
    return odd;
}

static void take_cell(struct scan *scan) {
    char *text = scan->bytes_end;
    scan->at = skip_spaces(scan, scan->at);
    if (scan->at == scan->end || *scan->at != '"' || !take_quoted(scan)) {
        const char *stop = scan->at;
        while (!ends_cell(scan, stop))
            stop++;
        size_t length = (size_t)(stop - scan->at);
        while (length > 0 && (scan->at[length - 1] == ' ' || scan->at[length - 1] == '\t'))
            length--;
        /* A stray quote may have been closed by one that was meant to open a cell. This is that cell's rest.
         */
        if (scan->closed_at_cell_start && has_odd_quotes((struct cell){scan->at, length}))
            scan->fault = open_quote;
        scan->bytes_end = mempcpy(text, scan->at, length);
        scan->at = stop;
    }
    scan->cells[scan->row.count++] = (struct cell){text, (size_t)(scan->bytes_end - text)};
    *scan->bytes_end++ = '\0';
}

/* Reads the next row into `scan->row`, or sets `scan->fault`. */
static void take_row(struct scan *scan) {
    const char *start = scan->at;
    scan->row = (struct sheet_row){.cells = scan->cells, .line = scan->line, .delimiter = scan->delimiter};
    scan->bytes_end = scan->bytes;
    for (take_cell(scan); scan->at < scan->end && *scan->at == scan->delimiter; take_cell(scan)) {
        scan->at++;
        if (scan->row.count == SHEET_MOST_CELLS) {
            scan->fault = "the row has more than 16,384 cells";
            return;
        }
    }
    if (scan->at - start >= SHEET_LONGEST_ROW - 1)
        scan->fault = "the row is longer than 4 MiB";
    scan->row.unterminated = scan->at == scan->end;
    if (scan->end - scan->at > 1 && scan->at[0] == '\r' && scan->at[1] == '\n')
        scan->at++;
    scan->at += !scan->row.unterminated;
    scan->line++;
}

static bool is_empty(const struct sheet_row *row) {
    for (size_t i = 0; i < row->count; i++)
        if (cell_trim(row->cells[i]).length > 0)
            return false;
    return true;
}

struct layout {
    char delimiter;
    unsigned header_line, score;
};

/* Where two headers follow each other, as labels and then field names do, the rows go with the second. */
static struct layout find_header(const struct sheet_reader *reader, struct scan *scan) {
    struct layout best = {.delimiter = scan->delimiter};
    for (unsigned rows = 0; scan->at < scan->end && rows < (reader->no_header ? 1 : HEADER_WITHIN_ROWS);) {
        take_row(scan);
        if (scan->fault)
            break;
        if (is_empty(&scan->row))
            continue;
        rows++;
        unsigned score = reader->score(reader->context, &scan->row);
        if (best.score == SHEET_BEST_SCORE && score < SHEET_BEST_SCORE)
            break;
        if (score > best.score || score == SHEET_BEST_SCORE || rows == 1)
            best = (struct layout){scan->delimiter, scan->row.line, score};
    }
    return best;
}

/* Tries each delimiter on the start of the file. Among rows of data a comma comes last, as it may be a
 * decimal mark. */
static struct layout find_layout(const struct sheet_reader *reader, const struct scan *start) {
    struct layout best = {0};
    for (const char *delimiter = reader->no_header ? "\t;|," : ",;\t|"; *delimiter; delimiter++) {
        struct scan trial = *start;
        trial.end = trial.at + MIN(trial.end - trial.at, HEAD_SIZE);
        trial.delimiter = *delimiter;
        struct layout layout = find_header(reader, &trial);
        if (!best.delimiter || layout.score > best.score)
            best = layout;
    }
    return best;
}

/* The file as UTF-8. GLib's channels would convert it too, but abort on a file that ends within a character.
 */
struct source {
    FILE *file;
    iconv_t converter; /* NULL for UTF-8, whose bad bytes do no harm in columns that are never used */
    char raw[4096];
    size_t raw_length;
    const char *fault;
};

/* Adds up to `room` bytes at `*out`. False at the end of the file, or after setting the fault. */
static bool read_source(struct source *source, char **out, size_t room) {
    if (source->converter) {
        source->raw_length +=
            fread(source->raw + source->raw_length, 1, sizeof source->raw - source->raw_length, source->file);
        char *in = source->raw;
        if (iconv(source->converter, &in, &source->raw_length, out, &room) == (size_t)-1 &&
            (errno != EINVAL || feof(source->file)))
            source->fault = "it is not in the encoding that --encoding names";
        memmove(source->raw, in, source->raw_length);
        if (feof(source->file))
            iconv(source->converter, NULL, NULL, out, &room);
    } else {
        *out += fread(*out, 1, room, source->file);
    }
    if (ferror(source->file))
        source->fault = g_strerror(errno);
    return !source->fault && !feof(source->file);
}

/* Moves what is left to the start of the buffer and fills the rest. False if there is no more. */
static bool refill(struct scan *scan, char *buffer, struct source *source) {
    size_t left = (size_t)(scan->end - scan->at);
    char *end = (char *)memmove(buffer, scan->at, left) + left;
    bool more = true;
    while (more && end - buffer <= BUFFER_SIZE - HEAD_SIZE)
        more = read_source(source, &end, HEAD_SIZE);
    scan->at = buffer;
    scan->end = end;
    return more;
}

static bool read_rows(const struct sheet_reader *reader, struct source *source) {
    static const char byte_order_mark[] = "\ufeff";
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    g_autofree char *bytes = g_malloc(BUFFER_SIZE + 1);
    g_autofree struct cell *cells = g_new(struct cell, SHEET_MOST_CELLS);
    struct scan scan = {buffer, buffer, .line = 1, .cells = cells, .bytes = bytes};
    bool more = refill(&scan, buffer, source);
    if (scan.end - scan.at >= 3 && memcmp(scan.at, byte_order_mark, 3) == 0)
        scan.at += 3;
    struct layout layout = find_layout(reader, &scan);
    scan.delimiter = layout.delimiter;

    bool going = !source->fault;
    while (going && scan.at < scan.end) {
        take_row(&scan);
        going = !scan.fault && (scan.row.line < layout.header_line || is_empty(&scan.row) ||
                                reader->take(reader->context, &scan.row));
        /* The buffer always holds the whole of the next row, unless that is too long. */
        if (going && more && scan.end - scan.at < SHEET_LONGEST_ROW) {
            more = refill(&scan, buffer, source);
            going = !source->fault;
        }
    }
    if (scan.fault)
        report_add(reader->report, FINDING_ERROR, scan.row.line, "%s", scan.fault);

    return going;
}

bool sheet_read(const struct sheet_reader *reader) {
    struct source source = {.file = reader->file};
    struct cell encoding = cell_of(reader->encoding ? reader->encoding : "UTF-8");
    if (!cell_is(encoding, "UTF-8") && !cell_is(encoding, "UTF8"))
        source.converter = iconv_open("UTF-8", reader->encoding);
    if ((intptr_t)source.converter == -1) {
        report_error(reader->report, "--encoding: \"%s\" is not one that iconv knows", reader->encoding);
        return false;
    }
    bool complete = read_rows(reader, &source);
    if (source.fault)
        report_error(reader->report, "cannot read %s: %s", reader->name, source.fault);
    if (source.converter)
        iconv_close(source.converter);
    return complete;
}
