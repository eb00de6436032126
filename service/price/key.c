#include "price/key.h"

#include "base/text.h"

#include <pthread.h>
#include <sodium.h>
#include <string.h>

static unsigned char hash_secret[crypto_shorthash_KEYBYTES];

static void choose_hash_secret(void) {
    crypto_shorthash_keygen(hash_secret);
}

uint64_t key_hash(const char *text, size_t length) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_hash_secret);
    uint64_t hash;
    crypto_shorthash((unsigned char *)&hash, (const unsigned char *)text, length, hash_secret);
    return hash;
}

static struct key hashed(const char *text, size_t length, size_t list_length) {
    return (struct key){text, key_hash(text, length), (uint16_t)length, (uint16_t)list_length};
}

const char *product_id_fault(const char *id, size_t length) {
    if (length == 0)
        return "must not be empty";
    if (length > PRODUCT_ID_MAX)
        return "has at most 128 bytes";
    const unsigned char *bytes = (const unsigned char *)id;
    bool is_ascii = true;
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] >= ' ' && bytes[i] < 0x7F)
            continue;
        is_ascii = false;
        bool c1_control = i > 0 && bytes[i - 1] == 0xC2 && bytes[i] >= 0x80 && bytes[i] < 0xA0;
        if (bytes[i] < ' ' || bytes[i] == 0x7F || c1_control)
            return "must not contain control characters";
    }
    return is_ascii || g_utf8_validate_len(id, length, NULL) ? NULL : "must be valid UTF-8";
}

static struct key join(char *storage, const char *list, size_t list_length, const char *id,
                       size_t id_length) {
    char *end = mempcpy(storage, list, list_length);
    *end++ = ':';
    end = mempcpy(end, id, id_length);
    *end = '\0';
    return hashed(storage, (size_t)(end - storage), list_length);
}

struct key key_make(char storage[static KEY_SIZE], const char *list, const char *id) {
    return join(storage, list, strlen(list), id, strlen(id));
}

bool key_make_checked(struct key *key, char storage[static KEY_SIZE], const char *list, size_t list_length,
                      const char *id, size_t id_length) {
    if (list_length > LIST_NAME_MAX || product_id_fault(id, id_length))
        return false;
    *(char *)mempcpy(storage, list, list_length) = '\0';
    if (strlen(storage) != list_length || !text_is_name(storage, LIST_NAME_MAX))
        return false;
    *key = join(storage, list, list_length, id, id_length);
    return true;
}

struct key key_view(const char *text) {
    return hashed(text, strlen(text), strcspn(text, ":"));
}

static guint table_hash(gconstpointer key) {
    return (guint)((const struct key *)key)->hash;
}

static gboolean table_equal(gconstpointer left, gconstpointer right) {
    const struct key *a = left;
    const struct key *b = right;
    return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

GHashTable *key_table_new(void) {
    return g_hash_table_new(table_hash, table_equal);
}
