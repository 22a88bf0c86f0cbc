#include <openssl/evp.h>

#include "common/model/job_words.h"
#include "snschedd/http/output.h"

enum { HELD_MAX = 32 << 20, UNSENT_MAX = 1 << 20 };

static json_t *json_part(const struct output_part *p)
{
    return json_pack("{s:I, s:I, s:I}", "index", (json_int_t)p->run.index, "round", (json_int_t)p->run.round,
                     "rank", (json_int_t)p->run.rank);
}

static json_t *json_base64(struct bytes data)
{
    uint8_t *text = alloc_array(4 * (data.size / 3 + 1) + 1, 1);
    EVP_EncodeBlock(text, data.data, (int)data.size);
    json_t *encoded = json_string((const char *)text);
    free(text);
    return encoded;
}

static void put_event(struct api_call *c, const struct output_part *p, enum stream s, struct chunk chunk)
{
    json_t *o = json_part(p), *text = json_stringn((const char *)chunk.data.data, chunk.data.size);
    json_object_update_new(o, json_pack("{s:s, s:I, s:o}", "stream", s == STREAM_OUT ? "stdout" : "stderr",
                                        "offset", (json_int_t)chunk.offset, text ? "text" : "base64",
                                        text ? text : json_base64(chunk.data)));
    api_event(c, "output", o);
}

void output_put(struct api_call *c, struct output_part *p, enum stream s, struct chunk chunk)
{
    struct output *o = c->own;
    uint64_t skipped = less_or_zero(chunk.offset, p->offsets[s]);
    p->offsets[s] = GREATER(p->offsets[s], chunk.offset + chunk.data.size);
    if (skipped && !o->hidden[s]) {
        mixer_end(&o->text, &p->inputs[s]);
        output_note(c, p, tell_dropped(s, skipped).text);
    }
    if (o->hidden[s] || !chunk.data.size)
        return;
    api_stream(c, o->events, output_pump);
    o->text.held_max = HELD_MAX;
    if (o->events)
        put_event(c, p, s, chunk);
    else if (!o->company)
        mixer_pass(&o->text, chunk.data);
    else if (!mixer_add(&o->text, &p->inputs[s], chunk.data))
        output_note(c, p, tell_line_cut().text);
}

void output_flush(struct api_call *c, struct output_part *p)
{
    struct output *o = c->own;
    for (enum stream s = 0; s < STREAM_COUNT; s++)
        mixer_end(&o->text, &p->inputs[s]);
}

bool output_send(struct api_call *c)
{
    struct output *o = c->own;
    struct buf *text = &o->text.out;
    size_t size = LESSER(text->size - o->text_sent, less_or_zero(UNSENT_MAX, api_backlog(c)));
    api_write(c, (struct bytes){(const uint8_t *)buf_text(text) + o->text_sent, size});
    o->text_sent += size;
    if (o->text_sent < text->size)
        return false;
    buf_free(text);
    o->text_sent = 0;
    return true;
}

void output_note(struct api_call *c, const struct output_part *p, const char *text)
{
    struct output *o = c->own;
    api_stream(c, o->events, output_pump);
    if (o->events) {
        json_t *note = json_part(p);
        json_object_set_new(note, "note", json_string(text));
        api_event(c, "note", note);
    } else if (!o->hidden[STREAM_ERR]) {
        mixer_say(&o->text, text);
    }
}
