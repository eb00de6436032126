#include "import/sheet.h"

#include <csv.h>
#include <errno.h>

enum { BLOCK_SIZE = 256 * 1024, HEADER_WITHIN_ROWS = 100 };

/* A stray quote, as in 5" disk, is harmless within a line. In a cell that runs on to another line it may be
 * hiding whole rows, so there the quoting must be right. */
enum { LENIENT = CSV_REPALL_NL, STRICT = CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI };

/* One pass through libcsv, which is fed a line at a time so that rows know their lines. */
struct scan {
    struct csv_parser parser;
    GString *bytes; /* of the cells so far */
    GArray *cells;
    unsigned line, row_line;
    bool in_row, after_return, stopped, malformed;
    bool (*take)(struct scan *scan, const struct sheet_row *row);

    const struct sheet_reader *reader;
    unsigned rows, best_score, header_line;
};

struct cell sheet_cell(const struct sheet_row *row, size_t column) {
    return column < row->count ? row->cells[column] : cell_of("");
}

static void end_cell(void *text, size_t length, void *context) {
    struct scan *scan = context;
    g_string_append_len(scan->bytes, text, (gssize)length);
    g_string_append_c(scan->bytes, '\0');
    g_array_append_vals(scan->cells, &(struct cell){.length = length}, 1);
    csv_set_opts(&scan->parser, LENIENT);
}

static void end_row(G_GNUC_UNUSED int terminator, void *context) {
    struct scan *scan = context;
    struct cell *cells = (struct cell *)(void *)scan->cells->data;
    const char *text = scan->bytes->str;
    bool empty = true;
    for (size_t i = 0; i < scan->cells->len; text += cells[i++].length + 1) {
        cells[i].text = text;
        empty = empty && cell_trim(cells[i]).length == 0;
    }
    struct sheet_row row = {cells, scan->cells->len, scan->row_line, (char)csv_get_delim(&scan->parser)};
    if (!empty && !scan->stopped)
        scan->stopped = !scan->take(scan, &row);
    g_string_truncate(scan->bytes, 0);
    g_array_set_size(scan->cells, 0);
    scan->in_row = false;
}

static void scan_begin(struct scan *scan, char delimiter) {
    csv_init(&scan->parser, LENIENT);
    csv_set_delim(&scan->parser, (unsigned char)delimiter);
    csv_set_blk_size(&scan->parser, BLOCK_SIZE);
    scan->bytes = g_string_new(NULL);
    scan->cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
    scan->line = 1;
}

static void scan_feed(struct scan *scan, struct cell block, bool last) {
    for (const char *at = block.text, *end = at + block.length; at < end && !scan->stopped;) {
        const char *stop = at;
        while (stop < end - 1 && *stop != '\n' && *stop != '\r')
            stop++;
        size_t length = (size_t)(stop + 1 - at);
        if (!scan->in_row)
            scan->row_line = scan->line;
        scan->in_row = true;
        if (csv_parse(&scan->parser, at, length, end_cell, end_row, scan) != length)
            scan->stopped = scan->malformed = true;
        if (*stop == '\r' || (*stop == '\n' && !(scan->after_return && length == 1))) {
            scan->line++;
            csv_set_opts(&scan->parser, scan->in_row ? STRICT : LENIENT);
        }
        scan->after_return = *stop == '\r';
        at += length;
    }
    if (last && !scan->stopped) {
        csv_set_opts(&scan->parser, STRICT);
        scan->malformed = csv_fini(&scan->parser, end_cell, end_row, scan) != 0;
    }
}

static void scan_end(struct scan *scan) {
    csv_free(&scan->parser);
    g_string_free(scan->bytes, TRUE);
    g_array_unref(scan->cells);
}

static bool consider_as_header(struct scan *scan, const struct sheet_row *row) {
    unsigned score = 1 + scan->reader->score(scan->reader->context, row);
    if (score > scan->best_score) {
        scan->best_score = score;
        scan->header_line = row->line;
    }
    return ++scan->rows < HEADER_WITHIN_ROWS;
}

static bool take_from_header(struct scan *scan, const struct sheet_row *row) {
    return row->line < scan->header_line || scan->reader->take(scan->reader->context, row);
}

/* Tries each delimiter on the start of the file, and begins `scan` with the one whose header is best. */
static void scan_choose_delimiter(struct scan *scan, struct cell head, bool last) {
    char chosen = ',';
    for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
        struct scan trial = {.take = consider_as_header, .reader = scan->reader};
        scan_begin(&trial, *delimiter);
        scan_feed(&trial, head, last);
        scan_end(&trial);
        if (trial.best_score > scan->best_score) {
            chosen = *delimiter;
            scan->best_score = trial.best_score;
            scan->header_line = trial.header_line;
        }
    }
    scan_begin(scan, chosen);
}

static bool read_blocks(const struct sheet_reader *reader, GIOChannel *channel, GError **error) {
    static const char byte_order_mark[] = "\ufeff";
    g_autofree char *buffer = g_malloc0(BLOCK_SIZE);
    struct scan scan = {.take = take_from_header, .reader = reader};
    for (bool first = true, last = false; !last && !scan.stopped; first = false) {
        struct cell block = {buffer, 0};
        last =
            g_io_channel_read_chars(channel, buffer, BLOCK_SIZE, &block.length, error) != G_IO_STATUS_NORMAL;
        if (first) {
            size_t skip = g_str_has_prefix(buffer, byte_order_mark) ? sizeof byte_order_mark - 1 : 0;
            block = (struct cell){buffer + skip, block.length - skip};
            scan_choose_delimiter(&scan, block, block.length < BLOCK_SIZE / 2);
        }
        if (!*error)
            scan_feed(&scan, block, last);
    }
    scan_end(&scan);
    if (scan.malformed)
        report_add(reader->report, FINDING_ERROR, scan.row_line,
                   "a cell opens a quote and does not close it; a quote inside quotes is written twice");
    return !*error && !scan.stopped && !scan.malformed;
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
    source->file = reader->file;

    /* UTF-8 is not converted, since that would refuse bad bytes in columns that are never used. */
    struct cell encoding = cell_of(reader->encoding ? reader->encoding : "UTF-8");
    bool is_utf8 = cell_is(encoding, "UTF-8") || cell_is(encoding, "UTF8");
    g_autoptr(GError) error = NULL;
    if (g_io_channel_set_encoding(channel, is_utf8 ? NULL : reader->encoding, &error) == G_IO_STATUS_NORMAL &&
        read_blocks(reader, channel, &error))
        return true;
    if (error)
        report_error(reader->report, "cannot read %s: %s%s", reader->name, error->message,
                     error->domain == G_CONVERT_ERROR ? " (--encoding)" : "");
    return false;
}
