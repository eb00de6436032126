// The witness is lost in a Cluster.
#include "integration/outage_witness.h"

static struct cache *holder_in(const struct shards *shards) {
    return shards_owner(shards, (int)cache_number(shards->nodes[0], "CLUSTER KEYSLOT " WITNESS));
}

TEST(the_witness_is_evicted_and_flushed_in_a_cluster) {
    struct shards shards = shards_start(2, 0, NULL);
    evict_and_flush(start_with_b_cut_off(NULL, LIST(shards.setting)), holder_in(&shards));
}

// The entry's server still has its identity, which must not vouch for the witness.
TEST(the_witness_alone_is_rolled_back_in_a_cluster) {
    struct shards shards = shards_start(3, 0, NULL);
    struct cache *holder = holder_in(&shards);
    expect(holder != shards_owner(&shards, shards_slot(&shards, "42")));
    roll_back(start_with_b_cut_off(NULL, LIST(shards.setting)), holder);
}
