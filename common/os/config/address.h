/* address.h: where a daemon listens, as people write it: HOST, HOST:PORT, ::1 or [::1]:PORT. */
#pragma once

#include "common/base/quantity.h"

enum { GATEWAY_PORT = 7410, SCHEDULER_PORT = 7420, ADDRESS_HOST_SIZE = 150 };

struct address {
    char host[ADDRESS_HOST_SIZE]; /* A name or a number, without brackets. */
    uint16_t port;
};

int address_parse(const char *text, uint16_t default_port, struct address *out, struct error *err);
parse_fn parse_gateway_address;   /* struct address */
parse_fn parse_scheduler_address; /* struct address */
/* With its port, in a form that parses again. */
struct phrase address_format(const struct address *a);
/* Whether it stands for every address of a machine, as 0.0.0.0 does. */
bool address_is_any(const struct address *a);
/* Whether dialling it leads to the same machine, wherever that is done. */
bool address_is_local(const struct address *a);

struct sockaddr;
/* Writes its IP address, without the port. False if it has none, or that does not fit. */
bool address_ip_name(const struct sockaddr *socket, char *text, size_t size);
