/* trust_frame.h: the frames of proto/trust.proto. Shells exchange them, and no core sees one. */
#pragma once

#include "common/base/buf.h"

void trust_frame_encode(struct bytes json, struct buf *out);
/* Quick, since it is asked of every frame. */
bool trust_frame_is(struct bytes body);
/* Appends its text, or nothing if it is damaged. */
void trust_frame_decode(struct bytes body, struct buf *json);
