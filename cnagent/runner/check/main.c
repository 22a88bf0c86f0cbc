/* ogive-job-check: checks one replica's health and scrapes its metrics, on loopback, and sends the agent a
 * struct check_result after each round. Its stdin is the socket for that. */
#include <curl/curl.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cnagent/runner/runfile.h"
#include "common/os/clock.h"

/* A replica that is starting is asked often at first, so that it serves as soon as it can. */
#define EAGER_EVERY_MS 200
#define EAGER_FOR_MS (30 * SECOND_MS)

enum { BODY_MAX = 8 << 20, NOBODY = 65534 };

static size_t take_body(const char *data, size_t size, size_t count, void *context)
{
    struct buf *body = context;
    if (body && body->size + size * count > BODY_MAX)
        return 0;
    if (body)
        buf_append(body, data, size * count);
    return size * count;
}

/* Only connects if `path` is NULL, and drops the body if `body` is. Redirects are not followed, and each call
 * has a connection of its own, as an idle one would block a server that takes one at a time. */
static int fetch(const struct run_plan *plan, const char *path, struct buf *body, struct error *err)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        return error_set(err, "libcurl cannot start");
    SCOPED_FREE char *url = alloc_printf("http://127.0.0.1:%u%s", (unsigned)plan->port, path ? path : "/");
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, CHECK_PROGRAM "/" OGIVE_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)plan->checks.timeout_ms);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, path ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
    CURLcode code = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    if (code == CURLE_COULDNT_CONNECT)
        return error_set(err, "nothing listens on 127.0.0.1:%u", (unsigned)plan->port);
    if (code == CURLE_OPERATION_TIMEDOUT)
        return error_set(err, "no answer within %s", format_duration(plan->checks.timeout_ms).text);
    if (code == CURLE_WRITE_ERROR)
        return error_set(err, "the answer is over %s", format_bytes(BODY_MAX).text);
    if (code != CURLE_OK)
        return error_set(err, "%s", curl_easy_strerror(code));
    return !path || (status >= 200 && status < (body ? 300 : 400))
               ? 0
               : error_set(err, "HTTP status %ld", status);
}

static void check_health(const struct run_plan *plan, uint64_t *failures, struct check_result *c)
{
    struct error err = {""};
    bool passes =
        plan->checks.kind == CHECK_NONE ||
        fetch(plan, plan->checks.kind == CHECK_HTTP ? plan->checks.health_path : NULL, NULL, &err) == 0;
    *failures = passes ? 0 : *failures + 1;
    if (passes || *failures >= plan->checks.failures)
        c->fitness = passes ? FITNESS_PASSING : FITNESS_FAILING;
    TEXT_COPY(c->note, err.text);
}

static void scrape(const struct run_plan *plan, struct check_result *c)
{
    SCOPED(buf_free) struct buf body = {0};
    struct error err = {""};
    bool works = fetch(plan, plan->checks.metrics_path, &body, &err) == 0 &&
                 exposition_read(buf_text(&body), plan->checks.requests_metric, plan->checks.latency_metric,
                                 &c->scrape, &err) == 0;
    c->scraped_ms = works ? clock_boot_ms() : 0;
    TEXT_COPY(c->scrape_note, err.text);
}

/* Returns once the agent has hung up. */
static void keep_checking(const struct run_plan *plan)
{
    struct check_result c = {0};
    uint64_t failures = 0;
    int64_t eager_until_ms = clock_boot_ms() + EAGER_FOR_MS;
    for (;;) {
        int64_t began_ms = clock_boot_ms(), every_ms = plan->checks.every_ms;
        check_health(plan, &failures, &c);
        if (c.fitness == FITNESS_PASSING && plan->checks.metrics_path[0])
            scrape(plan, &c);
        if (c.fitness == FITNESS_PASSING)
            eager_until_ms = 0;
        if (began_ms < eager_until_ms)
            every_ms = LESSER(every_ms, EAGER_EVERY_MS);
        struct pollfd agent = {STDIN_FILENO, POLLIN, 0};
        if (send(STDIN_FILENO, &c, sizeof c, MSG_NOSIGNAL) < 0 ||
            poll(&agent, 1, (int)GREATER(began_ms + every_ms - clock_boot_ms(), 0)) > 0)
            return;
    }
}

/* It reads what a job writes. An agent that is root without capabilities cannot drop it, and has little to
 * drop. */
static bool give_up_root(void)
{
    return geteuid() == 0 && setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0;
}

int main(int argc, char **argv)
{
    static struct run_plan plan;
    struct run_status status;
    struct error err = {"cannot open it"};
    if (argc != 2 || argv[1][0] != '/') {
        fputs(CHECK_PROGRAM " " OGIVE_VERSION ": checks one replica. Only cnagent starts it.\n", stderr);
        return STATUS_USAGE;
    }
    fd_close_from(STDERR_FILENO + 1);
    int folder = open(argv[1], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || runfile_read(folder, &status, &plan, &err) < 0) {
        fprintf(stderr, CHECK_PROGRAM ": %s: %s\n", argv[1], err.text);
        return STATUS_FAILED;
    }
    close(folder);
    give_up_root();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return STATUS_FAILED;
    keep_checking(&plan);
    _exit(STATUS_DONE); /* Under another uid, exit handlers may no longer read its own /proc. */
}
