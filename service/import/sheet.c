#include "import/sheet.h"

#include <errno.h>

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

/* Moves what is left to the start of the buffer and fills the rest. False at the end of the file. */
static bool refill(struct scan *scan, char *buffer, GIOChannel *channel, GError **error) {
    size_t size = (size_t)(scan->end - scan->at);
    memmove(buffer, scan->at, size);
    GIOStatus status = G_IO_STATUS_NORMAL;
    for (gsize length; status == G_IO_STATUS_NORMAL && size + HEAD_SIZE <= BUFFER_SIZE; size += length) {
        length = 0;
        status = g_io_channel_read_chars(channel, buffer + size, HEAD_SIZE, &length, error);
    }
    scan->at = buffer;
    scan->end = buffer + size;
    return status == G_IO_STATUS_NORMAL;
}

static bool read_rows(const struct sheet_reader *reader, GIOChannel *channel, GError **error) {
    static const char byte_order_mark[] = "\ufeff";
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    g_autofree char *bytes = g_malloc(BUFFER_SIZE + 1);
    g_autofree struct cell *cells = g_new(struct cell, SHEET_MOST_CELLS);
    struct scan scan = {buffer, buffer, .line = 1, .cells = cells, .bytes = bytes};
    bool more = refill(&scan, buffer, channel, error);
    if (scan.end - scan.at >= 3 && memcmp(scan.at, byte_order_mark, 3) == 0)
        scan.at += 3;
    struct layout layout = find_layout(reader, &scan);
    scan.delimiter = layout.delimiter;

    bool going = !*error;
    while (going && scan.at < scan.end) {
        take_row(&scan);
        going = !scan.fault && (scan.row.line < layout.header_line || is_empty(&scan.row) ||
                                reader->take(reader->context, &scan.row));
        /* The buffer always holds the whole of the next row, unless that is too long. */
        if (going && more && scan.end - scan.at < SHEET_LONGEST_ROW) {
            more = refill(&scan, buffer, channel, error);
            going = !*error;
        }
    }
    if (scan.fault)
        report_add(reader->report, FINDING_ERROR, scan.row.line, "%s", scan.fault);

    return going;
}

/* GLib's channels convert a stream's encoding, but read only from descriptors. This one reads a FILE. */
struct file_channel {
    GIOChannel channel;
    FILE *file;
};

static GIOStatus read_file(GIOChannel *channel, char *buffer, gsize size, gsize *length, GError **error) {
    FILE *file = ((struct file_channel *)channel)->file;
    *length = fread(buffer, 1, size, file);
    if (!ferror(file))
        return *length ? G_IO_STATUS_NORMAL : G_IO_STATUS_EOF;
    g_set_error_literal(error, G_IO_CHANNEL_ERROR, G_IO_CHANNEL_ERROR_FAILED, g_strerror(errno));
    return G_IO_STATUS_ERROR;
}

static void free_channel(GIOChannel *channel) {
    g_free(channel);
}

bool sheet_read(const struct sheet_reader *reader) {
    GIOFuncs functions = {.io_read = read_file, .io_free = free_channel};
    struct file_channel *source = g_new0(struct file_channel, 1);
    g_autoptr(GIOChannel) channel = &source->channel;
    g_io_channel_init(channel);
    channel->funcs = &functions;
    channel->is_readable = TRUE;
    g_io_channel_set_buffer_size(channel, HEAD_SIZE);
    source->file = reader->file;

    /* UTF-8 is not converted, since that would refuse bad bytes in columns that are never used. */
    struct cell encoding = cell_of(reader->encoding ? reader->encoding : "UTF-8");
    bool is_utf8 = cell_is(encoding, "UTF-8") || cell_is(encoding, "UTF8");
    g_autoptr(GError) error = NULL;
    if (g_io_channel_set_encoding(channel, is_utf8 ? NULL : reader->encoding, &error) == G_IO_STATUS_NORMAL &&
        read_rows(reader, channel, &error))
        return true;
    if (error)
        report_error(reader->report, "cannot read %s: %s%s", reader->name, error->message,
                     error->domain == G_CONVERT_ERROR ? " (--encoding)" : "");
    return false;
}
