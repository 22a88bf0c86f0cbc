#include "snschedd/dashboard/dashboard.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/model/reasons.h"

/* Each file is its path and its text, both ended by a NUL. An empty path ends them all. */
#define FILE_AT(path) ".asciz \"" path "\"\n.incbin \"snschedd/dashboard/www" path "\"\n.byte 0\n"

extern const char dashboard_files[];
// clang-format off
__asm__(".pushsection .rodata\n"
        "dashboard_files:\n"
        FILE_AT("/icon.svg")
        FILE_AT("/index.html")
        FILE_AT("/lib/api.js")
        FILE_AT("/lib/chart.js")
        FILE_AT("/lib/controls.js")
        FILE_AT("/lib/dom.js")
        FILE_AT("/lib/download.js")
        FILE_AT("/lib/feed.js")
        FILE_AT("/lib/format.js")
        FILE_AT("/lib/graph.js")
        FILE_AT("/lib/live.js")
        FILE_AT("/lib/parts.js")
        FILE_AT("/lib/reasons.js")
        FILE_AT("/lib/types.js")
        FILE_AT("/lib/unconfirmed.js")
        FILE_AT("/main.js")
        FILE_AT("/style.css")
        FILE_AT("/views/announcements.js")
        FILE_AT("/views/calendar.js")
        FILE_AT("/views/groups.js")
        FILE_AT("/views/host.js")
        FILE_AT("/views/hosts.js")
        FILE_AT("/views/job-files.js")
        FILE_AT("/views/job.js")
        FILE_AT("/views/jobs.js")
        FILE_AT("/views/leases.js")
        FILE_AT("/views/overview.js")
        FILE_AT("/views/placement.js")
        FILE_AT("/views/promises.js")
        FILE_AT("/views/release.js")
        FILE_AT("/views/report.js")
        FILE_AT("/views/request.js")
        FILE_AT("/views/services.js")
        FILE_AT("/views/sign-in.js")
        ".byte 0\n"
        ".popsection\n");
// clang-format on

static const char *const headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
    {"Referrer-Policy", "no-referrer"}, /* The first address may hold a token. */
    {"Cross-Origin-Resource-Policy", "same-origin"},
};

static const char *after(const char *text)
{
    return text + strlen(text) + 1;
}

static const char *type_of(const char *path)
{
    const char *ending = strrchr(path, '.');
    return text_equal(ending, ".js")    ? "text/javascript; charset=utf-8"
           : text_equal(ending, ".css") ? "text/css; charset=utf-8"
           : text_equal(ending, ".svg") ? "image/svg+xml"
                                        : "text/html; charset=utf-8";
}

/* The pages explain a refusal in the same words as the commands. */
static void reply_reasons(struct http_request *r)
{
    json_auto_t *meanings = json_object();
    for (const struct reason_words *w = reason_words; w->name; w++)
        json_object_set_new(meanings, w->name, json_string(w->meaning));
    SCOPED_FREE char *text = json_dumps(meanings, JSON_COMPACT);
    http_reply(r, 200, "application/json", (struct bytes){(const uint8_t *)text, strlen(text)});
}

void dashboard_handle(void *context, struct http_request *r)
{
    (void)context;
    const char *wanted = text_equal(r->path, "/") ? "/index.html" : r->path, *path = dashboard_files;
    while (*path && !text_equal(path, wanted))
        path = after(after(path));
    for (size_t i = 0; i < LENGTH(headers); i++)
        http_add_header(r, headers[i][0], headers[i][1]);
    bool reasons = text_equal(wanted, "/reasons.json");
    if (!*path && !reasons) {
        http_reply_text(r, 404, "there is no such page; the dashboard is at /, and the API under /v1");
    } else if (!text_equal(r->method, "GET")) {
        http_add_header(r, "Allow", "GET, HEAD");
        http_reply_text(r, 405, "use GET");
    } else if (reasons) {
        reply_reasons(r);
    } else {
        http_reply(r, 200, type_of(path), (struct bytes){(const uint8_t *)after(path), strlen(after(path))});
    }
}
