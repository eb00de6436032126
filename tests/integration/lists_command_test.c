// `priced lists`.
#include "support/lists.h"

TEST(the_client_adds_shows_changes_and_deletes_a_list) {
    struct stack s = stack_start(1, LIST(WITH_ADMIN));
    const char *const *admin = list_join(instance_client(s.a), LIST("PRICED_TOKEN=" ADMIN_TOKEN));
    const char *const *add =
        LIST("lists", "set", "b2b", "--currency", "EUR", "--private", "--max-move", "2.5");
    expect(priced_run(add, instance_client(s.a), NULL).status == 4);
    expect(priced_run(add, admin, NULL).status == 0);
    expect(g_regex_match_simple("\nb2b +EUR +yes +- +2.5 +- +-\n", priced_run(LIST("lists"), admin, NULL).out,
                                0, 0));
    expect_contains(priced_run(LIST("lists", "set", "b2b", "--max-move", "0", "--json"), admin, NULL).out,
                    json_fmt("'private':true,'fallback':null,'max_move':null"));
    expect(priced_run(LIST("lists", "delete", "b2b", "--reason", "closed"), admin, NULL).status == 0);
    expect(g_regex_match_simple("boss +deleted .* closed\n.*boss +changed.*\n.*boss +added",
                                priced_run(LIST("lists", "history", "b2b"), admin, NULL).out, 0, 0));
    expect(priced_run(LIST("lists", "show", "b2b"), admin, NULL).status == 3);
    expect(priced_run(LIST("lists", "b2b"), admin, NULL).status == 2);
}
