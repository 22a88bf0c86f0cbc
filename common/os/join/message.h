/* message.h: the JSON objects in trust frames. */
#pragma once

#include <jansson.h>

#include "common/base/buf.h"
#include "common/base/error.h"

/* The most that someone without a certificate may send. */
enum { NEWCOMER_BYTES_MAX = 32 << 10 };

void trust_message_encode(const json_t *message, struct buf *frames);
/* NULL unless the frame holds an object. */
json_t *trust_message_decode(struct bytes body);
/* "" unless the member is a string. Takes NULL for the object. */
const char *trust_text(const json_t *object, const char *key);
bool trust_message_is(const json_t *message, const char *op);

/* An answer that says why not, with the exit status that fits. */
json_t *trust_refusal(enum status status, const char *format, ...) PRINTF_LIKE(2);
/* STATUS_DONE, or the status and the reason of a refusal. */
int trust_answer_status(const json_t *answer, struct error *err);
