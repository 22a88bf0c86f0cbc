#include "snschedd/http/keys.h"

#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "snschedd/http/call.h"

enum { KEYS_MAX = 96 };

struct rows {
    const struct api_key *row[KEYS_MAX];
    size_t n;
};

static void flatten(const struct api_key *table, struct rows *rows) // NOLINT(misc-no-recursion): tables nest
{
    for (; table->name || table->more; table++) {
        assert(rows->n < KEYS_MAX);
        if (table->more)
            flatten(table->more, rows);
        else
            rows->row[rows->n++] = table;
    }
}

json_t *api_parse_body(struct bytes body, struct error *err)
{
    if (!body.size)
        return json_object();
    json_error_t fault;
    json_t *input =
        json_loadb((const char *)body.data, body.size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &fault);
    if (!input)
        error_format(err, "the body is not JSON: line %d, column %d: %s", fault.line, fault.column,
                     fault.text);
    else if (!json_is_object(input))
        error_format(err, "the body must be a JSON object, like {\"cpu\": 8}");
    else
        return input;
    json_decref(input);
    return NULL;
}

/* The parsers take no exponents. */
struct phrase api_number_text(json_t *number, const char *unit)
{
    double value = json_number_value(number);
    unit = unit ? unit : "";
    if (json_is_integer(number))
        return phrase_of("%lld%s", (long long)json_integer_value(number), unit);
    if (value != 0 && fabs(value) < 1e-4)
        return phrase_of("%.15f%s", copysign(fmax(fabs(value), 1e-15), value), unit);
    return phrase_of(fabs(value) >= 1e14 && fabs(value) < 1e18 ? "%.0f%s" : "%.14g%s", value, unit);
}

/* As a parameter it may also be 1 or 0, or stand alone: ?all */
static int take_flag(const struct api_key *key, json_t *value, struct error *err)
{
    const char *text = json_is_boolean(value) ? (json_is_true(value) ? "1" : "0") : json_string_value(value);
    if (!text)
        return error_set(err, "write true or false");
    return parse_bool(!text[0] || text_equal(text, "1") ? "true"
                      : text_equal(text, "0")           ? "false"
                                                        : text,
                      key->out, err);
}

static int take_one(const struct api_key *key, json_t *value, struct error *err)
{
    if (key->parse == parse_bool)
        return take_flag(key, value, err);
    if (json_is_string(value))
        return key->parse(json_string_value(value), key->out, err);
    if (key->parse == parse_text)
        return error_set(err, "write a string");
    return json_is_number(value) ? key->parse(api_number_text(value, key->unit).text, key->out, err)
                                 : error_set(err, "write a string or a number");
}

static int take_words(const struct api_key *key, json_t *list, struct error *err)
{
    if (!json_is_array(list))
        return error_set(err, "write a list of strings");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *word = json_string_value(json_array_get(list, i));
        if (!word)
            return error_set(err, "item %zu is not a string", i);
        if (key->parse(word, key->out, err) < 0)
            return -1;
    }
    return 0;
}

static int take_pairs(const struct api_key *key, json_t *pairs, struct error *err)
{
    if (json_is_string(pairs))
        return key->parse(json_string_value(pairs), key->out, err);
    if (json_is_array(pairs))
        return take_words(key, pairs, err);
    if (!json_is_object(pairs))
        return error_set(err, "write an object, like {\"KEY\": \"VALUE\"}");
    for (void *at = json_object_iter(pairs); at; at = json_object_iter_next(pairs, at)) {
        const char *name = json_object_iter_key(at);
        json_t *value = json_object_iter_value(at);
        if (!json_is_string(value) || strchr(name, '='))
            return error_set(err, "'%s' needs a string as its value, and no '=' in its name", name);
        SCOPED_FREE char *pair = alloc_printf("%s=%s", name, json_string_value(value));
        int result = key->parse(pair, key->out, err);
        if (result < 0)
            return -1;
    }
    return 0;
}

static int take_json(const struct api_key *key, json_t *value, struct error *err)
{
    (void)err;
    *(json_t **)key->out = value;
    return 0;
}

static json_t *value_of(const json_t *input, const char *name)
{
    json_t *value = name ? json_object_get(input, name) : NULL;
    return json_is_null(value) ? NULL : value;
}

static int take(const struct api_key *key, const json_t *input, struct error *err)
{
    static int (*const takers[])(const struct api_key *, json_t *, struct error *) = {
        [KEY_ONE] = take_one, [KEY_WORDS] = take_words, [KEY_PAIRS] = take_pairs, [KEY_JSON] = take_json};
    json_t *value = value_of(input, key->name), *other = value_of(input, key->alias);
    if (value && other)
        return error_set(err, "give %s or %s, not both", key->name, key->alias);
    if (!value && !other)
        return key->required ? error_set(err, "%s is missing", key->name) : 0;
    if (takers[key->shape](key, value ? value : other, err) < 0)
        return error_wrap(err, "%s", value ? key->name : key->alias);
    return 0;
}

static int check_known(const struct rows *rows, const char *name, struct buf *advice, struct error *err)
{
    for (size_t i = 0; i < rows->n; i++)
        if (text_equal(rows->row[i]->name, name) ||
            (rows->row[i]->alias && text_equal(rows->row[i]->alias, name)))
            return 0;
    struct suggestion near = {.typed = name};
    SCOPED(buf_free) struct buf known = {0};
    for (size_t i = 0; i < 2 * rows->n; i++) {
        const char *each = i % 2 ? rows->row[i / 2]->alias : rows->row[i / 2]->name;
        if (!each)
            continue;
        suggestion_offer(&near, each);
        buf_separate(&known, ", ");
        buf_printf(&known, "%s", each);
    }
    struct phrase hint = suggestion_hint(&near);
    if (!hint.text[0] && known.size)
        buf_printf(advice, "; it takes %s", known.data);
    return error_set(err, "unknown key '%.40s'%s", name, hint.text);
}

/* The keys of a job are more than an error holds, so `advice` gets them. */
static int read_keys(const struct api_key *keys, json_t *input, struct buf *advice, struct error *err)
{
    struct rows rows = {0};
    flatten(keys, &rows);
    if (!json_is_object(input))
        return error_set(err, "write an object");
    for (void *at = json_object_iter(input); at; at = json_object_iter_next(input, at))
        if (check_known(&rows, json_object_iter_key(at), advice, err) < 0)
            return -1;
    for (size_t i = 0; i < rows.n; i++)
        if (take(rows.row[i], input, err) < 0)
            return -1;
    return 0;
}

int api_keys_read(const struct api_key *keys, json_t *input, struct error *err)
{
    SCOPED(buf_free) struct buf advice = {0};
    struct error cause;
    return read_keys(keys, input, &advice, &cause) < 0 ? error_set(err, "%s%s", cause.text, buf_text(&advice))
                                                       : 0;
}

int api_read(struct api_call *c, const struct api_key *keys, struct error *err)
{
    const struct api_key all[] = {
        {.more = keys}, {"timeout", parse_period, &c->timeout_ms, .unit = "s"}, {0}};
    return read_keys(all, c->input, &c->advice, err);
}

void api_reword(struct error *err)
{
    for (char *at = err->text; (at = strstr(at, "--")); at++) {
        if ((at > err->text && at[-1] != ' ') || !islower((unsigned char)at[2]))
            continue;
        memmove(at, at + 2, strlen(at + 2) + 1);
        for (char *letter = at; islower((unsigned char)*letter) || *letter == '-'; letter++)
            *letter = (char)(*letter == '-' ? '_' : *letter);
    }
}
