#include "common/os/config/address.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS ".-_"

static bool is_ipv6(const char *host)
{
    struct in6_addr bytes;
    const char *zone = strchr(host, '%');
    if (zone && (!zone[1] || zone[1 + strspn(zone + 1, NAME_CHARACTERS)]))
        return false;
    return inet_pton(AF_INET6, phrase_of("%.*s", (int)strcspn(host, "%"), host).text, &bytes) == 1;
}

static bool is_name_or_ipv4(const char *host)
{
    struct in_addr bytes;
    /* The resolver would take a bare port, or a part of an address, for a whole address. */
    if (!host[strspn(host, DIGITS ".")])
        return inet_pton(AF_INET, host, &bytes) == 1;
    return !host[strspn(host, NAME_CHARACTERS)];
}

static int take_port(const char *text, struct address *out, struct error *err)
{
    unsigned long port = strtoul(text, NULL, 10);
    if (text[strspn(text, DIGITS)] || port < 1 || port > UINT16_MAX)
        return error_set(err, "'%s' is not a port; use 1 to %d", text, UINT16_MAX);
    out->port = (uint16_t)port;
    return 0;
}

int address_parse(const char *text, uint16_t default_port, struct address *out, struct error *err)
{
    *out = (struct address){.port = default_port};
    bool bracketed = text[0] == '[', ipv6 = bracketed || strchr(text, ':') != strrchr(text, ':');
    const char *host = text + bracketed;
    size_t length = strcspn(host, bracketed ? "]" : ipv6 ? "" : ":");
    bool closed = bracketed && host[length];
    const char *rest = host + length + closed;
    if (length >= sizeof out->host)
        return error_set(err, "a host name can have up to %zu characters", sizeof out->host - 1);
    memcpy(out->host, host, length);
    if (bracketed != closed || (*rest && *rest != ':') || strstr(text, "://") ||
        !(ipv6 ? is_ipv6(out->host) : is_name_or_ipv4(out->host)))
        return error_set(err, "'%s' is not an address; write it like node1, 10.0.0.5:%u or \"[::1]:%u\"",
                         text, default_port, default_port);
    return *rest ? take_port(rest + 1, out, err) : 0;
}

int parse_gateway_address(const char *text, void *out, struct error *err)
{
    return address_parse(text, GATEWAY_PORT, out, err);
}

int parse_scheduler_address(const char *text, void *out, struct error *err)
{
    return address_parse(text, SCHEDULER_PORT, out, err);
}

struct phrase address_format(const struct address *a)
{
    return phrase_of(strchr(a->host, ':') ? "[%s]:%u" : "%s:%u", a->host, a->port);
}

bool address_is_any(const struct address *a)
{
    return text_equal(a->host, "0.0.0.0") || text_equal(a->host, "::");
}

bool address_is_local(const struct address *a)
{
    return address_is_any(a) || text_equal(a->host, "localhost") || text_equal(a->host, "::1") ||
           strncmp(a->host, "127.", 4) == 0 || strncmp(a->host, "::ffff:127.", 11) == 0;
}

bool address_ip_name(const struct sockaddr *socket, char *text, size_t size)
{
    const void *ip = socket->sa_family == AF_INET
                         ? (const void *)&((const struct sockaddr_in *)socket)->sin_addr
                         : &((const struct sockaddr_in6 *)socket)->sin6_addr;
    return inet_ntop(socket->sa_family, ip, text, (socklen_t)size);
}
