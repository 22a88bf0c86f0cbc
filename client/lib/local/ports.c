#include "client/lib/local/ports.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "common/base/rng.h"
#include "common/os/clock.h"
#include "common/os/file.h"

enum { LOWEST_PORT = 10000, USUAL_EPHEMERAL = 32768, FEWEST_CHOICES = 4000, TRIES = 1000 };

bool port_is_free(uint16_t port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    SCOPED_FD int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    /* The daemons set this too, so that their closed connections do not block the port. */
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    return bind(fd, (struct sockaddr *)&address, sizeof address) == 0;
}

/* Where the ephemeral range has been widened over nearly everything, there is no avoiding it. */
static int64_t ephemeral_start(void)
{
    SCOPED(buf_free) struct buf text = {0};
    struct error ignored;
    file_read("/proc/sys/net/ipv4/ip_local_port_range", 100, &text, &ignored);
    long start = strtol(buf_text(&text), NULL, 10);
    return start >= LOWEST_PORT + FEWEST_CHOICES ? LESSER(start, USUAL_EPHEMERAL) : USUAL_EPHEMERAL;
}

static bool is_assigned(const struct cluster *c, uint16_t port)
{
    VEC_EACH (m, &c->members)
        if (m->port == port || m->http_port == port)
            return true;
    return false;
}

int port_choose(const struct cluster *c, uint16_t *out, struct error *err)
{
    struct rng rng = {random_seed()};
    int64_t highest = ephemeral_start() - 1;
    for (int i = 0; i < TRIES; i++) {
        uint16_t port = (uint16_t)rng_between(&rng, LOWEST_PORT, highest);
        if (!is_assigned(c, port) && port_is_free(port)) {
            *out = port;
            return 0;
        }
    }
    return error_set(err, "cannot find a free port on 127.0.0.1; is the loopback interface up?");
}
