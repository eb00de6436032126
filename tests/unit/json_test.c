// Most of what is refused here, cJSON alone would accept or cut short.
#include "http/common/json.h"

#include <string.h>

#include "support/test.h"

static cJSON *parse(const char *text) {
    return scope_own(json_parse(text, strlen(text), &(struct json_error){0}), g_free);
}

TEST(a_number_keeps_its_text_wherever_it_stands) {
    const cJSON *root =
        parse("{\"1\":\"2 \\\" 3\",\"a\":[9007199254740993,{\"b\":-0.10E+2},true],\"c\":19.990}");
    const cJSON *list = cJSON_GetObjectItem(root, "a");
    expect_text(cJSON_GetArrayItem(list, 0)->valuestring, "9007199254740993");
    expect_text(cJSON_GetArrayItem(list, 1)->child->valuestring, "-0.10E+2");
    expect_text(cJSON_GetObjectItem(root, "c")->valuestring, "19.990");
    expect_text(parse("0")->valuestring, "0");
}

TEST(a_number_may_be_longer_than_the_buffer_that_cjson_reads_it_into) {
    const char *number = fmt("1.5%s", repeated("0", 100));
    const cJSON *root = parse(fmt("[%s,2]", number));
    assert_non_null(root);
    expect_text(root->child->valuestring, number);
    expect_text(root->child->next->valuestring, "2");
}

TEST(the_densest_documents_fit_their_block) {
    const char *as_large_as_a_value = fmt("\"%s\"", repeated("x", sizeof(cJSON) - 2));
    for (const char *const *item = LIST("1", "\"\"", "[]", "[[1]]", "{\"\":0}", as_large_as_a_value); *item;
         item++) {
        assert_non_null(parse(*item));
        const cJSON *root = parse(fmt("[%s%s]", repeated(fmt("%s,", *item), 999), *item));
        assert_int_equal(cJSON_GetArraySize(root), 1000);
        expect_text(scope_own(cJSON_PrintUnformatted(root->child->prev), free), *item);
    }
}

TEST(escapes_are_decoded_and_repeated_keys_are_kept) {
    expect_text(parse("\"\\ud83d\\ude00\\u00e9\\/\\\\u0000\"")->valuestring, "😀é/\\u0000");
    assert_int_equal(cJSON_GetArraySize(parse("{\"a\":1,\"a\":2}")), 2);
}

TEST(what_rfc_8259_forbids_is_refused) {
    for (const char *const *text =
             LIST("", " ", "01", "-01", "1.", ".5", "-", "+1", "1e", "1.e1", "1-2", "0x1", "NaN", "tru",
                  "[1,]", "{\"a\":1,}", "{a:1}", "[1 2]", "{} x", "{}{}", "[", "]", "\f1", "\"a", "\"a\\",
                  "\"\t\"", "\"\\x\"", "\"\\u12\"", "\"a\\uZZZZb\"", "\"a\\u0000b\"", "\"\\ud83d\"",
                  "\"\\ude00\"", "\"\xff\"", "\"\xc0\xaf\"", "\"\xed\xa0\x80\"");
         *text; text++)
        if (parse(*text))
            test_fail("accepted: %s", *text);
    assert_null(json_parse("1\0 2", 4, &(struct json_error){0}));
}

TEST(depth_and_size_have_limits) {
    assert_non_null(parse(fmt("%s%s", repeated("[", JSON_MOST_DEPTH), repeated("]", JSON_MOST_DEPTH))));
    assert_null(parse(fmt("[%s%s]", repeated("[", JSON_MOST_DEPTH), repeated("]", JSON_MOST_DEPTH))));
    assert_non_null(parse(fmt("\"%s\"", repeated("[", 1000))));
    assert_non_null(parse(fmt("[%s0]", repeated("0,", JSON_MOST_VALUES - 1))));
    assert_null(parse(fmt("[%s0]", repeated("0,", JSON_MOST_VALUES))));
}

TEST(an_error_has_its_cause_and_place) {
    struct json_error error;
    assert_null(json_parse("[1, 02]", 7, &error));
    expect_contains(error.cause, "number");
    assert_in_range(error.offset, 4, 5);
    assert_null(json_parse("[\"ab\xff\"]", 7, &error));
    expect_contains(error.cause, "UTF-8");
    assert_int_equal(error.offset, 4);
}
