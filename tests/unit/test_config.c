#include "common/base/buf.h"
#include "common/model/identity.h"
#include "common/model/request.h"
#include "common/os/config/address.h"
#include "common/os/config/config.h"
#include "tests/support/scratch.h"

struct row {
    char who[NAME_SIZE];
    uint32_t most;
};

struct inner {
    const char *file;
    int64_t wait_ms;
};

struct settings {
    char site[NAME_SIZE];
    LIST(struct name) names;
    LIST(int64_t) spans_ms;
    LIST(struct label) labels;
    LIST(struct row) rows;
    struct inner inner;
};

static const struct config_key row_keys[] = {
    {"who", CONFIG_FIELD(struct row, who), parse_name, .help = "Whom", .required = true},
    {"most", CONFIG_FIELD(struct row, most), parse_whole, .help = ""},
    {0},
};

static const struct config_key inner_keys[] = {
    {"inner.file", CONFIG_FIELD(struct inner, file), parse_path, .help = "", .fixed = true},
    {"inner.wait", CONFIG_FIELD(struct inner, wait_ms), parse_duration, "5s", .help = ""},
    {0},
};

static const struct config_key keys[] = {
    {"site", CONFIG_FIELD(struct settings, site), parse_name, .help = "Where", .required = true,
     .fixed = true},
    {"names", CONFIG_ITEMS(CONFIG_LIST, struct settings, names), parse_name, .help = ""},
    {"spans", CONFIG_ITEMS(CONFIG_LIST, struct settings, spans_ms), parse_period, "1h, 4h", .help = ""},
    {"labels", CONFIG_ITEMS(CONFIG_MAP, struct settings, labels), parse_label, .help = ""},
    {"rows", CONFIG_ITEMS(CONFIG_ROWS, struct settings, rows), .more = row_keys,
     .blank = &(const struct row){.most = 99}, .help = ""},
    {.more = inner_keys, .offset = offsetof(struct settings, inner)},
    {0},
};

static struct settings parsed(struct config *c, const char *text)
{
    struct settings s = {0};
    struct error err;
    assert_works(config_parse(c, "etc/x.yaml", text, keys, &s, &err));
    return s;
}

TEST(reads_every_shape)
{
    struct config c;
    struct settings s = parsed(&c, "site: a\nnames: [x, y]\nlabels: {zone: east, ssd: no}\n"
                                   "rows:\n- who: ada\n- {who: bob, most: 010}\n"
                                   "inner:\n  file: k.pem\n  wait: 1m\n");
    assert_string_equal(s.site, "a");
    assert_int_equal(s.names.n, 2);
    assert_string_equal(s.names.items[1].text, "y");
    assert_string_equal(s.labels.items[1].text, "ssd=no");
    assert_int_equal(s.rows.items[0].most, 99);
    assert_int_equal(s.rows.items[1].most, 10);
    assert_string_equal(s.inner.file, "etc/k.pem");
    assert_int_equal(s.inner.wait_ms, MINUTE_MS);
    config_free(&c);
}

TEST(falls_back_only_where_the_file_is_silent)
{
    struct config c;
    struct settings s = parsed(&c, "site: a\ninner:\n");
    assert_int_equal(s.inner.wait_ms, 5000);
    assert_null(s.inner.file);
    assert_int_equal(s.spans_ms.n, 2);
    assert_int_equal(s.spans_ms.items[1], 4 * HOUR_MS);
    assert_false(config_has(&c, "spans"));
    config_free(&c);
    assert_int_equal(parsed(&c, "site: a\nspans: []\n").spans_ms.n, 0);
    assert_true(config_has(&c, "spans"));
    config_free(&c);
}

TEST(takes_one_item_for_a_list_and_dots_for_nesting)
{
    struct config c;
    struct settings s = parsed(&c, "site: a\nnames: x\nrows: {who: ada}\ninner.file: /k.pem\n");
    assert_int_equal(s.names.n, 1);
    assert_string_equal(s.rows.items[0].who, "ada");
    assert_string_equal(s.inner.file, "/k.pem");
    config_free(&c);
}

TEST(names_the_line_and_the_cause)
{
    static const char *const cases[][2] = {
        {"", "x.yaml: the key 'site' is missing"},
        {"site: a\nnmaes: x", "x.yaml:2: unknown key 'nmaes'; did you mean 'names'?"},
        {"site: a\niner: {}", ":2: unknown key 'iner'; did you mean 'inner'?"},
        {"site: a\ninner:\nwait: 1s", ":3: unknown key 'wait'; did you mean 'inner.wait'?"},
        {"site: a\n\nsite: b", ":3: 'site' is given twice, first on line 1"},
        {"inner.wait: 1s\ninner:\n  wait: 2s", ":3: 'inner.wait' is given twice"},
        {"labels:\n  a: b\n  a: c", ":3: labels: 'a' is given twice"},
        {"labels: [a]", ":1: labels: it takes a map"},
        {"site:", ":1: site: it has no value"},
        {"site: [a]", ":1: site: it takes a single value, not a list"},
        {"site:a", ":1: expected lines of 'key: value'"},
        {"inner: 5", ":1: inner: expected lines"},
        {"site: a\nspans:\n- 1h\n- soon", ":4: spans: "},
        {"site: a\nrows:\n- who: x\n- most: 1", ":4: rows: the key 'who' is missing"},
        {"site: a\nrows:\n- who: x\n  mots: 1", ":4: rows: unknown key 'mots'; did you mean 'most'?"},
        {"site: &x a\nnames: *x", ":2: aliases"},
        {"site: a\n<<: {}", ":2: merge keys"},
        {"site: !!binary YQ==", ":1: tags"},
        {"site: a\n---\nsite: b", ":2: a second document"},
        {"site: \"a\\0b\"", ":1: a value cannot hold"},
        {"```yaml\nsite: a\n```", "remove the Markdown fence"},
        {"site: a\ninner:\n\twait: 1s", "indent with spaces"},
        {"site: a\nnames:\n- [::1]:7410", ":3: "},
        {"site: a\nnames: [x,\n\n y", "starts on line 2"},
        {"site: a\n# caf\xe9\n", ":2: "},
        {"names: [[[[[[[[[[[[[[[[[[[[", ":1: it is nested more than 16 deep"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct config c;
        struct error err;
        assert_fails(config_parse(&c, "x.yaml", cases[i][0], keys, &(struct settings){0}, &err), cases[i][1]);
        config_free(&c);
    }
}

TEST(reads_the_same_however_it_was_saved)
{
    static const char text[] = "site: a\r\nnames:\r\n  - x\r\n";
    struct buf forms[3] = {0};
    buf_printf(&forms[2], "site:\u00a0a\nnames:\n\u00a0\u00a0- x\n");
    buf_printf(&forms[0], "\xef\xbb\xbf%s", text);
    buf_printf(&forms[1], "\xff\xfe");
    for (const char *at = text; *at; at++)
        buf_append(&forms[1], (char[]){*at, 0}, 2);
    for (size_t i = 0; i < LENGTH(forms); i++) {
        struct config c;
        struct settings s = {0};
        struct error err;
        scratch_bytes("x.yaml", forms[i].data, forms[i].size);
        assert_works(config_read(&c, "x.yaml", keys, &s, &err));
        assert_string_equal(s.site, "a");
        assert_string_equal(s.names.items[0].text, "x");
        config_free(&c);
        buf_free(&forms[i]);
    }
}

TEST(refuses_what_is_too_large)
{
    struct config c;
    struct error err;
    scratch_put("x.yaml", "site: a\n#%*s\n", CONFIG_BYTES_MAX, "");
    assert_fails(config_read(&c, "x.yaml", keys, &(struct settings){0}, &err), "larger than 1 MiB");
    config_free(&c);
    struct buf text = {0};
    buf_printf(&text, "names:\n");
    for (int i = 0; i <= CONFIG_ITEMS_MAX; i++)
        buf_printf(&text, "- n%d\n", i);
    assert_fails(config_parse(&c, "x", text.data, keys, &(struct settings){0}, &err), "more than 4096 items");
    config_free(&c);
    buf_free(&text);
}

TEST(keeps_fixed_keys_and_names_those_that_changed)
{
    struct config a, b, c;
    struct settings running = parsed(&a, "site: a\ninner: {file: k}");
    struct settings same = parsed(&b, "site: a\ninner: {file: k, wait: 1s}"), other = parsed(&c, "site: b");
    assert_string_equal(config_keep_fixed(keys, &running, &same).text, "");
    assert_int_equal(same.inner.wait_ms, 1000);
    assert_string_equal(config_keep_fixed(keys, &running, &other).text, "site, inner.file");
    assert_string_equal(other.site, "a");
    assert_string_equal(other.inner.file, "etc/k");
    config_free(&a);
    config_free(&b);
    config_free(&c);
}

TEST(parses_addresses)
{
    static const char *const good[][2] = {{"gw-1.example", "gw-1.example:7410"},
                                          {"10.0.0.5:80", "10.0.0.5:80"},
                                          {"::1", "[::1]:7410"},
                                          {"[::]", "[::]:7410"},
                                          {"[fe80::1%eth0]:9", "[fe80::1%eth0]:9"}};
    static const char *const bad[] = {"",        "7410",   ":7410", "a:",   "a:0",        "a:65536",
                                      "a:+1",    "10.0.0", "[::1",  "[a]",  "[::1]9",     "a b",
                                      "tcp://a", "a:1:2",  "a,b",   "::1%", "::1%eth0:9", "::%]"};
    struct address a;
    struct error err;
    for (size_t i = 0; i < LENGTH(good); i++) {
        assert_works(parse_gateway_address(good[i][0], &a, &err));
        assert_string_equal(address_format(&a).text, good[i][1]);
    }
    for (size_t i = 0; i < LENGTH(bad); i++)
        require(parse_gateway_address(bad[i], &a, &err) < 0, "'%s' passed", bad[i]);
}

TEST(a_no_break_space_in_quotes_is_kept)
{
    struct buf text = {0};
    struct error err;
    scratch_put("x.yaml", "# it's\u00a0old\nrun:\u00a0[\"a\\\"\u00a0b\",\u00a0'c\u00a0d']\n");
    assert_works(config_read_text("x.yaml", &text, &err));
    assert_string_equal(text.data, "# it's old\nrun: [\"a\\\"\u00a0b\", 'c\u00a0d']\n");
    buf_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_shape),
        cmocka_unit_test(falls_back_only_where_the_file_is_silent),
        cmocka_unit_test(takes_one_item_for_a_list_and_dots_for_nesting),
        cmocka_unit_test(names_the_line_and_the_cause),
        scratch_test(reads_the_same_however_it_was_saved),
        scratch_test(refuses_what_is_too_large),
        cmocka_unit_test(keeps_fixed_keys_and_names_those_that_changed),
        cmocka_unit_test(parses_addresses),
        scratch_test(a_no_break_space_in_quotes_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
