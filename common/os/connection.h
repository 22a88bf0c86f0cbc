/* connection.h: frames to and from one server, blocking but never past a deadline on clock_boot_ms(). */
#pragma once

#include "common/os/config/address.h"
#include "common/os/join/message.h"
#include "common/os/tls.h"
#include "common/wire/wire.h"

struct connection;

/* With `tls` NULL it is plain TCP. Returns NULL on failure. */
struct connection *connection_open(const struct address *to, const struct tls *tls, int64_t deadline_ms,
                                   struct error *err);
/* Plain frames over a socket that is connected and does not block. It then owns the socket. */
struct connection *connection_adopt(int fd);
/* Takes NULL. */
void connection_close(struct connection *c);

/* What the server's certificate proves; NULL over plain TCP. */
const struct identity *connection_peer(const struct connection *c);
/* A long write outlasts the deadline for as long as it moves, since the line may be slow. */
int connection_send(struct connection *c, struct bytes frames, int64_t deadline_ms, struct error *err);
/* The next frame, which the caller drops; or NULL. */
struct packet *connection_receive(struct connection *c, int64_t deadline_ms, struct error *err);
/* Never waits. Returns 1 with the next frame, or 0 when the descriptor must be polled for more. */
int connection_take(struct connection *c, struct packet **frame, struct error *err);
/* Never waits. Appends some of what has come and is not taken yet, whether or not its frames are whole. */
int connection_take_bytes(struct connection *c, struct buf *out, struct error *err);
int connection_descriptor(const struct connection *c);
uint64_t connection_bytes_heard(const struct connection *c);

/* NULL over plain TCP. */
const SSL *connection_ssl(const struct connection *c);
/* The last trust message that came among the frames, if it has not been taken yet. The caller releases it. */
json_t *connection_take_trust(struct connection *c);
/* Sends a trust message, and gives the answer or NULL. Other frames are passed over. */
json_t *connection_ask_trust(struct connection *c, const json_t *message, int64_t deadline_ms,
                             struct error *err);
