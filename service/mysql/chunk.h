/* The edits that one query finds, for one write of a series (write/series.h). */
#pragma once

#include "price/edit.h"

enum { CHUNK_EDITS = 1000 };

struct edit_chunk {
    GStringChunk *texts; /* takes the texts of the edits */
    bool is_last;
    size_t count;
    struct edit edits[CHUNK_EDITS];
};

static inline struct edit *chunk_add(struct edit_chunk *chunk, enum edit_kind kind, struct key key) {
    struct edit *edit = &chunk->edits[chunk->count++];
    *edit = (struct edit){.kind = kind, .key = key_copy(key, chunk->texts)};
    return edit;
}
