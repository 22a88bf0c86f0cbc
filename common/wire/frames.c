/* A frame, and what a link itself carries. */
#include "common/wire/schema.h"
#include "common/wire/wire.h"
#include "ogive.pb-c.h"

static int check_relay(const void *ours, struct error *err)
{
    const struct relay *relay = ours;
    return relay->n_route >= 2 && relay->at < relay->n_route ? 0 : error_set(err, "it is off its route");
}

// clang-format off
#define T struct identity
SCHEMA(identity, identity, NULL,
       NUMBER(role, enum, ROLE_COUNT),
       NAME(site),
       NAME(name));
#undef T

#define T struct hello
SCHEMA(hello, hello, NULL,
       NUMBER(version, u32, UINT32_MAX),
       MANY(features, name, 64, .required = true),
       INNER(self, identity),
       NUMBER(heartbeat_ms, u64, HOUR_MS),
       PLAIN(software, text),
       NUMBER(wall_ms, u64, UINT64_MAX),
       PLAIN(region, name));
#undef T

#define T struct bye
SCHEMA(bye, bye, NULL,
       PLAIN(reason, text));
#undef T

#define T struct signed_answer
SCHEMA(signed_answer, signed_answer, NULL,
       NUMBER(answer, bytes, FRAME_MAX),
       NUMBER(signature, bytes, 2048),
       NUMBER(certificates, bytes, 16384));
#undef T

#define T struct relay
SCHEMA(relay, relay, check_relay,
       ROWS(route, identity, ROUTE_MAX),
       NUMBER(at, u32, ROUTE_MAX),
       NUMBER(call, u64, UINT64_MAX),
       MAYBE(query, sealed),
       NUMBER(answer, bytes, FRAME_MAX));
#undef T

#define T struct message
SCHEMA(frame, frame, NULL,
       MAYBE(hello, hello),
       MAYBE(bye, bye),
       MAYBE(report, report),
       MAYBE(errors, errors),
       MAYBE(flood, sealed),
       MAYBE(query, query),
       MAYBE(answer, answer),
       MAYBE(relay, relay),
       MAYBE(notice, notice),
       MAYBE(signed_answer, signed_answer),
       MAYBE(site_state, site_state),
       MAYBE(delta, delta));
#undef T

// clang-format on
