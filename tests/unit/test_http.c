/* The HTTP server on a loop of its own, and raw clients on loopback. */
#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/daemon/http/server.h"
#include "tests/support/test.h"

static struct rig {
    uv_loop_t loop;
    struct http_settings settings;
    struct http_server *server;
    struct http_request *held;
    unsigned gone, drained;
    struct buf heard;
} rig;

#define RUN_UNTIL(condition)                                                               \
    for (time_t give_up = time(NULL) + 60; !(condition); uv_run(&rig.loop, UV_RUN_NOWAIT)) \
    require(time(NULL) < give_up, "gave up waiting for %s", #condition)

static struct bytes text_bytes(const char *text)
{
    return (struct bytes){(const uint8_t *)text, strlen(text)};
}

static void on_gone(void *context)
{
    (void)context;
    rig.gone++;
    rig.held = NULL;
}

static void on_drained(void *context)
{
    (void)context;
    rig.drained++;
}

static void echo(void *context, struct http_request *r)
{
    (void)context;
    struct buf all = {0};
    const char *name, *value, *header = http_header(r, "x-thing");
    for (size_t i = 0; http_query_at(r, i, &name, &value); i++)
        buf_printf(&all, "%s=%s;", name, value);
    http_add_header(r, "Cache-Control", "no-cache");
    http_reply_text(r, 200, "%s %s [%s] %s %zu:%.9s from %s", r->method, r->path, buf_text(&all),
                    header ? header : "none", r->body.size, (const char *)r->body.data, r->peer);
    buf_free(&all);
}

static void defer(void *context, struct http_request *r)
{
    http_defer(rig.held = r, on_gone, context);
}

static void stream(void *context, struct http_request *r)
{
    http_stream(rig.held = r, 200, "text/event-stream", (struct http_reader){on_gone, on_drained, context});
}

static void route(void *context, struct http_request *r)
{
    static const struct http_mount mounts[] = {{"/echo", echo}, {"/later", defer}, {"/stream", stream}, {0}};
    if (!http_route(mounts, context, r))
        http_reply_text(r, 404, "nothing");
}

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
}

static int start(void **state)
{
    (void)state;
    rig = (struct rig){.settings = {.listen = {"127.0.0.1"}, .max_connections = 3, .timeout_ms = HOUR_MS}};
    uv_loop_init(&rig.loop);
    /* Bound and not listening, it keeps the port from others. */
    struct sockaddr_in any = loopback(0);
    int keeper = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(keeper, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    assert_int_equal(bind(keeper, (struct sockaddr *)&any, sizeof any), 0);
    getsockname(keeper, (struct sockaddr *)&any, &(socklen_t){sizeof any});
    rig.settings.listen.port = ntohs(any.sin_port);
    struct error err;
    rig.server = http_server_start(&rig.loop, &rig.settings, route, NULL, &err);
    require(rig.server, "%s", err.text);
    return close(keeper);
}

static int stop(void **state)
{
    (void)state;
    http_server_stop(rig.server);
    uv_run(&rig.loop, UV_RUN_DEFAULT);
    buf_free(&rig.heard);
    return uv_loop_close(&rig.loop);
}

static bool send_some(int fd, const char **text)
{
    ssize_t sent = send(fd, *text, strlen(*text), MSG_DONTWAIT);
    *text += GREATER(sent, 0);
    return !**text;
}

static void say(int fd, const char *text)
{
    RUN_UNTIL(send_some(fd, &text));
}

static int call(const char *text)
{
    struct sockaddr_in to = loopback(rig.settings.listen.port);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&to, sizeof to), 0);
    say(fd, text);
    return fd;
}

static int get(const char *path)
{
    return call(phrase_of("GET %s HTTP/1.1\r\nHost: h\r\n\r\n", path).text);
}

/* True at the end of the connection. */
static bool read_some(int fd)
{
    char block[65536];
    ssize_t size = recv(fd, block, sizeof block, MSG_DONTWAIT);
    buf_append(&rig.heard, block, (size_t)GREATER(size, 0));
    return size == 0 || (size < 0 && errno != EAGAIN);
}

static const char *hear(int fd, const char *part)
{
    buf_truncate(&rig.heard, 0);
    RUN_UNTIL(read_some(fd) || strstr(buf_text(&rig.heard), part));
    assert_contains(buf_text(&rig.heard), part);
    return buf_text(&rig.heard);
}

static void await_close(int fd)
{
    RUN_UNTIL(read_some(fd));
    close(fd);
}

static char *filler(size_t size)
{
    return memset(alloc_array(size + 1, 1), 'x', size);
}

TEST(a_handler_gets_the_whole_request_and_the_connection_serves_the_next)
{
    int fd = call("POST /echo/a%20b?a=1&b=%26&c&a=2 HTTP/1.1\r\nHost: h\r\nX-Thing: it\r\nContent-Length: "
                  "5\r\n\r\nhello");
    const char *heard = hear(fd, "POST /echo/a b [a=1;b=&;c=;a=2;] it 5:hello from 127.0.0.1\n");
    assert_contains(heard, "nosniff");
    assert_null(strstr(heard, "no-store"));
    say(fd, "GET /echoes HTTP/1.1\r\nHost: h\r\n\r\n");
    assert_contains(hear(fd, "nothing\n"), "no-store");
    say(fd, "GET /echo%00/x HTTP/1.1\r\nHost: h\r\n\r\n");
    hear(fd, "holds a NUL\n");
    say(fd, "HEAD /echo HTTP/1.0\r\n\r\n");
    hear(fd, "200 OK");
    await_close(fd);
    assert_null(strstr(buf_text(&rig.heard), "from"));
    assert_int_equal(http_server_counts(rig.server).answers[4], 2);
}

TEST(a_body_may_reach_the_limit_and_no_further)
{
    char *most = filler(HTTP_BODY_MAX);
    int fd = call("POST /echo HTTP/1.1\r\nHost: h\r\nContent-Length: 1048576\r\n\r\n");
    say(fd, most);
    hear(fd, "1048576:xxxxxxxxx from 127.0.0.1\n");
    say(fd, "POST /echo HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n100000\r\n");
    say(fd, most);
    say(fd, "\r\n0\r\n\r\n");
    assert_contains(hear(fd, "bytes\n"), "HTTP/1.1 413");
    say(fd, "POST /echo HTTP/1.1\r\nHost: h\r\nContent-Length: 1048577\r\nExpect: 100-continue\r\n\r\n");
    hear(fd, "HTTP/1.1 413");
    close(fd);
    free(most);
}

TEST(an_answer_can_come_later_and_after_a_reload)
{
    int fd = get("/later");
    RUN_UNTIL(rig.held);
    struct error err;
    assert_works(http_server_reload(rig.server, &rig.settings, &err));
    int other = get("/echo");
    hear(other, "200 OK");
    http_reply_text(rig.held, 201, "at last");
    assert_contains(hear(fd, "at last\n"), "201 Created");
    await_close(fd);
    close(other);
    assert_int_equal(rig.gone, 0);
}

TEST(the_holder_hears_once_that_a_client_left_or_the_server_stopped)
{
    const char *paths[] = {"/later", "/stream"};
    for (unsigned i = 0; i < LENGTH(paths); i++) {
        int fd = get(paths[i]);
        RUN_UNTIL(rig.held);
        close(fd);
        RUN_UNTIL(rig.gone == i + 1 && !http_server_counts(rig.server).connections);
    }
    int waiting = get("/later");
    RUN_UNTIL(rig.held);
    int reading = get("/stream");
    hear(reading, "\r\n\r\n");
    http_server_stop(rig.server);
    rig.server = NULL;
    assert_int_equal(rig.gone, 4);
    await_close(waiting);
    await_close(reading);
}

TEST(a_stream_sends_each_piece_at_once_and_all_before_its_end)
{
    int fd = get("/stream");
    hear(fd, "text/event-stream");
    http_write(rig.held, text_bytes("first"));
    hear(fd, "first\r\n");
    RUN_UNTIL(rig.drained == 1);
    char *much = filler(HTTP_BACKLOG_MAX - 1);
    http_write(rig.held, text_bytes(much));
    http_write(rig.held, text_bytes("!"));
    http_end(rig.held);
    size_t count = 0;
    for (const char *at = hear(fd, "!\r\n0\r\n\r\n"); *at; at++)
        count += *at == 'x';
    assert_int_equal(count, HTTP_BACKLOG_MAX - 1);
    assert_int_equal(rig.gone, 0);
    close(fd);
    free(much);
}

static bool write_until_gone(const char *text)
{
    if (!rig.held)
        return true;
    http_write(rig.held, text_bytes(text));
    assert_in_range(http_backlog(rig.held), 0, HTTP_BACKLOG_MAX + strlen(text));
    return false;
}

TEST(a_reader_that_falls_behind_is_cut)
{
    int fd = get("/stream");
    RUN_UNTIL(rig.held);
    char *much = filler(100000);
    RUN_UNTIL(write_until_gone(much));
    assert_int_equal(rig.gone, 1);
    close(fd);
    free(much);
}

TEST(idle_connections_keep_nobody_out_and_busy_ones_are_kept)
{
    int idle = call("GET /ec"), busy[3];
    for (size_t i = 0; i < LENGTH(busy); i++)
        hear(busy[i] = get("/stream"), "200 OK");
    await_close(idle);
    await_close(get("/echo"));
    assert_int_equal(rig.gone, 0);
    assert_int_equal(http_server_counts(rig.server).dropped, 2);
    for (size_t i = 0; i < LENGTH(busy); i++)
        close(busy[i]);
}

static bool drip(int fd)
{
    usleep(20000);
    send(fd, "x", 1, MSG_DONTWAIT);
    return read_some(fd);
}

TEST(a_request_that_drips_runs_out_of_time_and_one_that_is_held_does_not)
{
    int held = get("/later");
    RUN_UNTIL(rig.held);
    struct error err;
    rig.settings.timeout_ms = 200;
    assert_works(http_server_reload(rig.server, &rig.settings, &err));
    int slow = call("GET /");
    RUN_UNTIL(drip(slow));
    require(rig.held, "the held request was cut too");
    http_reply_text(rig.held, 200, "still here");
    hear(held, "still here");
    close(slow);
    close(held);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
#define WITH_SERVER(test) cmocka_unit_test_setup_teardown(test, start, stop)
    const struct CMUnitTest tests[] = {
        WITH_SERVER(a_handler_gets_the_whole_request_and_the_connection_serves_the_next),
        WITH_SERVER(a_body_may_reach_the_limit_and_no_further),
        WITH_SERVER(an_answer_can_come_later_and_after_a_reload),
        WITH_SERVER(the_holder_hears_once_that_a_client_left_or_the_server_stopped),
        WITH_SERVER(a_stream_sends_each_piece_at_once_and_all_before_its_end),
        WITH_SERVER(a_reader_that_falls_behind_is_cut),
        WITH_SERVER(idle_connections_keep_nobody_out_and_busy_ones_are_kept),
        WITH_SERVER(a_request_that_drips_runs_out_of_time_and_one_that_is_held_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
