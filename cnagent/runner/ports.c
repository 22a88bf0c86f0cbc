/* Finds a replica a port, and writes it into its command. */
#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cnagent/runner/state.h"
#include "common/os/clock.h"

#define PLACEHOLDER "$(PORT)"

/* Without SO_REUSEADDR, so that the port suits a replica that does not set it either. */
static bool is_taken(uint16_t port)
{
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    bool taken = false;
    for (int is_v6 = 0; is_v6 < 2 && !taken; is_v6++) {
        int fd = socket(is_v6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (fd < 0)
            continue;
        int result =
            is_v6 ? bind(fd, (struct sockaddr *)&v6, sizeof v6) : bind(fd, (struct sockaddr *)&v4, sizeof v4);
        taken = result < 0 && errno == EADDRINUSE;
        close(fd);
    }
    return taken;
}

/* A replica that is still starting has not bound its own. */
static bool is_promised(const struct runner *r, uint16_t port)
{
    size_t cursor = 0;
    for (const struct followed *f; (f = map_next(&r->followed, &cursor));)
        if (f->status.port == port)
            return true;
    return false;
}

/* From a random start, so that a port is seldom used again while a load balancer may remember it. */
int ports_choose(const struct runner *r, uint64_t *port, struct error *err)
{
    struct port_range range = r->settings->ports;
    uint32_t n = range.last - range.first + 1, start = (uint32_t)(random_seed() % n);
    for (uint32_t i = 0; i < n; i++) {
        uint16_t each = (uint16_t)(range.first + (start + i) % n);
        if (!is_promised(r, each) && !is_taken(each)) {
            *port = each;
            return 0;
        }
    }
    return error_set(err, "every port of jobs.ports, %u-%u, is in use", range.first, range.last);
}

static void fill_in(word_list *words, const char *port, struct arena *arena)
{
    VEC_EACH (word, words) {
        struct buf text = {0};
        const char *rest = *word;
        for (const char *at; (at = strstr(rest, PLACEHOLDER)); rest = at + strlen(PLACEHOLDER))
            buf_printf(&text, "%.*s%s", (int)(at - rest), rest, port);
        if (text.size) {
            buf_printf(&text, "%s", rest);
            *word = arena_copy(arena, text.data, text.size + 1);
        }
        buf_free(&text);
    }
}

void ports_substitute(struct run_plan *plan, struct arena *arena)
{
    VEC_PUSH(&plan->environment, "PORT=" PLACEHOLDER);
    VEC_PUSH(&plan->environment, "OGIVE_PORT=" PLACEHOLDER);
    struct phrase port = phrase_of("%u", (unsigned)plan->port);
    fill_in(&plan->arguments, port.text, arena);
    fill_in(&plan->environment, port.text, arena);
}
