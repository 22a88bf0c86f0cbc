#include "cnagent/probe/procfs.h"

#include <ctype.h>
#include <errno.h>
#include <net/route.h>
#include <stdio.h>
#include <string.h>

#include "common/base/quantity.h"

enum { CPU_ID_MAX = 99999 };

const char *procfs_next_line(const char *at)
{
    at = strchrnul(at, '\n');
    return *at ? at + 1 : at;
}

bool procfs_number(const char **at, uint64_t *out)
{
    const char *start = *at + strspn(*at, " \t");
    char *end;
    errno = 0;
    uint64_t value = strtoull(start, &end, 10);
    if (!isdigit((unsigned char)*start) || errno || !strchr(" \t\n", *end))
        return false;
    *at = end;
    *out = value;
    return true;
}

bool procfs_keyed(const char *text, const char *key, uint64_t *out)
{
    size_t length = strlen(key);
    for (const char *line = text; *line; line = procfs_next_line(line)) {
        if (strncmp(line, key, length) == 0 && (line[length] == ' ' || line[length] == '\t')) {
            line += length;
            return procfs_number(&line, out);
        }
    }
    return false;
}

/* Kernels have added columns over the years, and all have the first four. */
static bool parse_cpu_line(const char *at, struct cpu_ticks *out)
{
    uint64_t id = 0, c[8] = {0};
    if (!procfs_number(&at, &id) || id > CPU_ID_MAX)
        return false;
    size_t n = 0;
    while (n < LENGTH(c) && procfs_number(&at, &c[n]))
        n++;
    *out = (struct cpu_ticks){(uint32_t)id, c[3] + c[4], {c[0], c[1], c[2], c[5], c[6], c[7]}};
    at += strspn(at, " ");
    return n == LENGTH(c) || (n >= 4 && *at == '\n');
}

int procfs_stat(const char *text, cpu_table *out, struct error *err)
{
    out->n = 0;
    size_t number = 1;
    for (const char *line = text; *line; line = procfs_next_line(line), number++) {
        if (strncmp(line, "cpu", 3) != 0 || !isdigit((unsigned char)line[3]))
            continue;
        struct cpu_ticks cpu;
        if (!parse_cpu_line(line + 3, &cpu) || (out->n && cpu.id <= out->items[out->n - 1].id))
            return error_set(err, "line %zu is not the next CPU's times", number);
        VEC_PUSH(out, cpu);
    }
    return out->n ? 0 : error_set(err, "it lists no CPU");
}

static uint64_t meminfo_bytes(const char *text, const char *key, bool *found)
{
    uint64_t kib = 0;
    bool valid = procfs_keyed(text, key, &kib) && kib <= QUANTITY_MAX / 1024;
    if (found)
        *found = valid;
    return valid ? kib * 1024 : 0;
}

int procfs_meminfo(const char *text, uint64_t *total, uint64_t *available, struct error *err)
{
    bool stated, has_free;
    *total = meminfo_bytes(text, "MemTotal:", NULL);
    *available = meminfo_bytes(text, "MemAvailable:", &stated);
    if (*total == 0)
        return error_set(err, "it gives no MemTotal");
    if (*available == 0) {
        uint64_t unused = meminfo_bytes(text, "MemFree:", &has_free);
        if (!stated && !has_free)
            return error_set(err, "it gives neither MemAvailable nor MemFree");
        uint64_t caches = meminfo_bytes(text, "Buffers:", NULL) + meminfo_bytes(text, "Cached:", NULL) +
                          meminfo_bytes(text, "SReclaimable:", NULL);
        uint64_t estimate = less_or_zero(unused + caches, meminfo_bytes(text, "Shmem:", NULL));
        /* Some kernels always say 0. It is true only when no more than the kernel's reserves are left. */
        *available = stated && estimate <= *total / 20 ? 0 : estimate;
    }
    *available = LESSER(*available, *total);
    return 0;
}

int procfs_uptime(const char *text, double *seconds, struct error *err)
{
    *seconds = strtod(text, NULL);
    return isdigit((unsigned char)*text) && *seconds < 1e12
               ? 0
               : error_set(err, "it does not start with a number of seconds");
}

/* Which word of a line holds what. */
static const struct route_format {
    size_t name, mask, metric, flags;
    int metric_base;
} route_formats[] = {{0, 7, 6, 3, 10}, {9, 1, 5, 8, 16}};

bool procfs_default_route(const char *text, bool ipv6, char name[IF_NAMESIZE])
{
    const struct route_format *f = &route_formats[ipv6];
    uint64_t best = UINT64_MAX;
    for (const char *at = text; *at; at = procfs_next_line(at)) {
        char line[256], *word[10] = {0}, *rest = NULL;
        snprintf(line, sizeof line, "%.*s", (int)LESSER(strcspn(at, "\n"), sizeof line), at);
        size_t n = 0;
        while (n < LENGTH(word) && (word[n] = strtok_r(n ? NULL : line, " \t", &rest)))
            n++;
        if (n < LENGTH(word) || word[f->mask][strspn(word[f->mask], "0")])
            continue;
        uint64_t flags = strtoull(word[f->flags], NULL, 16);
        uint64_t metric = strtoull(word[f->metric], NULL, f->metric_base);
        bool usable = (flags & RTF_UP) && !(flags & RTF_REJECT) && !text_equal(word[f->name], "lo") &&
                      !text_equal(word[f->name], "*") && strlen(word[f->name]) < IF_NAMESIZE;
        if (usable && metric < best) {
            best = metric;
            text_copy(name, IF_NAMESIZE, word[f->name]);
        }
    }
    return best != UINT64_MAX;
}

double procfs_pressure(const char *text)
{
    static const char key[] = "some avg10=";
    return strncmp(text, key, strlen(key)) == 0 ? strtod(text + strlen(key), NULL) / 100 : 0;
}
