/* The name of a price: a list and a product id. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { PRODUCT_ID_MAX = 128, LIST_NAME_MAX = 32, KEY_SIZE = LIST_NAME_MAX + 1 + PRODUCT_ID_MAX + 1 };

/* A view: `text` belongs to whatever holds the key. */
struct key {
    const char *text; /* "list:id" */
    uint64_t hash;    /* with a secret of this process, so that clients cannot choose ids that collide */
    uint16_t length;
    uint16_t list_length;
};

/* NULL for a good id, or what is wrong with it, to follow the words "A product id". */
const char *product_id_fault(const char *id, size_t length);

/* The list and the id must be valid. */
struct key key_make(char storage[static KEY_SIZE], const char *list, const char *id);

/* For a list and an id that come from a store; false if either is invalid. */
G_GNUC_WARN_UNUSED_RESULT bool key_make_checked(struct key *key, char storage[static KEY_SIZE],
                                                const char *list, size_t list_length, const char *id,
                                                size_t id_length);

/* A view of "list:id" text. */
struct key key_view(const char *text);

/* The hash that a key with this text has. */
uint64_t key_hash(const char *text, size_t length);

static inline struct key key_copy(struct key key, GStringChunk *storage) {
    key.text = g_string_chunk_insert_len(storage, key.text, key.length);
    return key;
}

static inline struct key key_copy_to(struct key key, char *storage) {
    key.text = memcpy(storage, key.text, key.length + 1U);
    return key;
}

static inline const char *key_id(struct key key) {
    return key.text + key.list_length + 1;
}

/* A table from `struct key *` to anything. It frees neither. */
GHashTable *key_table_new(void);
