#include "binlog/rows.h"

#include "price/key.h"

#include <string.h>

/* As the binlog numbers them. Neither client library's header has them all. */
enum column_type {
    TYPE_TINY = 1,
    TYPE_SHORT = 2,
    TYPE_LONG = 3,
    TYPE_FLOAT = 4,
    TYPE_DOUBLE = 5,
    TYPE_LONGLONG = 8,
    TYPE_INT24 = 9,
    TYPE_DATE = 10,
    TYPE_YEAR = 13,
    TYPE_VARCHAR = 15,
    TYPE_BIT = 16,
    TYPE_TIMESTAMP2 = 17,
    TYPE_DATETIME2 = 18,
    TYPE_TIME2 = 19,
    TYPE_JSON = 245,
    TYPE_DECIMAL = 246,
    TYPE_ENUM = 247,
    TYPE_SET = 248,
    TYPE_BLOB = 252,
    TYPE_STRING = 254,
    TYPE_GEOMETRY = 255,
};

static struct row_column fixed(uint64_t size) {
    return (struct row_column){(uint16_t)size, false};
}

static struct row_column text_of_at_most(uint64_t bytes) {
    return (struct row_column){bytes > 255 ? 2 : 1, true};
}

/* Nine digits take four bytes. */
static uint64_t decimal_size(uint64_t digits) {
    return digits / 9 * 4 + (digits % 9 + 1) / 2;
}

static struct row_column read_decimal(struct bytes *metadata) {
    uint64_t precision = bytes_number(metadata, 1);
    uint64_t scale = bytes_number(metadata, 1);
    metadata->broken |= scale > precision;
    return fixed(decimal_size(precision - scale) + decimal_size(scale));
}

/* CHAR, ENUM and SET share a type. A long CHAR keeps two bits of its length, inverted, in the real type. */
static struct row_column read_string(struct bytes *metadata) {
    uint64_t real_type = bytes_number(metadata, 1);
    uint64_t length = bytes_number(metadata, 1);
    if (real_type == TYPE_ENUM || real_type == TYPE_SET)
        return fixed(length);
    return text_of_at_most(length | (~real_type & 0x30) << 4);
}

static struct row_column read_column(uint64_t type, struct bytes *metadata) {
    static const uint8_t sizes[UINT8_MAX + 1] = {
        [TYPE_TINY] = 1, [TYPE_SHORT] = 2, [TYPE_LONG] = 4,       [TYPE_LONGLONG] = 8,  [TYPE_INT24] = 3,
        [TYPE_DATE] = 3, [TYPE_YEAR] = 1,  [TYPE_TIMESTAMP2] = 4, [TYPE_DATETIME2] = 5, [TYPE_TIME2] = 3};
    switch (type) {
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return fixed(bytes_number(metadata, 1));
    case TYPE_TIMESTAMP2:
    case TYPE_DATETIME2:
    case TYPE_TIME2:
        return fixed(sizes[type] + (bytes_number(metadata, 1) + 1) / 2);
    case TYPE_BIT: {
        bool odd_bits = bytes_number(metadata, 1) > 0;
        return fixed(bytes_number(metadata, 1) + odd_bits);
    }
    case TYPE_VARCHAR:
        return text_of_at_most(bytes_number(metadata, 2));
    case TYPE_JSON:
    case TYPE_BLOB:
    case TYPE_GEOMETRY:
        return (struct row_column){(uint16_t)bytes_number(metadata, 1), true};
    case TYPE_DECIMAL:
        return read_decimal(metadata);
    case TYPE_STRING:
        return read_string(metadata);
    default:
        metadata->broken |= sizes[type] == 0;
        return fixed(sizes[type]);
    }
}

void rows_read_layout(struct row_layout *layout, struct bytes map) {
    struct bytes types = bytes_take(&map, bytes_packed(&map));
    struct bytes metadata = bytes_take(&map, bytes_packed(&map));
    layout->count = 0;
    if (types.left > MOST_COLUMNS || MAX(layout->id_column, layout->list_column) >= types.left ||
        types.at[layout->id_column] != TYPE_VARCHAR || types.at[layout->list_column] != TYPE_VARCHAR)
        return;
    for (size_t i = 0; i < types.left; i++)
        layout->columns[i] = read_column(types.at[i], &metadata);
    if (!metadata.broken && metadata.left == 0)
        layout->count = types.left;
}

struct image {
    struct bytes list, id;
};

/* A minimal image has only some of the columns. The others keep what `image` had. */
static void read_image(const struct row_layout *layout, struct bytes present, struct bytes *rows,
                       struct image *image) {
    size_t values = 0;
    for (size_t i = 0; i < layout->count; i++)
        values += bytes_bit(present, i);
    struct bytes nulls = bytes_take(rows, (values + 7) / 8);
    for (size_t i = 0, position = 0; i < layout->count; i++) {
        if (!bytes_bit(present, i) || bytes_bit(nulls, position++))
            continue;
        struct row_column column = layout->columns[i];
        struct bytes value = bytes_take(rows, column.counted ? bytes_number(rows, column.size) : column.size);
        if (i == layout->id_column)
            image->id = value;
        else if (i == layout->list_column)
            image->list = value;
    }
}

static void add_key(GPtrArray *keys, struct image image) {
    char storage[KEY_SIZE];
    struct key key;
    if (key_make_checked(&key, storage, (const char *)image.list.at, image.list.left,
                         (const char *)image.id.at, image.id.left) &&
        (keys->len == 0 || strcmp(keys->pdata[keys->len - 1], key.text) != 0))
        g_ptr_array_add(keys, g_strdup(key.text));
}

bool rows_read_keys(const struct row_layout *layout, enum row_change change, struct bytes event,
                    GPtrArray *keys) {
    static const uint8_t default_list[] = "default"; /* a minimal INSERT leaves out what it did not name */
    if (layout->count == 0 || bytes_packed(&event) != layout->count)
        return false;
    size_t images = change == ROWS_UPDATED ? 2 : 1;
    struct bytes present[2];
    for (size_t i = 0; i < images; i++)
        present[i] = bytes_take(&event, (layout->count + 7) / 8);
    if (!bytes_bit(present[0], layout->id_column) ||
        (change != ROWS_INSERTED && !bytes_bit(present[0], layout->list_column)))
        return false;
    while (event.left > 0) {
        struct image image = {.list = {default_list, sizeof default_list - 1, false}};
        for (size_t i = 0; i < images; i++) {
            read_image(layout, present[i], &event, &image);
            add_key(keys, image);
        }
    }
    return !event.broken;
}
