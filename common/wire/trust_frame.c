#include "common/wire/trust_frame.h"

#include <arpa/inet.h>
#include <string.h>

#include "trust.pb-c.h"

void trust_frame_encode(struct bytes json, struct buf *out)
{
    Pb__TrustFrame frame = PB__TRUST_FRAME__INIT;
    frame.json = (ProtobufCBinaryData){json.size, (uint8_t *)json.data};
    size_t size = pb__trust_frame__get_packed_size(&frame);
    buf_append(out, &(uint32_t){htonl((uint32_t)size)}, sizeof(uint32_t));
    pb__trust_frame__pack(&frame, buf_extend(out, size));
}

bool trust_frame_is(struct bytes body)
{
    static const uint8_t tag_of_field_400[] = {0x82, 0x19};
    return body.size > sizeof tag_of_field_400 &&
           !memcmp(body.data, tag_of_field_400, sizeof tag_of_field_400);
}

void trust_frame_decode(struct bytes body, struct buf *json)
{
    Pb__TrustFrame *frame = pb__trust_frame__unpack(NULL, body.size, body.data);
    if (frame && frame->json.len)
        buf_append(json, frame->json.data, frame->json.len);
    pb__trust_frame__free_unpacked(frame, NULL);
}
