// The first byte picks the columns and whether `prices` is mapped already. Then come events, each as its
// type, its length and its body, and each in a block of its own so that reading past one is caught.
#include "binlog/decoder.h"
#include "fuzz/fuzz.h"
#include "price/key.h"

enum { HEADER_SIZE = 19, TYPE_AT = 4, TABLE_MAP = 19 };

static void decode(struct binlog *binlog, uint8_t type, const uint8_t *body, size_t size) {
    uint8_t *event = g_malloc0(HEADER_SIZE + size);
    event[TYPE_AT] = type;
    memcpy(event + HEADER_SIZE, body, size);
    enum binlog_result verdict = binlog_decode(binlog, event, HEADER_SIZE + size);
    g_free(event);
    must(verdict < BINLOG_SWEEP || binlog->cause);
    for (unsigned i = 0; verdict == BINLOG_KEYS && i < binlog->keys->len; i++) {
        const char *id = key_id(key_view(binlog->keys->pdata[i]));
        must(!product_id_fault(id, strlen(id)));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const uint8_t prices[] =
        "\0\0\0\0\0\0\0\0\1d\0\6prices\0\4\17\366\376\17\10\200\0\41\22\376\3\40\0";
    struct bytes input = {data, size, false};
    uint64_t choices = bytes_number(&input, 1);
    struct binlog binlog;
    binlog_init(&binlog, "d", choices & 1, choices >> 1 & 3);
    if (choices & 8)
        decode(&binlog, TABLE_MAP, prices, sizeof prices);
    if (choices & 16)
        binlog_decode(&binlog, data, size);
    while (input.left >= 2) {
        uint8_t type = (uint8_t)bytes_number(&input, 1);
        uint64_t length = bytes_number(&input, 1);
        struct bytes body = bytes_take(&input, MIN(length, input.left));
        decode(&binlog, type, body.at, body.left);
    }
    binlog_clear(&binlog);
    return 0;
}
