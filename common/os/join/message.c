#include "common/os/join/message.h"

#include <string.h>

#include "common/base/alloc.h"
#include "common/base/text.h"
#include "common/wire/trust_frame.h"

void trust_message_encode(const json_t *message, struct buf *frames)
{
    SCOPED_FREE char *text = json_dumps(message, JSON_COMPACT);
    if (text)
        trust_frame_encode((struct bytes){(const uint8_t *)text, strlen(text)}, frames);
}

json_t *trust_message_decode(struct bytes body)
{
    SCOPED(buf_free) struct buf text = {0};
    if (trust_frame_is(body))
        trust_frame_decode(body, &text);
    json_auto_t *message = json_loadb(buf_text(&text), text.size, JSON_REJECT_DUPLICATES, NULL);
    return json_is_object(message) ? json_incref(message) : NULL;
}

const char *trust_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool trust_message_is(const json_t *message, const char *op)
{
    return text_equal(trust_text(message, "op"), op);
}

json_t *trust_refusal(enum status status, const char *format, ...)
{
    struct error why;
    FORMAT_ARGUMENTS(why.text, format);
    text_make_plain(why.text);
    return json_pack("{ss si}", "error", why.text, "status", status);
}

int trust_answer_status(const json_t *answer, struct error *err)
{
    if (!json_object_get(answer, "error"))
        return STATUS_DONE;
    error_format(err, "%s", trust_text(answer, "error"));
    text_make_plain(err->text);
    json_int_t status = json_integer_value(json_object_get(answer, "status"));
    return status == STATUS_USAGE || status == STATUS_REFUSED ? (int)status : STATUS_FAILED;
}
