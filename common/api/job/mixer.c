#include "common/api/job/mixer.h"

#include <string.h>

static void release(struct mixer *m, struct mixer_input *in)
{
    if (in->line.size)
        buf_append(&m->out, in->line.data, in->line.size);
    m->held -= in->line.size;
    buf_free(&in->line);
}

void mixer_end(struct mixer *m, struct mixer_input *in)
{
    if (!in->line.size)
        return;
    release(m, in);
    buf_append(&m->out, "\n", 1);
}

bool mixer_add(struct mixer *m, struct mixer_input *in, struct bytes data)
{
    const uint8_t *last = data.size ? memrchr(data.data, '\n', data.size) : NULL;
    size_t whole = last ? (size_t)(last - data.data) + 1 : 0;
    if (whole) {
        release(m, in);
        buf_append(&m->out, data.data, whole);
    }
    if (whole == data.size)
        return true;
    buf_append(&in->line, data.data + whole, data.size - whole);
    m->held += data.size - whole;
    /* A short line is not broken for the sake of another's long one. */
    if (m->held <= m->held_max || in->line.size <= m->held_max / 4096)
        return true;
    mixer_end(m, in);
    return false;
}

void mixer_pass(struct mixer *m, struct bytes data)
{
    if (!data.size)
        return;
    buf_append(&m->out, data.data, data.size);
    m->mid_line = data.data[data.size - 1] != '\n';
}

void mixer_say(struct mixer *m, const char *text)
{
    const char *end = m->raw ? "\r\n" : "\n";
    buf_printf(&m->out, "%sogive: %s%s", m->mid_line ? end : "", text, end);
    m->mid_line = false;
}
