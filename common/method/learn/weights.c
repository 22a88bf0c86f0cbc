/* A weight file is words: its format, its model and version, each parameter's name, shape and values, and a
 * checksum of the values. White space between them is free, so line endings may change on the way. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/method/learn/model.h"

#define MAGIC "ogive-weights"
#define FORMAT "1"
#define SPACE " \t\r\n"
#define LARGEST 1e6

void model_write(const struct model *m, struct buf *out)
{
    uint64_t sum = 0;
    buf_printf(out, MAGIC " " FORMAT "\n%s %u\n", m->name, m->version);
    VEC_EACH (p, &m->parameters) {
        buf_printf(out, "%s %zu %zu\n", p->name, p->rows, p->columns);
        for (size_t i = 0; i < p->rows * p->columns; i++) {
            struct phrase value = phrase_of("%.9g", m->values.items[p->offset + i]);
            sum = hash_text(sum, value.text);
            buf_printf(out, "%s%c", value.text, (i + 1) % p->columns ? ' ' : '\n');
        }
    }
    buf_printf(out, "checksum %016" PRIx64 "\n", sum);
}

static struct phrase next_word(const char **at)
{
    *at += strspn(*at, SPACE);
    size_t length = strcspn(*at, SPACE);
    struct phrase word = phrase_of("%.*s", (int)LESSER(length, NAME_SIZE), *at);
    *at += length;
    text_make_plain(word.text);
    return word;
}

static int expect(const char **at, const char *what, const char *wanted, struct error *err)
{
    struct phrase word = next_word(at);
    if (!word.text[0])
        return error_set(err, "it is cut short before its %s", what);
    return text_equal(word.text, wanted) ? 0
                                         : error_set(err, "its %s is %s, not %s", what, word.text, wanted);
}

static int read_parameter(const char **at, const struct parameter *p, double *values, uint64_t *sum,
                          struct error *err)
{
    if (expect(at, "next parameter", p->name, err) < 0 ||
        expect(at, phrase_of("count of rows in %s", p->name).text, phrase_of("%zu", p->rows).text, err) < 0 ||
        expect(at, phrase_of("count of columns in %s", p->name).text, phrase_of("%zu", p->columns).text,
               err) < 0)
        return -1;
    for (size_t i = 0; i < p->rows * p->columns; i++) {
        struct phrase word = next_word(at);
        char *end;
        values[i] = strtod(word.text, &end);
        if (!word.text[0])
            return error_set(err, "it is cut short in %s", p->name);
        if (*end || !(fabs(values[i]) <= LARGEST))
            return error_set(err, "'%s' in %s is no number within a million of 0", word.text, p->name);
        *sum = hash_text(*sum, word.text);
    }
    return 0;
}

static int read_values(const struct model *m, const char *at, double *values, struct error *err)
{
    uint64_t sum = 0;
    if (!text_equal(next_word(&at).text, MAGIC))
        return error_set(err, "it is no weight file: those start with '" MAGIC "'");
    if (expect(&at, "format", FORMAT, err) < 0 || expect(&at, "model", m->name, err) < 0 ||
        expect(&at, "model's version", phrase_of("%u", m->version).text, err) < 0)
        return -1;
    VEC_EACH (p, &m->parameters)
        if (read_parameter(&at, p, values + p->offset, &sum, err) < 0)
            return -1;
    if (expect(&at, "last line", "checksum", err) < 0 ||
        expect(&at, "checksum", phrase_of("%016" PRIx64, sum).text, err) < 0)
        return -1;
    return next_word(&at).text[0] ? error_set(err, "something follows its checksum") : 0;
}

int model_read(struct model *m, const char *text, struct error *err)
{
    SCOPED_FREE double *values = alloc_array(m->values.n, sizeof *values);
    int result = read_values(m, text, values, err);
    for (size_t i = 0; result == 0 && i < m->values.n; i++)
        m->values.items[i] = values[i];
    return result;
}
